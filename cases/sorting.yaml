# Sorting, and what selects or searches by order.
version: 1
x-open: &open
  ["x.sort()", "x.sort(0, True)", "x.topk(55)", "x.topk(3, 0, False)", "x.kthvalue(20, -1, True)", "x.kthvalue(3, 0)",
   "x.median(-1, True)", "x.median(0)"]
x-stable: &stable
  ["x.sort(stable=True)", "x.sort(stable=True, dim=0, descending=True)", "x.argsort(stable=True, descending=True)",
   "x.argsort(stable=True, dim=0)"]
x-each-dtype: &each_dtype
  [[uint8, bits], [int8, bits], [int32, bits], [int32, offset], [int64, bits], [float16, random], [float16, specials],
   [float16, edges], [bfloat16, specials], [bfloat16, edges], [bfloat16, negative], [float32, random], [float32, ties],
   [float32, specials], [float32, edges], [float32, negative], [float64, scales], [float64, specials], [float64, edges]]
x-one: &one {x: {shape: [19, 67], dtype: $dtype, fill: $fill}}
cases:
  - name: stable
    tags: [depth]
    matrix: {call: *stable, "dtype, fill": *each_dtype}
    inputs: *one
    model: return $call

  - name: values_among_ties
    tags: [depth]
    about: Which of several equal elements an index names is open, so this returns the element that it names.
    matrix:
      call, dim: [["x.sort()", -1], ["x.sort(0, True)", 0], ["x.topk(55)", -1], ["x.topk(3, 0, False)", 0],
                  ["x.kthvalue(20, -1, True)", -1], ["x.median(-1, True)", -1]]
      dtype, fill: *each_dtype
      exclude: [{call: "x.median(-1, True)", fill: edges}]
    inputs: *one
    model: |
      values, indices = $call
      named = x.gather($dim, indices)
      return values, named.masked_fill(named == 0, 0)

  - name: indices_without_ties
    tags: [depth]
    matrix: {call: *open, dtype: [int16, int64, float16, bfloat16, float32, float64]}
    inputs: {x: {shape: [19, 67], dtype: $dtype, fill: distinct}}
    model: return $call

  - name: ranks_among_edges
    tags: [partly-degenerate]
    matrix: {dtype: floats}
    inputs: {x: {shape: [19, 67], dtype: $dtype, fill: edges}}
    model: |
      ranks = x.kthvalue(1).values, x.kthvalue(33).values, x.kthvalue(36).values, x.kthvalue(64).values, x.kthvalue(67).values
      return ranks, x.msort(), x[:, :2].median(1).values

  - name: no_index_twice
    inputs: {x: {shape: [19, 67], fill: ties}}
    model: |
      unsorted = x.topk(9, sorted=False)
      return x.sort().indices.sort().values, x.topk(9).indices.sort().values.diff() > 0, unsorted.values.sort().values

  - name: whole_tensors
    tags: [depth, partly-degenerate]
    matrix: {dtype: [int32, float16, float32], shape: [[], [1], [2], [19, 67]]}
    inputs: {x: {shape: $shape, dtype: $dtype, fill: offset}}
    model: return x.median(), x.msort(), x.sort(stable=True), x.topk(1).values, x.kthvalue(1).values, x.cummax(0)

  - name: booleans_and_nothing
    tags: [partly-degenerate]
    inputs: {x: {shape: [19, 67], dtype: bool}, none: {shape: [0, 3]}}
    model: return x.sort(stable=True), none.sort(0), none.topk(2), none.argsort(), x.float().topk(0)

  - name: any_length
    about: On both sides of the lengths at which a sort changes its method.
    matrix: {call: ["x.sort(stable=True, descending=True)", "x.topk(2).values", "x.median(1).values"]}
    dims: {n: {sizes: [2, 31, 33, 127, 128, 129, 257, 1025]}}
    inputs: {x: {shape: [2, n], fill: specials}}
    model: return $call

  - name: gradient
    tags: [smoke]
    matrix: {call: *open}
    inputs: {x: {shape: [19, 67], fill: distinct, layout: strided, grad: true}}
    model: return $call, x.argsort(), x.msort(), x.median()

  - name: searches
    tags: [depth]
    matrix:
      call: ["torch.searchsorted(edges, x)", "torch.searchsorted(edges[0], x, right=True, out_int32=True)",
             "torch.searchsorted(y, x, side='right', sorter=order)", "torch.bucketize(x, edges[0])",
             "torch.bucketize(x, edges[0], right=True, out_int32=True)"]
      dtype, fill: [[int32, offset], [int64, bits], [float16, edges], [float16, offset], [float32, edges], [float32, offset],
                    [float64, edges], [float64, offset]]
    inputs: {x: {shape: [19, 67], dtype: $dtype, fill: $fill, layout: strided}, y: {shape: [19, 21], dtype: $dtype, fill: $fill}}
    model: |
      y = y.nan_to_num(0, math.inf, -math.inf)
      edges, order = y.sort(stable=True)
      edges, order = edges.T.contiguous().T, order.T.contiguous().T
      return $call

  - name: small_searches
    inputs: {x: {shape: [3, 7]}, edges: {values: [-1.0, -0.25, 0.0, 0.5, 1.5]}}
    model: return torch.searchsorted(edges, x), torch.bucketize(x, edges, right=True)
