# Calls that few models make, and where a kernel can be wrong while every usual call is right.
cases:
  - name: gradient_of_a_weight_or_a_target
    tags: [depth]
    matrix:
      call: ["F.cross_entropy(x, y.softmax(1).detach(), w)", "F.margin_ranking_loss(x, x.flip(0), y)", x.type_as(y.double()),
             torch.fft.fft2(x)]
    inputs:
      x: {shape: [5, 7], grad: true}
      y: {shape: [5, 7], grad: true}
      w: {shape: [7], range: [0.5, 2], grad: true}
    model: return $call

  - name: rows_that_end_within_a_vector
    tags: [depth]
    matrix:
      call: ["F.fold(x[0, :, :, :2].reshape(1, 12, 6)[:, :2].repeat(1, 2, 3), (4, 7), 2)", "F.conv3d(x[None], w[None, None, :, :, :3])",
             "F.conv_transpose1d(x[0], w[0, :1, :2].expand(6, 1, 2))", "torch.fft.fft2(x, s=(3, 19))", "torch.fft.ifftn(x, s=(3, 19))",
             "torch.fft.irfftn(x, s=(2, 36))", torch.fft.rfft2(x), "F.scaled_dot_product_attention(x, x.flip(2), x[..., :3])",
             "F.interpolate(x[None], size=(3, 4, 11), mode='trilinear')",
             "aten.convolution(x, w[None, :1, :, :3].expand(1, 6, 2, 3), None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1)"]
    inputs: {x: {shape: [1, 6, 6, 19]}, w: {shape: [2, 2, 4]}}
    model: return $call

  - name: system_that_ends_within_a_vector
    tags: [depth]
    inputs: {a: {shape: [19, 19], fill: spd}, b: {shape: [19, 2]}}
    model: return torch.linalg.solve(a, b)

  - name: arguments_that_are_easily_forgotten
    tags: [depth]
    matrix:
      call: ["F.max_pool1d(x, 3, 1)", "F.max_pool1d(x, 3, 2, return_indices=True)", "torch.std_mean(x, False)"]
    inputs: {x: {shape: [2, 3, 11]}}
    model: return $call

  - name: arguments_that_few_calls_give
    tags: [depth]
    matrix:
      call:
        - aten._upsample_lanczos2d_aa(x[None], [5, 7], True)
        - torch.istft(torch.complex(x[0, :5], x[1, :5]), 8, 2, 6, x[2, 0, :6].exp())
        - torch.svd(x[0, :, :3], compute_uv=False).U.eq(0), x * 2
        - torch.svd(x[0, :, :3], some=False).U.shape[1] * x
        - torch.lu_unpack(x[0], torch.arange(1, 8).int(), unpack_data=False)[1].numel() + x
        - torch.lu_unpack(x[0], torch.arange(1, 8).int(), unpack_pivots=False)[0].numel() + x
        - torch.unique(x[0].sign(), dim=0, return_inverse=True, return_counts=True)
    inputs: {x: {shape: [3, 7, 11]}}
    model: return $call

  - name: terms_that_end_within_a_vector
    tags: [depth]
    matrix:
      call:
        - F.conv_transpose2d(x[None], x[:, :1, None, :2] / 4)
        - F.conv_transpose3d(x[None, :, None], x[:, :1, None, None, :2] / 4)
        - F.ctc_loss(x.log_softmax(2), torch.tensor([[17, 18], [18, 16], [1, 17]]), [6, 5, 6], [2, 2, 2], reduction='none')
        - torch.fft.fft(x, 18)
        - torch.fft.hfft2(x, (2, 36))
        - torch.linalg.lstsq(a, x[0].T).solution
        - torch.linalg.solve(a, x[0, 0])
        - torch.linalg.tensorsolve(a, x[0, 0])
        - torch.linalg.lu(a[:4])
        - torch.linalg.qr(a[:4]).R.abs()
        - torch.linalg.svd(a[:4], False).S
        - torch.svd(a[:4]).S
        - torch.ormqr(a / 32, x[0, 0].abs() / 4, x[0].T)
        - torch._scaled_mm(x[0].to(torch.float8_e4m3fn), x[1].to(torch.float8_e4m3fn).T, torch.tensor(0.5), torch.tensor(3.0), out_dtype=torch.float32)
    inputs: {x: {shape: [6, 3, 19]}, a: {shape: [19, 19], fill: spd}}
    model: return $call

  - name: operands_with_gaps
    tags: [depth]
    matrix:
      call:
        - F.embedding_bag(n[:, 0], x[0], torch.tensor([0, 9, 2, 9, 5, 9])[::2])
        - torch.embedding_renorm_(x[0] * 1, n[:3, 0], 1.0, 2.0)
        - aten.fractional_max_pool2d(x[None], [2, 2], [3, 4], x[None, :, 0, :2].sigmoid())[0]
        - aten.fractional_max_pool3d(x[None, None], [1, 2, 2], [2, 3, 4], x[None, :1, 0, :3].sigmoid())[0]
        - torch.linalg.lu_solve(x[0, :4, :4] / 4 + torch.eye(4) * 3, torch.tensor([3, 1, 4, 2, 3, 3, 4, 4]).int()[::2], x[1, :4])
        - torch.lu_unpack(x[0, :4, :4], torch.tensor([3, 1, 4, 2, 3, 3, 4, 4]).int()[::2])
        - torch._scaled_mm(x[0].to(torch.float8_e4m3fn)[:, ::2], x[1, :, :4].to(torch.float8_e4m3fn).T, torch.tensor(0.5), torch.tensor(3.0),
          x[2].bfloat16()[:, 0], out_dtype=torch.bfloat16)
    inputs: {x: {shape: [3, 7, 8], layout: strided}, n: {shape: [7, 2], dtype: int64, range: [0, 7]}}
    model: return $call

  - name: integers_past_32_bits
    tags: [depth]
    matrix: {call: [x.sin(), x.cos(), x.tan(), x.angle(), x.logsumexp(0)]}
    inputs: {x: {values: [[4294967296, -8589934592], [6442450944, 3]], dtype: int64}}
    model: return $call

  - name: convolution_of_wide_integers
    tags: [depth]
    matrix: {"dtype, high": [[int32, 100000000], [int64, 1000000000000]]}
    inputs:
      x: {shape: [1, 2, 5, 5], dtype: $dtype, range: [0, $high]}
      w: {shape: [3, 2, 2, 2], dtype: $dtype, range: [-2, 3]}
    model: return F.conv2d(x, w)

  - name: signed_divisors_of_unsigned_numbers
    tags: [depth]
    matrix: {dtype: [bool, uint8]}
    inputs: {x: {shape: [67], dtype: $dtype}, y: {shape: [67], dtype: int16, range: [-9, -1]}}
    model: return x // y, x % y

  - name: one_value_that_is_not_finite_spreads
    about: Methods differ in whether it becomes NaN or an infinity, but it does not vanish.
    tags: [depth]
    matrix:
      call: ["torch.fft.fft(x).real[:, 0, 0]", "torch.fft.rfft(x).real[:, 0, 0]", "torch.fft.fft2(x).real[:, 0, 0]",
             "torch.fft.rfft2(x).real[:, 0, 0]", "aten._fft_r2c(x, [2], 0, True).real[:, 0, 0]",
             "torch.linalg.solve(torch.eye(2, dtype=x.dtype) * 4, x)[:, 0, 0]",
             "aten._cdist_forward(x, x[2:], 1.0, None)[:, 0, 0]"]
      dtype: [float32, float64]
    inputs: {x: {values: [[[.nan, 1], [2, 3]], [[.inf, 1], [2, 3]], [[5, 1], [2, 3]]], dtype: $dtype}}
    model: return ($call).isfinite()

  - name: nan_in_a_matrix_spreads_to_its_inverse
    tags: [depth]
    matrix: {dtype: [float32, float64]}
    inputs: {x: {values: [[[4, 1], [.nan, 3]], [[4, 1], [2, 3]]], dtype: $dtype}}
    model: return torch.linalg.inv(x).isnan().any(2).any(1)

  - name: so_small_that_rounding_hides_nothing
    tags: [depth]
    matrix:
      call: ["F.interpolate(x[0], scale_factor=2.0, mode='linear')", "aten.grid_sampler_2d(x, grid, 0, 1, True)",
             "torch.complex(x, x.flip(0))[0, 0].trace()", "torch.std_mean(torch.complex(x, x.flip(0)), 3)"]
    inputs: {x: {shape: [40, 3, 2, 2], range: [1, 2]}, grid: {shape: [40, 3, 3, 2], range: [-1, 1]}}
    model: return $call

  - name: many_complex_elements
    tags: [depth]
    matrix: {call: [(x * mask).isreal(), "x.masked_fill(mask, 2)"]}
    inputs: {x: {shape: [1041], dtype: complex128}, mask: {shape: [1041], dtype: bool}}
    model: return $call

  - name: copy_though_nothing_changes
    matrix:
      call: [x.clamp_min(-math.inf), "x.masked_fill(torch.zeros(1, dtype=torch.bool), 1)", "x.cummax(1)[0]", "x.sort(1)[0]"]
    inputs: {x: {shape: [7, 1]}}
    model: return $call

  - name: losses_near_zero
    tags: [depth]
    matrix:
      call: ["F.binary_cross_entropy(x.neg().exp(), torch.zeros_like(x), reduction='none')",
             "F.soft_margin_loss(x, torch.ones_like(x), reduction='none')"]
      dtype, low, high: [[bfloat16, 20, 30], [float32, 20, 30], [float64, 40, 50]]
    inputs: {x: {shape: [67], dtype: $dtype, range: [$low, $high]}}
    model: return $call

  - name: gradient_of_a_backward_operator
    tags: [depth]
    inputs:
      x: {shape: [5, 7], grad: true}
      grad: {shape: [5, 7], grad: true}
      w: {shape: [7], grad: true}
    model: |
      _, mean, rstd = aten.native_layer_norm(x, [7], w, None, 1e-5)
      return aten.native_layer_norm_backward(grad, x, [7], mean, rstd, w, None, [True, False, False])[0]

  - name: gradient_of_attention_with_batches_and_heads
    about: In eager, only this shape reaches the fused kernel.
    matrix: {dtype: [bfloat16, float32]}
    inputs: {q: &q {shape: [2, 3, 9, 8], dtype: $dtype, grad: true}, k: *q, v: *q}
    model: return F.scaled_dot_product_attention(q, k, v, is_causal=True)

  - name: gradients_summed_in_float32
    about: An element that is read along several dims gets its shares without a rounding between them.
    matrix: {call: ["F.pad(x, [1] * 6, 'reflect')", "F.interpolate(x, scale_factor=1.7)", (x + (x.round() - x).detach()).msort()]}
    inputs: {x: {shape: [2, 3, 4, 4, 4], dtype: bfloat16, grad: true}}
    model: return $call

  - name: in_less_usual_dtypes
    matrix:
      call:
        - F.pairwise_distance(n, n.flip(0))
        - F.margin_ranking_loss(n[0], n[1], n[2].sign(), 0.5)
        - torch.tensordot(n[:1, :1] * 0 + 3, n, ([0], [0]))
        - torch.logspace(0, 3.2, 4, dtype=torch.bfloat16)
        - F.l1_loss(z, z.flip(0))
        - (z * (n > 0)) ** (z.abs() + 1j)
        - torch.linalg.vector_norm(z, math.inf, 1)
    inputs: {n: {shape: [5, 9], dtype: int32}, z: {shape: [5, 9], dtype: complex64}}
    model: return $call

  - name: fused_attention_kernel
    matrix: {arguments: ["is_causal=True", "attn_mask=mask, scale=0.7"]}
    inputs:
      q: &heads {shape: [2, 3, 19, 11], layout: strided, grad: true}
      k: *heads
      v: *heads
      mask: {shape: [19, 19]}
    model: |
      # The kernel wants dense rows, and takes any strides between them.
      q, k, v = [x.transpose(1, 2).contiguous().transpose(1, 2) for x in (q, k, v)]
      return aten._scaled_dot_product_flash_attention_for_cpu(q, k, v, $arguments)

  - name: gradients_that_few_models_take
    tags: [depth]
    matrix:
      call:
        - aten._upsample_lanczos2d_aa(x[None], [5, 8], False, 0.8, 0.6)
        - torch.fft.hfft2(x)
        - torch.fft.irfft(x)
        - torch.fft.irfftn(x)
        - x.mode(1).values
        - aten.type_as(x, torch.ones(1, dtype=torch.float64)).sin()
    inputs: {x: {shape: [3, 7, 11], layout: strided, grad: true}}
    model: return $call

  - name: errors_on_request
    tags: [depth]
    matrix:
      "call, error":
        - ["cholesky_ex(a, check_errors=True).L", positive-definite]
        - ["inv_ex(a, check_errors=True).inverse", singular]
        - ["solve_ex(a, a, check_errors=True).result", singular]
        - ["lu_factor_ex(a, check_errors=True).LU", is zero]
    inputs: {a: {values: [[1, 2], [2, 4]]}}
    model: return torch.linalg.$call
    expect: {error: $error}

  - name: draws_with_rarer_arguments
    tags: [depth]
    matrix:
      call: ["x[:, :3].multinomial(40, True)", "torch.normal(2.0, 3.0, x.shape, dtype=torch.float64)", "torch.empty(90000).cauchy_()",
             "aten.rrelu(-x, 0.1, 0.9, True)", "aten.scaled_dot_product_attention(x[None] / 4, x[None] / 4, x[None], dropout_p=0.5)"]
    inputs: {x: {shape: [32, 50], range: [0.1, 3]}}
    model: return $call

  - name: sizes_and_values_at_which_a_shortcut_shows
    tags: [depth]
    matrix:
      call:
        - F.ctc_loss(x[:, :19, :5].log_softmax(2), torch.ones(19, 1, dtype=torch.int64), [3] * 19, [1] * 19, reduction='none')
        - torch.fft.hfft2(x[..., :19], (3, 36), (1, 2))
        - torch.fft.hfft2(x[..., :19], (3, 4), (0, 1))
        - aten._safe_softmax(x.masked_fill(x[..., :1] > 0, -math.inf), -1)
        - torch.complex(x.double(), x.double() * 2).conj().resolve_conj()
        - torch.as_strided_copy(x[0].T.contiguous().T, (4, 8), (9, 1), 1)
        - aten.fractional_max_pool2d(x[None], [2, 2], [13, 14], x.sigmoid()[None, :, 0, :2])[0]
        - aten.fractional_max_pool3d(x[None, :, None].expand(1, 3, 4, 40, 40), [1, 2, 2], [2, 13, 14], x.sigmoid()[None, :, 0, :3])[0]
        - aten.max_pool2d_with_indices_backward(x[:, :3, :3], x[:, :5, :5], [2, 2], [2, 2], [0, 0], [1, 1], True,
          F.max_pool2d(x[:, :5, :5], 2, ceil_mode=True, return_indices=True)[1].mT.contiguous().mT)
        - torch._weight_int8pack_mm(x[0, :, :19].contiguous(), (x[1, :4, :19] * 9).to(torch.int8), x[2, 0, :4])
        - torch.segment_reduce(x[0], 'sum', lengths=torch.tensor([3, 0, 20]), unsafe=True)
        - aten._embedding_bag(x[0], torch.tensor([1, 5, 7, 2, 9]), torch.tensor([0, 1, 2, 3, 4, 4])[::2])[0]
        - torch.as_strided_scatter((x[0] * 1).T, x[1, :2, :2], (2, 2), (7, 2), 1)
        - torch.native_group_norm(x, x[0, :, 0], x[1, :, 1], 3, 40, 40, 4, 1e-5)[0]
    inputs: {x: {shape: [3, 40, 40]}}
    model: return $call

  - name: shift_by_nothing_is_a_copy
    tags: [depth]
    inputs: {x: {shape: [7], dtype: int32}}
    model: return torch.bitwise_left_shift(x, torch.zeros_like(x))

  - name: group_norm_of_channels_last
    tags: [depth]
    inputs: {x: &image {shape: [2, 6, 3, 5], layout: channels_last}, grad: *image, w: {shape: [6]}}
    model: |
      y, mean, rstd = aten.native_group_norm(x, w, None, 2, 6, 15, 3, 1e-5)
      return y, aten.native_group_norm_backward(grad, x, mean, rstd, w, 2, 6, 15, 3, [True, True, False])[:2]
