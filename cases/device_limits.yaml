# Where a GPU's or an NPU's language offers less than PyTorch promises, so that the compiler must make up for it.
version: 1
cases:
  - name: sum_of_40_inputs
    about: Metal binds 31 buffers to a kernel.
    matrix: {size: [67, n]}
    dims:
      n: {sizes: [0, 1, 300]}
    inputs: {x0: &vector {shape: [$size]},
             x1: *vector, x2: *vector, x3: *vector, x4: *vector, x5: *vector, x6: *vector, x7: *vector, x8: *vector,
             x9: *vector, x10: *vector, x11: *vector, x12: *vector, x13: *vector, x14: *vector, x15: *vector, x16: *vector,
             x17: *vector, x18: *vector, x19: *vector, x20: *vector, x21: *vector, x22: *vector, x23: *vector, x24: *vector,
             x25: *vector, x26: *vector, x27: *vector, x28: *vector, x29: *vector, x30: *vector, x31: *vector, x32: *vector,
             x33: *vector, x34: *vector, x35: *vector, x36: *vector, x37: *vector, x38: *vector, x39: *vector}
    model: |
      return (x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9 + x10 + x11 + x12 + x13 + x14 + x15 + x16 + x17 + x18 + x19 +
              x20 + x21 + x22 + x23 + x24 + x25 + x26 + x27 + x28 + x29 + x30 + x31 + x32 + x33 + x34 + x35 + x36 + x37 + x38 + x39)
    expect:
      counters: {launches: 1}

  - name: reductions_of_16384_halves
    matrix: {dtype: [float16, bfloat16]}
    inputs: {x: {shape: [16384], dtype: $dtype, range: [0, 2]}}
    model: return x.sum(), x.mean(), x.amin(), x.argmax(), x.var()

  - name: reductions_of_wide_integers
    about: Metal shuffles 32 bits, and ONNX Runtime sums integers as floats. Sums and products wrap.
    matrix: {length: [5, 100, 5000]}
    inputs: {x: {shape: [3, $length], dtype: int64, range: [-4611686018427387904, 4611686018427387904]}}
    model: return x.sum(1), x.amax(1), x.amin(1), (x | 1).prod(1), x.cumsum(1)

  - name: many_updates_of_few_places
    about: Metal has atomics for 32 bits only.
    matrix: {dtype: [int8, int32, int64, float32]}
    inputs:
      x: {shape: [7], dtype: $dtype}
      index: {shape: [3000], dtype: int64, range: [0, 7]}
      values: {shape: [3000], dtype: $dtype}
    model: return x.index_add(0, index, values)

  - name: long_float32_sums
    about: Equal terms show a plain float32 accumulator, and an infinite one a compensation that leaves NaN.
    inputs: {x: {shape: [20000, 40], fill: 0.01}}
    model: |
      y = x.clone()
      y[7, 3] = float("inf")
      return x.sum(0), y.sum(0), x[:, 0].cumsum(0), y[:, 3].cumsum(0), x[:3000].cumsum(0)

  - name: functions_over_their_range
    about: Metal and ONNX lack some of these, and ONNX Runtime's tanh underflows.
    tags: [partly-degenerate]
    matrix:
      # The bits of 0, 1/16, 1, 16 and infinity.
      low, high: [[0, 0x3d800000], [0x3d800000, 0x3f800000], [0x3f800000, 0x41800000], [0x41800000, 0x7f800000]]
    inputs: {bits: {shape: [20000], dtype: int32, range: [$low, $high]}}
    model: |
      x = bits.view(torch.float32)
      x = torch.cat([x, -x])
      return x.erf(), x.erfc(), x.expm1(), x.log1p(), x.tanh(), x.log2(), x.log10(), x.exp2(), x.trunc()

  - name: functions_of_every_half
    matrix: {dtype: [float16, bfloat16]}
    inputs: {bits: {shape: [65536], dtype: int16, fill: arange}}
    model: |
      x = bits.view(torch.$dtype).float()
      return x.erf(), x.erfc(), x.expm1(), x.log1p(), x.tanh(), x.log2(), x.log10(), x.exp2(), x.trunc()

  - name: functions_of_two_edges
    inputs: {x: {shape: [40, 1], fill: edges}, y: {shape: [40], fill: edges}}
    model: return torch.hypot(x, y), torch.atan2(x, y), torch.copysign(x, y), torch.where(x < y, x, y)

  - name: float64_sines_near_their_zeros
    inputs: {x: {values: [1.5707963, 3.1415926, -4.712389, 6.2831853, 7.8539816, 12.566371, 1000.5973], dtype: float64}}
    model: return x.sin(), x.cos()

  - name: float64_scalars
    about: The model computes in float32, but float32 would lose `large + 1 - large`.
    dims:
      n: {min: 1, max: 40}
    inputs:
      x: {shape: [n]}
      large: {scalar: 1.0e+10}
      z: {scalar: 0.1}
      zero_dim: {values: 0.3, dtype: float64}
    constants:
      weight: {values: 1.7, dtype: float64}
    model: |
      return (x * (large + 1 - large), x / math.sqrt(x.shape[0]), x * zero_dim, x < zero_dim, x + weight,
              x * (zero_dim * weight).exp(), x * (x.amax().item() * z), x.clamp(-z, z), torch.full((3,), z) * int(z * 25))

  - name: a_float64_scalar_outside_its_domain
    inputs: {x: {shape: [3]}, z: {scalar: -1.0}}
    model: return x * math.sqrt(z)
    expect: {error: math domain error}

  - name: a_dim_that_is_no_size
    dims:
      n: {min: 0, max: 9}
    inputs: {x: {shape: [2*n+1]}}
    model: return x[1:].view(-1, 2).amax(1), x.flip(0)[::2]

  - name: accelerated_operators
    about: What an NPU has hardware for reaches it whole.
    inputs:
      image: {shape: [1, 4, 8, 8]}
      rows: {values: [2, 0], dtype: int64}
    constants:
      filters: {shape: [4, 4, 3, 3]}
      weight: {shape: [17, 17]}
    model: |
      y = F.conv_transpose2d(F.conv2d(image, filters, padding=1), filters, stride=2)[0] / 40
      return (y @ weight).softmax(-1).index_put((rows,), y[:2])
    expect:
      code:
        npu: |
          CHECK: = Conv(
          CHECK: = ConvTranspose(
          CHECK: = MatMul(
          CHECK-NOT: = Exp(
          CHECK: = Softmax(
          CHECK: = ScatterND(
