# yaml-language-server: $schema=case.schema.json
version: 1
cases:
  - name: scaled_projection
    about: Compiled once for each dtype, and run at several batch sizes.
    tags: [smoke]
    matrix:
      dtype: [float32, float16, bfloat16]
    dims:
      batch: {min: 1, max: 256}
    inputs:
      x: {shape: [batch, 64], dtype: $dtype}
    constants:
      weight: {shape: [32, 64], dtype: $dtype}
    model: |
      y = F.linear(x, weight)
      return y * torch.sigmoid(y)

  - name: softmax_with_gradient
    inputs:
      x: {shape: [5, 67], layout: transposed, grad: true}
    model: return x.softmax(-1)

  - name: maximum_keeps_nan
    inputs:
      x: {values: [1, .nan, -.inf]}
    model: return x.max()
    expect:
      outputs: [{values: .nan}]
