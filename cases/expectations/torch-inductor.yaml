# Where Inductor in PyTorch 2.15.0 differs from eager on an x86-64 CPU.
# `python inductor_repros.py NAME` shows each with PyTorch alone.
version: 1
device: torch:inductor
expectations:
  - case: basics::unary[op=atanh,low=-0.999,high=0.999,dtype=float32]
    outcome: mismatch
    message: "output 0: * elements are off"
    reason: >-
      Its vectorized atanh is the logarithm of (1 + x) / (1 - x), which cancels near zero. For 1e-4 it gives
      1.000066e-4, which is 905 ULP off. Repro: atanh.
