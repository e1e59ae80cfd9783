# Models that live through several runs: their constants change, or an input carries on.
version: 1
cases:
  - name: weights_that_change
    about: The weight is folded, so each change must reach what is derived from it.
    matrix:
      mode, constants: [[jit, embedded], [aot, embedded], [aot, source], [aot, sidecar]]
    dims:
      batch: {min: 1, max: 64}
    inputs:
      x: {shape: [batch, 8]}
    constants:
      base: {shape: [8, 8]}
      bias: {shape: [8]}
    model: return x @ F.relu(base.T) + bias
    steps:
      - run
      - update: {base: {}}
      - run
      - update: {base: {range: [0, 1]}, bias: {fill: 3}}
      - run: {dims: {batch: 33}}
      - stage: {base: {}}
      - run
      - stage: {bias: {}}
      - swap
      - run
      - swap
      - run
    compile: {mode: $mode, constants: $constants}
    expect:
      counters: {compiles: 1, folded_constants: 1}

  - name: two_sets_of_constants
    about: A staged value waits for the swap, the set that was swapped out is kept, and an update goes to the active one.
    matrix: {fold: [load, off]}
    inputs: {x: {values: [1]}}
    constants: {a: {values: [1]}, b: {values: [10]}}
    model: return x * (a + b)
    steps:
      - stage: {a: {values: [2]}}
      - run: {outputs: [{values: [11]}]}
      - update: {b: {values: [20]}}
      - run: {outputs: [{values: [21]}]}
      - swap
      - run: {outputs: [{values: [12]}]}
      - stage: {a: {values: [3]}}
      - swap
      - run: {outputs: [{values: [23]}]}
    compile: {fold: $fold}

  - name: running_total
    inputs:
      total: {values: [0, 100], dtype: int64, persist: true}
      amount: {scalar: 1}
    model: return total.add_(amount) * 2
    steps:
      - run: {outputs: [{values: [2, 202]}]}
      - run: {inputs: {amount: {scalar: 5}}, outputs: [{values: [12, 212]}]}
      - run: {inputs: {total: {values: [-1, 7]}}, outputs: [{values: [0, 16]}]}
      - run: {outputs: [{values: [2, 18]}]}

  - name: attention_over_a_cache
    about: A prompt of three tokens, and then one token a run.
    matrix:
      dtype: [float32, bfloat16]
      mode: [jit, aot]
    dims:
      tokens: {min: 1, max: 8}
    inputs:
      x: {shape: [tokens, 16], dtype: $dtype}
      start: {scalar: 0}
      keys: {shape: [8, 16], dtype: $dtype, fill: zeros, persist: true}
      values: {shape: [8, 16], dtype: $dtype, fill: zeros, persist: true}
    constants:
      projection: {shape: [48, 16], dtype: $dtype, range: [-0.25, 0.25]}
    model: |
      q, k, v = F.linear(x, projection).chunk(3, -1)
      positions = torch.arange(x.shape[0]) + start
      keys[positions] = k
      values[positions] = v
      scores = (q @ keys.T / 4).masked_fill(torch.arange(8) > positions[:, None], float("-inf"))
      return scores.softmax(-1) @ values
    steps:
      - run: {dims: {tokens: 3}}
      - run: {dims: {tokens: 1}, inputs: {start: {scalar: 3}}}
      - update: {projection: {}}
      - run: {dims: {tokens: 1}, inputs: {start: {scalar: 4}}}
    compile: {mode: $mode}

  - name: gradients_follow_an_update
    inputs: {x: {shape: [5], grad: true}}
    constants: {w: {shape: [5], grad: true}}
    model: return (x * w.exp()).sin()
    steps: [run, {update: {w: {}}}, run]
