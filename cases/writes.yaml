# Writes through views, and which operators share memory with their argument.
version: 1
cases:
  - name: through_a_view
    tags: [partly-degenerate]
    matrix:
      view:
        - x[1]
        - x[1:3, ::2]
        - x.T[2:, None]
        - x.unflatten(1, (2, 3)).permute(2, 0, 1)[1]
        - x.diagonal(1)
        - x.unfold(1, 2, 3)
        - x.split(4, 1)[1]
        - x.unbind(1)[2]
        - x[2, 3]
        - x[2:2]
        - x[None].expand(1, 4, 6).detach()
      layout: [contiguous, strided]
    inputs: {x: {shape: [4, 6], layout: $layout}}
    model: |
      before, earlier_view = x + 0, x[1:]
      view = $view
      view.mul_(2).add_(1)
      return before, earlier_view, view, x.sum(0)

  - name: view_or_copy
    about: Whether the write reaches `x` depends on its strides.
    tags: [partly-degenerate]
    matrix: {layout: [contiguous, channels_last, transposed, strided]}
    inputs: {x: {shape: [2, 3, 4, 5], dtype: int32, layout: $layout}}
    model: |
      x.reshape(-1).add_(10)
      x.flatten(2).add_(100)
      x.flatten(0, 1).add_(1000)
      x.contiguous().add_(10000)
      x.contiguous(memory_format=torch.channels_last).add_(100000)
      x.to(torch.int32).add_(1000000)
      x.long().zero_()
      x.ravel().neg_()
      y = x * 2
      y.flatten(2).zero_()
      return y

  - name: through_as_strided
    inputs: {x: {shape: [4, 6]}}
    model: |
      x.as_strided((2, 3), (7, 2), 1).neg_()
      return x.view(-1)

  - name: through_bits
    inputs: {x: {shape: [4, 6]}}
    model: |
      x[1:].view(torch.int32)[:, ::2] &= 0x7FFF0000
      return x

  - name: through_complex_parts
    inputs: {x: {shape: [4, 6], dtype: complex64}}
    model: |
      x.real[0] = 1
      x[1:].imag.mul_(2)
      x.conj()[2].add_(1j)
      return x

  - name: fills_and_copies
    matrix: {dtype: [bool, uint8, int64, bfloat16, float32, complex64]}
    inputs: {x: {shape: [6, 5], dtype: $dtype}, y: {shape: [5], range: [0, 9]}}
    model: |
      x[0].zero_(); x[1].fill_(3); x[2].fill_(y[0]); x[3:5].copy_(y); x[5].masked_fill_(y > 4, 1)
      return x, x.clone().triu_()

  - name: fill_of_an_expanded_input
    inputs: {x: {shape: [4, 6], layout: expanded}}
    model: |
      x[0, :2] = 7
      x[:, 3].fill_(1)
      return x

  - name: swap_of_rows
    inputs: {x: {shape: [4, 6]}, y: {shape: [4, 6], layout: transposed}}
    model: |
      old = x.clone()
      x.copy_(y); y.copy_(old)
      x[0], x[1] = x[1].clone(), x[0].clone()
      y[1:] = y[:-1].clone()
      return old

  - name: in_place_views
    inputs: {x: {shape: [4, 6]}}
    model: |
      y = x * 2
      alias = y
      y.t_().unsqueeze_(0).transpose_(0, 1).squeeze_(1)
      y[0] = 1
      return alias

  - name: out_arguments
    inputs: {x: {shape: [4, 4]}, y: {shape: [4, 4]}, wide: {shape: [4], dtype: float64}}
    model: |
      values, indices = torch.empty(4), torch.empty(4, dtype=torch.long)
      torch.mm(x, x, out=y)
      torch.add(x[0], 1, out=wide)
      torch.max(x, 1, out=(values, indices))
      return torch.exp(x[1], out=x[2]), values, indices

  - name: out_argument_is_resized
    tags: [partly-degenerate]
    inputs: {x: {shape: [4, 4]}}
    model: |
      result = torch.empty(0)
      torch.add(x, 1, out=result)
      return result, torch.zeros(3, out=torch.ones(3, dtype=torch.long)), torch.sum(x, 0, out=torch.empty(0).double())

  - name: scatter_into_views
    inputs: {x: {shape: [4, 6]}, y: {shape: [4, 6]}}
    model: |
      return (x.select_scatter(y[0], 0, -1), x.slice_scatter(y[:, :2], 1, 1, 5, 2), x.diagonal_scatter(y[0, :4], 1),
              aten.copy(x, y[0]), torch.fill(x, 2))

  - name: through_an_einsum
    about: One that neither multiplies nor sums gives a view.
    matrix: {equation: ["ijk->kji", "iij->ji", "...j->j..."]}
    inputs: {x: {shape: [3, 3, 4]}}
    model: |
      y = x * 2
      torch.einsum("$equation", y)[1].add_(1)
      return y

  - name: after_contiguous
    about: The order in which a result lies in memory decides whether `contiguous` copies it, and so what a write reaches.
    tags: [depth]
    matrix:
      order: [mT, "permute(0, 3, 1, 2)"]
      result:
        - F.logsigmoid(x)
        - F.avg_pool1d(x[0], 2)
        - F.mse_loss(x, x * 2, reduction="none")
        - F.pad(x, (0, -1))
        - F.pad(x, (1, 1, 1, 1), mode="circular")
        - torch._foreach_add([x], [x])[0]
        - torch.stack([x, x])
        - torch.vstack([x, x])
        - torch.special.entr(x.abs())
        - torch.fft.irfft(x, dim=1)
        - torch.fft.fftshift(x, 1)
        - torch.cholesky_solve(x, torch.eye(x.shape[-2]))
        - x.scatter_add(1, (x > 0).long(), x)
        - x.sort(1).values
        - x.isfinite().nonzero()
        - x.diff()
        - x.rot90()
        - x.renorm(2, 0, 1)
        - x.frexp()[0]
        - x.float(memory_format=torch.contiguous_format)
        - torch.einsum("abcd,abed->eacb", x, x)
        - torch.einsum("abcd,abcd->dbca", x, x)
        - torch.einsum("ab,cb,cd->da", x[0, 0], x[1, 0], x[1, 1])
        - torch.inner(x, x[0, 0, 0, 0])
        - torch.kron(x[0, 0], x[1, 1])
        - torch.gradient(x, dim=2)[0]
        - F.conv1d(x[0, 0], x[1, :, :, :2].mT.contiguous().mT)
        - torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(*[x.contiguous()] * 3)[1]
    inputs: {stored: {shape: [2, 3, 4, 5]}}
    model: |
      x = stored.$order
      y = $result
      shared_or_copied = y.contiguous()
      y.add_(1)
      return shared_or_copied * 2
