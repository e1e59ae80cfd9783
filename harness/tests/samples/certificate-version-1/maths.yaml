version: 1
cases:
  - name: sine
    inputs:
      x: {shape: [9]}
    model: return x.sin()
  - name: tangent
    dims:
      n: {min: 1, max: 9}
    inputs:
      x: {shape: [n]}
    constants:
      scale: {values: 0.5}
    model: return (x * scale).tan()
    expect:
      counters: {compiles: 1}
