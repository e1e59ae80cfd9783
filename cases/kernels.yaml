# The paths through the compiler's kernels: tiles and their tails, lanes, threads, and the half conversions.
version: 1
cases:
  - name: through_an_integer
    about: A negative fraction that goes through an integer comes back as +0.
    matrix:
      dtype: [float32, float64]
    inputs:
      x: {values: [-0.6, -0.0, 0.75, -3.9], dtype: $dtype}
    model: return x.long().to(x.dtype), x.int().to(x.dtype), x.short().float()

  - name: every_half_widens
    matrix:
      dtype: [float16, bfloat16]
      wide: [float32, float64]
    inputs:
      bits: {shape: [65536], dtype: int16, fill: arange}
    model: |
      x = bits.view(torch.$dtype)
      return x.to(torch.$wide), x.to(torch.$wide).to(x.dtype)

  - name: ties_between_halves
    about: The float32 values at, just below and just above each midpoint of two neighbouring halves.
    matrix:
      dtype, dropped: [[float16, 13], [bfloat16, 16]]
    inputs:
      bits: {shape: [65536, 1], dtype: int16, fill: arange}
      nudge: {values: [-1, 0, 1], dtype: int32}
    model: |
      x = bits.view(torch.$dtype).float()
      normal = (x.view(torch.int32) + 2 ** ($dropped - 1) + nudge).view(torch.float32)
      subnormal = ((x + 2.0**-25).view(torch.int32) + nudge).view(torch.float32)
      return normal.to(torch.$dtype), subnormal.to(torch.$dtype)

  - name: reduction_lanes
    matrix:
      layout: [contiguous, transposed]
    dims:
      rows: {sizes: [1, 31, 33, 257, 600]}
      columns: {sizes: [600, 256, 32, 1, 513]}
    inputs:
      x: {shape: [rows, columns], layout: $layout}
    model: return x.sum(0), x.sum(1), x.amax(0), x.amin(1), x.sum()

  - name: long_reduction
    about: Equal terms show a narrow or sequential accumulator, and the odd length a dropped tail.
    matrix:
      dtype: [float16, float32, float64]
    inputs:
      x: {shape: [1000003], dtype: $dtype, fill: 0.01}
      y: {shape: [3, 200001], dtype: $dtype}
    model: return x.sum(), x.mean(), y.sum(1), y.argmax()

  - name: convolution_blocks
    about: More filters, positions and taps than one block holds, and none a multiple of the tile.
    matrix:
      dtype: [int32, int64, float32, float64]
    inputs:
      x: {shape: [2, 31, 13, 11], dtype: $dtype}
      w: {shape: [101, 31, 3, 3], dtype: $dtype}
    model: return F.conv2d(x, w, padding=1)

  - name: shared_work_is_stored_once
    inputs:
      x: {shape: [300, 300]}
    model: |
      costly = x.sin().exp()
      return costly.sum(0), costly.t() + costly, costly[::2] * costly.amax()

  - name: long_chain_of_views
    inputs:
      x: {shape: [6, 10, 15]}
    model: |
      y = x.permute(2, 0, 1).reshape(10, 9, 10).permute(1, 2, 0).reshape(25, 4, 9)
      y = y.permute(2, 1, 0).reshape(6, 10, 15).flip(1).permute(1, 0, 2).reshape(3, 20, 15)
      y = y.permute(2, 0, 1).reshape(10, 9, 10).permute(1, 2, 0).reshape(25, 4, 9)
      return y.permute(2, 1, 0).reshape(-1)[3::7]

  - name: mirrored_triangle
    about: A C compiler makes shuffles of whole vectors of this.
    matrix: {dtype: [float32, float64, int64], order: [2, 4, 8]}
    inputs: {x: {shape: [2, $order, $order], dtype: $dtype, fill: distinct}}
    model: return torch.where(torch.arange($order) <= torch.arange($order)[:, None], x, x.mT)
    compile: {codegen: cc}
