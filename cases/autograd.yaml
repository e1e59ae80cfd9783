# Gradients that do not follow from an operator's formula, or that autograd gives in an unusual form.
version: 1
cases:
  - name: index_fill_with_repeats
    about: The value's gradient counts a repeated index once.
    inputs:
      x: {shape: [2, 5]}
      i: {values: [2, 1, 2, 2], dtype: int64}
      v: {values: 1.5, grad: true}
    model: return x.index_fill(-1, i, v)
    expect: {gradients: {v: {values: 4}}}

  - name: repeated_indices
    matrix:
      call:
        - x.index_fill(0, i, v[0, 0])
        - x.index_add(0, i, v)
        - x.index_copy(0, i, v)
        - x.index_put((i,), v)
        - x.index_put((i,), v[0])
        - x.index_put((i,), v, accumulate=True)
        - x.index_reduce(0, i, v, "prod")
        - x.index_reduce(0, i, v, "mean", include_self=False)
        - x.index_reduce(0, i, v, "amax")
        - x.put(i, v[:, 0])
        - x.put(i, v[:, 0], accumulate=True)
        - x.scatter(0, i[:, None].expand(7, 4), v)
        - x.scatter_add(0, i[:, None].expand(7, 4), v)
        - x.scatter_reduce(0, i[:, None].expand(7, 4), v, "amin", include_self=False)
        - x[i] * v
        - x.index_select(0, i) * v
        - x.take(i)[:, None] * v
        - x.gather(0, i[:, None].expand(7, 4)) * v
        - F.embedding(i, x, scale_grad_by_freq=True) * v
        - F.embedding_bag(i[None], x, mode="max") * v
    inputs:
      x: {shape: [5, 4], grad: true}
      i: {shape: [7], dtype: int64, range: [0, 3]}
      v: {shape: [7, 4], grad: true}
    model: return $call

  - name: gradient_of_nextafter
    inputs: {x: {values: [1.0, 2.0, 3.0], grad: true}, y: {values: [3.0, -3.0, 3.0]}}
    model: return torch.nextafter(x, y)
    expect: {gradients: {x: {values: [1, 1, 0]}}}

  - name: gradient_of_sgn
    about: Autograd gives a zero tensor that has no storage.
    inputs: {x: {values: [1.0, -2.0], grad: true}}
    model: return torch.sgn(x)
    expect: {gradients: {x: {values: [0, 0]}}}

  - name: sparse_gradient
    about: Its values count, and not its layout.
    inputs: {table: {shape: [5, 3], grad: true}, i: {values: [4, 1, 4], dtype: int64}}
    model: return F.embedding(i, table, sparse=True)

  - name: gradient_of_erf_far_out
    about: Rounding x² moves exp(-x²) by x² ULP.
    matrix: {op: [erf, erfc]}
    inputs: {x: {shape: [2000], range: [8, 9], grad: true}}
    model: return torch.$op(x)

  - name: gradient_of_sinc_near_zero
    inputs: {x: {shape: [2000], range: [-0.1, 0.1], grad: true}}
    model: return x.sinc()

  - name: gradient_of_the_largest_magnitude
    inputs: {x: {shape: [6, 33], grad: true}}
    model: return x.norm(math.inf, 1), x.norm(-math.inf), F.normalize(x)

  - name: flat_at_special_values
    matrix: {call: ["x.div(y, rounding_mode='floor')", x.angle()]}
    inputs: {x: {values: [1, .nan, -2, 0], grad: true}, y: {values: [0, 1, 3, 0]}}
    model: return $call
    expect: {gradients: {x: {values: [0, 0, 0, 0]}}}

  - name: loss_of_an_infinite_error
    matrix: {loss: [huber_loss, smooth_l1_loss]}
    inputs: {x: {values: [.inf, -.inf, 0.5], grad: true}, y: {values: [0, 0, 0]}}
    model: return F.$loss(x, y, reduction="none")
    expect: {gradients: {x: {values: [1, -1, 0.5]}}}

  - name: as_strided_beyond_its_tensor
    about: What it reads outside `x[1:3]` gets no gradient.
    inputs: {x: {shape: [4], grad: true}}
    model: return x[1:3].as_strided((4,), (1,), 0) * 2
    expect: {gradients: {x: {values: [0, 2, 2, 0]}}}
