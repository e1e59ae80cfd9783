# Pooling, and the other operators on windows of an image.
version: 1
x-averages: &averages
  - ["F.avg_pool1d(x, 3)", &line [2, 3, 347]]
  - ["F.avg_pool1d(x, 4, 2, 1, True, False)", *line]
  - ["F.avg_pool2d(x, 2)", &image [2, 3, 13, 19]]
  - ["F.avg_pool2d(x, 3, 1, 1)", *image]
  - ["F.avg_pool2d(x, (4, 3), (3, 2), (2, 1), True, False)", *image]
  - ["F.avg_pool2d(x, (2, 4), 2, (0, 2), True)", *image]
  - ["F.avg_pool2d(x, 3, divisor_override=5)", [3, 13, 19]]
  - ["F.adaptive_avg_pool1d(x, 173)", *line]
  - ["F.adaptive_avg_pool2d(x, (5, 7))", *image]
  - ["F.adaptive_avg_pool2d(x, 1)", *image]
  - ["aten._adaptive_avg_pool2d(x, (17, 11))", *image]
  - ["F.adaptive_avg_pool3d(x, (3, 4, 5))", &volume [1, 3, 5, 7, 19]]
  - ["aten._adaptive_avg_pool3d(x, (2, 9, 19))", *volume]
x-maxima: &maxima
  - ["F.max_pool1d(x, 3, 3, 1, 2, True)", *line]
  - ["F.max_pool1d(x, 4, 4, 1, 2, True, True)", *line]
  - ["F.max_pool2d(x, 2)", *image]
  - ["F.max_pool2d(x, 3, 1, 1, return_indices=True)", *image]
  - ["F.max_pool2d(x, (3, 2), (3, 1), (1, 0), (2, 3), True)", *image]
  - ["F.max_pool2d(x, (2, 3), (3, 2), (0, 1), (2, 1), True, True)", [3, 13, 19]]
  - ["F.max_pool3d(x, 2, (1, 2, 1), (1, 0, 1), (1, 1, 2), True)", *volume]
  - ["F.max_pool3d(x, 2, (1, 2, 1), (1, 0, 1), (1, 1, 2), True, True)", *volume]
  - ["F.adaptive_max_pool1d(x, 173, True)", *line]
  - ["F.adaptive_max_pool2d(x, (5, 7), True)", *image]
  - ["F.adaptive_max_pool3d(x, (3, 4, 5), True)", *volume]
x-volumes: &volumes
  - ["F.avg_pool3d(x, 2, 1, divisor_override=3)", *volume]
  - ["F.avg_pool3d(x, (2, 3, 4), (2, 3, 2), 1, True, False)", *volume]
x-patches: &patches
  - ["F.unfold(x, (3, 2), (2, 1), (1, 2), (2, 3))", *image]
  - ["F.fold(x, (13, 19), (3, 2), (2, 1), (1, 2), (2, 3))", [2, 18, 48]]
  - ["F.pixel_shuffle(x, 3)", [2, 18, 5, 7]]
  - ["F.pixel_unshuffle(x, 3)", [2, 2, 15, 21]]
  - ["F.channel_shuffle(x, 3)", [2, 15, 5, 7]]
x-each: &each
  inputs: {x: {shape: $shape, dtype: $dtype, fill: $fill}}
  model: return $call
x-tracked: &tracked
  inputs: {x: {shape: $shape, layout: strided, fill: $fill, grad: true}}
  model: return $call
cases:
  - name: averages
    tags: [depth]
    <<: *each
    matrix:
      call, shape: *averages
      dtype: floats
      fill: [random, scales, specials, offset]
      exclude: [{call: "F.adaptive_avg_pool2d(x, 1)", fill: specials}]

  - name: averages_of_volumes
    tags: [depth]
    <<: *each
    matrix: {"call, shape": *volumes, dtype: [float32, float64], fill: [random, scales, specials, offset]}

  - name: maxima
    tags: [depth]
    <<: *each
    matrix: {"call, shape": *maxima, dtype: floats, fill: [random, ties, specials, negative]}

  - name: patches
    tags: [depth]
    <<: *each
    matrix: {"call, shape": *patches, dtype: floats, fill: [ties, specials]}

  - name: maxima_among_subnormals
    matrix: {"dtype, low, high": [[float16, -5e-5, 5e-5], [bfloat16, -1e-38, 1e-38], [float32, -1e-39, 1e-39], [float64, -1e-309, 1e-309]]}
    inputs: {x: {shape: [2, 3, 4, 5], dtype: $dtype, range: [$low, $high]}}
    model: return F.adaptive_max_pool2d(x, 2), F.adaptive_max_pool3d(x, 2)

  - name: integers
    matrix: {dtype: [uint8, int8, int32, int64], fill: [bits, negative]}
    inputs: {x: {shape: *image, dtype: $dtype, fill: $fill}}
    model: return F.max_pool2d(x, 3, 2, 1)

  - name: gradient_of_averages
    <<: *tracked
    tags: [smoke]
    matrix: {"call, shape": *averages, fill: [random]}

  - name: gradient_of_volumes
    <<: *tracked
    tags: [smoke]
    matrix: {"call, shape": *volumes, fill: [random]}

  - name: gradient_of_maxima
    <<: *tracked
    tags: [smoke]
    matrix: {"call, shape": *maxima, fill: [random, ties]}

  - name: gradient_of_patches
    <<: *tracked
    tags: [smoke]
    matrix: {"call, shape": *patches, fill: [random]}

  - name: any_size_and_layout
    tags: [depth]
    matrix:
      call: ["F.avg_pool2d(x, 3, 2, 1, True, False)", "F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True)",
             "F.adaptive_avg_pool2d(x, (3, 5))", "F.adaptive_max_pool2d(x, (3, 5))", "F.unfold(x, 2, padding=1)"]
      layout: [contiguous, channels_last, transposed]
    dims:
      batch: {sizes: [0, 1, 2, 3]}
      width: {sizes: [2, 3, 16, 17, 33, 64]}
    inputs: {x: {shape: [batch, 3, 6, width], layout: $layout}}
    model: return $call
