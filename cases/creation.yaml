# Operators that make tensors from numbers.
version: 1
cases:
  - name: filled
    tags: [partly-degenerate]
    matrix: {dtype: all}
    inputs: {x: {shape: [2, 3], dtype: $dtype}}
    model: |
      return (torch.zeros(2, 3, dtype=x.dtype), torch.ones((), dtype=x.dtype), torch.full((0, 2), 3, dtype=x.dtype),
              x.new_zeros(4), x.new_ones((1, 2)), x.new_full((2,), 7), torch.zeros_like(x), torch.ones_like(x, dtype=torch.half),
              torch.full_like(x, 2.5), torch.scalar_tensor(3, dtype=x.dtype), torch.eye(3, 4, dtype=x.dtype),
              x.new_tensor([[1, 0], [2, 3]]))

  - name: uninitialised
    tags: [partly-degenerate]
    inputs: {x: {shape: [2, 3]}}
    model: return torch.empty(2, 3).copy_(x), torch.empty_like(x).fill_(1), x.new_empty(4).zero_(), torch.empty(0)

  - name: one_half_may_overflow
    tags: [degenerate]
    model: return torch.full((), 1e6, dtype=torch.half), torch.ones(1).half().fill_(-1e6), torch.tensor([1e6, 1], dtype=torch.half)

  - name: default_dtypes
    tags: [partly-degenerate]
    model: |
      return (torch.full((2,), True), torch.full((2,), 1), torch.full((2,), 1.0), torch.full((2,), 1j), torch.eye(2),
              torch.tensor(1), torch.tensor([True, 2]), torch.tensor([1, 2.5]), torch.tensor([]), torch.tensor([[], []]),
              torch.tensor([1j, 2]), torch.scalar_tensor(1))

  - name: arange
    tags: [partly-degenerate]
    matrix: {dtype: [None, torch.int32, torch.float16, torch.float64]}
    model: |
      return (torch.arange(5, dtype=$dtype), torch.arange(-3, 40, 7, dtype=$dtype), torch.arange(5, -5, -3, dtype=$dtype),
              torch.arange(2, 2, dtype=$dtype), torch.arange(1.0, 9.0, 2.0, dtype=$dtype))

  - name: arange_of_fractions
    inputs: {end: {scalar: 2.6}, step: {scalar: -2}}
    model: return torch.arange(0, 1, 0.1), torch.arange(2.5), torch.arange(0.5, end, 0.25), torch.arange(9, 0, step)

  - name: linspace
    tags: [partly-degenerate]
    matrix: {dtype: [int32, float16, float32, float64, complex64]}
    model: |
      return (torch.linspace(-4, 12, 9, dtype=torch.$dtype), torch.linspace(1, 100, 34, dtype=torch.$dtype),
              torch.linspace(3, 5, 1, dtype=torch.$dtype), torch.linspace(3, 5, 0, dtype=torch.$dtype))

  - name: linspace_between_fractions
    matrix: {dtype: floats}
    model: return torch.linspace(0.1, 2.7, 50, dtype=torch.$dtype), torch.linspace(-1, 1, 21, dtype=torch.$dtype)

  - name: uninitialised_with_strides
    about: PyTorch promises the sizes, the strides and the dtype.
    matrix: {dtype: [int8, float16, float32]}
    model: |
      x, y = torch.empty_strided((3, 4), (1, 5), dtype=torch.$dtype), torch.empty(2, 3, 4, 5, memory_format=torch.channels_last)
      return x.fill_(2), y.fill_(1), torch.tensor([*x.stride(), *y.stride()])

  - name: past_one_block
    tags: [partly-degenerate]
    matrix: {dtype: [int16, bfloat16, float32]}
    inputs: {x: {shape: [3, 347], dtype: $dtype}}
    model: |
      sized = (torch.ones(1041, dtype=x.dtype), torch.full((1041,), 3, dtype=x.dtype), torch.eye(35, dtype=x.dtype),
               torch.arange(3, 1044, dtype=x.dtype), torch.linspace(0, 1040, 1041, dtype=x.dtype), x.new_ones(1041), x.new_full((1041,), 3))
      return sized, torch.ones_like(x), torch.full_like(x, 3), x.clone().fill_(5), x.clone().zero_(), torch.zeros_like(x), x.new_zeros(1041), torch.zeros(1041)

  - name: in_another_dtype
    tags: [partly-degenerate]
    inputs: {x: {shape: [3]}}
    model: |
      kind = torch.int16
      return (x.new_ones(2, dtype=kind), x.new_zeros(2, dtype=kind), x.new_full((2,), 3, dtype=kind), x.new_empty(2, dtype=kind).zero_(),
              torch.zeros_like(x, dtype=kind), torch.full_like(x, 3, dtype=kind), torch.empty_like(x, dtype=kind).zero_(),
              torch.empty(2, dtype=kind).zero_(), aten._to_copy(x, dtype=kind))
