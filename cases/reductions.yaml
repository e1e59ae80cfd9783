# Reductions and scans.
version: 1
x-sums: &sums
  [x.sum(-1), "x.sum(0, keepdim=True)", x.sum(), "x.nansum(-1, True)", x.mean(-1), "x.mean(0, True)", x.mean(),
   "x.nanmean(-1, True)", x.cumsum(-1), x.cumsum(0), x.var(-1), "x.var(0, False, True)", "x.var(-1, correction=2)",
   "x.std(-1, False, True)", "x.std(0, correction=3)", "torch.var_mean(x, -1, False, True)", "torch.var_mean(x, 0, correction=0)",
   "torch.std_mean(x, -1, correction=0, keepdim=True)", "x.logsumexp(-1, True)", x.logsumexp(0), x.logcumsumexp(-1),
   x.norm(dim=-1), "x.norm(1, 0, True)", "x.norm(3, -1)", "x.norm(math.inf, -1)", "torch.linalg.norm(x, 1, -1, True)"]
x-extremes: &extremes
  [x.amax(-1), "x.amax(0, True)", "x.amin(-1, True)", x.amin(0), x.max(), x.min(), "x.max(-1, True)", x.max(0),
   "x.min(-1, True)", x.min(0), "x.aminmax(dim=-1, keepdim=True)", "x.argmax(-1, True)", x.argmax(0), "x.argmin(-1, True)",
   x.argmin(0), x.cummax(-1), x.cummin(-1)]
x-subnormals: &subnormals [[float16, -5e-5, 5e-5], [bfloat16, -1e-38, 1e-38], [float32, -1e-39, 1e-39], [float64, -1e-309, 1e-309]]
x-each: &each
  inputs: {x: {shape: [19, 67], dtype: $dtype, fill: $fill}}
  model: return $call
