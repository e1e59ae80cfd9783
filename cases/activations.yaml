# Activation functions.
version: 1
x-floats: &floats
  dtype, fill: [[float16, distinct], [bfloat16, distinct], [float32, distinct], [float64, distinct], [float32, edges]]
x-one: &one {x: {shape: [4, 34], dtype: $dtype, fill: $fill}}
x-calls: &calls
  [F.relu(x), F.relu6(x), F.hardtanh(x), "F.hardtanh(x, -0.5, 2)", "F.threshold(x, 0.5, 20)", F.leaky_relu(x),
   "F.leaky_relu(x, 0.25)", F.hardsigmoid(x), F.hardswish(x), "F.hardshrink(x, 1)", "F.softshrink(x, 1)", F.elu(x),
   "aten.elu(x, 0.5, 2, 3)", F.selu(x), "F.celu(x, 2)", F.gelu(x), 'F.gelu(x, approximate="tanh")', F.silu(x), F.mish(x),
   F.softplus(x), "F.softplus(x, 2, 1)", F.logsigmoid(x), F.softsign(x)]
cases:
  - name: piecewise_linear
    matrix: *floats
    inputs: *one
    model: |
      return (F.relu(x), F.relu6(x), F.hardtanh(x), F.hardtanh(x, -0.3, 2), F.threshold(x, 0.1, 20), F.leaky_relu(x),
              F.leaky_relu(x, 0.2), F.hardsigmoid(x), F.hardswish(x), F.hardshrink(x))

  - name: softshrink
    about: Eager's vector and scalar loops give zeros of different signs, so either passes.
    matrix: *floats
    inputs: *one
    model: return F.softshrink(x, 0.3)

  - name: smooth
    matrix: *floats
    inputs: *one
    model: |
      return (F.elu(x), F.elu(x, 0.5), F.selu(x), F.celu(x, 2), F.silu(x), F.mish(x), F.softplus(x), F.softplus(x, 2, 1),
              F.logsigmoid(x), F.sigmoid(x), F.tanh(x), F.softsign(x), F.tanhshrink(x), F.glu(x), F.glu(x, 0))

  - name: gelu
    matrix: {dtype: floats}
    inputs: {x: {shape: [257], dtype: $dtype, range: [-8, 8]}}
    model: return F.gelu(x), F.gelu(x, approximate="tanh")

  - name: on_integers
    matrix: {dtype: [int8, int64]}
    inputs: {x: {shape: [33], dtype: $dtype}}
    model: return F.relu(x), F.relu6(x), F.hardtanh(x, -2, 3), F.threshold(x, 1, 20)

  - name: in_place
    inputs: {x: {shape: [12, 9], range: [-8, 8]}}
    model: |
      F.relu(x[0], inplace=True); F.relu6(x[1], True); F.selu(x[2], True); F.silu(x[3], True); F.mish(x[4], True)
      F.hardsigmoid(x[5], True); F.hardswish(x[6], True); F.elu(x[7], 2, True); F.celu(x[8], 2, True)
      F.leaky_relu(x[9], 0.1, True); F.hardtanh(x[10], -2, 2, True); F.threshold(x[11], 0, 5, True)
      return x

  - name: dropout_that_drops_nothing
    inputs: {x: {shape: [9]}}
    model: return F.dropout(x, training=False), F.dropout(x, 0.0), F.dropout(x, 0.5, False, True)

  - name: floats
    tags: [depth]
    matrix: {call: *calls, dtype: floats, fill: [random, bits, scales, ties, specials]}
    inputs: {x: {shape: [3, 347], dtype: $dtype, fill: $fill}}
    model: return $call

  - name: every_half_value
    tags: [depth]
    matrix: {call: *calls, dtype: [float16, bfloat16]}
    inputs: {x: {shape: [65536], dtype: $dtype, fill: bits}}
    model: return $call

  - name: integers
    tags: [depth]
    matrix: {call: [F.relu(x), F.relu6(x), "F.hardtanh(x, 2, 99)", "F.threshold(x, 1, 20)"], dtype: ints, fill: [edges, scales]}
    inputs: {x: {shape: [3, 347], dtype: $dtype, fill: $fill}}
    model: return $call

  - name: strided
    tags: [smoke]
    matrix: {call: *calls}
    inputs: {x: {shape: [5, 67], layout: strided, range: [-6, 7]}}
    model: return $call

  - name: any_size
    tags: [depth]
    matrix: {call: *calls}
    dims: {n: {sizes: [0, 1, 7, 8, 15, 16, 17, 33, 65, 257, 4099]}}
    inputs: {x: {shape: [n]}}
    model: return $call
    expect: {counters: {compiles: 1}}

  - name: in_place_through_a_view
    matrix: {op: [relu, relu6, hardtanh, leaky_relu, hardsigmoid, hardswish, elu, selu, celu, silu, mish]}
    inputs: {x: {shape: [9, 37], range: [-8, 8]}}
    model: |
      F.$op(x[1:, ::2], inplace=True)
      return x

  - name: gradient
    tags: [depth]
    matrix: {call: *calls, dtype: floats, fill: [random, ties]}
    inputs: {x: {shape: [3, 67], dtype: $dtype, fill: $fill, grad: true}}
    model: return $call

  - name: with_a_second_operand
    tags: [depth]
    matrix: &paired
      call: ["F.glu(x, -1)", "F.glu(x, 1)", "F.prelu(x, slopes)", "F.prelu(x, slopes[:1])"]
      dtype: floats
      fill: [random, scales, specials]
    inputs: {x: {shape: [3, 6, 122], dtype: $dtype, fill: $fill}, slopes: {shape: [6], dtype: $dtype}}
    model: return $call

  - name: gradient_with_a_second_operand
    tags: [depth]
    matrix: {<<: *paired, fill: [random]}
    inputs:
      x: {shape: [3, 6, 10], dtype: $dtype, fill: $fill, layout: strided, grad: true}
      slopes: {shape: [6], dtype: $dtype, layout: strided, grad: true}
    model: return $call

  - name: dropout_in_place_that_drops_nothing
    inputs: {x: {shape: [3, 347], fill: edges, layout: strided}}
    model: return F.dropout(x, 0.5, False, True)

  - name: slopes_by_channel
    inputs: {x: {shape: [2, 3, 5]}, slopes: {shape: [3]}}
    model: return F.prelu(x, slopes)
