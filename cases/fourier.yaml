# Discrete Fourier transforms.
version: 1
x-calls: &calls
  ["torch.fft.fft(z)", "torch.fft.fft(x, 24, 0, 'ortho')", "torch.fft.ifft(z, 31, 0, 'forward')", "torch.fft.ifft(z)",
   "torch.fft.rfft(x)", "torch.fft.rfft(x, 35, 0, 'forward')", "torch.fft.irfft(z)", "torch.fft.irfft(z, 35, 0, 'ortho')",
   "torch.fft.fft2(z, (21, 50), (-1, 0), 'ortho')", "torch.fft.ifftn(z, (21, 50), (-1, 0), 'ortho')",
   "torch.fft.rfft2(x, (30, 70), (-1, 0), 'ortho')", "torch.fft.irfftn(z, (35, 30), (-1, 0), 'ortho')",
   "aten._fft_r2c(x, [0, 1], 1, True)", "aten._fft_r2c(x, [1], 0, False)", "aten._fft_c2r(z, [1], 2, 119)",
   "aten._fft_c2c(z, [1], 0, True)"]
cases:
  - name: transforms
    tags: [depth]
    matrix: {call: *calls, "real, complex": [[float32, complex64], [float64, complex128]], fill: [random, scales, offset]}
    inputs: {x: {shape: [19, 60], dtype: $real, fill: $fill}, z: {shape: [19, 60], dtype: $complex, fill: $fill}}
    model: return $call

  - name: gradient
    tags: [depth]
    matrix: {call: *calls}
    inputs: {x: {shape: [5, 60], layout: strided, grad: true}, z: {shape: [5, 60], dtype: complex64, layout: strided, grad: true}}
    model: return $call

  - name: there_and_back_at_any_length
    tags: [smoke]
    dims: {n: {sizes: [1, 2, 3, 16, 17, 64]}}
    inputs: {x: {shape: [3, n]}}
    model: |
      spectrum = torch.fft.rfft(x)
      return spectrum, torch.fft.irfft(spectrum, x.shape[1])

  - name: long
    inputs: {x: {shape: [4096]}, i: {shape: [127], dtype: int16}}
    model: return torch.fft.rfft(x), torch.fft.fft(i)

  - name: long_and_prime
    matrix:
      length: [257, 1031, 2062, 10007]
      real, complex: [[float32, complex64], [float64, complex128]]
    inputs: {x: {shape: [2, $length], dtype: $real, grad: true}, z: {shape: [$length], dtype: $complex}}
    model: return torch.fft.rfft(x), torch.fft.ifft(z)

  - name: core_overloads
    inputs: {x: {shape: [3, 10]}, z: {shape: [3, 6], dtype: complex64}}
    model: return aten._fft_r2c(x, [1], 0, True), aten._fft_c2r(z, [1], 2, 10), aten._fft_c2c(z, [0, 1], 1, False)

  - name: over_several_dims
    inputs: {x: {shape: [3, 10]}, z: {shape: [3, 6], dtype: complex64}}
    model: return torch.fft.fft2(x), torch.fft.rfft2(x), torch.fft.ifft(z), torch.fft.ifftn(z), torch.fft.irfftn(z)
