# Each construct of the model language, and each function that PyTorch defines in Python.
version: 1
x-matrix: &matrix {x: {shape: [4, 6]}, y: {shape: [4, 6]}}
cases:
  - name: assignments
    inputs: *matrix
    model: |
      # A comment, a chain, a swap, nested and starred targets, and an annotation from a printed graph.
      a = b = x + 1
      a, y = y, a
      (rows, columns), [top, *middle, bottom] = x.shape, x
      total: "f32[4, 6]" = a + b; unused = None
      pass
      return total * rows / columns, [y, (top, bottom)], *middle

  - name: augmented_assignments
    inputs: {x: {shape: [4, 4], range: [1, 2]}, i: {shape: [9], dtype: int32}}
    model: |
      y, j, count = x.clone(), i.clone(), 2
      alias = y
      y += 1; y -= 0.5; y *= x; y /= 3; y **= 2
      y @= x
      j //= 2; j %= 5; j <<= 3; j >>= 1; j |= 3; j &= i; j ^= 6
      count += 1
      x[0] += count
      x[1:, ::2] *= 2
      return alias, y, j

  - name: reflected_operators
    tags: [partly-degenerate]
    matrix: {dtype: [int32, float16, float32]}
    inputs: {x: {shape: [33], dtype: $dtype, range: [1, 6]}}
    model: |
      arithmetic = 2 + x, 2 - x, 2.5 * x, 3 / x, 7 // x, 7 % x, 2 ** x, 1.5 ** x, -x, +x, abs(x), pow(x, 2)
      return arithmetic, 3 < x, 3 <= x, 3 > x, 3 >= x, 3 == x, 3 != x

  - name: reflected_bit_operators
    inputs: {x: {shape: [33], dtype: int32, range: [0, 6]}}
    model: return 5 & x, 5 | x, 5 ^ x, 1 << x, 64 >> x, ~x, True & (x > 2)

  - name: arguments
    inputs: *matrix
    model: |
      pair, shape = (x, y), [3, 8]
      return (torch.add(*pair, alpha=2), torch.sub(input=x, other=y), x.view(*shape), x.view(-1, *shape[1:]),
              x.view(size=shape), x.sum(axis=1, keepdims=True), torch.ones(2, 3), torch.ones((2, 3)),
              x.permute(1, 0), x.add(y, alpha=-1), torch.where(x > 0, 1, 0.5), x.flip(0, 1))

  - name: module_spellings
    inputs: *matrix
    model: |
      return (torch.nn.functional.gelu(x), torch.ops.aten.add.Tensor(x, y), aten.mul.Scalar(x, 2), aten.add(x, 1),
              aten.relu.default(x), aten.sum.dim_IntList(x, [1]), torch.special.expit(x), torch.linalg.matmul(x, y.T),
              x.multiply(y), x.clip(0, 1), x.arctan(), torch.concat([x, y]), x.swapaxes(0, 1), x.true_divide(2),
              x.greater(y), x.negative(), x.absolute(), x.fix(), torch.special.log_softmax(x, 1))

  - name: attributes
    tags: [partly-degenerate]
    inputs: {x: {shape: [2, 3, 4], dtype: float16}}
    model: |
      numbers = [x.ndim, x.dim(), x.ndimension(), x.shape[-1], x.size(1), len(x), len(x.shape), x.numel(),
                 x.nelement(), torch.numel(x), x.element_size(), x.dtype.itemsize, *x.stride(), x[1].storage_offset()]
      flags = [x.is_floating_point(), x.is_complex(), torch.is_floating_point(x), torch.is_complex(x),
               x.dtype == torch.half, x.is_contiguous(), x.mT.is_contiguous(), torch.is_tensor(x), x is None, 3 in (1, 3)]
      best = x.max(1)
      return (x.mT, x[0].T, x.data, torch.zeros(x.shape[::-1], dtype=x.dtype, device=x.device), best.values,
              best.indices, best[0], torch.tensor(numbers), torch.tensor(flags), x.reshape(torch.Size([6, 4])))

  - name: aten_operators_that_give_numbers
    inputs: {x: {shape: [2, 3], layout: transposed}}
    model: |
      sizes = [aten.size(x, 0), aten.stride(x, 1), aten.numel(x), aten.sym_size.int(x, -1), aten.sym_is_contiguous(x)]
      return torch.tensor(sizes), x * aten._local_scalar_dense(x[0, 0])

  - name: python_numbers
    inputs: {x: {shape: [3], dtype: float64}}
    model: |
      whole = [7 // -2, -7 % 3, 2 ** 10, 1 << 4, ~5, 0x10, 1_000, 2 ** 63 - 1, round(2.5), int(-2.7), abs(-3),
               min(3, 1, 2), max([3, 5]), sum(range(5)), math.prod((2, 3)), math.floor(-0.5), math.ceil(0.5), True + True]
      real = [1 / 3, 7.5 // 2, -7.5 % 2, 2 ** -1, 1e-3, -0.0, float("inf"), float("-inf"), float("nan"), math.pi, math.e,
              math.tau, torch.inf, math.sqrt(2), math.exp(1), math.log(8, 2), math.log2(3), math.log10(3), math.sin(1),
              math.cos(1), math.tan(1), math.tanh(1), math.pow(2, 3)]
      limits = [torch.finfo(torch.float16).eps, torch.finfo(torch.bfloat16).max, torch.finfo(x.dtype).tiny,
                torch.finfo(torch.float32).min, torch.iinfo(torch.int8).min, torch.iinfo(torch.int16).bits]
      return torch.tensor(whole), x.new_tensor(real), x.new_tensor(limits), x * (1 + 2j), x * complex(0, 1)

  - name: sequences
    inputs: *matrix
    model: |
      parts = [x] * 2 + [y]
      return (torch.stack(parts), x.reshape((1,) + tuple(x.shape)), x[slice(1, 3), slice(None, None, 2)], sum(parts),
              x[list(range(3, 0, -1))], parts[-1], parts[::2], x[Ellipsis, torch.newaxis])

  - name: numbers_passed_at_run_time
    inputs: {x: {shape: [12], dtype: float64}, i: {scalar: 3}, f: {scalar: -2.5}, flag: {scalar: true}}
    model: |
      whole = [i + 1, -i, i // -2, i % -2, i ** 2, ~i, i & 1, i | 4, i ^ 1, i << 2, i >> 1, 1 << i, max(i, 5), int(f),
               round(f), math.floor(f), math.ceil(f), flag + flag]
      real = [i / 2, f // 2, f % 2, f ** 2, i ** -1, abs(f), min(f, 1.0), float(i), math.sqrt(i), math.exp(f), math.log(i),
              math.log2(i), math.log10(i), math.sin(f), math.cos(f), math.tan(f), math.tanh(f)]
      flags = [i < f, i >= 3, i == 3, f != f, not flag, bool(i), flag & False]
      return torch.tensor(whole), x.new_tensor(real), torch.tensor(flags), x[i], x[i:-i], x.view(i, -1), x.roll(i)

  - name: no_grad_block
    inputs: *matrix
    model: |
      with torch.no_grad():
          x.mul_(2)
          with torch.no_grad():
              return x + y

  - name: conversion_methods
    inputs: {x: {shape: [9], range: [0, 100]}, like: {shape: [], dtype: int16}}
    model: |
      named = x.bool(), x.byte(), x.char(), x.short(), x.int(), x.long(), x.half(), x.bfloat16(), x.float(), x.double()
      return (named, x.cfloat(), x.cdouble(), x.type(torch.int32), x.type_as(like), x.to(like), x.to(dtype=torch.half),
              x.to("cpu", torch.float64), x.to(x.device), x.to(torch.device("cpu")), x.cpu(), x.to(float), x.to(int),
              x.to(copy=True), x.to(torch.half, False, True), torch.as_tensor(x, dtype=torch.int8), torch.tensor(x), torch.as_tensor([1, 2]),
              aten._to_copy(x, dtype=torch.int32), aten.type_as(x, like))

  - name: names_that_other_languages_reserve
    inputs: {float: {shape: [3]}, kernel: {shape: [3]}, größe: {shape: [3]}, max: {scalar: 2}}
    model: |
      int = float + kernel
      return int * größe * max
