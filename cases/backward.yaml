# The backward operators of Core ATen, called by name as an exported training graph calls them.
version: 1
x-each: &each {dtype: floats, "fill, layout": [[random, contiguous], [scales, strided], [specials, contiguous]]}
cases:
  - name: average_pooling
    tags: [depth]
    matrix:
      call, shape:
        - ["aten.avg_pool2d_backward(g, x, [3, 2], [2, 3], [1, 1], True, False, None)", [2, 3, 8, 7]]
        - ["aten.avg_pool2d_backward(g, x, [3, 3], [1, 1], [1, 1], False, True, None)", [2, 3, 14, 19]]
        - ["aten.avg_pool2d_backward(g, x, [2, 2], [2, 2], [0, 0], False, True, 3)", [2, 3, 7, 9]]
        - ["aten._adaptive_avg_pool2d_backward(g, x)", [2, 3, 5, 7]]
      <<: *each
    inputs: {g: {shape: $shape, dtype: $dtype, fill: $fill, layout: $layout}, x: {shape: [2, 3, 14, 19], dtype: $dtype, layout: $layout}}
    model: return $call

  - name: maximum_pooling
    tags: [depth]
    matrix: *each
    inputs: {g: {shape: [2, 3, 7, 10], dtype: $dtype, fill: $fill, layout: $layout}, x: {shape: [2, 3, 13, 19], dtype: $dtype, layout: $layout}}
    model: |
      window = [3, 3], [2, 2], [1, 1], [1, 1], True
      return aten.max_pool2d_with_indices_backward(g, x, *window, aten.max_pool2d_with_indices(x, *window)[1])

  - name: convolution
    tags: [depth]
    matrix:
      transposed, filters, result: [[false, [6, 2, 3, 2], [3, 6, 5, 17]], [true, [4, 3, 3, 2], [3, 6, 18, 21]]]
      dtype: floats
      fill, layout: [[random, contiguous], [positive, strided]]
    inputs:
      g: {shape: $result, dtype: $dtype, fill: $fill, layout: $layout}
      x: {shape: [3, 4, 9, 19], dtype: $dtype, fill: $fill, layout: $layout}
      w: {shape: $filters, dtype: $dtype, layout: $layout}
    model: |
      options = [6], [2, 1], [1, 0], [1, 2], $transposed, [int($transposed), 0], 2
      whole = aten.convolution_backward(g, x, w, *options, [True, True, True])
      return whole, aten.convolution_backward(g, x, w, *options, [True, False, False])[0]

  - name: embedding
    tags: [depth]
    matrix: *each
    inputs:
      g: {shape: [3, 13, 67], dtype: $dtype, fill: $fill, layout: $layout}
      i: {shape: [3, 13], dtype: int64, range: [0, 19], layout: $layout}
    model: return aten.embedding_dense_backward(g, i, 19, -1, False), aten.embedding_dense_backward(g, i, 21, 3, True)

  - name: layer_norm
    tags: [depth]
    matrix: *each
    inputs:
      g: {shape: [19, 67], dtype: $dtype, fill: $fill, layout: $layout}
      x: {shape: [19, 67], dtype: $dtype, layout: $layout}
      w: {shape: [67], dtype: $dtype, layout: $layout}
      mean: {shape: [19, 1], dtype: $dtype}
      rstd: {shape: [19, 1], dtype: $dtype, fill: positive}
    model: |
      whole = aten.native_layer_norm_backward(g, x, [67], mean, rstd, w, w, [True, True, True])
      return whole, aten.native_layer_norm_backward(g, x, [67], mean, rstd, None, None, [True, False, False])[0]

  - name: group_norm
    tags: [depth, partly-degenerate]
    matrix: {dtype: floats, fill: [random, scales, specials]}
    inputs:
      g: {shape: [9, 6, 21], dtype: $dtype, fill: $fill}
      x: {shape: [9, 6, 21], dtype: $dtype}
      w: {shape: [6], dtype: $dtype}
      mean: {shape: [9, 3], dtype: $dtype}
      rstd: {shape: [9, 3], dtype: $dtype, fill: positive}
    model: return aten.native_group_norm_backward(g, x, mean, rstd, w, 9, 6, 21, 3, [True, True, True])

  - name: convolution_of_special_values
    about: Without padding or gaps, no infinity meets a zero.
    tags: [partly-degenerate]
    matrix: {dtype: floats}
    inputs:
      g: {shape: [3, 6, 9, 19], dtype: $dtype, fill: specials}
      x: {shape: [3, 4, 9, 19], dtype: $dtype, fill: positive}
      w: {shape: [6, 4, 1, 1], dtype: $dtype, fill: positive}
    model: return aten.convolution_backward(g, x, w, [6], [1, 1], [0, 0], [1, 1], False, [0, 0], 1, [True, True, True])

  - name: differentiated_again
    tags: [smoke]
    matrix:
      call:
        - aten.avg_pool2d_backward(g, x, [3, 3], [2, 2], [1, 1], False, True, None)
        - aten._adaptive_avg_pool2d_backward(g, x)
        - aten.max_pool2d_with_indices_backward(g, x, [3], [2], [1], [1], False, F.max_pool2d(x, 3, 2, 1, return_indices=True)[1])
        - aten.convolution_backward(g, x, w, [4], [2, 2], [1, 1], [1, 1], False, [0, 0], 1, [True, True, True])
        - aten.embedding_dense_backward(g[0, 0], torch.tensor([2, 0, 2]), 4, -1, False)
    inputs: {g: {shape: [2, 4, 3, 3], grad: true}, x: {shape: [2, 4, 5, 5], grad: true}, w: {shape: [4, 4, 3, 3], grad: true}}
    model: return $call

  - name: norms_from_their_own_statistics
    inputs: {g: {shape: [2, 6, 5]}, x: {shape: [2, 6, 5]}, w: {shape: [6]}, v: {shape: [5]}}
    model: |
      _, mean, rstd = aten.native_group_norm(x, w, None, 2, 6, 5, 3, 1e-5)
      by_group = aten.native_group_norm_backward(g, x, mean, rstd, w, 2, 6, 5, 3, [True, True, True])
      _, mean, rstd = aten.native_layer_norm(x, [5], v, v, 1e-5)
      return by_group, aten.native_layer_norm_backward(g, x, [5], mean, rstd, v, v, [True, True, True])
