# Looking rows up in a table.
version: 1
x-calls: &calls
  ["F.embedding(i, table)", "F.embedding(i, table, padding_idx=3, scale_grad_by_freq=True)",
   "F.embedding_bag(i, table, starts, mode='sum', per_sample_weights=weights)",
   "F.embedding_bag(i, table, starts, mode='mean', padding_idx=3)", "F.embedding_bag(i, table, starts, mode='max')",
   "F.embedding_bag(i[:36].view(9, 4), table, mode='sum')",
   "F.embedding_bag(i, table, starts, mode='mean', include_last_offset=True)",
   "aten._embedding_bag(table, i + 0, starts + 0, False, 0, False, weights, True, 3)[0]",
   "aten._embedding_bag(table, i + 0, starts + 0, False, 1)[0]"]
x-bags: &bags {values: [0, 1, 1, 9, 12, 30, 37], dtype: $index, layout: strided}
cases:
  - name: floats
    tags: [depth]
    matrix: {call: *calls, dtype: floats, index: [int64], fill: [random, negative, specials]}
    inputs:
      table: {shape: [11, 173], dtype: $dtype, fill: $fill}
      i: {shape: [37], dtype: $index, range: [0, 11]}
      starts: *bags
      weights: {shape: [37], dtype: $dtype}
    model: return $call

  - name: gradient
    tags: [smoke]
    matrix: {call: *calls, index: [int32, int64]}
    inputs:
      table: {shape: [11, 19], layout: strided, grad: true}
      i: {shape: [37], dtype: $index, range: [0, 11], layout: strided}
      starts: *bags
      weights: {shape: [37], layout: strided, grad: true}
    model: return $call

  - name: one_hot
    inputs: {i: {shape: [3, 67], dtype: int64, range: [0, 7], layout: strided}}
    model: return F.one_hot(i), F.one_hot(i, 9), F.one_hot(i[0, 0], 7)
