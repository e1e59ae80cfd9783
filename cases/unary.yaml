# Elementwise functions of one tensor, one operator a case.
version: 1
x-all: &all [exp, exp2, expm1, log, log2, log10, log1p, sqrt, rsqrt, reciprocal, sigmoid, sin, cos, tan, asin, acos, atan,
             sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, logit, sinc, deg2rad, rad2deg, floor, ceil, trunc, round,
             frac, neg, abs, sign, sgn, square, nan_to_num]
x-tests: &tests [isnan, isinf, isfinite, isposinf, isneginf, signbit, logical_not]
x-each: &each
  inputs: {x: {shape: [3, 347], dtype: $dtype, fill: $fill}}
  model: return x.$op()
x-every-value: &every_value
  inputs: {x: {shape: [65536], dtype: $dtype, fill: bits}}
  model: return x.$op()
cases:
  - name: floats
    tags: [depth]
    <<: *each
    matrix: {op: *all, dtype: floats, fill: [random, edges, bits, scales, ties, specials]}

  - name: every_half_value
    tags: [depth]
    <<: *every_value
    matrix: {op: *all, dtype: [float16, bfloat16]}

  - name: near_one
    tags: [depth]
    about: Where results cancel to nothing, or run to a pole.
    matrix: {op: [log, log2, log10, asin, acos, acosh, atanh], "dtype, low, high": [[float32, 0.9998, 1.0002], [float64, 0.99999999, 1.00000001]]}
    inputs: {x: {shape: [3, 347], dtype: $dtype, range: [$low, $high]}}
    model: return x.$op()

  - name: tests_of_floats
    tags: [depth]
    <<: *each
    matrix: {op: *tests, dtype: floats, fill: [edges]}

  - name: tests_of_every_half_value
    tags: [depth]
    <<: *every_value
    matrix: {op: *tests, dtype: [float16, bfloat16]}

  - name: integers
    tags: [depth]
    <<: *each
    matrix:
      op: [neg, abs, sign, sgn, square, floor, ceil, trunc, round, bitwise_not, nan_to_num]
      dtype: ints
      fill: [random, edges, bits]

  - name: integers_become_floats
    tags: [depth]
    <<: *each
    matrix:
      op: [exp, exp2, expm1, log, log2, log10, log1p, sqrt, rsqrt, reciprocal, sigmoid, sin, cos, tan, asin, acos, atan,
           sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, deg2rad, rad2deg]
      dtype: [bool, uint8, int8, int32, int64]
      fill: [random, scales]
      # Rounding a large integer to float32 moves it by many periods.
      exclude: [{dtype: bool, fill: scales}, {op: [sin, cos, tan], dtype: [int32, int64], fill: scales}]

  - name: tests_of_integers
    tags: [depth, partly-degenerate]
    matrix: {dtype: [bool, uint8, int8, int16, int32, int64], fill: [edges, scales]}
    inputs: {x: {shape: [3, 347], dtype: $dtype, fill: $fill}}
    model: return x.isnan(), x.isinf(), x.isfinite(), x.isposinf(), x.isneginf(), x.isreal(), x.signbit(), x.logical_not()

  - name: complex
    tags: [depth]
    <<: *each
    matrix:
      op: [exp, exp2, expm1, log, log2, log10, log1p, sqrt, rsqrt, reciprocal, sigmoid, sin, cos, tan, asin, acos, atan,
           sinh, cosh, tanh, asinh, acosh, atanh, neg, abs, sgn, square, angle, conj_physical, nan_to_num]
      dtype: [complex64, complex128]
      fill: [random]

  - name: with_arguments
    tags: [depth]
    matrix:
      call:
        - x.round(decimals=2)
        - x.round(decimals=-1)
        - x.logit(0.125)
        - x.nan_to_num(1.5, 7, -9)
        - x.angle()
      dtype: floats
      fill: [scales, specials, ties]
      exclude: [{call: x.round(decimals=-1), fill: [specials, ties]}]
    inputs: {x: {shape: [3, 347], dtype: $dtype, fill: $fill}}
    model: return $call

  - name: strided
    tags: [smoke]
    matrix: {op: *all}
    inputs: {x: {shape: [5, 67], layout: strided}}
    model: return x.$op()

  - name: layouts
    tags: [depth, partly-degenerate]
    matrix: {op: *all}
    inputs:
      a: {shape: [2, 3, 5, 7], layout: channels_last}
      b: {shape: [17, 33], layout: transposed, dtype: float16}
      c: {shape: [3, 19], layout: expanded}
      d: {values: 0.75}
    model: return a.$op(), b.$op(), c.$op(), d.$op()

  - name: strided_tests
    tags: [smoke]
    inputs: {x: {shape: [5, 67], layout: strided, fill: edges}, i: {shape: [5, 67], layout: strided, dtype: int16}}
    model: |
      return (x.isnan(), x.isinf(), x.isfinite(), x.isposinf(), x.isneginf(), x.signbit(), x.logical_not(), x.angle(), ~i,
              x.isreal(), x.cfloat().T.conj_physical())

  - name: any_size
    tags: [depth]
    matrix: {op: *all}
    dims: {n: {sizes: [0, 1, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 63, 65, 255, 257, 4099]}}
    inputs: {x: {shape: [n]}}
    model: return x.$op()
    expect: {counters: {compiles: 1}}

  - name: in_place_through_a_view
    tags: [depth]
    matrix: {op: *all, dtype: [bfloat16, float32]}
    inputs: {x: {shape: [9, 37], dtype: $dtype}}
    model: |
      x[1:, ::2].${op}_()
      return x

  - name: gradient
    tags: [depth]
    matrix:
      op: [exp, exp2, expm1, log, log2, log10, log1p, sqrt, rsqrt, reciprocal, sigmoid, sin, cos, tan, asin, acos, atan,
           sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, deg2rad, rad2deg, frac, neg, abs, square, nan_to_num]
      dtype: floats
      # One bfloat16 step from the pole, PyTorch's own formula is off by half.
      exclude: [{op: [asin, acos, acosh, atanh], dtype: bfloat16}]
    inputs: {x: {shape: [3, 67], dtype: $dtype, grad: true}}
    model: return x.$op()

  - name: gradient_within_the_unit_interval
    tags: [depth]
    matrix: {op: [logit, sinc, floor, ceil, round, trunc, sign], dtype: [float32, float64]}
    inputs: {x: {shape: [3, 67], dtype: $dtype, range: [0.25, 0.95], grad: true}}
    model: return x.$op() + x
