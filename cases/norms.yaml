# Softmax and the normalization layers.
version: 1
x-rows: &rows
  [x.softmax(-1), x.softmax(0), x.log_softmax(-1), x.log_softmax(0), "aten._softmax(x, -1, False)",
   "aten._log_softmax(x, -1, False)", "F.layer_norm(x, w.shape, w, b)", "F.layer_norm(x, x.shape, eps=0.5)",
   "aten.native_layer_norm(x, w.shape, w, b, 0.01)", "F.rms_norm(x, w.shape, w)", "F.rms_norm(x, w.shape, eps=0.5)",
   "F.normalize(x, dim=-1)"]
x-channels: &channels
  ["F.group_norm(x, 3, w, b, 0.01)", "F.group_norm(x, 6)", "F.batch_norm(x, mean, variance, w, b, eps=0.01)",
   "F.batch_norm(x, mean, variance, w, b, True, 0.25)", "F.instance_norm(x, weight=w, bias=b, eps=0.01)",
   "F.instance_norm(x, mean, variance, momentum=0.25)", "F.instance_norm(x, mean, variance, use_input_stats=False)",
   "aten._native_batch_norm_legit(x, w, b, mean, variance, True, 0.25, 0.01)",
   "aten._native_batch_norm_legit.no_stats(x, w, b, True, 0.25, 0.01)",
   "aten._native_batch_norm_legit_no_training(x, w, b, mean, variance, 0.25, 0.01)[0]"]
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
    model: return x.softmax(2, torch.$result), x.log_softmax(2, torch.$result)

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
    tags: [partly-degenerate]
    inputs: {x: {shape: [2, 4, 3, 3], layout: channels_last}}
    model: |
      a, b, c = F.group_norm(x, 2), F.batch_norm(x, None, None, training=True), x.softmax(1)
      a.flatten().zero_(); b.flatten().zero_(); c.flatten().zero_()
      return a, b, c

  - name: empty_batch
    tags: [partly-degenerate]
    inputs: {x: {shape: [0, 4]}}
    model: return x.softmax(0), x.log_softmax(1), F.layer_norm(x, (4,)), F.rms_norm(x, (4,)), F.group_norm(x, 2)

  - name: rows
    tags: [depth]
    matrix:
      call: *rows
      dtype: floats
      fill: [random, scales, specials, negative, offset]
      exclude: [{call: "F.layer_norm(x, x.shape, eps=0.5)", fill: specials}]
    inputs:
      x: {shape: [19, 67], dtype: $dtype, fill: $fill}
      w: &parameter {shape: [67], dtype: $dtype}
      b: *parameter
    model: return $call

  - name: long_rows
    tags: [depth]
    matrix: {call: *rows, dtype: [float16, float32]}
    inputs: {x: {shape: [2, 8209], dtype: $dtype, fill: positive}, w: &long {shape: [8209], dtype: $dtype}, b: *long}
    model: return $call

  - name: strided_rows
    tags: [smoke]
    matrix: {call: *rows}
    inputs: {x: {shape: [19, 67], layout: strided}, w: &strided {shape: [67], layout: strided}, b: *strided}
    model: return $call

  - name: rows_of_any_size
    tags: [depth]
    matrix: {call: *rows}
    dims:
      m: {sizes: [2, 33, 5, 3, 8, 4]}
      n: {sizes: [3, 31, 32, 33, 257, 1025]}
    inputs: {x: {shape: [m, n]}, w: {shape: [n]}, b: {shape: [n]}}
    model: return $call

  - name: gradient_of_rows
    tags: [depth]
    matrix: {call: *rows, dtype: [bfloat16, float32, float64]}
    inputs: {x: {shape: [7, 19], dtype: $dtype, grad: true}, w: &tracked {shape: [19], dtype: $dtype, grad: true}, b: *tracked}
    model: return $call

  - name: channels
    tags: [depth]
    matrix: {call: *channels, dtype: floats, fill: [random, scales, offset]}
    inputs: &image
      x: {shape: [3, 6, 3, 21], dtype: $dtype, fill: $fill}
      w: &each_channel {shape: [6], dtype: $dtype}
      b: *each_channel
      mean: *each_channel
      variance: {shape: [6], dtype: $dtype, fill: positive}
    model: return $call

  - name: channels_with_special_values
    tags: [depth]
    matrix: {call: *channels, dtype: floats}
    inputs:
      <<: *image
      x: {shape: [2, 6, 2], dtype: $dtype, values: [1, 2, 3, .nan, 4, 6, 7, 5, -1, 0, .inf, 1, 2, 0, 1, 5, 3, 8, 9, 4, 2, 6, 1, 7]}
    model: return $call

  - name: gradient_of_channels
    tags: [smoke]
    matrix: {call: *channels, layout: [channels_last, strided]}
    inputs:
      x: {shape: [3, 6, 5, 7], layout: $layout, grad: true}
      w: &tracked_channel {shape: [6], layout: strided, grad: true}
      b: *tracked_channel
      mean: {shape: [6], layout: strided}
      variance: {shape: [6], layout: strided, fill: positive}
    model: return $call

  - name: native_group_norm
    tags: [depth, partly-degenerate]
    matrix: {dtype: floats, fill: [random, offset, specials]}
    inputs:
      x: {shape: [9, 6, 21], dtype: $dtype, fill: $fill, grad: true}
      w: &affine {shape: [6], dtype: $dtype, grad: true}
      b: *affine
    model: return aten.native_group_norm(x, w, b, 9, 6, 21, 3, 0.01)

  - name: half_input_with_float32_parameters
    matrix: {dtype: [float16, bfloat16]}
    inputs: {x: {shape: [5, 6, 6], dtype: $dtype}, w: {shape: [6]}, b: {shape: [6]}}
    model: return F.layer_norm(x, [6], w, b), F.group_norm(x, 2, w, b), F.batch_norm(x, None, None, w, b, True)
