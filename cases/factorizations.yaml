# LU, QR, singular values and eigenvalues, and what goes through them.
version: 1
x-of-any: &of_any
  - torch.linalg.lu(a)
  - torch.linalg.lu_factor(a)
  - torch.lu_unpack(*torch.linalg.lu_factor_ex(a)[:2])
  - torch.linalg.qr(a)
  - torch.linalg.svdvals(a)
  - torch.linalg.pinv(a)
  - torch.linalg.matrix_norm(a, 'nuc')
  - torch.linalg.matrix_norm(a, -2)
  - torch.linalg.matrix_norm(a, 1, keepdim=True)
  - torch.linalg.cond(a)
  - torch.linalg.lstsq(a, a.sin(), driver='gelsd').solution
x-of-square: &of_square
  - torch.linalg.det(a)
  - torch.linalg.slogdet(a)
  - torch.logdet(a)
  - torch.linalg.inv_ex(a).inverse
  - torch.linalg.solve_ex(a, b).result
  - torch.linalg.cholesky_ex(a).L
  - torch.linalg.eigvalsh(a)
  - torch.linalg.matrix_power(a, 5)
  - torch.linalg.matrix_power(a, -2)
  - torch.linalg.matrix_exp(b / 2)
  - torch.linalg.matrix_sqrth(a)
  - torch.linalg.polar(a + b / 8)
  - torch.linalg.solve_triangular(a, b, upper=True)
  - torch.linalg.solve_triangular(a, b / 8, upper=False, left=False)
  - torch.linalg.solve_triangular(b / 8, a, upper=False, unitriangular=True)
  - torch.linalg.lu_solve(*torch.linalg.lu_factor(a), b, adjoint=True)
  - torch.cholesky_solve(b, torch.linalg.cholesky(a))
  - torch.cholesky_inverse(a.triu(), upper=True)
  - torch.linalg.tensorinv(a[0].reshape(2, 3, 6))
  - torch.linalg.tensorsolve(a[0].reshape(6, 2, 3), b[0, 0])
  - torch.linalg.multi_dot([b[0, 0], a[0], b[1]])
  - torch.linalg.vecdot(a, b)
