# Interpolation, and sampling at the points of a grid.
version: 1
x-nearest: &nearest
  - ["F.interpolate(x, 211)", &line [2, 3, 37]]
  - ["F.interpolate(x, (17, 11))", &image [2, 3, 11, 19]]
  - ["F.interpolate(x, scale_factor=(2, 1.7))", *image]
  - ["F.interpolate(x, scale_factor=(2, 1.5, 2.5))", &volume [1, 2, 3, 5, 9]]
  - ["F.interpolate(x, scale_factor=5.25, mode='nearest-exact')", *line]
  - ["F.interpolate(x, (15, 13), mode='nearest-exact')", *image]
  - ["F.interpolate(x, (7, 9, 11), mode='nearest-exact')", *volume]
  - ["F.interpolate(x, scale_factor=0.7)", *line]
  - ["F.interpolate(x, scale_factor=0.7, mode='nearest-exact')", *image]
  - ["F.interpolate(x, scale_factor=1.7, mode='nearest-exact')", *volume]
x-blends: &blends
  - ["F.interpolate(x, 211, mode='linear', align_corners=True)", *line]
  - ["F.interpolate(x, scale_factor=0.7, mode='linear')", *line]
  - ["F.interpolate(x, (17, 11), mode='bilinear')", *image]
  - ["F.interpolate(x, (5, 40), mode='bilinear', align_corners=True)", *image]
  - ["F.interpolate(x, scale_factor=(2, 1.7), mode='bilinear')", *image]
  - ["F.interpolate(x, (17, 11), mode='bicubic')", *image]
  - ["F.interpolate(x, scale_factor=1.5, mode='bicubic', align_corners=True)", *image]
  - ["F.interpolate(x, (7, 9, 11), mode='trilinear', align_corners=True)", *volume]
  - ["F.interpolate(x, scale_factor=(2, 0.5, 1.5), mode='trilinear')", *volume]
  - ["F.interpolate(x, (4, 7), mode='area')", *image]
x-each: &each
  inputs: {x: {shape: $shape, dtype: $dtype, fill: $fill}}
  model: return $call
x-tracked: &tracked
  inputs: {x: {shape: $shape, layout: strided, grad: true}}
  model: return $call
cases:
  - name: nearest
    tags: [depth]
    <<: *each
    matrix:
      call, shape: *nearest
      dtype, fill: [[uint8, bits], [float16, edges], [bfloat16, edges], [float32, edges], [float64, edges]]

  - name: blends
    tags: [depth]
    <<: *each
    matrix: {"call, shape": *blends, dtype: floats, fill: [random, positive, offset]}

  - name: blends_of_special_values
    tags: [depth]
    about: No output lies on an input, where a weight of 0 may or may not hide its neighbour.
    matrix: {"mode, shape": [[linear, *line], [bilinear, *image], [bicubic, *image], [trilinear, [3, 3, 3, 5, 9]]], dtype: floats}
    inputs: {x: {shape: $shape, dtype: $dtype, fill: specials}}
    model: return F.interpolate(x, scale_factor=0.5, mode="$mode")

  - name: gradient_of_nearest
    <<: *tracked
    tags: [smoke]
    matrix: {"call, shape": *nearest}

  - name: gradient_of_blends
    <<: *tracked
    tags: [smoke]
    matrix: {"call, shape": *blends}

  - name: any_size_and_layout
    matrix: {mode: [nearest, bilinear, bicubic], layout: [contiguous, channels_last]}
    dims: {width: {sizes: [2, 3, 9, 16, 33]}}
    inputs: {x: {shape: [2, 5, 4, width], layout: $layout}}
    model: return F.interpolate(x, scale_factor=1.5, mode="$mode"), F.interpolate(x, (3, 8), mode="$mode")

  - name: grid
    tags: [depth]
    matrix:
      mode: [bilinear, nearest, bicubic]
      padding: [zeros, border, reflection]
      aligned: [false, true]
      dtype: [float32, float64]
    inputs:
      x: {shape: [2, 3, 7, 9], dtype: $dtype}
      grid: {shape: [2, 11, 17, 2], dtype: $dtype, range: [-3.5, 3.5]}
    model: return F.grid_sample(x, grid, "$mode", "$padding", $aligned)

  - name: grid_over_special_values
    matrix: {dtype: [float32, float64]}
    inputs: {x: {shape: *image, dtype: $dtype, fill: specials}, grid: {shape: [2, 11, 17, 2], dtype: $dtype, range: [-0.9, 0.9]}}
    model: return F.grid_sample(x, grid), aten.grid_sampler_2d(x, grid, 0, 1, True)

  - name: gradient_of_a_grid
    tags: [smoke]
    matrix:
      call: ["F.grid_sample(x, grid)", "F.grid_sample(x, grid, 'bilinear', 'reflection', True)",
             "F.grid_sample(x, grid, 'bicubic', 'border')", "aten.grid_sampler_2d(x, grid, 0, 1, True)"]
    inputs:
      x: {shape: [2, 3, 7, 9], layout: strided, grad: true}
      grid: {shape: [2, 3, 5, 2], range: [-1.5, 1.5], layout: strided, grad: true}
    model: return $call
