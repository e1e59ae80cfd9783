# What eager refuses, a device must refuse too.
version: 1
x-refused: &refused
  inputs:
    x: {shape: [3, 4]}
    i: {values: [0, 4, -5], dtype: int64}
    b: {values: [true, false], dtype: bool}
  model: return $call
  expect: {error: $error}
cases:
  - name: index_out_of_range
    <<: *refused
    matrix:
      call, error:
        - ["x[3]", out of]
        - ["x[:, -5]", out of]
        - ["x[[0, 3]]", out of bounds]
        - ["x[i[:2]]", out of bounds]
        - ["x[:, i[2:]]", out of bounds]
        - ["x[i[1]]", out of]
        - ["x[i[:2]].sum() * 0", out of bounds]
        - ["x[:0][i[:1]]", out of bounds]
        - ["x.gather(1, i[None])", out of bounds]
        - ["x.index_select(0, i[:1] - 1)", out of]
        - ["x.take(i * 3)", out of range]
        - ["F.embedding(i, x)", out of range]
        - ["x.scatter(1, i[None], 1)", out of bounds]
        - ["x.index_add(0, i, x)", out of]
        - ["x.index_fill(1, i, 0)", out of bounds]
        - ["x.index_put_((i,), -x)", out of bounds]
        - ["x[0, 0, 0]", too many indices]
        - ["x.sum(2)", out of range]
        - ["x[0, 0].transpose(0, 1)", out of range]
        - ["x.narrow(1, 2, 3)", exceeds]
        - ["x.as_strided((4, 4), (4, 1))", out of bounds]

  - name: sizes_that_do_not_fit
    <<: *refused
    matrix:
      call, error:
        - ["x + x.T", must match]
        - ["x[0].add_(-x)", broadcast]
        - ["x @ x", cannot be multiplied]
        - ["x.view(5, -1)", invalid]
        - ["x.T.view(-1)", not compatible]
        - ["x.expand(2, 4)", must match]
        - ["torch.cat([x, x.T])", must match]
        - ["torch.stack([x, x[:1]])", equal size]
        - ["x.split([1, 1])", sum exactly]
        - ["x[b]", mask]
        - ["x[x > -9] + x[0]", must match]
        - ["x * x.item()", cannot be converted]
        - ["x[:0].max()", reduction dim]
        - ["x[:0].argmax(0)", non-zero size]
        - ["F.conv1d(x, x.T[None])", channels]
        - ["F.layer_norm(x, (3,))", normalized_shape]
        - ["F.conv1d(x[:, :0], x[None, :, :1], padding=1)", zero batch or zero channel]
        - ["x[0].H", matrices]
        - ["F.glu(x, 0)", must be even]
        - ["F.batch_norm(x[:1], None, None, training=True)", more than 1 value]
        - ["F.group_norm(x[:1], 4)", more than 1 value]
        - ["torch.zeros(i[2].item())", negative]

  - name: dtypes_that_do_not_fit
    <<: *refused
    matrix:
      call, error:
        - ["i.add_(0.5)", can't be cast]
        - ["i.div_(2)", can't be cast]
        - ["b - b", bool]
        - ["-b", bool]
        - ["x & x", not implemented]
        - ["i.mean()", dtype]
        - ["i.softmax(0)", not implemented]
        - ["x @ x.T.double()", dtype]
        - ["x[x]", indices]
        - ["x.cfloat() < 0", not implemented]
        - ["torch.where(x, x, x)", boolean]
        - ["i.char().fill_(200)", overflow]
        - ["x.half().fill_(1e6)", overflow]
        - ["torch.tensor([300], dtype=torch.int8)", overflow]
        - ["i.char().fill_(i[1].item() * 100)", overflow]
        - ["torch.where(i > 0, i.char(), 300)", overflow]
        - ["i.char().clamp(min=300)", representable range]
        - ["i.char() ** 300", overflow]
        - ["x.take(i.int())", long tensor]
        - ["x.lerp(x, x.double())", weight]
        - ["F.layer_norm(x, (4,), x[0].double())", mixed dtype]
        - ["torch.mm(x, x.T, out=x.new_empty(3, 3).double())", dtype]
        - ["i.hypot(i)", not implemented]
        - ["x.cfloat().erf()", not implemented]

  - name: values_that_do_not_fit
    <<: *refused
    matrix:
      call, error:
        - ["i // i", ZeroDivisionError]
        - ["i % 0", ZeroDivisionError]
        - ["i ** -1", negative integer powers]
        - ["x * (1 / i[0].item())", division by zero]
        - ["x * math.sqrt(i[2].item())", math domain error]
        - ["x * int(x.sum() / 0)", cannot convert]
        - ["x[::-1]", greater than zero]
        - ["torch.arange(0, 5, -1)", inconsistent]
        - ["torch.linalg.cholesky(-torch.eye(2))", positive-definite]
        - ["torch.linalg.inv(x[:, :3] * 0)", singular]
        - ["F.dropout(x, 2, False)", between 0 and 1]
        - ["F.softshrink(x, -1)", lambda]
        - ["x[0].expand(2, 4).add_(1)", single memory location]
        - ["x.index_add_(0, i * 0, x)", single memory location]
        - ["x * math.exp(1000)", math range error]
        - ["x[1:].copy_(x[:-1])", single memory location]

  - name: assigned_number_overflows
    matrix: {index: ["0", "[0]", "x > 0"]}
    inputs: {x: {shape: [3, 4], dtype: float16}}
    model: |
      x[$index] = -1e9
      return x
    expect: {error: overflow}

  - name: dynamic_sizes_that_do_not_fit
    matrix:
      call, error: [["x + y", must match], ["x.view(2, -1)", invalid], ["x[5]", out of], ["x.dot(y)", size]]
    dims: {m: {min: 1, max: 9, sizes: [3, 5]}, n: {min: 1, max: 9, sizes: [2, 7]}}
    inputs: {x: {shape: [m]}, y: {shape: [n]}}
    model: return $call
    expect: {error: $error}

  - name: constant_index_into_an_empty_constant
    constants:
      table: {shape: [0, 4096]}
      rows: {values: [0], dtype: int64}
    model: return table[rows] * 2
    expect: {error: out of bounds}

  - name: windows_and_orders_that_do_not_fit
    tags: [depth]
    <<: *refused
    matrix:
      call, error:
        - ["F.max_pool2d(x[None], 4)", too small]
        - ["F.avg_pool2d(x[None], 2, padding=2)", pad should be]
        - ["F.avg_pool2d(x[None], 2, divisor_override=0)", divisor]
        - ["F.max_pool2d(x, 2)", tensor]
        - ["F.adaptive_avg_pool2d(x[None, :0], 2)", non-zero size]
        - ["F.pad(x, (4, 0), mode='reflect')", should be less than]
        - ["F.pad(x, (5, 0), mode='circular')", more than once]
        - ["F.interpolate(x[None], size=0)", greater than 0]
        - ["F.fold(x[None], (4, 4), (3, 1))", sliding blocks]
        - ["F.pixel_shuffle(x[:, None], 2)", divisible]
        - ["x.topk(5)", out of range]
        - ["x.kthvalue(0)", out of range]
        - ["x[:0].median(0)", non-zero size]
        - ["x.cfloat().sort()", complex]
        - ["x.masked_scatter(x > -9, x[0])", number of ones]
        - ["x.scatter_reduce(0, i[None, :1], x, 'median')", reduce argument]
        - ["x.repeat_interleave(i, 0)", negative]
        - ["F.one_hot(i[:2], 4)", smaller than num_classes]
        - ["F.embedding_bag(i[None], x)", valid range]
        - ["F.cross_entropy(x, i)", out of bounds]
        - ["F.nll_loss(x, i[:2] * 0)", batch]
        - ["F.binary_cross_entropy(x + 9, x * 0)", between 0 and 1]
        - ["F.huber_loss(x, x, delta=0.0)", non-positive]
        - ["torch.einsum('ij,jk', x, x)", broadcast]
        - ["torch.einsum('ij->k', x)", does not appear]
        - ["torch.einsum('ii', x)", repeated]
        - ["F.scaled_dot_product_attention(x, x.double(), x)", same dtype]
        - ["torch.cdist(x, x.T)", columns]
        - ["torch.fft.rfft(x.cfloat())", real input]
        - ["torch.fft.fft(x, 0)", data points]
        - ["torch.randint(3, 3, (2,))", less than]
        - ["torch.rand(2, dtype=torch.long)", not implemented]
