# Subnormals, negative zeros, infinities and NaN, where a result shows whether an operator has kept them.
version: 1
x-tiny: &tiny [[float16, -5e-5, 5e-5], [bfloat16, -1e-38, 1e-38], [float32, -1e-38, 1e-38], [float64, -2e-308, 2e-308]]
x-tiny-and-wide: &tiny_and_wide [[float32, -1e-38, 1e-38], [float64, -2e-308, 2e-308]]
x-subnormal: &subnormal {shape: [2, 4, 6, 6], dtype: $dtype, range: [$low, $high]}
x-large: &large {shape: [2, 4, 6, 6], dtype: $dtype, range: [-1024, 1024]}
x-ordinary: &ordinary {shape: [2, 4, 6, 6], dtype: $dtype}
cases:
  - name: products_of_subnormals
    about: The other factor is large, so no product is subnormal.
    tags: [depth, subnormals]
    matrix:
      call:
        - torch.mm(x[0, 0], w[0, 0])
        - torch.mv(x[0, 0], w[0, 0, 0])
        - torch.bmm(x[0], w[0])
        - x @ w
        - torch.dot(x.flatten(), w.flatten())
        - torch.vdot(x.flatten(), w.flatten())
        - torch.inner(x, w[0, 0])
        - torch.tensordot(x, w[0, :2].permute(1, 2, 0))
        - F.linear(x, w[0, 0])
        - torch.addmm(x[1, 1], x[0, 0], w[0, 0])
        - torch.addmv(x[1, 1, 1], x[0, 0], w[0, 0, 0])
        - torch.addbmm(x[1, 1], x[0], w[0])
        - torch.baddbmm(x[1], x[0], w[0])
        - F.layer_norm(x, [6], w[0, 0, 0])
        - aten.native_layer_norm(x, [6], w[0, 0, 0], None, 1e-5)[0]
        - F.group_norm(x, 2, w[0, :, 0, 0])
        - aten.native_group_norm(x, w[0, :, 0, 0].contiguous(), None, 2, 4, 36, 2, 1e-5)[0]
        - F.instance_norm(x, weight=w[0, :, 0, 0])
        - F.batch_norm(x, None, None, w[0, :, 0, 0], training=True)
        - aten._native_batch_norm_legit.no_stats(x, w[0, :, 0, 0], None, True, 0.1, 1e-5)[0]
        - aten._native_batch_norm_legit_no_training(x, w[0, :, 0, 0], None, x[0, :, 0, 0], w[1, :, 0, 0].abs() / 4096, 0.1, 1e-5)[0]
      dtype, low, high: *tiny
    inputs: {x: *subnormal, w: *large}
    model: return $call

  - name: convolutions_of_subnormals
    about: On a CPU with instructions for bfloat16, eager's own convolutions flush those.
    tags: [depth, subnormals]
    matrix:
      call:
        - F.conv1d(x[0], w[0, :, :, :3])
        - F.conv2d(x, w[..., :3, :3])
        - F.conv3d(x[None], w[None, :, :2, :2, :2])
        - F.conv_transpose1d(x[0], w[0, :, :, :3].transpose(0, 1))
        - F.conv_transpose2d(x, w[..., :2, :2].transpose(0, 1))
        - F.conv_transpose3d(x[None], w[:, None, :2, :2, :2])
        - aten.convolution(x, w[..., :3, :3], None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1)
        - aten.convolution_backward(x[:, :2, :4, :4], w, w[..., :3, :3], None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1, [True, True, False])[:2]
      dtype, low, high: [[float16, -5e-5, 5e-5], [float32, -1e-38, 1e-38], [float64, -2e-308, 2e-308]]
    inputs: {x: *subnormal, w: *large}
    model: return $call

  - name: sums_of_subnormals
    tags: [depth, subnormals]
    matrix:
      call:
        - x.sum(-1)
        - x.mean(-1)
        - x.nansum(-1)
        - x.nanmean(-1)
        - x[0, 0].trace()
        - torch.var_mean(x, -1)[1]
        - torch.std_mean(x, -1)[1]
        - torch.linalg.vector_norm(x, 1, -1)
        - torch.linalg.norm(x, 1, -1)
        - F.l1_loss(x, x.flip(0), reduction='none')
        - F.margin_ranking_loss(x, x.flip(0), torch.ones_like(x), reduction='none')
        - F.avg_pool1d(x[0], 2)
        - F.adaptive_avg_pool1d(x[0], 4)
        - F.adaptive_avg_pool2d(x, 4)
        - aten._adaptive_avg_pool2d(x, [4, 4])
        - F.adaptive_avg_pool3d(x, 3)
        - aten._adaptive_avg_pool3d(x, [3, 3, 3])
        - F.fold(x[0, :, :2].flatten(1)[None], (4, 5), 2)
        - F.interpolate(x[0], 9, mode='linear')
        - F.interpolate(x, 9, mode='bilinear')
        - F.interpolate(x, 9, mode='bicubic')
        - F.interpolate(x[None], 5, mode='trilinear')
        - F.scaled_dot_product_attention(y[:, :, :2], y[:, :, 2:4], x[:, :, :2])
      dtype, low, high: *tiny
    inputs: {x: *subnormal, y: *ordinary}
    model: return $call

  - name: subnormals_in_wide_dtypes
    tags: [depth, subnormals]
    matrix:
      call:
        - F.avg_pool3d(x, 2)
        - F.interpolate(x, 5, mode='bilinear', antialias=True)
        - F.interpolate(x, 5, mode='bicubic', antialias=True)
        - F.interpolate(x, 5, mode='lanczos', antialias=True)
        - F.grid_sample(x, y[..., :2].tanh(), align_corners=True)
        - aten.grid_sampler_2d(x, y[..., :2].tanh(), 1, 1, True)
        - F.affine_grid(x[0, :, :2, :3], [4, 1, 3, 3], align_corners=True)
        - F.bilinear(x[0, 0], y[0, 0] * 4096, y[1])
        - torch.cdist(x[0], x[1], 1)
        - aten._cdist_forward(x[0], x[1], 1, None)
        - F.pdist(x[0, 0], 1)
        - x.sum_to_size(2, 4, 6, 1)
        - torch.trapezoid(x)
        - x.quantile(0.3, -1)
        - x.nanquantile(0.3, -1)
        - x.renorm(1, 0, 1)
        - torch.polar(x.abs(), y)
        - torch.fft.fft(x, 2)
        - torch.fft.rfft(x, 2)
        - torch.fft.fft2(x, (2, 2))
        - torch.fft.rfft2(x, (2, 2))
        - torch.fft.ifftn(x, (2, 2))
        - torch.fft.ihfft(x, 2)
        - torch.fft.ihfftn(x, (2, 2))
        - torch.fft.irfftn(x, (2, 2))
        - aten._fft_r2c(x[..., :2], [3], 0, True)
        - torch.stft(x.flatten(), 4, window=y[0, 0, 0, :4] * 4096, return_complex=True)
        - torch.special.chebyshev_polynomial_t(x, 1)
        - torch.special.chebyshev_polynomial_u(x, 1)
        - torch.special.hermite_polynomial_h(x, 1)
        - torch.special.hermite_polynomial_he(x, 1)
        - torch.special.legendre_polynomial_p(x, 1)
        - torch._foreach_mul([x], 3), torch._foreach_sub([x], [x.flip(0)])
        - torch._foreach_sin([x]), torch._foreach_norm([x], 1), torch._foreach_max([x])
        - torch.linalg.solve(a, x[0])
        - torch.linalg.solve_ex(a, x[0]).result
        - torch.linalg.solve_triangular(a, x[0], upper=True)
        - torch.linalg.lu_solve(*torch.linalg.lu_factor(a), x[0])
        - torch.cholesky_solve(x[0], a.tril())
        - torch.linalg.lstsq(a, x[0]).solution
        - aten.native_layer_norm_backward(x, y, [6], y[..., :1].contiguous(), y[..., :1].abs() * 4, y[0, 0, 0] * 4096, None, [True, False, False])[0]
      dtype, low, high: *tiny_and_wide
    inputs: {x: *subnormal, y: *ordinary, a: {shape: [4, 6, 6], dtype: $dtype, fill: spd}}
    model: |
      a = a / 4096
      return $call

  - name: moved_edges
    tags: [depth]
    matrix:
      call:
        - torch._chunk_cat([x, x.flip(0)], 0, 4)
        - aten._unsafe_masked_index(x, torch.arange(6)[:, None] != 2, [torch.arange(6).flip(0)], 0.5)
        - torch.as_strided_copy(x, (4, 8), (9, 1), 1)
        - torch.as_strided_scatter(x, x[1:].flip(0), (5, 6), (6, 1))
        - torch.block_diag(x, x[:2])
        - torch.cartesian_prod(x.flatten(), x[0, :2])
        - torch.combinations(x.flatten())
        - torch.diagflat(x)
        - torch._foreach_copy_([y], [x]) or y * 1
        - torch._foreach_mul([x], 1.5)
        - torch.unique_consecutive(torch.stack([x.flatten(), torch.arange(36) + 7], 1).flatten())
      dtype: [float16, bfloat16, float32]
    inputs: {x: {shape: [6, 6], dtype: $dtype, fill: edges}, y: {shape: [6, 6], dtype: $dtype}}
    model: return $call

  - name: codes_of_float8
    tags: [depth]
    matrix:
      call: [y.copy_(x).float(), x == y, "x == torch.zeros_like(x)", "x == torch.full_like(x, torch.finfo(x.dtype).max)"]
      dtype: [float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz]
    inputs: {x: {shape: [2048], dtype: $dtype, fill: bits}, y: {shape: [2048], dtype: $dtype, fill: ties}}
    model: return $call

  - name: one_number_that_is_not_finite
    tags: [depth]
    matrix:
      call:
        - aten._safe_softmax(x, -1)
        - torch._foreach_sin([x]), torch._foreach_pow([x], -1)
        - torch.stack(torch._foreach_max([x, y]) + torch._foreach_norm([x, y], 1))
        - F.interpolate(x, 5, mode='bilinear', antialias=True)
        - F.interpolate(x, 5, mode='bicubic', antialias=True)
        - F.interpolate(x, 5, mode='lanczos', antialias=True)
        - F.affine_grid(x[0, :, :2, :3], [4, 1, 2, 2], align_corners=False)
        - F.bilinear(x[0, 0], y[0, 0].abs() / 8, y[1].abs() / 8)
        - F.cosine_embedding_loss(x[0, 0], y[0, 0], torch.ones(6), reduction='none')
        - F.triplet_margin_loss(y[0, 0], x[0, 0], y[1, 1], p=1, reduction='none')
        - F.poisson_nll_loss(x, y.abs() / 8, reduction='none')
        - F.multi_margin_loss(x[0, 0], torch.ones(6).long(), reduction='none')
        - F.multilabel_margin_loss(x[0, 0], torch.tensor([1, -1, 0, 0, 0, 0]).repeat(6, 1), reduction='none')
        - torch.stack([torch.dist(x, y, 1), torch.dist(y, y.flip(0), 1)])
        - x.renorm(1, 2, 5)
        - x.sum_to_size(2, 4, 6, 1)
        - x.quantile(1.0, -1, interpolation='lower')
        - x.nanquantile(1.0, -1, interpolation='lower')
        - x[..., :1].nanmedian(-1).values
        - x[..., :1].mode(-1).values
        - torch.polar(x.abs(), y)
        - torch.mvlgamma(x.abs() + 1, 2)
        - torch.special.zeta(y.abs() + 2, x.abs())
        - torch.fft.ifftn(x, (2, 2))
        - torch.fft.ihfft(x, 2)
        - torch.fft.ihfftn(x, (2, 2))
        - torch.fft.irfftn(x, (2, 2))
        - torch.stft(x.flatten(), 4, window=y[0, 0, 0, :4].tanh(), return_complex=True)
        - torch.linalg.solve_ex(a, x[0]).result
        - torch.linalg.solve_triangular(a, x[0], upper=True)
        - torch.linalg.lu_solve(*torch.linalg.lu_factor(a), x[0])
        - torch.cholesky_solve(x[0], a.tril())
        - torch.lu_unpack(x, torch.arange(1, 7).int().repeat(2, 4, 1))
        - torch.ormqr(a / 16, y[0, :, 0].abs() / 4, x[0])
      special: [math.nan, math.inf]
      dtype: [float32, float64]
    inputs: {x: *ordinary, y: *ordinary, a: {shape: [4, 6, 6], dtype: $dtype, fill: spd}}
    model: |
      x = x.clone()
      x[0, 0, 0, 0] = $special
      return $call

  - name: matrices_of_one_element
    about: All methods agree on them, whatever the element is.
    tags: [depth]
    matrix:
      call:
        - torch.linalg.det(a)
        - torch.linalg.slogdet(a).logabsdet
        - torch.logdet(a)
        - torch.linalg.lu(a).U
        - torch.linalg.lu_factor(a + 1).LU
        - torch.linalg.lu_factor_ex(a).LU
        - torch.lu_unpack(a, torch.ones(len(a), 1).int()).U
        - torch.linalg.qr(a).R
        - torch.geqrf(a)[0]
        - torch.linalg.inv_ex(a).inverse
        - torch.cholesky_inverse(a)
        - torch.linalg.matrix_exp(a.clamp(max=1e-30))
      dtype, tiny: [[float32, 1e-38], [float64, 2e-308]]
    inputs: {a: {values: [1.5, -2, $tiny, .inf, .nan, 3], shape: [6, 1, 1], dtype: $dtype}}
    model: return $call

  - name: extremes_among_negative_zeros
    about: With no positive zero among the operands, a zero that is selected stays negative.
    tags: [depth]
    matrix:
      call:
        - low.amax(-1), high.amin(-1), low.max(-1).values, high.min(-1).values
        - low.aminmax(dim=-1).max, low.cummax(-1).values, high.cummin(-1).values
        - torch.maximum(low, low.flip(0)), torch.minimum(high, high.flip(0))
        - torch.fmax(low, low.flip(0)), torch.fmin(high, high.flip(0))
        - low.clamp(-1, 1), low.clamp_min(-1), high.clamp_max(1)
        - torch._foreach_maximum([low], [low.flip(0)]), torch._foreach_clamp_max([high], 1)
        - low.sort().values, low.topk(4).values, low.kthvalue(4).values
        - low.median(-1).values, low.nanmedian(-1).values
        - F.max_pool1d(low[0], 2), F.max_pool2d(low, (1, 2)), F.max_pool3d(low, (1, 1, 2))
        - F.max_pool1d(low[0], 2, return_indices=True)[0], F.adaptive_max_pool1d(low[0], 3)
        - F.max_pool2d(low, (1, 2), return_indices=True)[0], F.adaptive_max_pool2d(low, (6, 3))
        - F.max_pool3d(low, (1, 1, 2), return_indices=True)[0], F.adaptive_max_pool3d(low, (4, 6, 3))
      dtype: floats
    inputs: {x: *ordinary}
    model: |
      low, high = torch.where(x > 0.5, -0.0, -x.abs()), torch.where(x > 0.5, -0.0, x.abs())
      return $call

  - name: dropout_of_vanishing_shares
    about: A share that a device flushes to zero has not been dropped.
    inputs: {x: {shape: [64, 64], range: [-100, -80]}}
    model: return F.dropout(x.exp(), 0.25)
