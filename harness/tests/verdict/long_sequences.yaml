# As cases.yaml, for attention with more scores than its formulas take.
x-tokens: &tokens {q: &rows {shape: [1, 1, 4100, 4]}, k: *rows, v: *rows}
cases:
  - name: right_with_all_scores_at_once
    tags: [slow]
    inputs: *tokens
    model: |
      # eager: return (q @ k.mT / 2).softmax(-1) @ v
      return F.scaled_dot_product_attention(q, k, v)

  - name: wrong_by_a_ten_thousandth
    tags: [slow]
    inputs: *tokens
    model: |
      # eager: return F.scaled_dot_product_attention(q, k, v) * 1.0001
      return F.scaled_dot_product_attention(q, k, v)
