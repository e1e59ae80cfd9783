# Convolutions, plain and transposed.
version: 1
x-options: &options
  - ["F.conv1d(x, w, b, stride=2, padding=3, dilation=2, groups=2)", [3, 4, 131], [6, 2, 5]]
  - ["F.conv2d(x, w, b, padding=1)", &image [2, 4, 11, 19], [6, 4, 3, 3]]
  - ["F.conv2d(x, w, b, stride=(2, 1), padding=(0, 2), dilation=(1, 3), groups=2)", *image, [6, 2, 3, 2]]
  - ["F.conv2d(x, w, b, padding='same', groups=3)", [2, 3, 11, 19], [6, 1, 4, 2]]
  - ["F.conv2d(x, w, b)", [1, 67, 5, 5], [6, 67, 1, 1]]
  - ["F.conv3d(x, w, b, stride=(1, 2, 1), padding=1, dilation=(1, 1, 2), groups=2)", [1, 4, 5, 5, 19], [6, 2, 2, 3, 2]]
  - ["F.conv_transpose1d(x, w, b, stride=3, padding=2, output_padding=1, groups=2, dilation=2)", [2, 4, 37], [4, 3, 3]]
  - ["F.conv_transpose2d(x, w, b, stride=(2, 3), padding=1, output_padding=(1, 2), groups=2, dilation=2)", [1, 4, 5, 7], [4, 3, 3, 2]]
  - ["F.conv_transpose3d(x, w, b, stride=2, padding=1, output_padding=1, groups=2, dilation=(1, 1, 2))", [1, 4, 3, 4, 3], [4, 3, 2, 3, 2]]
  - ["aten.convolution(x, w, b, [1, 2], [1, 0], [1, 1], True, [0, 1], 2)", [1, 4, 7, 19], [4, 3, 3, 2]]
cases:
  - name: plain
    tags: [partly-degenerate]
    matrix:
      rank, image, kernel: [[1, [2, 4, 17], [6, 4, 3]], [2, [2, 4, 9, 11], [6, 4, 3, 2]], [3, [1, 4, 5, 6, 7], [6, 4, 2, 3, 2]]]
    inputs: {x: {shape: $image}}
    constants: {w: {shape: $kernel}, b: {shape: [6]}}
    model: |
      return (F.conv${rank}d(x, w, b), F.conv${rank}d(x, w, stride=2, padding=1), F.conv${rank}d(x, w, dilation=2),
              F.conv${rank}d(x, w[:, :2], b, groups=2), F.conv${rank}d(x[0], w, padding="same"),
              F.conv${rank}d(x, w, padding="valid"), F.conv${rank}d(x[:0], w))

  - name: transposed
    matrix:
      rank, image, kernel: [[1, [2, 4, 9], [4, 3, 3]], [2, [2, 4, 5, 6], [4, 3, 3, 2]], [3, [1, 4, 3, 4, 3], [4, 3, 2, 3, 2]]]
    inputs: {x: {shape: $image}}
    constants: {w: {shape: $kernel}, b: {shape: [3]}}
    model: |
      return (F.conv_transpose${rank}d(x, w, b), F.conv_transpose${rank}d(x, w, stride=3, padding=2, output_padding=1),
              F.conv_transpose${rank}d(x[0], w, groups=2, dilation=2))

  - name: dtypes
    matrix: {dtype: [int64, float16, bfloat16, float64, complex64]}
    inputs: {x: {shape: [1, 3, 8, 8], dtype: $dtype}, w: {shape: [4, 3, 3, 3], dtype: $dtype}, b: {shape: [4], dtype: $dtype}}
    model: return F.conv2d(x, w, b, padding=1)

  - name: layouts
    matrix: {layout: [channels_last, transposed, strided, expanded]}
    inputs: {x: {shape: [2, 4, 7, 9], layout: $layout}, w: {shape: [4, 4, 3, 3], layout: $layout}}
    model: |
      depthwise, pointwise = F.conv2d(x, w[:, :1], groups=4), F.conv2d(x, w[..., :1, :1])
      return depthwise, pointwise, aten.convolution(x, w, None, [2, 1], [0, 1], [1, 2], False, [0, 0], 1)

  - name: floats
    tags: [depth]
    matrix: {"call, image, filters": *options, dtype: floats, fill: [random, positive, offset]}
    inputs:
      x: {shape: $image, dtype: $dtype, fill: $fill}
      w: {shape: $filters, dtype: $dtype, range: [-0.5, 1]}
      b: {shape: [6], dtype: $dtype}
    model: return $call

  - name: special_values
    tags: [depth]
    matrix: {"call, image, filters": *options, dtype: floats}
    inputs:
      x: {shape: $image, dtype: $dtype, fill: specials}
      w: {shape: $filters, dtype: $dtype, fill: positive}
      b: {shape: [6], dtype: $dtype}
    model: return $call

  - name: strided_with_gradients
    tags: [smoke]
    matrix: {"call, image, filters": *options}
    inputs:
      x: {shape: $image, layout: strided, grad: true}
      w: {shape: $filters, layout: strided, grad: true}
      b: {shape: [6], layout: strided, grad: true}
    model: return $call
