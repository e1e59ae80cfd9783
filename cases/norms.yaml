# Softmax and the normalization layers.
version: 1
cases:
  - name: softmax
    matrix: {dtype: floats}
    inputs: {x: {shape: [3, 5, 67], dtype: $dtype}}
    model: |
      return (x.softmax(-1), F.softmax(x, 1), F.softmax(x), F.log_softmax(x, -1), F.softmin(x, 0),
              aten._softmax(x, 1, False), aten._log_softmax(x, 0, False))

  - name: softmax_in_another_dtype
    matrix: {dtype: floats, result: [float32, float64]}
    inputs: {x: {shape: [3, 5, 67], dtype: $dtype}}
    model: return x.softmax(2, torch.$result)

  - name: softmax_of_special_values
    inputs: {x: {values: [[0, -.inf, 1], [-.inf, -.inf, -.inf], [.inf, 0, 1], [.nan, 0, 1], [1000, -1000, 999]]}}
    model: return x.softmax(1), x.log_softmax(1)

  - name: over_last_dims
    matrix: {dtype: floats}
    inputs: {x: {shape: [3, 5, 33], dtype: $dtype}}
    constants: {weight: {shape: [33], dtype: $dtype}, bias: {shape: [33], dtype: $dtype}}
    model: |
      return (F.layer_norm(x, (33,), weight, bias), F.layer_norm(x, x.shape[1:], eps=0.1), F.layer_norm(x, [33], bias=bias),
              F.rms_norm(x, (33,), weight), F.rms_norm(x, (5, 33), eps=1e-3))

  - name: over_channels
    matrix:
      dtype, layout: [[float32, contiguous], [float32, channels_last], [float64, strided], [bfloat16, contiguous]]
    inputs:
      x: {shape: [2, 6, 5, 7], dtype: $dtype, layout: $layout}
      mean: {shape: [6], dtype: $dtype}
      variance: {shape: [6], dtype: $dtype, range: [0.5, 2]}
    constants: {weight: {shape: [6], dtype: $dtype}, bias: {shape: [6], dtype: $dtype}}
    model: |
      return (F.group_norm(x, 3, weight, bias), F.group_norm(x, 1), F.batch_norm(x, mean, variance, weight, bias),
              F.batch_norm(x, None, None, training=True))

  - name: batch_norm_updates_its_statistics
    inputs: {x: {shape: [8, 3, 5]}, mean: {shape: [3]}, variance: {shape: [3], range: [0.5, 2]}}
    model: return F.batch_norm(x, mean, variance, training=True, momentum=0.25)

  - name: results_keep_channels_last
    about: If they did not, a write through `flatten` would reach them.
    inputs: {x: {shape: [2, 4, 3, 3], layout: channels_last}}
    model: |
      a, b, c = F.group_norm(x, 2), F.batch_norm(x, None, None, training=True), x.softmax(1)
      a.flatten().zero_(); b.flatten().zero_(); c.flatten().zero_()
      return a, b, c

  - name: empty_batch
    inputs: {x: {shape: [0, 4]}}
    model: return x.softmax(0), x.log_softmax(1), F.layer_norm(x, (4,)), F.rms_norm(x, (4,)), F.group_norm(x, 2)
