# Factorizations and linear systems.
version: 1
cases:
  - name: of_positive_definite_matrices
    tags: [partly-degenerate]
    matrix: {dtype: [float32, float64], shape: [[1, 1], [17, 17], [2, 3, 5, 5], [0, 4, 4]]}
    inputs: {a: {shape: $shape, dtype: $dtype, fill: spd}}
    model: return torch.linalg.cholesky(a), torch.linalg.cholesky(a, upper=True), torch.linalg.inv(a), a.inverse()

  - name: cholesky_reads_one_triangle
    inputs: {a: {shape: [6, 6], fill: spd, layout: strided}}
    model: return torch.linalg.cholesky(a.tril()), torch.linalg.cholesky(a.triu(), upper=True)

  - name: solve
    matrix: {dtype: [float32, float64]}
    inputs: {a: {shape: [3, 6, 6], dtype: $dtype, fill: spd}, b: {shape: [3, 6, 2], dtype: $dtype}}
    model: |
      return (torch.linalg.solve(a, b), torch.linalg.solve(a[0], b), torch.linalg.solve(a, b[0, :, 0]),
              torch.linalg.solve(a, b[..., 0]), torch.linalg.solve(a, b.mT, left=False))

  - name: inverse_needs_pivots
    inputs: {a: {values: [[0, 2, 0], [0, 0, 4], [1, 0, 0]]}}
    model: return torch.linalg.inv(a).abs()
    expect: {outputs: [{values: [[0, 0, 1], [0.5, 0, 0], [0, 0.25, 0]]}]}

  - name: strided_and_past_one_block
    inputs: {a: {shape: [5, 17, 17], fill: spd, layout: strided}, b: {shape: [5, 17, 19], layout: strided}}
    model: return torch.linalg.cholesky(a), torch.linalg.inv(a), torch.linalg.solve(a, b), torch.linalg.solve(a, b.mT, left=False)