cases:
  - name: sums
    matrix: {dtype: all}
    inputs: {x: {shape: [5, 7, 33], dtype: $dtype}}
    model: return x.sum(), x.sum(1), x.sum((0, -1), keepdim=True), x.cumsum(1), x.any(0), x.all(1), x.count_nonzero((1, 2))

  - name: products
    tags: [partly-degenerate]
    matrix: {dtype: [bool, uint8, int8, int32, int64, float16, bfloat16, float32, float64]}
    inputs: {x: {shape: [3, 4], dtype: $dtype}}
    model: return x.prod(), x.prod(0, keepdim=True), x.cumprod(-1)

  - name: in_another_dtype
    matrix: {dtype: [bool, int8, float16]}
    inputs: {x: {shape: [5, 33], dtype: $dtype}}
    model: |
      return (x.sum(dtype=torch.float32), x.sum(1, dtype=torch.int8), x.mean(0, dtype=torch.float64),
              x.cumsum(1, dtype=torch.int16), x[:, :3].prod(1, dtype=torch.float64), x.sum(0, dtype=torch.bool))

  - name: extremes
    tags: [partly-degenerate]
    matrix:
      dtype: [uint8, int8, int64, float16, bfloat16, float32, float64]
      fill: [edges, distinct]
    inputs: {x: {shape: [5, 3, 7], dtype: $dtype, fill: $fill}}
    model: |
      return (x.max(), x.min(), x.amax((0, 2)), x.amin(1, keepdim=True), x.max(2), x.min(0, True), x.aminmax(dim=1),
              x.aminmax(), x.argmax(), x.argmin(1), x.argmax(keepdim=True))

  - name: extremes_of_booleans
    tags: [partly-degenerate]
    inputs: {x: {shape: [9, 2], dtype: bool}}
    model: return x.max(), x.amin(1), x.max(1), x.any(), x.all(), x.any(()), x.all((0, 1), keepdim=True)

  - name: statistics
    matrix: {dtype: [float16, bfloat16, float32, float64, complex64]}
    inputs: {x: {shape: [6, 65], dtype: $dtype}}
    model: |
      return (x.mean(), x.mean(1), x.var(), x.var(1, False), x.var(0, correction=2, keepdim=True), x.std(1), x.std(False),
              torch.var_mean(x, 1), torch.std_mean(x, (0, 1)))

  - name: variance_far_from_zero
    inputs: {x: {shape: [3, 500], range: [1000, 1001]}}
    model: return x.var(1), x.std()

  - name: norms
    matrix: {dtype: [float16, float32, float64, complex64]}
    inputs: {x: {shape: [6, 33], dtype: $dtype}}
    model: |
      return (x.norm(), x.norm(1, 0), torch.norm(x, dim=1, keepdim=True), x.norm(0), x.norm(math.inf, 1), x.norm(-math.inf),
              torch.linalg.vector_norm(x, 3, 1), torch.linalg.vector_norm(x, -1.5, 0), F.normalize(x),
              torch.linalg.norm(x), torch.linalg.norm(x, 1, dim=1))

  - name: with_special_values
    inputs:
      x: {values: [[1, 2, 3], [.nan, 1, 2], [.inf, 1, 2], [-.inf, -.inf, -.inf], [.inf, -.inf, 0], [1000, 999, -1000]]}
    model: return x.sum(1), x.nansum(1), x.mean(1), x.prod(1), x.var(1), x.logsumexp(1), x.cumsum(1), x.norm(dim=1), x.all(1)

  - name: logsumexp
    matrix: {dtype: floats}
    inputs: {x: {shape: [6, 65], dtype: $dtype}}
    model: return x.logsumexp(1), x.logsumexp((0, 1), keepdim=True), x.nansum()

  - name: layouts
    tags: [partly-degenerate]
    matrix: {layout: [channels_last, transposed, strided, expanded]}
    inputs: {x: {shape: [3, 4, 5, 17], layout: $layout}}
    model: return x.sum(), x.sum(1), x.amax((0, 3)), x.argmax(), x.argmin(0), x.var(2), x.cumsum(0)

  - name: long
    matrix: {shape: [[200003], [3, 70001], [70001, 3]]}
    inputs: {x: {shape: $shape}}
    model: return x.sum(), x.mean(0), x.sum(-1), x.max(), x.argmin(0), x.var(), (x > 0).sum()

  - name: empty
    tags: [partly-degenerate]
    inputs: {x: {shape: [0, 3]}}
    model: |
      return (x.sum(), x.sum(0), x.sum(1), x.prod(0), x.mean(0), x.var(0), x.any(0), x.all(), x.amax(1), x.argmax(1),
              x.logsumexp(0), x.cumsum(0), x.norm(), x.count_nonzero())

  - name: one_element
    tags: [partly-degenerate]
    matrix: {shape: [[], [1]]}
    inputs: {x: {shape: $shape}}
    model: |
      return (x.sum(0), x.mean(-1, True), x.max(0), x.argmax(), x.var(), x.var(correction=0), x.cumsum(0), x.logsumexp(0),
              x.norm(), x.any(0), x.softmax(0))

  - name: sums_of_floats
    tags: [depth]
    <<: *each
    matrix:
      call: *sums
      dtype: floats
      fill: [random, scales, specials, positive, negative, offset]
      # One NaN would be all of the result.
      exclude: [{call: [x.sum(), x.mean()], fill: specials}]

  - name: sums_of_integers
    tags: [depth]
    <<: *each
    matrix:
      call: [x.sum(-1), "x.sum(0, keepdim=True)", x.sum(), x.nansum(-1), x.cumsum(-1), x.cumsum(0), x.count_nonzero(-1),
             "x.sum(-1, dtype=x.dtype)", "x.cumsum(-1, dtype=x.dtype)", x.trace(), x.diff()]
      dtype: ints
      fill: [ties, bits, offset]

  - name: sums_of_complex_numbers
    tags: [depth]
    <<: *each
    matrix:
      call: [x.sum(-1), x.mean(0), x.cumsum(-1), x.var(-1), x.std(0), x.norm(dim=-1), x.trace(), "x[:, :5].prod(-1)",
             "x[:5].cumprod(0)"]
      dtype: [complex64, complex128]
      fill: [random, offset]

  - name: extremes_of_floats
    tags: [depth]
    <<: *each
    matrix:
      call: *extremes
      dtype: floats
      fill: [random, ties, specials, positive, negative, offset]
      exclude: [{call: [x.max(), x.min()], fill: specials}]

  - name: extremes_of_integers
    tags: [depth]
    <<: *each
    matrix:
      call: *extremes
      dtype: [uint8, int8, int32, int64]
      fill: [bits, negative, offset]
      exclude: [{call: x.min(), dtype: uint8, fill: bits}]

  - name: extremes_among_infinities_and_largest_values
    tags: [depth, degenerate]
    matrix: {call: *extremes, dtype: floats}
    inputs: {x: {shape: [19, 67], dtype: $dtype, fill: edges}}
    model: |
      x = x.nan_to_num(0, math.inf, -math.inf)
      return $call

  - name: spread_of_halves_far_from_zero
    matrix: {dtype: [float16, bfloat16]}
    inputs: {x: {shape: [19, 67], dtype: $dtype, range: [30000, 30400]}}
    model: |
      return (x.var(-1), x.std(-1), torch.var_mean(x, -1), torch.std_mean(x, -1), F.layer_norm(x, [67]),
              aten.native_layer_norm(x, [67], None, None, 1e-5)[0])

  - name: extremes_among_subnormals
    tags: [depth]
    matrix: {call: *extremes, "dtype, low, high": *subnormals}
    inputs: {x: {shape: [19, 67], dtype: $dtype, range: [$low, $high]}}
    model: return $call

  - name: short_products
    tags: [depth]
    matrix:
      call: [x.prod(-1), "x.prod(1, True)", x.cumprod(-1)]
      dtype, fill: [[float16, random], [float16, specials], [bfloat16, random], [bfloat16, specials], [float32, scales],
                    [float32, specials], [float64, scales], [float64, specials], [uint8, bits], [int8, bits], [int32, bits],
                    [int64, bits]]
    inputs: {x: {shape: [347, 3], dtype: $dtype, fill: $fill}}
    model: return $call

  - name: long_products
    matrix: {call: [x.prod(-1), x.prod(0), x.prod(), x.cumprod(-1)], dtype: [float32, float64]}
    inputs: {x: {shape: [19, 67], dtype: $dtype, range: [0.9, 1.1], layout: strided, grad: true}}
    model: return $call

  - name: truth_values
    tags: [depth, partly-degenerate]
    about: Most elements are zero, or in the second pair are not.
    matrix: {dtype: all, fill: [ties, edges]}
    inputs: {x: {shape: [347, 3], dtype: $dtype, fill: $fill}, keep: {shape: [347, 3], dtype: bool}}
    model: |
      few = x.masked_fill(keep, 0)
      return few.any(-1), few.any((1,), True), x.all(-1, True), x.all((1,)), few.count_nonzero(-1), few.any(), x.all()

  - name: one_element_decides
    about: Each row is the same but for one place, so no term may be dropped.
    matrix: {dtype: [bool, uint8, float32]}
    inputs: {x: {shape: [67, 67], dtype: $dtype, fill: eye, layout: strided}}
    model: return x[:40].any(0), x[20:].any(-1), (x[:40] == 0).all(0), x[:, :1].all(-1), x.count_nonzero(0), x.sum(1)

  - name: in_a_wider_dtype
    tags: [depth]
    matrix:
      op: [sum, nansum, mean, nanmean, prod, cumsum, cumprod]
      dtype, wider: [[float16, float32], [bfloat16, float32], [float32, float64]]
    inputs: {x: {shape: [19, 67], dtype: $dtype, range: [0.5, 1.5]}}
    model: return x.$op(-1, dtype=torch.$wider), x.norm(2, -1, dtype=torch.$wider), torch.linalg.norm(x, dtype=torch.$wider)

  - name: long_enough_to_show_a_narrow_accumulator
    tags: [depth]
    matrix:
      call: [x.sum(-1), x.mean(), x.nansum(), "x.cumsum(-1)[:, ::997]", x.var(-1), x.norm(), x.logsumexp(-1), x.mT.sum(0)]
      dtype: floats
    inputs: {x: {shape: [2, 20011], dtype: $dtype, range: [0, 1]}}
    model: return $call

  - name: strided_sums
    tags: [smoke]
    matrix: {call: *sums}
    inputs: {x: {shape: [19, 67], layout: strided}}
    model: return $call

  - name: strided_extremes
    tags: [smoke]
    matrix: {call: *extremes}
    inputs: {x: {shape: [19, 67], layout: strided}}
    model: return $call

  - name: sums_at_any_size
    tags: [depth]
    matrix: {call: *sums}
    dims: &sizes
      m: {sizes: [4, 33, 5, 257, 8, 64, 17]}
      n: {sizes: [4, 5, 31, 32, 33, 255, 1025]}
    inputs: {x: {shape: [m, n], layout: transposed}}
    model: return $call
    expect: {counters: {compiles: 1}}

  - name: extremes_at_any_size
    tags: [depth]
    matrix: {call: *extremes}
    dims: *sizes
    inputs: {x: {shape: [m, n], fill: ties}}
    model: return $call
    expect: {counters: {compiles: 1}}

  - name: gradient_of_sums
    tags: [depth]
    matrix: {call: *sums, dtype: [bfloat16, float32, float64]}
    inputs: {x: {shape: [7, 19], dtype: $dtype, grad: true}}
    model: return $call

  - name: gradient_of_extremes
    tags: [depth]
    matrix:
      call: [x.amax(-1), "x.amin(0, True)", x.max(), x.min(), x.max(-1), "x.min(0, True)", x.cummax(-1), x.cummin(0),
             x.aminmax(dim=-1)]
      dtype: [float16, float32]
      fill: [random, ties]
    inputs: {x: {shape: [7, 19], dtype: $dtype, fill: $fill, grad: true}}
    model: return $call
