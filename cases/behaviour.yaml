# What a backend must get right besides one run's numbers: memory, layouts, and what it keeps between runs.
version: 1
x-matrix: &matrix {x: {shape: [4, 8]}}
x-image: &image {x: {shape: [2, 3, 4, 5]}}
cases:
  - name: linear
    tags: [smoke]
    inputs: *matrix
    constants: {w: {shape: [8, 8]}}
    model: return F.linear(x, w)

  - name: times_one
    about: If the result is the input itself, a later write to it changes the caller's tensor.
    inputs: {x: {shape: [4]}}
    model: return x * 1.0

  - name: copy_of_an_input
    about: Each has its input's values, in memory of its own.
    tags: [smoke]
    matrix:
      call: [x.clone(), x + 0, x - 0, x / 1, x ** 1, "x.maximum(x)", x @ torch.eye(8), "x.to(copy=True)", "torch.cat([x])", "x.repeat(1, 1)", "F.pad(x, (0, 0))", "x.roll(0, 0)", "x.T.clone().T"]
    inputs: *matrix
    model: return $call

  - name: copy_of_integers
    matrix: {call: [x & x, x | 0, x // 1, x.floor(), x.round()]}
    inputs: {x: {shape: [4, 8], dtype: int32}}
    model: return $call

  - name: write_through_a_conjugate
    about: The first two are views, and the third is a copy.
    matrix: {call: [aten._conj(x), x.H, x.conj().resolve_conj()]}
    inputs: {x: {shape: [4, 8], dtype: complex64}}
    model: return $call.mul_(2j) + 1, x + 1

  - name: copy_of_a_constant
    constants: {w: {shape: [4, 8]}}
    inputs: *matrix
    model: return w.clone(), w * 1, x + w

  - name: equal_outputs
    about: They may be computed once, but must be stored apart.
    tags: [smoke]
    inputs: *matrix
    model: |
      y = x.sin()
      return y, y.clone(), x.sin(), y[1].clone(), torch.ones(3), torch.ones(3)

  - name: copy_of_a_written_input
    inputs: *matrix
    model: |
      x += 1
      return x.clone(), x

  - name: view_of_an_input
    matrix:
      call: [x, x.T, "x[1:, ::2]", "x.view(-1)", "x.expand(2, 4, 8)", x.detach(), x.contiguous(), x.float()]
    inputs: *matrix
    model: return $call, x.sin()

  - name: views_of_one_result
    inputs: *matrix
    model: |
      y = x.sin()
      return y, y[1], y.T

  - name: view_of_a_constant
    constants: {w: {shape: [4, 8]}}
    inputs: *matrix
    model: return w[1:], x + w

  - name: write_to_a_constant
    about: It lasts for the run, and no longer.
    constants: {w: {shape: [4, 8]}}
    inputs: *matrix
    model: return w.add_(x) * 2

  - name: contiguous
    tags: [smoke]
    inputs: {x: {shape: [2, 3, 4, 5], layout: channels_last}}
    model: return x.contiguous()
    expect: {outputs: [{shape: [2, 3, 4, 5], strides: [60, 20, 5, 1]}]}

  - name: named_format
    matrix:
      call: [x.sin().contiguous, x.clone, x.sin().to, x.double().to]
      format: [channels_last, contiguous_format]
    inputs: *image
    model: return $call(memory_format=torch.$format)

  - name: created_in_a_named_format
    matrix:
      function, arguments: [[zeros_like, x], [ones_like, x], [full_like, "x, 2"], [empty_like, x], [empty, x.shape]]
    inputs: *image
    model: return torch.$function($arguments, memory_format=torch.channels_last).copy_(x)

  - name: named_strides
    inputs: *matrix
    model: return x.sin().as_strided((3, 4), (1, 5)), torch.empty_strided((4, 8), (1, 4)).copy_(x)

  - name: float_that_changes
    about: A compiler that takes a Python number for a constant must notice that it has changed.
    tags: [smoke]
    inputs: {x: {shape: [4, 4]}, s: {scalar: 0.5}}
    model: return F.rms_norm(x * s, (4,), eps=s + 1e-3)
    steps: &floats [run, {run: {inputs: {s: {scalar: 1.0}}}}, {run: {inputs: {s: {scalar: 2.0}}}}, {run: {inputs: {s: {scalar: 4.0}}}}]

  - name: float_that_changes_as_an_argument
    matrix:
      call: [x * s, "x.add(x.cos(), alpha=s)", "x.clamp(max=s)", x.abs() ** s, "F.leaky_relu(x, s)", "x.masked_fill(x > 0, s)", x * math.sqrt(s), "x.lerp(x.cos(), s)"]
    inputs: {x: {shape: [4, 4]}, s: {scalar: 0.5}}
    model: return $call
    steps: *floats

  - name: integer_that_changes
    matrix:
      call: [x * k, "x[:k] + 1", "x[k] + 1", "x.roll(k, 0)", "x.tril(k)", "x.topk(k).values", "F.pad(x, (k, 1))", "x + torch.arange(k).sum()"]
    inputs: {x: {shape: [6, 6]}, k: {scalar: 2}}
    model: return $call
    steps: [run, {run: {inputs: {k: {scalar: 3}}}}, {run: {inputs: {k: {scalar: 1}}}}, {run: {inputs: {k: {scalar: 5}}}}]

  - name: max_of_an_int_and_a_float
    about: Python's max gives the int, so the result is int64.
    inputs: {x: {shape: [4], dtype: int64}, s: {scalar: 3}}
    model: return x * max(s, 0.5)
    expect: {outputs: [{shape: [4], dtype: int64}]}

  - name: winner_that_changes_its_type
    dims: {n: {sizes: [2, 5]}}
    inputs: {x: {shape: [n], dtype: int32, range: [1, 9]}, s: {scalar: 3}}
    model: return x * max(s, 0.5), x * min(x.size(0), 2.5)
    steps: [run, {run: {inputs: {s: {scalar: -1}}}}, run]

  - name: winner_whose_type_does_not_matter
    dims: {n: {sizes: [2, 5]}}
    inputs: {x: {shape: [n]}}
    model: return x / max(x.size(0), 2.5)
    expect: {counters: {compiles: 1}}

  - name: write_after_contiguous_at_size_one
    about: At n = 1 `contiguous` does not copy, so the write reaches h.
    dims: {n: {min: 1, max: 8}}
    inputs: {x: {shape: [2, n, 4]}}
    model: |
      h = x * 2
      y = h.transpose(1, 2).contiguous()
      y.relu_()
      return h, y

  - name: copy_that_is_a_view_at_some_sizes
    matrix:
      call: ["h.mT.contiguous()", "h.mT.reshape(2, -1)", "h.transpose(0, 1).flatten(0, 1)", "h.mT.ravel()", "h[:, :3].reshape(-1)", "h[:, :5].contiguous()"]
      written: [y, h]
    dims: {n: {sizes: [1, 2, 3, 5, 6]}}
    inputs: {x: {shape: [2, n, 4], grad: true}}
    model: |
      h = x * 2
      y = $call
      $written.mul_(3)
      return h + 1, y + 1

  - name: write_that_reaches_an_input_at_size_one
    dims: {n: {sizes: [1, 4]}}
    inputs: {x: {shape: [n, 4]}}
    model: return x.T.contiguous().add_(1) * 2, x * x.T.is_contiguous()
