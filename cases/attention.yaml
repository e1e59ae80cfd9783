# Scaled dot product attention.
version: 1
x-forms: &forms
  ["k, v", "k, v, is_causal=True", "k, v, visible", "k, v, bias", "k, v, scale=0.5", "k[:, :2], v[:, :2], enable_gqa=True"]
cases:
  - name: floats
    tags: [depth]
    matrix: {form: *forms, dtype: floats, fill: [random, positive, ties]}
    inputs:
      q: {shape: [2, 4, 9, 19], dtype: $dtype, fill: $fill}
      k: {shape: [2, 4, 13, 19], dtype: $dtype, range: [-1, 1]}
      v: {shape: [2, 4, 13, 19], dtype: $dtype, fill: $fill}
      visible: {shape: [9, 13], dtype: bool}
      bias: {shape: [4, 9, 13], dtype: $dtype}
    model: return F.scaled_dot_product_attention(q, $form)

  - name: gradient
    tags: [smoke]
    matrix: {form: *forms}
    inputs:
      q: {shape: [2, 4, 9, 8], layout: strided, grad: true}
      k: {shape: [2, 4, 13, 8], layout: strided, grad: true}
      v: {shape: [2, 4, 13, 5], layout: strided, grad: true}
      visible: {shape: [9, 13], dtype: bool, layout: strided}
      bias: {shape: [4, 9, 13], layout: strided, grad: true}
    model: return F.scaled_dot_product_attention(q, $form)

  - name: any_length
    matrix: {causal: [false, true], dtype: [bfloat16, float32]}
    dims:
      queries: {sizes: [1, 1, 17, 64, 65]}
      keys: {sizes: [1, 129, 16, 64, 257]}
    inputs: {q: {shape: [1, 2, queries, 16], dtype: $dtype}, k: &keys {shape: [1, 2, keys, 16], dtype: $dtype}, v: *keys}
    model: return F.scaled_dot_product_attention(q, k, v, is_causal=$causal)

  - name: thousands_of_tokens
    about: The scores of all queries at once would take 200 MB.
    tags: [large]
    matrix: {masking: [is_causal=True, "attn_mask=(k[..., :1] > -1).mT"]}
    inputs: {q: {shape: [1, 1, 7103, 4]}, k: &many_keys {shape: [1, 1, 7103, 4]}, v: *many_keys}
    model: return F.scaled_dot_product_attention(q, k, v, $masking)

  - name: large_scores_and_a_hidden_row
    about: A query that sees no key gives zeros.
    inputs: {q: {shape: [1, 2, 5, 8], range: [-30, 30]}, k: {shape: [1, 2, 5, 8], range: [-30, 30]}, v: {shape: [1, 2, 5, 8]}}
    model: return F.scaled_dot_product_attention(q, k, v, torch.ones(5, 5, dtype=torch.bool).tril(-1))

  - name: special_values
    about: They stand among the values. For NaN in a query, one of eager's kernels gives NaN and the other 0.
    matrix: {dtype: floats}
    inputs:
      q: {shape: [1, 2, 3, 2], dtype: $dtype, values: [1, 2, -1, 1, 0, 1, 2, 0, 1, 1, 0, 2]}
      v: {shape: [1, 2, 3, 2], dtype: $dtype, values: [1, .nan, 3, 4, 5, 6, .inf, 0, 1, 1, 0, 2]}
    model: return F.scaled_dot_product_attention(q, torch.ones_like(q), v)
