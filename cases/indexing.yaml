# Subscripts, and the operators that read and write by index tensors.
version: 1
x-operands: &operands
  x: {shape: [4, 5, 6], layout: strided}
  i: {values: [3, -4, 1], dtype: int64}
  j: {values: [[0], [-1]], dtype: int32}
  rows: {values: [true, false, true, true], dtype: bool}
  mask: {shape: [5, 6], dtype: bool}
x-reads: &reads
  ["x.gather(-1, i)", "x.gather(0, i % 19)", "x.index_select(-1, i[0])", "x[:, i[0] - 67]", "x[i[:, :1] % 19, i]", "x.take(i * 9 - 300)", x.take(i),
   "x.take_along_dim(i, -1)", "x.masked_select(m)", "x[m]", "aten._unsafe_index(x, [None, i[0]])"]
x-writes: &writes
  ["x.scatter(-1, p.expand_as(i), y)", "x.scatter(1, i[:, :9], 3)", "x.index_copy(-1, p[:50], y[:, :50])",
   "x.index_fill(-1, p[::3] - 67, 3)", "x.index_fill(1, p[:9], 3)",
   "x.index_put((p[p < 19] - 19,), y)", "x.put(p * 19 - 600, y[0])", "x.masked_scatter(m, y)", "x.select_scatter(y[:, 0], -1, 5)",
   "x.slice_scatter(y[:, :20], -1, 3, 62, 3)", "x.diagonal_scatter(y[0, :17], -2, 0, 1)", "x.diagonal_scatter(y[0, :19], -2, 1, 0)"]
x-accumulations: &accumulations
  ["x.scatter_add(-1, i, y)", "x.index_add(-1, i[0], y, alpha=2)", "x.index_put((i[:, 0] % 19,), y, accumulate=True)",
   "x.put(i, y, accumulate=True)", 'x.scatter_reduce(-1, i, y, "sum", include_self=False)', 'x.scatter_reduce(-1, i, y, "prod")',
   'x.scatter_reduce(-1, i, y, "mean")', 'x.scatter_reduce(0, i % 19, y, "mean", include_self=False)',
   'x.scatter_reduce(-1, i, y, "amax", include_self=False)', 'x.scatter_reduce(1, i, y, "amin")',
   'x.index_reduce(-1, i[0], y, "amax", include_self=False)', 'x.index_reduce(1, i[0], y, "mean")']
x-each: &each
  inputs:
    x: &values {shape: [19, 67], dtype: $dtype, fill: $fill}
    y: *values
    i: {shape: [19, 67], dtype: int64, range: [0, 67]}
    p: {shape: [67], dtype: int64, range: [0, 67], fill: distinct}
    m: {shape: [19, 67], dtype: bool}
  model: return $call
x-each-dtype: &each_dtype
  [[bool, random], [uint8, bits], [int8, bits], [int16, bits], [int32, bits], [int64, bits], [float16, edges],
   [bfloat16, edges], [float32, edges], [float32, random], [float64, bits], [float64, edges], [complex64, random], [complex128, random]]
x-strided: &strided
  inputs:
    x: &tracked {shape: [19, 67], layout: strided, grad: true}
    y: *tracked
    i: {shape: [19, 67], dtype: int64, range: [0, 67], layout: strided}
    p: {shape: [67], dtype: int64, range: [0, 67], fill: distinct, layout: strided}
    m: {shape: [19, 67], dtype: bool, layout: strided}
  model: return $call
