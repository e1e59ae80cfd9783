# The device computes the model on the `# device:` line in place of the case's own, with the built-in compiler.
# It computes one on an `# eager:` line with PyTorch.
# Its results must pass in the cases named `right_*`, and be a mismatch in those named `wrong_*`.
# Only ci/full runs those with the tag `slow`: finding the deviation that explains a large result takes many replays.
x-matrices: &matrices
  a: {shape: [64, 256]}
  b: {shape: [256, 64]}
x-vector: &vector
  x: {shape: [4096]}
cases:
  - name: right_in_float64
    inputs: {x: {shape: [87, 87]}, y: {shape: [87, 87]}}
    model: |
      # device: f = x.double().sin() @ y.double(); return (f @ f.sin()).float()
      f = x.sin() @ y
      return f @ f.sin()

  - name: right_in_another_order
    inputs: *matrices
    model: |
      # device: return a[:, 128:].flip(1) @ b[128:].flip(0) + a[:, :128] @ b[:128]
      return a @ b

  - name: right_without_rounding_half_intermediates
    matrix:
      dtype: [float16, bfloat16]
    inputs: {x: {shape: [4096], dtype: $dtype}, y: {shape: [4096], dtype: $dtype}}
    model: |
      # device: a, b = x.float(), y.float(); return ((a * b + 0.3).tanh() - b / 3).to(x.dtype)
      return (x * y + 0.3).tanh() - y / 3

  - name: right_softmax_and_norm_in_float64
    inputs: {x: {shape: [16, 300], range: [-20, 20]}}
    model: |
      # device: d = x.double(); return d.softmax(1).float(), d.log_softmax(1).float(), F.layer_norm(d, [300]).float()
      return x.softmax(1), x.log_softmax(1), F.layer_norm(x, [300])

  - name: right_gelu_by_erf
    inputs: {x: {shape: [4096], range: [-8, 8]}}
    model: |
      # device: return 0.5 * x * (1 + torch.erf(x * math.sqrt(0.5)))
      return F.gelu(x)

  - name: right_other_zero_of_a_maximum
    inputs: {x: {values: [0.0, -0.0]}, y: {values: [-0.0, 0.0]}}
    model: |
      # device: return x.clone(), y.clone()
      return torch.maximum(x, y), torch.maximum(x, y)

  - name: wrong_zero_that_no_operand_has
    matrix: {call: ["torch.maximum(x, x - 1)", x.sort().values, x.cummax(0).values, "x.clamp(-1, 1)"]}
    inputs: {x: {values: [-2.0, -0.0]}}
    model: |
      # eager: return $call + 0.0
      return $call

  - name: right_other_zero_of_what_underflows
    inputs: {x: {values: [-1e-30]}, y: {values: [0.0]}}
    model: |
      # device: return -y
      return torch.maximum(x * 1e-30, y)

  - name: wrong_tf32
    inputs: *matrices
    model: |
      # device: return (a.view(torch.int32) + 4096 & -8192).view(torch.float32) @ (b.view(torch.int32) + 4096 & -8192).view(torch.float32)
      return a @ b

  - name: wrong_half_accumulator
    inputs: {x: {shape: [64, 4, 256], dtype: float16}}
    model: |
      # device: parts = x.sum(2); return parts[:, 0] + parts[:, 1] + parts[:, 2] + parts[:, 3]
      return x.sum((1, 2))

  - name: wrong_gelu_by_tanh
    inputs: *vector
    model: |
      # device: return F.gelu(x, approximate="tanh")
      return F.gelu(x)

  - name: wrong_log1p_by_log
    inputs: {x: {values: [1e-8]}}
    model: |
      # device: return (1 + x).log()
      return x.log1p()

  - name: wrong_variance_in_one_pass
    inputs: {x: {shape: [8, 512], range: [1000, 1001]}}
    model: |
      # device: return (x * x).mean(1) - x.mean(1) ** 2
      return x.var(1, unbiased=False)

  - name: wrong_dropped_cast
    inputs: *vector
    model: |
      # device: return x.sin() * 2
      return x.sin().bfloat16().float() * 2

  - name: wrong_by_one_ulp_in_a_copy
    inputs: {x: {values: [1.0, 3.0]}}
    model: |
      # device: return (x.view(torch.int32) - torch.tensor([1, 0], dtype=torch.int32)).view(torch.float32)
      return x.clone()

  - name: wrong_by_one_ulp_in_a_half_result
    inputs: {x: {shape: [4096], dtype: float16, range: [0.5, 1]}}
    model: |
      # device: return (x.exp().view(torch.int16) + 1).view(torch.float16)
      return x.exp()

  - name: wrong_by_one_in_a_large_integer
    inputs: {x: {values: [4611686018427387904], dtype: int64}}
    model: |
      # device: return x + 2
      return x + 1

  - name: wrong_sign_of_zero
    inputs: {x: {values: [0.0]}}
    model: |
      # device: return 0 - x
      return -x

  - name: wrong_lost_nan
    inputs: {x: {values: [1, .nan]}}
    model: |
      # device: return torch.where(x > 0, x, 0)
      return x.relu()

  - name: wrong_overflow
    inputs: {x: {values: [100.0]}}
    model: |
      # device: return x.exp() / (1 + x.exp())
      return x.sigmoid()

  - name: wrong_imaginary_part
    inputs: {x: {shape: [64], dtype: complex64}}
    model: |
      # device: return (x * x).conj()
      return x * x

  - name: wrong_first_layer_of_four
    inputs: {x: {shape: [8, 64]}}
    constants: {w: {shape: [4, 64, 64], range: [-0.25, 0.25]}}
    model: |
      # device: return ((((x @ w[0] * 1.0001).tanh() @ w[1]).tanh() @ w[2]).tanh() @ w[3]).tanh()
      return ((((x @ w[0]).tanh() @ w[1]).tanh() @ w[2]).tanh() @ w[3]).tanh()

  - name: wrong_value_under_an_open_mask
    about: Rounding decides the mask, but a value between the two branches is still wrong.
    inputs: {x: {shape: [200, 300]}, a: {shape: [200]}}
    model: |
      # device: return torch.where(x.sum(1) > x.flip(1).cumsum(1)[:, -1], a, a + 50)
      return torch.where(x.sum(1) > x.flip(1).cumsum(1)[:, -1], a, a + 100)

  - name: wrong_comparison_of_exact_values
    inputs: {x: {values: [1.0, 2.0]}}
    model: |
      # device: return x >= 1
      return x > 1

  - name: right_gradient_in_float64
    inputs: {a: {shape: [64, 256], grad: true}, b: {shape: [256, 64], grad: true}}
    model: |
      # device: return (a.double() @ b.double()).tanh().softmax(1).float()
      return (a @ b).tanh().softmax(1)

  - name: wrong_gradient_by_a_ten_thousandth
    inputs: {a: {shape: [64, 256], grad: true}, b: {shape: [256, 64]}}
    model: |
      # device: return (a + (a - a.detach()) * 1e-4) @ b
      return a @ b

  - name: wrong_gradient_at_a_kink
    inputs: {x: {values: [-1, 0, 1], grad: true}}
    model: |
      # device: return torch.maximum(x, torch.zeros(3))
      return x.relu()

  - name: wrong_gradient_through_a_transpose
    about: The values are symmetric, so only a cotangent that varies can tell.
    inputs: {x: {shape: [8, 8], fill: spd, grad: true}}
    model: |
      # device: return x.t()
      return x.clone()

  - name: right_softmax_gradient_beside_a_dominant_logit
    matrix: {op: [softmax, log_softmax]}
    inputs: {x: {shape: [512, 4], range: [-20, 20], grad: true}}
    model: |
      # device: return x.$op(-1)
      return x.$op(-1)

  - name: right_gradient_that_cancels_to_zero
    inputs: {x: {shape: [64, 19]}, y: {shape: [19], grad: true}}
    model: |
      # device: return F.cosine_similarity(x, y, 0)
      return F.cosine_similarity(x, y, 0)

  - name: right_hyperbolics_just_short_of_overflow
    inputs: {x: {shape: [64], dtype: float64, range: [709.8, 710.4]}}
    model: |
      # device: return x.cosh(), (-x).sinh()
      return x.cosh(), (-x).sinh()

  - name: right_fmax_of_a_signalling_nan
    inputs: {bits: {shape: [64], dtype: int64, fill: 0x7ff0000000000001}, y: {shape: [64], dtype: float64}}
    model: |
      # device: return y.clone()
      return torch.fmax(bits.view(torch.float64), y)

  - name: right_fourier_transform_far_from_zero
    inputs: {x: {shape: [64, 19, 31], range: [1000, 1001]}}
    model: |
      # device: return torch.fft.rfft2(x)
      return torch.fft.rfft2(x)

  - name: right_fourier_transform_that_makes_nan_of_an_infinity
    inputs: &one_infinity {x: {values: [[1, .inf, 2, 3], [4, 5, 6, 8]]}}
    model: |
      # eager: y = torch.fft.fft(x); return torch.where(y.isfinite(), y, torch.complex(x * math.nan, x * math.nan))
      return torch.fft.fft(x)

  - name: wrong_fourier_transform_that_spreads_nan_to_another_row
    inputs: *one_infinity
    model: |
      # eager: return torch.fft.fft(x) + x.sum() * 0
      return torch.fft.fft(x)

  - name: wrong_fourier_transform_that_loses_an_infinity
    inputs: *one_infinity
    model: |
      # eager: return torch.fft.fft(x.nan_to_num(0, 0))
      return torch.fft.fft(x)

  - name: wrong_chance_of_dropping_among_subnormals
    inputs: {x: {shape: [64, 64], range: [-100, -80]}}
    model: |
      # device: return F.dropout(x.exp(), 0.6) * 0.8
      return F.dropout(x.exp(), 0.5)

  - name: right_in_pieces
    inputs: &many_rows {x: {shape: [1, 1100, 256]}, bias: {shape: [256]}}
    model: |
      # device: return (x.double() + bias).softmax(-1).float()
      return (x + bias).softmax(-1)

  - name: right_with_rows_that_depend_on_each_other
    inputs: *many_rows
    model: |
      # device: return (x.double() + bias).softmax(1).float()
      return (x + bias).softmax(1)

  - name: wrong_in_pieces
    matrix: {change: ["y[0, 0, 0] *= 1.01", "y[0, 256, 7] *= 1.01", "y[0, -1, -1] *= 1.01", "y[0, :512] = y[0, :512].roll(256, 0)"]}
    inputs: *many_rows
    model: &changed |
      # eager: y = (x + bias).softmax(-1); $change; return y
      return (x + bias).softmax(-1)

  - name: wrong_in_pieces_by_little
    tags: [slow]
    matrix: {change: ["y[0, 0, 0] *= 1.0001", "y[0, 256, 7] *= 1.0001", "y[0, -1, -1] *= 1.0001"]}
    inputs: *many_rows
    model: *changed

  # After three pieces of 256 rows, 230 are left, which are enough for a piece of their own.
  - name: right_in_the_leftover_piece
    inputs: &leftover_rows {x: {shape: [998, 300]}}
    model: |
      # device: return x.double().softmax(-1).float()
      return x.softmax(-1)

  - name: wrong_in_the_leftover_piece
    tags: [slow]
    matrix: {row: [768, -1]}
    inputs: *leftover_rows
    model: |
      # eager: y = x.softmax(-1); y[$row, -1] *= 1.0001; return y
      return x.softmax(-1)

  - name: wrong_as_if_each_piece_stood_alone
    inputs: {x: {shape: [1024, 256]}}
    model: |
      # eager: return x.view(4, 256, 256).softmax(1).view(1024, 256)
      return x.softmax(0)

  - name: right_slope_of_acosh_at_either_one
    inputs: {x: {values: [-1, 1], grad: true}}
    model: |
      # device: return x.acosh()
      return x.acosh()

  - name: wrong_slope_of_erf_far_out
    about: Rounding explains some 200 ULP here, and this is 3,000.
    inputs: {x: {shape: [2000], range: [8, 9], grad: true}}
    model: |
      # device: return (x + (x - x.detach()) * 2e-4).erf()
      return x.erf()

  - name: wrong_slope_of_sinc_near_zero
    inputs: {x: {shape: [2000], range: [0.05, 0.1], grad: true}}
    model: |
      # device: return (x + (x - x.detach()) * 1e-3).sinc()
      return x.sinc()

  - name: wrong_result_that_no_draw_reaches
    inputs: *vector
    model: |
      # device: return F.dropout(x, 0.5), x.sin() * 1.00001
      return F.dropout(x, 0.5), x.sin()

  - name: wrong_element_that_no_draw_reaches
    inputs: *vector
    model: |
      # device: return torch.cat([F.dropout(x, 0.5), x[:1].exp() * 1.0001])
      return torch.cat([F.dropout(x, 0.5), x[:1].exp()])

  - name: wrong_chance_among_few_draws
    inputs: {x: {shape: [20], range: [1, 2]}}
    model: |
      # device: return F.dropout(x, 0.6) * 0.8
      return F.dropout(x, 0.5)

  - name: right_shape_that_depends_on_draws
    inputs: *vector
    model: |
      # device: return x[torch.rand_like(x) < 0.5]
      return x[torch.rand_like(x) < 0.5]

  - name: right_noise_in_half_precision
    inputs: {x: {shape: [64, 64], dtype: bfloat16}}
    model: |
      # device: return (x + torch.randn_like(x) * 0.01).exp() * F.dropout(x, 0.1)
      return (x + torch.randn_like(x) * 0.01).exp() * F.dropout(x, 0.1)

  - name: wrong_slope_of_erfc_far_out
    inputs: {x: {shape: [2000], range: [8, 9], grad: true}}
    model: |
      # device: return (x + (x - x.detach()) * 2e-4).erfc()
      return x.erfc()

  - name: right_function_of_an_argument_that_rounding_has_lost
    inputs: *vector
    model: |
      # eager: return (x.double().exp().float().double() * 1e9).sin().float()
      return (x.exp() * 1e9).sin()

  - name: right_magnitude_of_a_difference_that_cancels
    inputs: *vector
    model: |
      # eager: return (x.exp().log().double() - x.double() * (1 + 1e-8)).abs().float()
      return (x.exp().log() - x).abs()

  - name: right_shares_of_a_gradient_in_another_order
    inputs: {x: {shape: [512], dtype: bfloat16, grad: true}}
    model: |
      # device: y = torch.stack([x, x], 1); return x, y, y
      y = torch.stack([x, x], 1)
      return x, y, y

  - name: wrong_share_of_a_gradient
    inputs: {x: {shape: [512], dtype: bfloat16, grad: true}}
    model: |
      # device: y = torch.stack([x, x + (x - x.detach()) * 0.125], 1); return x, y, y
      y = torch.stack([x, x], 1)
      return x, y, y

  - name: right_with_statistics_that_are_stored_in_half
    inputs: &statistics
      x: {shape: [64, 8], dtype: bfloat16}
      mean: {shape: [8], dtype: bfloat16}
      variance: {shape: [8], dtype: bfloat16, fill: positive}
    model: |
      # device: m, v = mean.clone(), variance.clone(); F.batch_norm(x, m, v, training=True, momentum=0.5); return F.batch_norm(x, m, v)
      m, v = mean.clone(), variance.clone()
      F.batch_norm(x, m, v, training=True, momentum=0.5)
      return F.batch_norm(x, m, v)

  - name: wrong_with_statistics_of_another_momentum
    inputs: *statistics
    model: |
      # device: m, v = mean.clone(), variance.clone(); F.batch_norm(x, m, v, training=True, momentum=0.45); return F.batch_norm(x, m, v)
      m, v = mean.clone(), variance.clone()
      F.batch_norm(x, m, v, training=True, momentum=0.5)
      return F.batch_norm(x, m, v)

  - name: wrong_without_the_rounding_to_float8
    inputs: *vector
    model: |
      # device: return x.half().float()
      return x.to(torch.float8_e4m3fn).float()

  - name: wrong_with_a_quantized_step_rounded_down
    inputs: *vector
    model: |
      # device: return (x * 20).floor().to(torch.int8)
      return torch.ops.quantized_decomposed.quantize_per_tensor(x, 0.05, 0, -128, 127, torch.int8)

  - name: wrong_by_one_in_the_upper_half_of_uint64
    inputs: {x: {values: [18446744073709551615, 9223372036854775809], dtype: uint64}}
    model: |
      # device: return x ^ torch.ones_like(x)
      return x.clone()

  - name: wrong_with_one_turn_too_few
    inputs: *vector
    model: |
      # device: return x * 0.25
      return torch.while_loop(lambda i, t: (i < 3), lambda i, t: (i + 1, t * 0.5), (torch.tensor(0), x))[1]

  - name: wrong_with_a_second_derivative_of_zero
    inputs: {x: {shape: [64], grad: true}}
    model: |
      # device: return x.cos().detach() + x * 0
      return torch.autograd.grad(x.sin().sum(), x, create_graph=True)

  # The product rounds to 1.015625. The truth of the sum is 6e-5.
  - name: right_where_a_half_sum_lands_on_zero
    matrix: {then: [sign().cos(), abs().reciprocal()]}
    inputs: {x: {values: [1.0078125], dtype: bfloat16}, y: {values: [-1.015625], dtype: bfloat16}}
    model: |
      # eager: return (x * x + y).$then
      return (x * x + y).$then

  - name: wrong_zero_that_no_rounding_reaches
    matrix: {then: [sign().cos(), abs().reciprocal()]}
    inputs: {x: {values: [1.0078125], dtype: bfloat16}, y: {values: [-0.96875], dtype: bfloat16}}
    model: |
      # eager: return (x * x + y).trunc().$then
      return (x * x + y).$then

  - name: right_with_other_signs_in_a_complex_power_of_zero
    inputs: {z: &zero {values: [0j, 1+2j], dtype: complex64}, w: &exponents {values: [1+1j, 2-1j], dtype: complex64}}
    model: |
      # eager: return torch.where(z == 0, 0, z ** w)
      return z ** w

  - name: wrong_complex_power_of_zero
    matrix: {value: [1, 1e-30, math.nan]}
    inputs: {z: *zero, w: *exponents}
    model: |
      # eager: return torch.where(z == 0, $value, z ** w)
      return z ** w

  - name: right_step_under_a_gradient_scaler
    matrix: {found: [0, 1]}
    inputs: &scaled_step {w: {shape: [64]}, g: {shape: [64]}, scale: {values: 24}, found: {values: $found}}
    model: |
      # device: return torch.where(found == 1, w, w - g * (0.1 / scale))
      stepped = w.clone()
      torch._fused_sgd_([stepped], [g.clone()], [], weight_decay=0.0, momentum=0.0, lr=0.1, dampening=0.0, nesterov=False, is_first_step=False, maximize=False, grad_scale=scale, found_inf=found)
      return stepped

  # The scale is 1% off, and an overflow does not stop the step.
  - name: wrong_step_under_a_gradient_scaler
    matrix: {found: [0, 1]}
    inputs: *scaled_step
    model: |
      # device: return w - g * (0.1 / (scale * (1.01 - 0.01 * found)))
      stepped = w.clone()
      torch._fused_sgd_([stepped], [g.clone()], [], weight_decay=0.0, momentum=0.0, lr=0.1, dampening=0.0, nesterov=False, is_first_step=False, maximize=False, grad_scale=scale, found_inf=found)
      return stepped

  # Rounded once, the first element is 262 like the second, and their norms are zero. Rounded twice, it is 260.
  - name: right_where_a_norm_lands_on_zero
    inputs: {x: &squared {values: [[16.125, 0]], dtype: bfloat16}, y: {values: [[1, 262]], dtype: bfloat16}}
    model: |
      # eager: return F.layer_norm((x.float() * x + y).bfloat16(), [2]).sign().cos().sum()
      return F.layer_norm(x * x + y, [2]).sign().cos().sum()

  - name: wrong_norm_of_zero_that_no_rounding_reaches
    inputs: {x: *squared, y: {values: [[1, 280]], dtype: bfloat16}}
    model: |
      # eager: return (F.layer_norm(x * x + y, [2]) * 0).cos().sum()
      return F.layer_norm(x * x + y, [2]).sign().cos().sum()

  # The mean of three equal elements is rounded in the first column, and exact in the second.
  - name: right_where_some_deviations_are_zero
    inputs: {x: {values: [[1.410044, -2.3697822], [1.410044, -2.3697822], [1.410044, -2.3697822]]}, w: &signs {values: [0.1, -9]}}
    model: |
      # device: return (x.std(0, correction=0) @ w).relu()
      return (x.std(0, correction=0) @ w).relu()

  - name: wrong_deviation_of_zero
    inputs: {x: {values: [[1.41, -2.37], [1.4101, -2.37], [1.41, -2.3701]]}, w: *signs}
    model: |
      # eager: return (x.std(0, correction=0)[0] * w[0]).relu()
      return (x.std(0, correction=0) @ w).relu()

  # The sign of the first row is open, and the rest is noisy.
  - name: right_with_a_step_that_moves_a_whole_row
    inputs: &rows
      x: {values: [[1.0078125], [2], [2], [2], [2], [2], [2], [2]], dtype: bfloat16}
      w: {shape: [8, 32], dtype: bfloat16, range: [1, 2]}
    model: |
      # eager: return (w + 24 - 24).copysign(x * x - 1.0234375)
      return (w + 24 - 24).copysign(x * x - 1.015625)

  - name: wrong_as_a_whole_beside_such_a_step
    inputs: *rows
    model: |
      # eager: return (w + 24 - 24).copysign(x * x - 1.0234375) * 1.02
      return (w + 24 - 24).copysign(x * x - 1.015625)

  # All but the first lie within rounding of each other. The device swaps two of those, and is eager's elsewhere.
  - name: right_order_among_many_near_ties
    inputs: &near_ties {x: {shape: [40], dtype: bfloat16, range: [0.01, 0.05]}, first: {values: [0.5], dtype: bfloat16}}
    model: |
      # eager: order = torch.cat([first, x.cos()]).argsort(); return torch.cat([order[:5], order[5:7].flip(0), order[7:]])
      return torch.cat([first, x.cos()]).argsort()

  - name: wrong_order_beside_many_near_ties
    inputs: *near_ties
    model: |
      # eager: order = torch.cat([first, x.cos()]).argsort(); return torch.cat([order[:2].flip(0), order[2:]])
      return torch.cat([first, x.cos()]).argsort()

  - name: right_zero_after_a_difference_of_equals
    inputs: &lone {x: {values: [1.3]}, zero: {values: [-0.0]}}
    model: |
      # eager: return torch.minimum(x - x.mean(), zero) * 0
      return torch.minimum(zero, x - x.mean()) * 0

  - name: wrong_zero_after_a_difference_of_unequals
    inputs: *lone
    model: |
      # eager: return torch.minimum(zero, x - x.mean() * 1.001).abs() * 0
      return torch.minimum(zero, x - x.mean() * 1.001) * 0

  # The sigmoid is 0.6 of the least float16. The root reads it rounded, and its own slope does not.
  - name: right_slope_through_a_subnormal_half
    inputs: &saturating {x: {values: [-17.125], dtype: float16, grad: true}}
    model: |
      # device: return x.sigmoid().sqrt()
      return x.sigmoid().sqrt()

  # Right slopes differ widely there: eager's is 1.3 times the truth, and the compiler's 0.8 times.
  - name: wrong_slope_through_a_subnormal_half
    inputs: *saturating
    model: |
      # device: y = x.sigmoid().sqrt(); return y.detach() + (y - y.detach()) / 8
      return x.sigmoid().sqrt()

  # The device takes the next element in place of the worst of the three, and has eager's other two in their places.
  - name: wrong_last_member_of_an_unsorted_top
    matrix: {sign: [1, -1]}
    inputs: {x: {values: [5, 1, 9, 2, 7, 3, 4, 0]}}
    model: |
      # eager: y = x * $sign; top = y.topk(3, largest=$sign > 0, sorted=False).indices; return torch.where(top == 0, 6, top)
      y = x * $sign
      return y.topk(3, largest=$sign > 0, sorted=False).indices
