# Elementwise operators, on ordinary values and on edges.
version: 1
x-floats: &floats
  dtype, fill: [[float16, distinct], [bfloat16, distinct], [float32, distinct], [float64, distinct],
                [float16, edges], [float32, edges], [float64, edges]]
x-one: &one {x: {shape: [67], dtype: $dtype, fill: $fill}}
x-each-pair: &each_pair {x: {shape: [29, 1], dtype: $dtype, fill: $fill}, y: {shape: [29], dtype: $dtype, fill: $fill}}
cases:
  - name: exponentials
    matrix: *floats
    inputs: *one
    model: |
      return (x.exp(), x.exp2(), x.expm1(), x.log(), x.log2(), x.log10(), x.sqrt(), x.rsqrt(), x.reciprocal(),
              x.sigmoid(), x.erf(), x.erfc())

  - name: log1p
    matrix:
      dtype, fill: [[float16, edges], [float32, edges], [float32, distinct], [float64, distinct]]
    inputs: *one
    model: return x.log1p()

  - name: trigonometry
    matrix: *floats
    inputs: *one
    model: |
      return (x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(),
              x.atanh(), x.deg2rad(), x.rad2deg())

  - name: rounding_and_signs
    tags: [partly-degenerate]
    matrix: *floats
    inputs: *one
    model: |
      return (x.floor(), x.ceil(), x.trunc(), x.round(), x.frac(), -x, x.abs(), x.sign(), x.sgn(), x.signbit(), x.angle(),
              x.isnan(), x.isinf(), x.isfinite(), x.isposinf(), x.isneginf(), x.logical_not(), x.nan_to_num(),
              x.nan_to_num(1, 2, -3))

  - name: round_to_decimals
    matrix: {dtype: floats}
    inputs: {x: {shape: [67], dtype: $dtype, range: [-99, 99]}}
    model: return x.round(decimals=1), x.round(decimals=-1), x.round(decimals=0)

  - name: arithmetic
    matrix: *floats
    inputs: *each_pair
    model: return x + y, x - y, x * y, x / y, torch.rsub(x, y), x.copysign(y), x.hypot(y), x.atan2(y), x.xlogy(y), x.logaddexp(y)

  - name: comparisons
    tags: [partly-degenerate]
    matrix: *floats
    inputs: *each_pair
    model: |
      return (x == y, x != y, x < y, x <= y, x > y, x >= y, x > 0.1, x.maximum(y), x.minimum(y), x.fmax(y), x.fmin(y),
              torch.max(x, y), torch.min(x, y), x.logical_and(y), x.logical_or(y), x.logical_xor(y))

  - name: selections
    matrix: *floats
    inputs: *each_pair
    model: |
      return (x.clamp(-1, 0.3), x.clamp(2, 1), x.clamp_min(0.1), x.clamp_max(y), x.clamp(y, y + 1), x.where(x > y, y),
              y.masked_fill(x > 0, float("-inf")), y.masked_fill(y > 0, x[0, 0]))

  - name: divisions
    matrix: {dtype: [float16, bfloat16, float32, float64, int8, int64]}
    inputs: {x: {shape: [67], dtype: $dtype, range: [-99, 99]}, y: {shape: [67], dtype: $dtype, range: [1, 9]}}
    model: |
      return (x // y, x // -y, x % y, x % -y, x.fmod(y), x.fmod(-y), x.div(y, rounding_mode="trunc"),
              x.div(-y, rounding_mode="floor"), x // 3, x % 3, x.fmod(-3), x % 0.75)

  - name: divisions_of_special_values
    inputs:
      x: {shape: [8, 1], values: [0, -0.0, 1, -1, 7.5, .inf, -.inf, .nan]}
      y: {values: [0, -0.0, 1, -1, 2, .inf, -.inf, .nan]}
    model: return x // y, x % y, x.fmod(y), x.div(y, rounding_mode="trunc")

  - name: powers
    matrix: *floats
    inputs: *each_pair
    model: return x ** y, x ** 0, x ** 1, x ** 2, x ** 3, x ** -1, x ** -2, x ** 1.7, 2 ** x, x.square()

  - name: roots_as_powers
    matrix: *floats
    inputs: *one
    model: return x ** 0.5, x ** -0.5

  - name: scaled_arithmetic
    matrix: {dtype: [float16, bfloat16, float32, float64, complex64]}
    inputs: {x: {shape: [67], dtype: $dtype}, y: {shape: [67], dtype: $dtype}, z: {shape: [67], dtype: $dtype}}
    model: |
      return (x.add(y, alpha=0.3), x.sub(y, alpha=2), torch.rsub(x, y, alpha=2), x.addcmul(y, z, value=0.5),
              x.addcdiv(y, z, value=-2), x.lerp(y, 0.3), x.lerp(y, z))

  - name: integers_wrap
    tags: [partly-degenerate]
    matrix: {dtype: ints, fill: [edges]}
    inputs: *each_pair
    model: |
      return (x + y, x - y, x * y, -x, x.abs(), x.sign(), x.floor(), x.round(), x.square(), x ** 5, x ** (y & 7), x < y,
              x.maximum(y), x.fmin(y), x.clamp(1, 100), x.signbit(), x.isinf(), x.isnan(), x.nan_to_num(), x.add(y, alpha=3))

  - name: bounds_past_the_dtype
    matrix: {dtype: [uint8, int8]}
    inputs: {x: {shape: [29], dtype: $dtype, fill: edges}, limit: {scalar: 300}, h: {shape: [29], dtype: float16}}
    model: return x.clamp(max=300), x.clamp(min=-300), x.clamp(-limit, limit), torch.where(x > 0, h, 1e6)

  - name: integers_to_negative_powers
    inputs: {x: {shape: [5, 1], dtype: int32, values: [-2, -1, 0, 1, 2]}, y: {dtype: int32, values: [-3, -2, -1, 0]}}
    model: return x ** y

  - name: bits
    matrix: {dtype: ints, fill: [edges]}
    inputs: *each_pair
    model: return x & y, x | y, x ^ y, ~x, x << y, x >> y, x << 3, x >> 3, x.bitwise_left_shift(y & 7)

  - name: booleans
    tags: [partly-degenerate]
    inputs: {x: {shape: [2, 1], dtype: bool, values: [false, true]}, y: {dtype: bool, values: [false, true]}}
    model: return x + y, x * y, x & y, x | y, x ^ y, ~x, x < y, x.maximum(y), x.fmin(y), x.sign(), x.signbit(), x / y, x ** 2

  - name: complex_numbers
    tags: [partly-degenerate]
    matrix: {dtype: [complex64, complex128]}
    inputs: {x: {shape: [67], dtype: $dtype}, y: {shape: [67], dtype: $dtype}}
    model: |
      return (x - y, x * y, x / y, -x, x == y, x != x, x.angle(), x.sgn(), x.conj_physical(), x.conj() * y,
              x.reciprocal(), x.isfinite(), x.isnan(), x.isinf(), x.nan_to_num())

  - name: complex_magnitudes
    inputs: {x: {shape: [67], dtype: complex64}}
    model: return x.abs()

  - name: complex_from_parts
    matrix: {dtype: [float32, float64], fill: [edges]}
    inputs: *each_pair
    model: return torch.complex(x, y)

  - name: complex_functions
    matrix: {dtype: [complex64, complex128]}
    inputs: {x: {shape: [67], dtype: $dtype}, y: {shape: [67], dtype: $dtype}}
    model: |
      return (x.exp(), x.exp2(), x.log(), x.log2(), x.log10(), x.sin(), x.cos(), x.tan(), x.sinh(), x.cosh(), x.tanh(),
              x.sqrt(), x.rsqrt(), x.sigmoid(), F.silu(x), x ** 2, x ** y)

  - name: layouts
    matrix: {layout: [contiguous, channels_last, transposed, strided, expanded], dtype: [int8, float32, complex64]}
    inputs: {x: {shape: [2, 3, 5, 7], dtype: $dtype, layout: $layout}, y: {shape: [3, 1, 7], dtype: $dtype}}
    model: return x * y, -x, torch.tensor([*(x + y).stride(), *(y + x).stride(), *x.clone().stride()])

  - name: empty_and_zero_dim
    tags: [partly-degenerate]
    matrix: {shape: [[], [1], [0], [3, 0, 2]]}
    inputs: {x: {shape: $shape}, y: {shape: []}}
    model: return x + y, x.exp(), x > y, x.int() // 2, torch.where(x > 0, x, y), x.half()
