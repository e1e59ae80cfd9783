# Elementwise functions of several tensors, one operator a case.
version: 1
x-all: &all [add, sub, mul, div, pow, atan2, hypot, copysign, xlogy, logaddexp, logaddexp2, nextafter, heaviside, maximum,
             minimum, fmax, fmin, max, min, clamp_min, clamp_max, eq, ne, lt, le, gt, ge, logical_and, logical_or, logical_xor]
x-divisions: &divisions
  - x // y
  - x % y
  - x.fmod(y)
  - x.div(y, rounding_mode="floor")
  - x.div(y, rounding_mode="trunc")
x-with-more: &with_more
  - x.add(y, alpha=3)
  - x.sub(y, alpha=-2)
  - torch.rsub(x, y, alpha=2)
  - x.addcmul(y, z, value=3)
  - x.clamp(y, z)
  - torch.where(z > y, x, y)
  - x.masked_fill(y > z, 2)
x-each: &each
  inputs: {x: &operand {shape: [3, 347], dtype: $dtype, fill: $fill}, y: *operand}
  model: return x.$op(y)
x-three: &three
  inputs: {x: *operand, y: *operand, z: *operand}
  model: return $call
cases:
  - name: floats
    tags: [depth]
    <<: *each
    matrix:
      op: *all
      dtype: floats
      fill: [random, edges, bits, scales, ties, specials, offset]
      # Random floats are never equal, and never zero.
      exclude: [{op: [eq, logical_xor], fill: [random, bits, scales, specials, offset]}, {op: pow, fill: offset}]

  - name: each_pair_of_edges
    matrix: {dtype: floats}
    inputs: {x: {shape: [29, 1], dtype: $dtype, fill: edges}, y: {shape: [29], dtype: $dtype, fill: edges}}
    model: return x < y, x <= y, x > y, x >= y, x == y, x != y, x.isclose(y, atol=0), torch.rsub(x, y)

  - name: integers
    tags: [depth]
    <<: *each
    matrix:
      op: [add, sub, mul, div, maximum, minimum, fmax, fmin, max, min, clamp_min, clamp_max, eq, ne, lt, le, gt, ge,
           heaviside, atan2, copysign, logical_and, logical_or, logical_xor, bitwise_and, bitwise_or, bitwise_xor,
           bitwise_left_shift, bitwise_right_shift]
      dtype: ints
      fill: [random, edges, scales, offset]
      exclude: [{op: [logical_xor, bitwise_left_shift, bitwise_right_shift], fill: offset}]

  - name: booleans
    tags: [depth]
    <<: *each
    matrix:
      op: [add, mul, maximum, minimum, eq, ne, lt, le, gt, ge, logical_and, logical_or, logical_xor, bitwise_and,
           bitwise_or, bitwise_xor]
      dtype: [bool]
      fill: [random]

  - name: complex
    tags: [depth]
    <<: *each
    matrix:
      op, fill: [[add, scales], [sub, scales], [mul, scales], [div, scales], [pow, random], [eq, ties], [ne, ties]]
      dtype: [complex64, complex128]

  - name: integer_powers
    tags: [depth]
    matrix: {dtype: ints, fill: [random, edges, bits]}
    inputs: {x: *operand, y: {shape: [3, 347], dtype: $dtype, range: [0, 12]}}
    model: return x ** y

  - name: float_divisions
    tags: [depth]
    matrix:
      call: *divisions
      dtype: floats
      fill, divisor: [[random, positive], [random, negative], [scales, positive], [specials, ties], [ties, ties],
                      [offset, negative], [offset, scales]]
    inputs: {x: *operand, y: {shape: [3, 347], dtype: $dtype, fill: $divisor}}
    model: return $call

  - name: integer_divisions
    tags: [depth]
    matrix:
      call: *divisions
      dtype: ints
      fill, divisor: [[random, positive], [random, negative], [edges, positive], [scales, negative], [bits, offset]]
      exclude: [{fill: bits, call: ['x.div(y, rounding_mode="trunc")']}]
    inputs: {x: *operand, y: {shape: [3, 347], dtype: $dtype, fill: $divisor}}
    model: return $call

  - name: quotients_just_below_a_whole_number
    matrix: {call: *divisions, dtype: [float32, float64]}
    inputs:
      x: {shape: [6, 1], dtype: $dtype, values: [1, 3, 4.5, 8, -7, 6]}
      y: {dtype: $dtype, values: [0.1, 0.2, 0.3, 0.15, 0.4, -0.1, .inf, -.inf]}
    model: return $call

  - name: with_more_operands
    tags: [depth]
    <<: *three
    matrix:
      call: *with_more
      dtype, fill: [[float16, random], [float16, specials], [bfloat16, random], [bfloat16, specials], [float32, random],
                    [float32, specials], [float32, ties], [float64, scales], [float64, specials], [uint8, bits],
                    [int8, bits], [int16, bits], [int32, bits], [int64, bits]]

  - name: with_more_floats
    tags: [depth]
    <<: *three
    matrix:
      call: ["x.addcdiv(y, z, value=-2)", "x.lerp(y, z)", "x.lerp(y, 0.75)", "x.isclose(y, rtol=0.5, atol=0.25)",
             "x.isclose(y, equal_nan=True)"]
      dtype: floats
      fill: [ties, specials, scales, edges]
      exclude:
        - {call: ["x.addcdiv(y, z, value=-2)", "x.lerp(y, z)", "x.lerp(y, 0.75)"], fill: edges}
        - {call: ["x.isclose(y, equal_nan=True)"], fill: [scales, specials]}

  - name: python_numbers
    tags: [depth]
    matrix:
      call: [x + 2, x + 0.3, 2 - x, x - 1.5, x * 3, x * -0.7, x / 3, 3 / x, x // 3, x % 3, x % -2.5, x.fmod(2), x ** 2, x ** 3,
             x ** 1.5, 2 ** x, x == 1, x != 1, x < 1, x <= 0.5, x > 0.5, x >= 1, "x.clamp(1, 2)", "x.clamp(0.5, 2.5)",
             x.copysign(-1), "torch.where(x > 1, x, 5)"]
      dtype, fill: [[uint8, random], [int32, random], [int64, random], [float16, ties], [bfloat16, ties], [float32, ties],
                    [float32, specials], [float64, ties]]
      exclude: [{call: x == 1, fill: specials}]
    inputs: {x: {shape: [67], dtype: $dtype, fill: $fill}}
    model: return $call

  - name: overloads_for_numbers
    tags: [smoke]
    matrix: {dtype: [int16, int64]}
    inputs: {x: {shape: [67], dtype: $dtype}, n: {scalar: 3}}
    model: |
      arithmetic = (aten.add.Scalar(x, n, 2), aten.sub.Scalar(x, n, 2), aten.mul.Scalar(x, n), aten.div.Scalar(x, n),
                    aten.div.Scalar_mode(x, n, rounding_mode="floor"), aten.fmod.Scalar(x, n), aten.remainder.Scalar(x, n),
                    aten.pow.Scalar(2.5, x), aten.pow.Tensor_Scalar(x, 2))
      bits = aten.bitwise_and.Scalar(x, 6), aten.bitwise_or.Scalar(x, n), aten.bitwise_xor.Scalar(x, -1), x << n, x >> 1
      return arithmetic, bits, x == n, x != n, x < n, x <= n, x > n, x >= n

  - name: mixed_dtypes
    tags: [depth, partly-degenerate]
    matrix:
      op: [add, sub, mul, div, pow, remainder, floor_divide, atan2, maximum, minimum, lt, ge, ne]
      left, right: [[uint8, int8], [int32, int64], [int64, float16], [int16, bfloat16], [float16, bfloat16],
                    [bfloat16, float32], [float32, float64]]
    inputs: {x: {shape: [67], dtype: $left}, y: {shape: [67], dtype: $right, fill: positive}}
    model: return x.$op(y), x.$op(y[0])

  - name: strided
    tags: [smoke]
    matrix: {op: *all}
    inputs: {x: &strided {shape: [5, 67], layout: strided, fill: ties}, y: *strided}
    model: return x.$op(y)

  - name: strided_integers
    tags: [smoke]
    matrix: {op: [floor_divide, remainder, fmod, bitwise_and, bitwise_or, bitwise_xor, bitwise_left_shift, bitwise_right_shift]}
    inputs:
      x: {shape: [5, 67], layout: strided, dtype: int32, fill: bits}
      y: {shape: [5, 67], layout: strided, dtype: int32, fill: positive}
    model: |
      result = x.$op(y)
      x[1:].${op}_(y[0])
      return result

  - name: strided_with_more_operands
    tags: [smoke]
    inputs: {x: *strided, y: *strided, z: {shape: [5, 67], layout: strided}, m: {shape: [5, 67], layout: strided, dtype: bool}}
    model: |
      return (torch.rsub(x, y), x.addcmul(y, z), x.addcdiv(y, z), x.lerp(y, z), x.clamp(y, z), x.where(m, y), x.masked_fill(m, 7),
              x.isclose(y), torch.complex(x, y))

  - name: layouts_and_broadcasts
    tags: [depth, partly-degenerate]
    matrix: {op: *all}
    inputs:
      a: {shape: [2, 3, 5, 7], layout: channels_last, fill: ties}
      b: {shape: [3, 1, 7], fill: ties}
      c: {shape: [17, 33], layout: transposed, fill: ties}
      d: {shape: [17, 33], layout: expanded, fill: ties}
      e: {values: 1.5}
    model: return a.$op(b), c.$op(d), c[:, :1].$op(d[0]), e.$op(b), e.$op(e), c[:0].$op(e)

  - name: any_size
    tags: [depth]
    matrix: {op: *all}
    dims:
      n: {sizes: [0, 1, 3, 8, 15, 16, 17, 31, 33, 65, 257, 4099]}
    inputs: {x: {shape: [n], fill: ties}, y: {shape: [n], fill: ties}}
    model: return x.$op(y)
    expect: {counters: {compiles: 1}}

  - name: in_place_through_a_view
    tags: [depth]
    matrix:
      op: [add, sub, mul, div, pow, atan2, hypot, copysign, xlogy, nextafter, heaviside, clamp_min, clamp_max, eq, ne, lt, le,
           gt, ge, logical_and, logical_or, logical_xor, copy]
      dtype: [float16, float32]
    inputs: {x: {shape: [9, 37], dtype: $dtype, fill: ties}, y: {shape: [19], dtype: $dtype, fill: ties}}
    model: |
      x[1:, ::2].${op}_(y)
      return x

  - name: into_a_view
    matrix: {op: [add, sub, mul, div, atan2, maximum, minimum]}
    inputs: {x: {shape: [5, 19]}, y: {shape: [19]}, out: {shape: [5, 38]}}
    model: return torch.$op(x, y, out=out[:, 1::2])

  - name: others_into_a_view
    inputs: {x: {shape: [5, 5], fill: specials}, y: {shape: [5, 5]}, out: {shape: [7, 5, 10]}, places: {shape: [10], dtype: int64}}
    model: |
      rows = out[..., ::2]
      torch.exp(y, out=rows[0]); torch.mm(y, y, out=rows[1]); torch.sum(y, 0, out=rows[2, 0]); torch.zeros(5, out=rows[2, 1])
      torch.max(y, 0, out=(rows[2, 2], places[::2]))
      rows[3].copy_(x).nan_to_num_(); F.threshold(rows[4], 0, 9, True); rows[5].triu_()
      return out

  - name: more_in_place_through_a_view
    inputs: {x: {shape: [6, 38]}, y: {shape: [19]}, z: {shape: [19]}}
    model: |
      x[0, ::2].addcmul_(y, z); x[1, ::2].addcdiv_(y, z); x[2, ::2].lerp_(y, z); x[3, ::2].clamp_(-0.5, 0.5)
      x[4, ::2].masked_fill_(y > 0, 2); x[5, ::2].fill_(3); x[5, 1::4].zero_()
      return x

  - name: gradient
    tags: [depth]
    matrix:
      call: [x + y, x - y, x * y, x / y, x ** y, x.atan2(y), x.hypot(y), x.copysign(-y), x.xlogy(y), x.logaddexp(y),
             x.logaddexp2(y), x.maximum(y), x.minimum(y), x.fmax(y), x.fmin(y), x.max(y), x.min(y), x.clamp_min(y),
             x.clamp_max(y), x.fmod(y), x % y, "torch.rsub(x, y, alpha=2)", "x.addcmul(y, z, value=3)",
             "x.addcdiv(y, z, value=3)", "x.lerp(y, z)", "x.clamp(y, z)", "x.where(z > 2, y)", "x.masked_fill(y > 2, z[0, 0])"]
      dtype: [bfloat16, float32, float64]
    inputs:
      x: {shape: [5, 1, 19], dtype: $dtype, fill: positive, grad: true}
      y: {shape: [7, 1], dtype: $dtype, fill: positive, grad: true}
      z: {shape: [7, 19], dtype: $dtype, fill: positive, grad: true}
    model: return $call
