# The dtype of a result, for each pairing of tensors, 0-d tensors and Python numbers.
version: 1
cases:
  - name: with_each_dtype
    matrix: &pairings
      dtype: all
      shape, other: [[[5], [5]], [[5], []], [[], []]]
    inputs:
      x: {shape: $shape, dtype: $dtype}
      b: {shape: $other, dtype: bool}
      u8: {shape: $other, dtype: uint8}
      i8: {shape: $other, dtype: int8}
      i16: {shape: $other, dtype: int16}
      i32: {shape: $other, dtype: int32}
      i64: {shape: $other, dtype: int64}
      f16: {shape: $other, dtype: float16}
      bf16: {shape: $other, dtype: bfloat16}
      f32: {shape: $other, dtype: float32}
    model: return x + b, x + u8, x + i8, x + i16, x + i32, x + i64, x + f16, x + bf16, x + f32

  - name: with_float64
    about: Apart from the other dtypes, so that a device without float64 still runs those.
    matrix: *pairings
    inputs: {x: {shape: $shape, dtype: $dtype}, f64: {shape: $other, dtype: float64}}
    model: return x + f64

  - name: with_complex
    about: A half tensor and a complex number give a half complex type, which is not among the twelve dtypes.
    matrix:
      dtype: [bool, uint8, int64, float32, float64, complex64, complex128]
    inputs:
      x: {shape: [5], dtype: $dtype}
      c64: {shape: [5], dtype: complex64}
      c128: {shape: [5], dtype: complex128}
    model: return x + c64, x + c64[0], x + c128[0], x[0] + c64, x * 2j, x[0] * 2j

  - name: with_complex128
    matrix:
      dtype: [bool, uint8, int64, float32, float64, complex64, complex128]
    inputs: {x: {shape: [5], dtype: $dtype}, c128: {shape: [5], dtype: complex128}}
    model: return x + c128, x[0] + c128[0]

  - name: halves_with_complex_tensors
    matrix: {dtype: [float16, bfloat16]}
    inputs: {x: {shape: [5], dtype: $dtype}, c: {shape: [5], dtype: complex64}}
    model: return x + c, x[0] + c, x + c.cdouble()

  - name: with_python_numbers
    tags: [partly-degenerate]
    matrix: {dtype: all}
    inputs: {x: {shape: [5], dtype: $dtype}, flag: {scalar: true}, i: {scalar: 3}, f: {scalar: 0.1}}
    model: |
      literal = x + True, x + 3, x * 0.1, x[0] * 3, x[0] + 0.1, x / 2, x == 3, x + 1000
      return literal, x + flag, x + i, x * f, x[0] * i, x[0] + f, x / i, x == i

  - name: of_other_operators
    tags: [partly-degenerate]
    matrix:
      a, b: [[uint8, int8], [bool, int16], [int64, float16], [float16, bfloat16], [float32, float64]]
    inputs: {x: {shape: [9], dtype: $a}, y: {shape: [9], dtype: $b, range: [1, 5]}}
    model: |
      return (x / y, x // y, x % y, x ** y, x < y, x == y[0], torch.maximum(x, y), torch.atan2(x, y), x.clamp(min=y),
              torch.where(y > 2, x, y), torch.where(y > 2, x, 2.5), torch.cat([x, y]), torch.stack([x, y]),
              torch.outer(x, y), x.clamp(0.5, 2), torch.addcmul(x, y, y), x.logical_and(y))

  - name: integers_become_floats
    tags: [partly-degenerate]
    matrix: {dtype: [bool, uint8, int64]}
    inputs: {x: {shape: [9], dtype: $dtype}}
    model: return x.sin(), x.sqrt(), x.sigmoid(), x.reciprocal(), x.deg2rad(), x.logsumexp(0), x.angle(), x.square()

  - name: in_place_keeps_the_dtype
    inputs: {x: {shape: [9], dtype: float16}, y: {shape: [9], dtype: float64}, i: {shape: [9], dtype: int8}}
    model: |
      x += y
      i *= i.long() * 100
      return x, i

  - name: casts
    matrix: {dtype: all}
    inputs: {x: {shape: [33], dtype: $dtype}}
    model: |
      # Converting a negative float to uint8 is undefined.
      return (x.bool(), x.long().byte(), x.char(), x.short(), x.int(), x.long(), x.half(), x.bfloat16(), x.float(), x.cfloat())

  - name: casts_to_64_bits
    matrix: {dtype: all}
    inputs: {x: {shape: [33], dtype: $dtype}, edges: {shape: [40], dtype: $dtype, fill: edges}}
    model: return x.double(), x.cdouble(), edges.double()

  - name: casts_of_edges
    about: Floats that no integer holds are left out, since their conversion is undefined.
    matrix: {dtype: all}
    inputs: {x: {shape: [40], dtype: $dtype, fill: edges}}
    model: return x.bool(), x.half(), x.bfloat16(), x.float(), x.cfloat()
