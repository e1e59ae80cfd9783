# Reverse mode, against autograd under seeded cotangents.
version: 1
x-inexact: &inexact {dtype: [bfloat16, float32, float64]}
cases:
  - name: unary
    matrix:
      ops, low, high:
        - ["x.sin(), x.cos(), x.atan(), x.sinh(), x.cosh(), x.asinh(), x.erf(), x.erfc()", -3, 3]
        - ["x.exp(), x.exp2(), x.expm1(), x.tanh(), x.sigmoid(), -x, x.abs(), x.square(), x.frac()", -3, 3]
        - ["x.log(), x.log2(), x.log10(), x.log1p(), x.sqrt(), x.rsqrt(), x.reciprocal(), x ** 0.75", 0.1, 5]
        - ["x.asin(), x.acos(), x.atanh(), x.tan(), (x + 2).acosh(), x.floor(), x.sign(), 2 ** x", -0.95, 0.95]
      dtype: [float16, float32, float64]
    inputs:
      x: {shape: [300], dtype: $dtype, range: [$low, $high], grad: true}
    model: return $ops

  - name: binary_with_broadcasts
    matrix:
      ops:
        - a + b, a - 2 * b, a * b, a / b, torch.add(a, b, alpha=3)
        - a ** b, torch.atan2(a, b), torch.hypot(a, b), torch.logaddexp(a, b), torch.xlogy(a, b)
        - torch.maximum(a, b), torch.fmin(a, b), torch.where(a > b, a, b), a.fmod(b), a % b, a.copysign(-b)
        - torch.lerp(a, b, 0.25), a.addcmul(a, b, value=2), a.addcdiv(a, b), a.clamp(b, b + 0.5)
      dtype: [float32, float64]
    inputs:
      a: {shape: [5, 1, 33], dtype: $dtype, range: [0.5, 3], grad: true}
      b: {shape: [7, 1], dtype: $dtype, range: [0.5, 3], grad: true}
    model: return $ops

  - name: activations
    about: At their kinks, and where an exponential in the other branch overflows.
    matrix:
      op:
        - F.relu(x), F.relu6(x), F.hardtanh(x), F.leaky_relu(x), F.threshold(x, 0.5, 2)
        - F.elu(x), F.selu(x), F.celu(x, 2), F.softplus(x), F.logsigmoid(x)
        - F.silu(x), F.mish(x), x.sigmoid(), F.gelu(x), F.gelu(x, approximate="tanh")
        - F.hardsigmoid(x), F.hardswish(x), F.hardshrink(x), F.softshrink(x), F.softsign(x)
        - x.clamp(-1, 1), x.clamp(min=0), x.clamp_max(6), x.abs(), torch.maximum(x, torch.zeros_like(x))
    inputs:
      x: {values: [-200, -20, -6, -3, -1, -0.5, -0.25, 0, 0.25, 0.5, 1, 3, 6, 20, 200], grad: true}
    model: return $op

  - name: relu_is_not_maximum
    inputs:
      x: {values: [-1, 0, 1], grad: true}
      y: {values: [-1, 0, 1], grad: true}
    model: return x.relu(), torch.maximum(y, torch.zeros(3))
    expect:
      gradients:
        x: {values: [0, 0, 1]}
        y: {values: [0, 0.5, 1]}

  - name: ties_in_a_maximum
    inputs:
      x: {values: [[3, 1, 3, 3]], grad: true}
      y: {values: [[3, 1, 3, 3]], grad: true}
    model: return x.amax(1), y.max(1).values
    expect:
      gradients:
        x: {values: [[0.33333333, 0, 0.33333333, 0.33333333]]}
        y: {values: [[1, 0, 0, 0]]}

  - name: zeros_in_products_and_norms
    inputs:
      x: {values: [[2, 0, -4, 3], [0, 7, 0, 1], [2, -3, 0.5, 1], [0, 0, 0, 0]], grad: true}
    model: return x.prod(1), x.cumprod(1), x.norm(dim=1), x.norm(3, dim=1), x.norm(1, dim=1), x.std(1)

  - name: reductions
    matrix: *inexact
    inputs:
      x: {shape: [4, 37, 5], dtype: $dtype, grad: true}
    model: return x.sum(1), x.mean((0, 2)), x.var(1), x.logsumexp(1), x.cumsum(1), x.amin(0), x.max(), x.nansum(2)

  - name: softmax
    matrix: *inexact
    inputs:
      x: {shape: [6, 70], dtype: $dtype, range: [-8, 8], grad: true}
    model: return x.softmax(1), x.log_softmax(0)

  - name: norms
    matrix:
      op:
        - F.layer_norm(x, [6], w, b)
        - F.rms_norm(x, [6], w)
        - F.group_norm(x, 3, w, b)
        - F.batch_norm(x, mean, variance, w, b)
        - F.batch_norm(x, mean, variance, w, b, training=True)
        - F.normalize(x)
      dtype: [float16, float32]
    inputs:
      x: {shape: [5, 6, 9, 6], dtype: $dtype, grad: true}
      mean: {shape: [6], dtype: $dtype}
      variance: {shape: [6], dtype: $dtype, range: [0.5, 2]}
    constants:
      w: {shape: [6], dtype: $dtype, grad: true}
      b: {shape: [6], dtype: $dtype, grad: true}
    model: return $op

  - name: matmul
    matrix:
      a, b: [[[33, 70], [70, 9]], [[4, 5, 70], [70, 9]], [[2, 1, 5, 7], [3, 7, 4]], [[70], [70]], [[7], [3, 7, 4]]]
      dtype: [bfloat16, float32]
    inputs:
      a: {shape: $a, dtype: $dtype, grad: true}
      b: {shape: $b, dtype: $dtype, grad: true}
    model: return a @ b

  - name: two_layers_at_any_batch
    matrix: *inexact
    dims:
      batch: {sizes: [0, 1, 7, 300]}
    inputs:
      x: {shape: [batch, 24], dtype: $dtype, grad: true}
    constants:
      w1: {shape: [40, 24], dtype: $dtype, range: [-0.3, 0.3], grad: true}
      b1: {shape: [40], dtype: $dtype, grad: true}
      w2: {shape: [40, 3], dtype: $dtype, grad: true}
    model: return F.gelu(F.linear(x, w1, b1)) @ w2
    expect:
      counters: {compiles: 1}

  - name: convolution
    matrix:
      op, weight:
        - ["F.conv2d(x, w, b)", [6, 4, 3, 2]]
        - ["F.conv2d(x, w, b, stride=(2, 3), padding=(2, 1), dilation=(2, 1), groups=2)", [6, 2, 3, 2]]
        - ["F.conv2d(x, w, b, padding='same')", [6, 4, 2, 4]]
        - ["F.conv_transpose2d(x, w, b, stride=(2, 3), padding=1, output_padding=(1, 2), groups=2)", [4, 3, 3, 2]]
        - ["F.conv1d(x[:, :, 0], w, b, stride=2, padding=3)", [6, 4, 3]]
        - ["F.conv3d(x[:, :, None], w, b, padding=1)", [6, 4, 2, 2, 3]]
    dims:
      width: {sizes: [10, 11]}
    inputs:
      x: {shape: [3, 4, 9, width], grad: true}
      w: {shape: $weight, grad: true}
      b: {shape: [6], grad: true}
    model: return $op

  - name: linear_algebra
    inputs:
      a: {shape: [2, 9, 9], fill: spd, grad: true}
      b: {shape: [2, 9, 3], grad: true}
    model: return torch.linalg.cholesky(a), torch.linalg.cholesky(a, upper=True), a.inverse(), torch.linalg.solve(a, b)

  - name: views_and_copies
    matrix:
      layout: [contiguous, transposed, strided, expanded]
    inputs:
      x: {shape: [4, 6], layout: $layout, grad: true}
    model: |
      views = x.t().reshape(3, 8), x[1:, ::2], x.diagonal(1), x.unfold(1, 3, 2), x[None].expand(3, 4, 6), x.flip(0)
      copies = torch.cat([x, x * 2], 1), F.pad(x, (1, -2, 0, 1)), x.repeat(2, 1), x.roll(2, 1), x.tril()
      return views, copies, x.clone(memory_format=torch.contiguous_format).as_strided((3, 3), (2, 1), 4)

  - name: indexing_with_repeats
    matrix: *inexact
    inputs:
      x: {shape: [6, 5], dtype: $dtype, grad: true}
      rows: {values: [1, 5, 1, 1, 0], dtype: int64}
      columns: {shape: [6, 9], dtype: int64, range: [0, 5]}
    model: |
      looked_up = F.embedding(rows, x, padding_idx=5), F.embedding(rows, x, scale_grad_by_freq=True)
      return x[rows], x[:, [0, -1, 0]], x.gather(1, columns), x.index_select(0, rows), x[x > 0], looked_up

  - name: scatters
    inputs:
      x: {shape: [6, 5], grad: true}
      source: {shape: [3, 5], grad: true}
      rows: {values: [4, 0, 2], dtype: int64}
      repeated: {shape: [3, 5], dtype: int64, range: [0, 6]}
    model: |
      put = x.index_put((rows,), source), x.index_put((repeated[:, 0],), source, accumulate=True)
      return put, x.index_add(0, rows, source), x.scatter_add(0, repeated, source), x.masked_fill(x > 0, 1)

  - name: through_mutation
    matrix:
      reinplace: [true, false]
      copy_views: [true, false]
    inputs:
      x: {shape: [4, 6], grad: true}
      row: {shape: [6], grad: true}
      state: {shape: [4, 6]}
    model: |
      y = x * 2
      y[1] = row
      y[:, ::2] *= 3
      y.t()[0].add_(row[:4])
      y[y < -1] = 0
      state += y
      return y.exp_(), state * x
    compile: {reinplace: $reinplace, copy_views: $copy_views}

  - name: cut_off
    inputs:
      x: {values: [1, 2], grad: true}
      unused: {values: [5], grad: true}
    model: |
      with torch.no_grad():
          frozen = x * x
      y = x * 3
      with torch.no_grad():
          y += x
      return frozen * x, x.detach() * x, y, x * x[0].item(), x.argmax()
    expect:
      gradients:
        x: {values: [6, 10]}
        unused: {values: [0]}

  - name: update_without_gradients
    inputs:
      w: {shape: [5], grad: true}
      step: {shape: [5]}
    model: |
      with torch.no_grad():
          w -= 0.1 * step
      return w * w

  - name: writing_to_a_leaf
    inputs:
      x: {shape: [3], grad: true}
    model: return x[1:].mul_(2)
    expect: {error: leaf Variable}

  - name: broadcast_decided_at_run_time
    dims:
      m: {sizes: [1, 5, 5, 1, 0]}
      n: {sizes: [5, 1, 5, 1, 1]}
    inputs:
      a: {shape: [m, 3], grad: true}
      b: {shape: [n, 3], grad: true}
    model: return a * b

  - name: casts_and_mixed_dtypes
    inputs:
      x: {shape: [50], grad: true}
      h: {shape: [50], dtype: float16, grad: true}
    model: return x.bfloat16().float() * 3, x.double().sin(), h * x, h.float().exp()

  - name: complex
    inputs:
      z: {shape: [4, 5], dtype: complex64, grad: true}
      x: {shape: [4, 5], grad: true}
    model: return z * z * x, z.abs(), (x / z).real, z.exp().sum(0), z @ z.mH, torch.complex(x, z.imag)

  - name: clamp_at_its_bounds
    inputs:
      x: {values: [-2, -1, 0, 1, 2], grad: true}
      low: {values: [[-1], [1], [1]], grad: true}
      high: {values: [[1], [1], [-1]], grad: true}
    model: return x.clamp(low, high), x.clamp(min=low), x.clamp_max(high), x.clamp(1, 1)

  - name: nan_in_a_maximum
    tags: [degenerate]
    inputs:
      x: {values: [1, .nan, 3, .nan], grad: true}
      y: {values: [1, .nan, 3, .nan], grad: true}
    model: return x.max(), y.amax()
