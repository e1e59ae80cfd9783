# The samples beside this file were made from it. They stand for what users have stored, so they never change.
cases:
  - name: layer
    dims:
      batch: {min: 1, max: 64}
    inputs:
      x: {shape: [batch, 4], layout: transposed}
      calls: {values: 0, dtype: int64, persist: true}
      gain: {scalar: 0.5}
    constants:
      base: {values: [[1, -2, 3, 4], [5, 6, -7, 8], [9, 1, 2, -3], [4, 5, 6, 7]]}
      bias: {values: [1, 2, 3, 4]}
    model: |
      calls += 1
      y = x @ F.relu(base.T)
      return (y * gain + bias)[:, [3, 0, 0]]
    steps:
      - run: {dims: {batch: 1}}
      - run: {dims: {batch: 7}}
      - run: {dims: {batch: 64}}
      - stage: {base: {range: [-1, 1]}}
      - run: {dims: {batch: 7}}
      - swap
      - run: {dims: {batch: 7}}
    compile: {mode: aot, fold: load, fuse_epilogues: false}
