# Matrix products.
version: 1
x-products: &products
  [a @ b, "a[0] @ b", "a[0].mm(b[0])", a.bmm(b), "a[0].mv(v)", "a[0, 0].dot(v)", "a[0, 0].vdot(v)", "a[0].inner(b[0].T)",
   "F.linear(a, b[0].T, c[0])", "c.addmm(a[0], b[0], beta=2, alpha=3)", "c[:, 0].addmv(a[0], v, beta=2, alpha=3)",
   "c.baddbmm(a, b, beta=2, alpha=3)", "c.addbmm(a, b, beta=2, alpha=3)", "c.addr(c[:, 0], c[0], beta=2, alpha=3)",
   "v.outer(c[0])", "v.kron(c[0])", "torch.tensordot(a, b, ([0, 2], [0, 1]))", 'torch.einsum("bij,bjk->bik", a, b)']
cases:
  - name: each_form
    matrix: {dtype: [int8, int64, float16, bfloat16, float32, float64, complex64, complex128]}
    inputs: {a: {shape: [3, 5, 17], dtype: $dtype}, b: {shape: [3, 17, 7], dtype: $dtype}, c: {shape: [7], dtype: $dtype}}
    model: |
      u, v = a[0, 0], b[0, :, 0]
      return (u.dot(v), u.vdot(v), a[0].mv(v), a[0].mm(b[0]), a.bmm(b), u.outer(c), c.addmm(a[0], b[0]),
              c.addmv(b[0].T, u, beta=2, alpha=3), c.baddbmm(a, b, alpha=2), F.linear(a, b[0].T, c), F.linear(a, v))

  - name: ranks_and_broadcasting
    tags: [partly-degenerate]
    matrix:
      left, right:
        - [[9], [9]]
        - [[9], [9, 4]]
        - [[9], [2, 3, 9, 4]]
        - [[2, 3, 4, 9], [9]]
        - [[4, 9], [3, 9, 5]]
        - [[2, 1, 4, 9], [3, 9, 5]]
        - [[1, 1], [1, 1]]
        - [[0, 9], [9, 4]]
        - [[0, 4, 9], [0, 9, 5]]
        - [[129, 257], [257, 65]]
    inputs: {a: {shape: $left}, b: {shape: $right}}
    model: return a @ b

  - name: no_terms
    inputs: {a: {shape: [4, 0]}, b: {shape: [0, 5]}}
    model: return a @ b
    expect: {outputs: [{shape: [4, 5], fill: zeros}]}

  - name: layouts
    matrix: {layout: [channels_last, transposed, strided, expanded]}
    inputs: {a: {shape: [3, 17, 17], layout: $layout}}
    model: return a @ a.mT, a[:, 0] @ a[0], a[0, ::2] @ a[1, :, 3:], a[0].flip(0) @ a[1]

  - name: beta_of_zero_ignores_nan
    inputs: {a: {shape: [4, 4]}, c: {shape: [4, 4], fill: .nan}}
    model: return torch.addmm(c, a, a, beta=0), torch.addmv(c[0], a, a[0], beta=0)

  - name: attention
    matrix: {dtype: [float16, float32]}
    inputs: {q: {shape: [2, 9, 16], dtype: $dtype}, k: {shape: [2, 9, 16], dtype: $dtype}, v: {shape: [2, 9, 16], dtype: $dtype}}
    model: |
      future = torch.ones(9, 9, dtype=torch.bool).triu(1)
      scores = (q @ k.mT / math.sqrt(q.size(-1))).masked_fill(future, -math.inf)
      return scores.softmax(-1) @ v

  - name: floats
    tags: [depth]
    matrix:
      call: *products
      dtype: floats
      fill: [random, positive, scales, specials]
      exclude: [{call: ["a[0, 0].dot(v)", "a[0, 0].vdot(v)"], fill: specials}]
    inputs: &factors
      a: {shape: [2, 33, 37], dtype: $dtype, fill: $fill}
      b: {shape: [2, 37, 35], dtype: $dtype, range: [-0.5, 1]}
      c: {shape: [33, 35], dtype: $dtype, fill: $fill}
      v: {shape: [37], dtype: $dtype, range: [-0.5, 1]}
    model: return $call

  - name: integers_and_complex_numbers
    tags: [depth]
    matrix:
      call: *products
      dtype, fill: [[uint8, bits], [int8, bits], [int32, bits], [int64, bits], [complex64, random], [complex128, random]]
    inputs: {<<: *factors, b: {shape: [2, 37, 35], dtype: $dtype}, v: {shape: [37], dtype: $dtype}}
    model: return $call

  - name: strided_with_gradients
    tags: [smoke]
    matrix: {call: *products}
    inputs:
      a: {shape: [2, 9, 17], layout: strided, grad: true}
      b: {shape: [2, 17, 5], layout: strided, grad: true}
      c: {shape: [9, 5], layout: strided, grad: true}
      v: {shape: [17], layout: strided, grad: true}
    model: return $call

  - name: any_size
    tags: [depth]
    matrix: {call: *products}
    dims:
      m: {sizes: [1, 15, 16, 17, 65, 3]}
      k: {sizes: [1, 33, 32, 7, 129, 1100]}
      n: {sizes: [1, 17, 64, 63, 33, 2]}
    inputs: {a: {shape: [2, m, k]}, b: {shape: [2, k, n]}, c: {shape: [m, n]}, v: {shape: [k]}}
    model: return $call

  - name: long_enough_to_show_a_narrow_accumulator
    tags: [depth]
    matrix: {call: [a @ b, "F.linear(a, b.T)", "a.mv(b[:, 0])", "a[0].dot(b[:, 0])"], dtype: floats}
    inputs: {a: {shape: [3, 8209], dtype: $dtype, range: [0, 1]}, b: {shape: [8209, 2], dtype: $dtype, range: [0, 1]}}
    model: return $call

  - name: special_values_in_vectors
    tags: [partly-degenerate]
    matrix: {dtype: floats}
    inputs: {x: {shape: [3, 29], dtype: $dtype, fill: edges}, v: {dtype: $dtype, values: [0.25, 1, .inf, .nan]}}
    model: |
      return (x[0].outer(x[1]), x[0].kron(x[1]), x[2].addr(v, v[:1].expand(29)), v[2:3].dot(v[:1]), v[2:].dot(v[:2]),
              v[2:3].vdot(v[:1]), v[2:].vdot(v[:2]), v[:2].vdot(v[:2]))

  - name: many_rows
    inputs: {a: {shape: [1100, 3]}, v: {shape: [3]}, c: {shape: [1100]}}
    model: return c.addmv(a, v), a.mv(v)

  - name: einsum
    tags: [depth]
    matrix:
      equation, operands:
        - ["ij,jk", "a, b"]
        - ["ij,kj->ki", "a, a"]
        - ["ij,ij->", "a, a"]
        - ["ij,ij->ij", "a, a"]
        - ["ij->ji", "a"]
        - ["ij->j", "a"]
        - ["ii", "s[0]"]
        - ["bii->bi", "s"]
        - ["bij,bji->b", "s, s"]
        - ["i,j", "a[0], b[0]"]
        - ["...ij,...jk", "s, b"]
        - ["i...,ij->...j", "s.mT.T, b"]
        - ["ij, jk, lk -> il", "a, b, b"]
        - ["bij,Bj->Bbi", "s, a"]
        - ["ij,ij->i", "a, a[:, :1]"]
      dtype: [int32, float32, complex64]
    inputs: {a: {shape: [5, 7], dtype: $dtype}, b: {shape: [7, 3], dtype: $dtype}, s: {shape: [2, 7, 7], dtype: $dtype}}
    model: return torch.einsum("$equation", $operands)

  - name: cross_products
    matrix:
      dtype, fill, tracked: [[int32, bits, false], [bfloat16, specials, false], [float32, specials, false],
                             [float32, random, true], [float64, specials, false], [complex64, random, true]]
    inputs: {a: &vectors {shape: [347, 3], dtype: $dtype, fill: $fill, layout: strided, grad: $tracked}, b: *vectors}
    model: return torch.linalg.cross(a, b), torch.linalg.cross(a.T, b.T, dim=0), a.cross(b[:1], -1), a[:3].cross(b[:3], 1)
