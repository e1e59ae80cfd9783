version: 1
cases:
  - name: gate
    matrix:
      layout: [contiguous, transposed, strided]
    dims:
      rows: {min: 1, max: 64}
    inputs:
      x: {shape: [rows, 8], layout: $layout}
      y: {shape: [rows, 8]}
    model: return torch.add(x, y.sin(), alpha=3) * torch.tanh(x * 0.5)

  - name: weighted
    inputs:
      x: {shape: [16], fill: edges}
    constants:
      weight: {shape: [16]}
    model: return x * weight + 1