cases:
  - name: of_any_matrix
    matrix: {call: *of_any, shape: [[2, 7, 4], [4, 7], [3, 5, 5]], dtype: [float32, float64]}
    inputs: {a: {shape: $shape, dtype: $dtype, grad: true}}
    model: return $call

  - name: of_square_matrices
    matrix: {call: *of_square, dtype: [float32, float64]}
    inputs: {a: {shape: [2, 6, 6], dtype: $dtype, fill: spd, grad: true}, b: {shape: [2, 6, 6], dtype: $dtype, layout: strided, grad: true}}
    model: return $call

  - name: vectors_of_either_sign
    matrix:
      call: ["torch.linalg.svd(a, full_matrices=False)", torch.svd(a), "torch.linalg.qr(a, 'r').R", "torch.linalg.eigh(a[:, :4, :4], 'U')", torch.geqrf(a)]
      shape: &shapes [[2, 7, 4], [2, 4, 9], [1, 5, 4], [1, 19, 19]]
      dtype: [float32, float64]
    inputs: {a: {shape: $shape, dtype: $dtype}}
    model: return $call

  - name: vectors_past_the_rank
    about: Those are any basis of their space, which a bundle cannot follow.
    tags: [needs-libtorch]
    matrix:
      call: ["torch.linalg.svd(a)[1:]", "torch.linalg.qr(a, 'complete').R", torch.linalg.eigh(a.mT @ a)]
      shape: *shapes
      dtype: [float32, float64]
    inputs: {a: {shape: $shape, dtype: $dtype}}
    model: return $call

  - name: vectors_that_share_a_value
    about: Any basis of their space is right.
    inputs: {a: {shape: [3, 5, 5]}}
    model: |
      q = torch.linalg.qr(a).Q
      b = q * torch.tensor([1.0, 1, 1, 3, 3]) @ q.mT
      return torch.linalg.eigh(b), torch.linalg.svd(b)

  - name: full_bases
    tags: [degenerate]
    about: The last columns are any basis of what the first leave.
    inputs: {a: {shape: [2, 9, 7]}}
    model: return torch.linalg.svd(a), torch.linalg.qr(a, "complete")

  - name: gradient_of_vectors
    matrix: {shape: [[6, 4], [4, 6]]}
    inputs: {a: {shape: $shape, grad: true}}
    model: |
      u, s, vh = torch.linalg.svd(a, full_matrices=False)
      return u.abs(), s, vh.abs(), torch.linalg.eigh(a[:4, :4]).eigenvectors.abs()

  - name: reflectors
    inputs: {a: {shape: [2, 7, 4]}, b: {shape: [2, 7, 3]}}
    model: |
      packed, scales = torch.geqrf(a)
      return torch.linalg.householder_product(packed, scales), torch.ormqr(packed, scales, b, transpose=True)

  - name: of_low_rank
    inputs: {left: {shape: [3, 8, 2]}, right: {shape: [3, 2, 5]}}
    model: |
      a = left @ right
      return torch.linalg.matrix_rank(a, rtol=1e-3), torch.linalg.pinv(a, rtol=1e-3), torch.linalg.svdvals(a)

  - name: default_cutoffs
    about: They go by the epsilon of float32, though the truth is computed in float64.
    inputs: {q: {shape: [40, 3]}}
    model: |
      a = torch.linalg.qr(q).Q * torch.tensor([1, 0.5, 1e-8])
      return torch.linalg.matrix_rank(a), torch.linalg.pinv(a)[:2]

  - name: known_values
    inputs: {a: {values: [[0, 2, 0], [0, 0, 4], [1, 0, 0]]}}
    model: return torch.linalg.det(a), torch.linalg.svdvals(a), torch.linalg.lu_factor(a).pivots, torch.linalg.lu_factor_ex(a.triu()).info
    expect: {outputs: [{values: 8}, {values: [4, 2, 1]}, {values: [3, 3, 3], dtype: int32}, {values: 1, dtype: int32}]}

  - name: far_from_one
    about: The squares of these elements overflow or underflow.
    matrix: {scale: [1e-25, 1e25]}
    inputs: {a: {shape: [6, 4]}}
    model: return torch.linalg.svdvals(a * $scale), torch.linalg.qr(a * $scale, "r").R.abs(), torch.linalg.eigvalsh(a[:4] * $scale)

  - name: at_any_order
    dims: {n: {sizes: [1, 2, 9]}, batch: {sizes: [1, 3]}}
    inputs: {a: {shape: [batch, n, n], fill: spd}}
    model: return torch.linalg.slogdet(a), torch.linalg.eigvalsh(a), torch.linalg.svdvals(a), torch.linalg.lu(a)

  - name: of_large_batches
    tags: [depth]
    matrix:
      call: [linalg.det(a), linalg.slogdet(a), linalg.cond(a), linalg.eigvalsh(a), linalg.svdvals(a), linalg.lu_factor(a), linalg.qr(a).R.abs(), linalg.pinv(a),
             linalg.inv_ex(a).inverse, linalg.cholesky_ex(a).L, "linalg.solve_ex(a, b).result", "linalg.solve_triangular(a, b, upper=True)",
             "cholesky_solve(b, a.tril())", cholesky_inverse(a.tril()), "linalg.matrix_power(a, 3)", linalg.matrix_exp(b / 2), "linalg.vecdot(a, b)"]
    inputs: {a: {shape: [1100, 2, 2], fill: spd, layout: strided}, b: {shape: [1100, 2, 2], layout: strided}}
    model: return torch.$call

  - name: products_of_special_values
    tags: [depth]
    matrix: {call: ["matrix_power(a, 2)", "vecdot(a, a.flip(0))", "multi_dot([a.flatten(0, 1), a[0].nan_to_num(1, 1, 1)])"], dtype: [float32, float64]}
    inputs: {a: {shape: [200, 2, 2], dtype: $dtype, fill: specials}}
    model: return torch.linalg.$call

  - name: older_spellings_without_their_signs
    inputs: {a: {shape: [5, 4]}}
    model: |
      u, s, v = torch.svd(a)
      return s, u * s @ v.mT, torch.geqrf(a)[0].triu().abs()
