# Shrunk from random models that once failed, for a fault in the compiler or a false alarm of the verdict.
version: 1
cases:
  - name: gradient_of_a_write_through_detach
    inputs: {x: {shape: [5], grad: true}, y: {shape: [5], grad: true}}
    model: |
      a = x * 2
      b = a.detach()
      b.copy_(y)
      b[1:] *= 3
      return a + 1, b

  - name: write_to_a_widened_copy
    inputs: {x: {shape: [67]}, w: {shape: [67]}}
    model: |
      y = x.double()
      y += 1
      return x @ w, y

  - name: difference_that_may_round_to_zero
    tags: [degenerate]
    inputs: {x: {shape: [19, 67], dtype: float64, layout: expanded}}
    model: |
      centred = x - x.mean(0)
      return centred.logical_not(), centred == 0, centred.bool()

  - name: gradient_of_a_norm_over_two_elements
    matrix:
      call: ["F.layer_norm(x, [2])", "F.rms_norm(x[:, :1], [1], eps=1e-5)", "F.group_norm(x, 1)"]
    inputs: {x: {shape: [67, 2], grad: true}}
    model: return $call + x / 64

  - name: write_after_a_half_norm
    inputs: {x: {shape: [67], dtype: bfloat16, grad: true}}
    model: |
      y = x * 2
      normed, grown = F.rms_norm(y, [67]), y.expm1()
      y[0] = 0
      return normed, grown
