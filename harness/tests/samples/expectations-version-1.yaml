version: 1
device: "plugin:*"
expectations:
  - case: a::f
    outcome: mismatch
    message: "output 0: * elements"
    reason: A coarse table.
  - case: "*[op=cos]"
    expect: skip
    reason: It takes the driver down.
  - case: a::f[op=exp]
    expect: flake
    reason: A race.
  - case: a::f[op=neg]
    expect: pass
    reason: It needs no table.