cases:
  - name: subscript
    about: Reads a subscript, then assigns a number, a tensor and a sum to it.
    tags: [partly-degenerate]
    matrix:
      index:
        - "-1"
        - "1, 2, 3"
        - "1:-1, ::2, -100:100"
        - "3:1"
        - "..., 0"
        - "None, 1, ..., None"
        - "()"
        - "[2, 0]"
        - "[]"
        - "(0, 1), (2, 3)"
        - "[True, False, False, True]"
        - "i"
        - "i[0]"
        - ":, i, j"
        - "i, :, j"
        - "1, :, i"
        - "i, None, j"
        - "..., j"
        - "i[:, None], 1:3, [0, 5]"
        - "rows"
        - ":, mask"
        - "rows, :, i"
        - "0, mask"
        - "x > 0"
        - "True"
        - "False"
        - "rows[0], 1"
    inputs: *operands
    model: |
      read = x[$index].clone()
      a, b, c = x.clone(), x.clone(), x.clone()
      a[$index] = 2
      b[$index] = -read
      c[$index] += 1
      return read, a, b, c

  - name: assigned_values_broadcast
    inputs: *operands
    model: |
      row = x[0, 0].clone()
      x[1] = row
      x[2, :2] = row[None, None, None]
      x[i, 4] = row[None, None]
      x[:, mask] = row[0]
      x[rows, 0] = row[:1]
      x[0, 1] = i[0]
      x[3, 3, :3] = torch.tensor([1, 2, 3])
      return x

  - name: gathers
    tags: [partly-degenerate]
    matrix: {dtype: [bool, int16, float16, float32, complex64]}
    inputs: {x: {shape: [5, 7], dtype: $dtype, layout: transposed}, i: {shape: [3, 4], dtype: int64, range: [0, 5]}}
    model: |
      return (x.gather(0, i), x.gather(-1, i), x.index_select(1, i[0]), x.index_select(0, i[0, 0].int()), x.take(i - 3),
              F.embedding(i, x), F.embedding(i, x, padding_idx=-1), aten._unsafe_index(x, [None, i]), x.gather(0, i[:0]))

  - name: scatters
    matrix: {dtype: [bool, int16, float16, float32, complex64]}
    inputs:
      x: {shape: [6, 4], dtype: $dtype}
      y: {shape: [6, 4], dtype: $dtype}
      i: {shape: [2, 3], dtype: int64, range: [0, 6], fill: distinct}
    model: |
      return (x.scatter(0, i, y), x.scatter(0, i, 1), x.scatter_add(0, i, y), x.index_copy(0, i[0], y[:3]),
              x.index_fill(0, i[1] - 6, 1), x.index_add(0, i[0], y[:3]), x.index_put((i,), y[0]),
              x.scatter(0, i[0, :0], 1))

  - name: repeated_indices_accumulate
    matrix: {dtype: [int32, float32]}
    inputs: {x: {shape: [4, 3], dtype: $dtype}, y: {shape: [9, 3], dtype: $dtype}, i: {shape: [9, 3], dtype: int64, range: [0, 4]}}
    model: |
      return (x.scatter_add(0, i, y), x.scatter(0, i, y, reduce="multiply"), x.scatter(0, i, 2, reduce="add"),
              x.index_add(0, i[:, 0], y, alpha=2), x.index_put((i[:, 1],), y, accumulate=True))

  - name: zero_dim
    tags: [partly-degenerate]
    inputs: {x: {shape: []}, i: {values: 0, dtype: int64}}
    model: |
      return (x.gather(0, i), x.index_select(0, i), x.take(i), x.scatter(0, i, 2), x.index_fill(0, i, 2), x[x > -9],
              x.nonzero(), x.argwhere(), x.masked_select(x < -9), x.index_add(0, i, x), x.nonzero(as_tuple=True))

  - name: sizes_that_depend_on_data
    tags: [partly-degenerate]
    matrix:
      low, high: [[-1, 1], [-2, -1], [1, 2]]
    inputs: {x: {shape: [7, 9], range: [$low, $high]}}
    model: |
      kept = x[x > 0]
      return (kept.exp(), kept.sum(), torch.cat([kept, x[0]]), kept[1:], (x > 0).nonzero(), x.relu().argwhere(),
              torch.where(x > 0), x.masked_select(x[0] > 0), x[x[:, 0] > 0] @ x.T, torch.ones(len(kept)), kept * kept.flip(0))

  - name: numbers_read_from_tensors
    tags: [partly-degenerate]
    inputs: {x: {shape: [12]}, n: {values: [4], dtype: int32}}
    model: |
      count = n.item()
      return (x[:count], x.view(count, -1), torch.arange(count), x * x.max().item(), x[x.argmax()], x + float(x[0]),
              torch.zeros(int(n) + 1), x[n[0]:], torch.full((2,), x[1].item()), x.narrow(0, 1, count), x * bool(n),
              x[n:], x.reshape(n * 3), torch.tensor([x[0], x[1]]), torch.tensor([n, 0.5], dtype=torch.half))

  - name: reads
    tags: [depth]
    <<: *each
    matrix: {call: *reads, "dtype, fill": *each_dtype}

  - name: writes
    tags: [depth]
    <<: *each
    matrix: {call: *writes, "dtype, fill": *each_dtype}

  - name: accumulations
    tags: [depth]
    <<: *each
    matrix:
      call: *accumulations
      dtype, fill: [[int8, bits], [int16, bits], [int32, bits], [int64, scales], [float16, positive], [float16, specials],
                    [bfloat16, positive], [bfloat16, specials], [float32, random], [float32, negative], [float32, specials],
                    [float64, scales], [float64, specials]]

  - name: strided_reads_with_gradients
    <<: *strided
    tags: [smoke]
    matrix: {call: *reads}

  - name: strided_writes_with_gradients
    <<: *strided
    tags: [smoke]
    matrix: {call: *writes}

  - name: strided_accumulations_with_gradients
    <<: *strided
    tags: [smoke]
    matrix: {call: *accumulations}

  - name: in_place_through_a_view
    matrix:
      call: ["scatter_(0, i[:1], y)", "scatter_add_(0, i, y)", 'scatter_reduce_(0, i, y, "amax")', "index_add_(0, i[:, 0], y)",
             "index_copy_(0, i[0, :1], y[:1])", "index_fill_(0, i[0], 2)", "index_put_((i[0, :1],), y[0])", "masked_scatter_(y > 0, y)",
             "put_(i[0, :1], y[0, :1])"]
    inputs: {x: {shape: [5, 14]}, y: {shape: [5, 7]}, i: {shape: [5, 7], dtype: int64, range: [0, 5]}}
    model: |
      x[:, ::2].$call
      return x

  - name: any_one_of_repeated_writes_stays
    about: PyTorch does not say which, so the model asks only that it is one of them.
    matrix: {call: ["x.scatter(0, i, y)", "x.index_copy(0, i, y)", "x.index_put((i,), y)"]}
    inputs: {x: {shape: [7]}, y: {shape: [300], fill: distinct}, i: {shape: [300], dtype: int64, range: [0, 7]}}
    model: |
      result = $call
      return ((result[:, None] == y) & (torch.arange(7)[:, None] == i)).sum(1)
    expect: {outputs: [{shape: [7], fill: 1}]}

  - name: positions_of_nonzeros
    tags: [depth]
    matrix: {"dtype, fill": *each_dtype}
    inputs: {x: {shape: [19, 67], dtype: $dtype, fill: $fill, layout: strided}}
    model: return x.nonzero(), x.argwhere(), aten.nonzero_numpy(x)

  - name: membership
    matrix: {dtype: [uint8, int64, float16, float32], fill: [ties, edges]}
    inputs: {x: {shape: [19, 67], dtype: $dtype, fill: $fill, layout: strided}}
    model: return torch.isin(x, x[0, :3]), torch.isin(x, x[1, :15]), torch.isin(x, 1, invert=True)

  - name: repeats_by_a_tensor
    inputs: {x: {shape: [19, 67], layout: strided, grad: true}, n: {shape: [67], dtype: int64, range: [0, 4], layout: strided}}
    model: return x.repeat_interleave(n, -1), x[0].repeat_interleave(n[:1] + 1), torch.repeat_interleave(n)
