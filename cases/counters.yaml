# Each pass fires where it should and not where it must not. harness/tests/cli/passes.rs switches them off.
version: 1
x-int8-weight: &int8_weight {shape: [24, 40], dtype: int8, range: [-128, 128]}
x-scale: &scale {shape: [24], range: [0.001, 0.01]}
cases:
  # Folding

  - name: folding
    inputs:
      x: {shape: [5, 8]}
    constants: &folded_weights
      weight: {shape: [6, 8]}
      gain: {shape: [6, 1]}
    model: return F.linear(x, weight.tanh() * gain)
    expect:
      counters: {folded_constants: 1, launches: 1}

  - name: time_of_folding
    matrix:
      fold, folded, launches: [[load, 1, 1], ["off", 0, 2]]
    inputs:
      x: {shape: [5, 8]}
    constants: *folded_weights
    model: return F.linear(x, weight.tanh() * gain)
    compile: {fold: $fold}
    expect:
      counters: {folded_constants: $folded, launches: $launches}

  - name: folding_a_matmul_and_a_returned_constant
    matrix:
      fold: [compile, load]
    dims:
      n: {sizes: [0, 1, 9]}
    inputs:
      x: {shape: [n, 6]}
    constants: *folded_weights
    model: return x + (weight @ weight.t()).sum(0), gain.exp()
    compile: {fold: $fold}
    expect:
      counters: {folded_constants: 2, library_calls: 0}

  - name: folding_leaves_an_int8_weight_narrow
    matrix:
      fold: [compile, load]
    inputs:
      x: {shape: [5, 40]}
    constants: {weight: *int8_weight, scale: *scale}
    model: return F.linear(x, weight.float() * scale[:, None])
    compile: {fold: $fold, freeze: true, int8_matmuls: false}
    expect:
      counters: {folded_constants: 0}

  # Re-inplacing and views

  - name: row_update
    inputs:
      cache: {shape: [64, 16]}
      row: {shape: [16]}
    model: |
      cache[3] = row
      return row + 1
    expect:
      counters: {reinplaced: 1, launches: 2}

  - name: updates_in_place
    matrix:
      update, count:
        - ["cache.add_(row)", 1]
        - ["cache[1:] = cache[:-1].clone()", 1]
        - ["cache[2] = row; cache[:, 5] = 0", 2]
        - ["cache[at] = row", 1]
    inputs:
      cache: {shape: [9, 16]}
      row: {shape: [16]}
      at: {values: [7, 2], dtype: int64}
    model: |
      $update
      return row + 1
    expect:
      counters: {reinplaced: $count}

  - name: update_of_a_value_that_is_still_wanted
    inputs:
      cache: {shape: [9, 16]}
      row: {shape: [16]}
    model: |
      old = cache.exp()
      return old, old.select_scatter(row, 0, 3)
    expect:
      counters: {reinplaced: 0}

  - name: update_of_an_input_that_is_not_mutated
    inputs:
      cache: {shape: [9, 16]}
      row: {shape: [16]}
    model: return cache.select_scatter(row, 0, 3)
    expect:
      counters: {reinplaced: 0}

  - name: views_as_copies
    about: Without `copy_views` the library reads the views through strides, and is the one launch.
    inputs:
      a: {shape: [8, 5]}
      b: {shape: [8, 12]}
    model: return torch.mm(a.t(), b[:, 2:9])
    compile: {copy_views: true}
    expect:
      counters: {launches: 3}

  # int8 weights

  - name: int8_linear
    inputs:
      x: {shape: [5, 40]}
    constants: {weight: *int8_weight, scale: *scale}
    model: return F.linear(x, weight.float()) * scale
    expect:
      counters: {int8_matmuls: 1, launches: 1, library_calls: 0}

  - name: int8_spellings
    matrix:
      product:
        - F.linear(x, w) * scale
        - F.linear(x, w * scale[:, None])
        - scale * torch.matmul(x, w.t())
        - x @ (scale * w.t())
      shape, dtype: [[[1, 40], bfloat16], [[7, 40], float16], [[2, 3, 40], float32], [[2, 3, 40], bfloat16]]
    inputs:
      x: {shape: $shape, dtype: $dtype}
      scale: {<<: *scale, dtype: $dtype}
    constants: {weight: *int8_weight}
    model: |
      w = weight.to(x.dtype)
      return $product
    expect:
      counters: {int8_matmuls: 1, library_calls: 0}

  - name: int8_mm_of_an_input_weight
    matrix:
      product: ["torch.mm(x, w) * scale", "torch.mm(x, w * scale)"]
      dtype: [float32, float16]
    dims:
      rows: {sizes: [0, 1, 7, 33]}
    inputs:
      x: {shape: [rows, 40], dtype: $dtype}
      weight: {<<: *int8_weight, shape: [40, 24]}
      scale: {<<: *scale, dtype: $dtype}
    model: |
      w = weight.to(x.dtype)
      return $product
    expect:
      counters: {int8_matmuls: 1, compiles: 1}

  - name: int8_near_misses
    about: All sizes are equal, so that only the dim of a scale tells these from a match.
    matrix:
      product:
        - x @ w
        - (x @ w) + scale
        - (x @ w) * scale[:, None]
        - (x @ w) * x
        - x @ (w * scale[:, None])
        - x @ ((w + 1) * scale)
        - (x @ wide.float()) * scale
        - (w @ x) * scale
    inputs:
      x: {shape: [24, 24]}
      scale: *scale
    constants:
      weight: {<<: *int8_weight, shape: [24, 24]}
      wide: {shape: [24, 24], dtype: int16}
    model: |
      w = weight.float()
      return $product
    expect:
      counters: {int8_matmuls: 0}

  # Concatenated matmuls

  - name: shared_input
    inputs:
      x: {shape: [5, 40]}
    constants: &projections
      q: {shape: [24, 40]}
      k: {shape: [8, 40]}
      v: {shape: [1, 40]}
      q_bias: {shape: [24]}
      k_bias: {shape: [8]}
    model: return F.linear(x, q), F.linear(x, k), F.linear(x, v)
    compile: &concatenating {freeze: true, concat_matmuls: true}
    expect:
      counters: {concat_matmuls: 1, library_calls: 1}

  - name: shared_input_with_biases
    matrix:
      shape: [[n, 40], [2, n, 40]]
    dims:
      n: {sizes: [0, 1, 7]}
    inputs:
      x: {shape: $shape}
    constants: *projections
    model: return F.linear(x, q, q_bias), F.linear(x, k, k_bias).relu(), F.linear(x, v)
    compile: *concatenating
    expect:
      counters: {concat_matmuls: 1}

  - name: shared_input_with_int8_weights
    matrix:
      first, second:
        - ["F.linear(x, a) * a_scale + bias", "F.linear(x, b) * b_scale"]
        - ["F.linear(x, a * a_scale[:, None], bias)", "F.linear(x, b * b_scale[:, None])"]
    inputs:
      x: {shape: [2, 3, 40], dtype: bfloat16}
    constants:
      q: *int8_weight
      k: {<<: *int8_weight, shape: [9, 40]}
      a_scale: {<<: *scale, dtype: bfloat16}
      b_scale: {<<: *scale, dtype: bfloat16, shape: [9]}
      bias: {shape: [24], dtype: bfloat16}
    model: |
      a, b = q.to(x.dtype), k.to(x.dtype)
      return ${first}, ${second}
    compile: *concatenating
    expect:
      counters: {concat_matmuls: 1, int8_matmuls: 2}

  - name: matmuls_that_stay_apart
    matrix:
      second, freeze: [["F.linear(x, k)", false], ["F.linear(y, k)", true], ["F.linear(x, y)", true]]
    inputs:
      x: {shape: [5, 40]}
      y: {shape: [5, 40]}
    constants: *projections
    model: return F.linear(x, q), $second
    compile: {freeze: $freeze, concat_matmuls: true}
    expect:
      counters: {concat_matmuls: 0, library_calls: 2}

  # Kernels

  - name: kernel_reuse
    matrix:
      op, kernels: [[sin, 1], [cos, 2]]
    inputs:
      x: {shape: [12, 12]}
      y: {shape: [12, 12]}
    model: return (x.sin() @ y).$op() @ y
    compile: {fuse_epilogues: false}
    expect:
      counters: {kernels: $kernels, pointwise_kernels: $kernels, library_calls: 2, launches: 4}

  - name: library_matmul
    matrix:
      dtype: [float32, float64]
    inputs:
      a: {shape: [3, 9, 20], dtype: $dtype}
      b: {shape: [3, 20, 11], dtype: $dtype}
    model: return a @ b
    expect:
      counters: {library_calls: 1, launches: 1, kernels: 0}

  - name: forced_kernel_at_awkward_sizes
    about: Empty, single, and just past a tile and a block in each dim.
    matrix:
      kernel, calls: &kernels [[library, 1], [tiled, 0], [dot, 0], [plain, 0]]
      dtype: [float32, bfloat16]
    dims:
      m: {sizes: [0, 3, 3, 1, 7, 97, 2]}
      k: {sizes: [3, 0, 3, 1, 17, 5, 257]}
      n: {sizes: [3, 3, 0, 1, 33, 129, 15]}
    inputs:
      a: {shape: [m, k], dtype: $dtype}
      b: {shape: [k, n], dtype: $dtype}
    model: return a @ b
    compile: {matmul: $kernel}
    expect:
      counters: {library_calls: $calls, compiles: 1}

  - name: forced_kernel_on_each_layout
    matrix:
      kernel, calls: *kernels
      left, right:
        - [contiguous, transposed]
        - [transposed, strided]
        - [strided, expanded]
        - [expanded, channels_last]
        - [channels_last, contiguous]
    inputs:
      a: {shape: [2, 3, 7, 19], layout: $left}
      b: {shape: [2, 3, 19, 35], layout: $right}
    model: return a @ b
    compile: {matmul: $kernel}
    expect:
      counters: {library_calls: $calls}

  - name: forced_kernel_with_static_tails
    matrix:
      kernel: [tiled, dot, plain]
      m, k, n: [[1, 1, 1], [97, 257, 129]]
    inputs:
      x: {shape: [$m, $k]}
      scale: {<<: *scale, shape: [$n]}
    constants:
      weight: {<<: *int8_weight, shape: [$n, $k]}
    model: return F.linear(x, weight.float()) * scale
    compile: {matmul: $kernel}
    expect:
      counters: {int8_matmuls: 1, launches: 1, library_calls: 0}

  # Epilogues

  - name: epilogue
    inputs: &operands
      a: {shape: [13, 20]}
      b: {shape: [20, 35]}
      c: {shape: [13, 35]}
    model: return torch.relu(a @ b + c)
    expect:
      counters: {fused_epilogues: 1, launches: 1}

  - name: epilogue_shapes
    matrix:
      result, fused, launches:
        # The second product's kernel reads the first.
        - ["p + c[:, :20] @ b", 1, 2]
        - ["p.relu(), p.sum(1)", 1, 2]
        - ["p - p.amax(1, keepdim=True)", 0, 3]
        - ["(p.relu() @ b.t()).tanh()", 2, 2]
        - ["(p * c).view(13, 5, 7).sigmoid()", 1, 1]
        - ["p[1:] + p[:-1]", 0, 2]
    inputs: *operands
    model: |
      p = a @ b
      return $result
    expect:
      counters: {fused_epilogues: $fused, launches: $launches}

  - name: epilogue_of_a_batched_linear
    matrix:
      kernel, dtype: [[tiled, float32], [tiled, float16], [dot, bfloat16], [plain, float64]]
    dims:
      batch: {sizes: [1, 0, 3, 2]}
      rows: {sizes: [1, 4, 7, 50]}
    inputs:
      x: {shape: [batch, rows, 20], dtype: $dtype}
      residual: {shape: [batch, rows, 35], dtype: $dtype}
    constants:
      weight: {shape: [35, 20], dtype: $dtype}
      bias: {shape: [35], dtype: $dtype}
    model: return F.gelu(F.linear(x, weight, bias)) + residual
    compile: {matmul: $kernel}
    expect:
      counters: {fused_epilogues: 1, launches: 1, compiles: 1}

  - name: no_epilogue_where_the_product_may_broadcast
    about: At m = 1 the sum has more elements than the product.
    dims:
      m: {sizes: [5, 1, 9, 1]}
      n: {sizes: [5, 1, 1, 9]}
    inputs:
      a: {shape: [m, 20]}
      b: {shape: [20, 35]}
      c: {shape: [n, 35]}
    model: return (a @ b).relu() + c
    expect:
      counters: {fused_epilogues: 0, compiles: 1}

  - name: epilogue_into_a_mutated_input
    tags: [partly-degenerate]
    matrix:
      update: ["c.add_(a @ b)", "a.copy_(a @ b[:, :20] + 1)", "c.mul_((a @ b).relu()); a.zero_()"]
    inputs: *operands
    model: |
      $update
      return c * 2
    expect:
      counters: {fused_epilogues: 1}

  - name: epilogue_with_masks
    matrix:
      result: ["p.masked_fill(mask, -math.inf)", "torch.where(mask, p, c), p > 0", "p.tril() * mask"]
    inputs:
      <<: *operands
      mask: {shape: [35], dtype: bool}
    model: |
      p = a @ b
      return $result
    expect:
      counters: {fused_epilogues: 1, launches: 1}

  - name: int8_bias_before_the_scale
    inputs: {x: {shape: [3, 40]}}
    constants: {w: {shape: [24, 40], dtype: int8}, scale: {shape: [24]}, bias: {shape: [24]}}
    model: return F.linear(x, w.float(), bias) * scale
    expect: {counters: {int8_matmuls: 1}}
