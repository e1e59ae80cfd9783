# Padding.
version: 1
x-calls: &calls
  - ["F.pad(x, (2, 3, -1, 4), value=3)", &image [2, 3, 11, 19]]
  - ["aten.constant_pad_nd(x, (-2, 3, 0, 0, 1, 0), 3)", *image]
  - ["F.pad(x, (4, 2), 'reflect')", &line [2, 3, 173]]
  - ["F.pad(x, (18, -3, 1, 2), 'reflect')", *image]
  - ["F.pad(x, (2, 21, -1, 3), 'replicate')", *image]
  - ["F.pad(x, (19, 2, -2, 3), 'circular')", *image]
  - ["aten.reflection_pad1d(x, (1, 5))", *line]
  - ["aten.reflection_pad2d(x, (1, 5, 3, 0))", *image]
  - ["aten.reflection_pad3d(x, (1, 5, 3, 1, 2, 2))", &volume [1, 3, 3, 5, 19]]
  - ["aten.replication_pad1d(x, (1, 5))", *line]
  - ["aten.replication_pad2d(x, (1, 5, 3, 0))", *image]
  - ["aten.replication_pad3d(x, (1, 5, 3, 1, 2, 2))", *volume]
cases:
  - name: keeps_every_bit
    tags: [depth]
    matrix:
      call, shape: *calls
      dtype, fill: [[uint8, bits], [int16, bits], [int64, bits], [float16, edges], [bfloat16, edges], [float32, edges],
                    [float64, edges], [complex64, random]]
    inputs: {x: {shape: $shape, dtype: $dtype, fill: $fill}}
    model: return $call

  - name: gradient
    tags: [smoke]
    matrix: {"call, shape": *calls}
    inputs: {x: {shape: $shape, layout: strided, grad: true}}
    model: return $call

  - name: any_size_and_layout
    tags: [depth]
    matrix: {mode: [constant, reflect, replicate, circular], layout: [contiguous, channels_last, expanded]}
    dims: {width: {sizes: [3, 4, 15, 16, 33]}}
    inputs: {x: {shape: [2, 3, 5, width], layout: $layout}}
    model: return F.pad(x, (2, 1, 0, 3), "$mode")
