# Dynamic dims. Each model is compiled once and run at every size.
version: 1
x-once: &once {expect: {counters: {compiles: 1}}}
x-rows: &rows
  <<: *once
  dims: {n: {sizes: [0, 1, 2, 7, 33]}}
  inputs: {x: {shape: [n, 6]}}
cases:
  - name: elementwise_and_reductions
    <<: *once
    matrix: {layout: [contiguous, transposed, strided, expanded]}
    dims: {m: {min: 0, max: 70}, n: {min: 0, max: 130}}
    inputs: {x: {shape: [m, n], layout: $layout}}
    model: return x * 2, x.sum(), x.sum(0), x.mean(1), x.softmax(1), x.cumsum(0), x.T.reshape(-1)

  - name: broadcast_decided_at_run_time
    <<: *once
    dims: {m: {sizes: [1, 5, 5, 1, 0, 1]}, n: {sizes: [5, 1, 5, 1, 1, 0]}}
    inputs: {x: {shape: [m, 3]}, y: {shape: [n, 3]}}
    model: return x + y, torch.where(x > 0, y, x).sum(0), torch.broadcast_tensors(x, y), x[:, None] @ y[:, :, None]

  - name: expand_decided_at_run_time
    <<: *once
    dims: {n: {sizes: [1, 4]}}
    inputs: {x: {shape: [n, 3]}, y: {shape: [4, 3]}}
    model: |
      y[:, 0] = x[:, 1]
      y += x
      return x.expand(4, 3), x.expand_as(y).reshape(-1)

  - name: reshapes
    <<: *rows
    model: return x.view(-1), x.view(-1, 2, 3), x.reshape(2, len(x), 3), x.T.flatten(), x.view(-1, 3).T, x.unflatten(1, (3, 2))

  - name: slices
    <<: *rows
    model: return x[1:], x[:-1], x[-3:], x[2:5], x[::2], x[1::3, 1:], x[len(x) // 2:], x[:4].sum(0), x.diagonal(), x.diagonal(-1)

  - name: rearrangements
    <<: *rows
    model: |
      return (x.flip(0), x.roll(3, 0), x.repeat(2, 1), x.repeat_interleave(2, 0), F.pad(x, (0, 0, 1, 2)), x.tril(),
              torch.cat([x, x[1:], x]), torch.stack([x, x]), x.tensor_split(3), x.split(2, 1))

  - name: writes
    <<: *rows
    model: |
      x[1::2] = 0
      x[-2:, 1].add_(1)
      x[x > 1] = x[x > 1] * 2
      return x.diagonal().neg_()

  - name: arithmetic_on_sizes
    <<: *rows
    tags: [partly-degenerate]
    model: |
      n = x.shape[0]
      sizes = [n + 1, 2 * n - 3, n // 2, -n // 3, n % 4, n ** 2, 2 ** n, min(n, 4), max(n, 4), abs(n - 5), n << 1,
               x.numel(), x.T.stride(1)]
      return (torch.tensor(sizes), x / (n + 1), x * math.sqrt(n), x * (n + 1) ** -0.5, x * (n > 2), torch.arange(n), torch.eye(n),
              torch.zeros(n + 1, (n + 1) // 2), torch.linspace(0, 1, n), torch.arange(n, 0, -2), torch.full((2,), n))

  - name: sums_of_dims_in_shapes
    <<: *once
    dims: {n: {min: 1, max: 40}}
    inputs: {x: {shape: [2*n+1]}, y: {shape: [n]}}
    model: return x[1:].view(-1, 2).T * y, x[:-1].chunk(2), x.unfold(0, 3, 2), x[-1] + y[0], x.split([len(y), len(y) + 1])

  - name: indices_and_masks
    <<: *once
    dims: {n: {sizes: [3, 4, 50]}, k: {sizes: [0, 1, 17]}}
    inputs: {x: {shape: [n, 4]}, i: {shape: [k], dtype: int64, range: [-3, 3]}}
    model: return x[i], x[[0, -1]], x.index_add(0, i.abs() % 3, x[i]), x[x > 0], x.argmax(0), (x > 0).nonzero()

  - name: sizes_that_depend_on_data
    <<: *rows
    model: |
      kept, rows = x[x > 0], x[x[:, 0] > 0]
      return kept[kept > 1], kept[:, None] * x[x < 0], torch.cat([kept, x[x <= 0]]).view(-1, 6), rows.T @ rows, x[:len(rows)]

  - name: matmul
    <<: *once
    dims: {m: {sizes: [0, 1, 5, 33]}, k: {sizes: [3, 17, 0, 1]}, n: {sizes: [2, 1, 4, 65]}}
    inputs: {a: {shape: [2, m, k]}, b: {shape: [k, n]}}
    model: return a @ b, a @ a.mT, a.int() @ b.int()

  - name: convolution_and_norms
    <<: *once
    dims: {batch: {sizes: [1, 3, 2]}, side: {sizes: [3, 8, 17]}}
    inputs: {x: {shape: [batch, 4, side, side + 1]}}
    constants: {w: {shape: [4, 4, 3, 3]}}
    model: return F.conv2d(x, w, stride=2), F.conv_transpose2d(x, w, stride=2), F.group_norm(x, 2), F.layer_norm(x, x.shape[2:])

  - name: linear_systems
    <<: *once
    dims: {n: {sizes: [0, 1, 2, 9]}}
    inputs: {a: {shape: [n, n], fill: spd}}
    model: return torch.linalg.cholesky(a), torch.linalg.inv(a)

  - name: transposed_operands_across_tiles
    matrix:
      dtype: [float32, bfloat16, int8]
    dims: {n: {sizes: [1, 64, 129, 300]}}
    inputs: {x: {shape: [2, 131, n], dtype: $dtype}, y: {shape: [n, 131], dtype: $dtype}, z: {shape: [n, 131], dtype: $dtype, layout: transposed}}
    model: |
      y += z
      return x.mT * y - z + x[0].T
