# As cases.yaml: results just within and just beyond what an operator's entry allows.
x-pair: &pair
  x: {shape: [4096], range: [1, 2]}
  y: {shape: [4096], range: [1, 2]}
x-ties: &ties
  x: {values: [[[1, 7, 0, 7, 3, -2, 5, 4, 7, 0, 1, 2, 3, 4, 5, 6]]], dtype: float32}
x-edges: &edges
  x: {values: [-1e-6, 0, 0.5, 1, 2, 2.000001]}
x-attention: &attention
  q: &q {shape: [1, 2, 512, 64], dtype: bfloat16}
  k: *q
  v: *q
x-classes: &classes
  x: {shape: [512, 1000], dtype: bfloat16}
  t: {shape: [512], dtype: int64, range: [0, 1000]}
x-targets: &targets
  x: &x {shape: [256, 256], dtype: bfloat16}
  t: *x
x-ones: &ones
  p: {shape: [1000], fill: ones}
x-symmetric: &symmetric
  x: {shape: [5, 5], fill: spd}
cases:
  - name: right_sum_rounded_towards_zero
    inputs: *pair
    model: |
      # eager: exact = x.double() + y.double(); return (exact.view(torch.int64) & -2 ** 29).view(torch.float64).float()
      return x + y

  - name: wrong_sum_past_its_limit
    matrix: {ulps: [2, 3, -2]}
    inputs: *pair
    model: |
      # eager: return ((x + y).view(torch.int32) + $ulps).view(torch.float32)
      return x + y

  - name: right_erf_within_its_limit
    inputs: *pair
    model: |
      # eager: return (x.erf().view(torch.int32) + -15).view(torch.float32)
      return x.erf()

  - name: wrong_erf_past_its_limit
    matrix: {ulps: [-17, -22]}
    inputs: *pair
    model: |
      # eager: return (x.erf().view(torch.int32) + $ulps).view(torch.float32)
      return x.erf()

  - name: wrong_floor_of_an_exact_product
    matrix: {got: [2.0, 2.5, 4.0]}
    inputs: {x: {values: [2.0]}, y: {values: [1.5]}}
    model: |
      # eager: return torch.full_like(x, $got)
      return (x * y).floor()

  - name: right_floor_of_a_product_just_above_a_step
    inputs: {x: {values: [0.1]}, y: {values: [30.0]}}
    model: |
      # eager: return (x * y - 2e-7).floor()
      return (x * y).floor()

  - name: wrong_floor_of_a_product_just_above_a_step
    matrix: {got: [1.0, 2.5, 4.0]}
    inputs: {x: {values: [0.1]}, y: {values: [30.0]}}
    model: |
      # eager: return torch.full_like(x, $got)
      return (x * y).floor()

  - name: right_index_of_another_greatest_element
    inputs: *ties
    model: |
      # eager: return F.max_pool1d(x * 2, 8), torch.tensor([[[3, 8]]])
      return F.max_pool1d(x * 2, 8, return_indices=True)

  - name: wrong_index_of_a_pool
    about: Out of range, the least element's, one between the ties, and a greatest element of the next window.
    matrix: {index: [-5, 5, 2, 8]}
    inputs: *ties
    model: |
      # eager: return F.max_pool1d(x * 2, 8), torch.tensor([[[$index, 8]]])
      return F.max_pool1d(x * 2, 8, return_indices=True)

  - name: right_shares_of_a_tie
    inputs: {x: {values: [1.0, 1.0, 1.0, 0.0], grad: true}}
    model: |
      # eager: return (x[:3] * 2).mean()
      return (x * 2).amax()

  - name: wrong_shares_of_a_tie
    matrix: {result: [x.sum() * 0 + 2, "x[0] * 4 - x[1] - x[2]", "x[0] * 2"]}
    inputs: {x: {values: [1.0, 1.0, 1.0, 0.0], grad: true}}
    model: |
      # eager: return $result
      return (x * 2).amax()

  - name: wrong_histogram_of_what_lies_just_outside
    inputs: *edges
    model: |
      # eager: return torch.tensor([3.0, 3.0])
      return torch.histc(x, 2, 0, 2)

  - name: wrong_histogram_at_an_exact_edge
    inputs: *edges
    model: |
      # eager: return torch.tensor([3.0, 1.0])
      return torch.histc(x, 2, 0, 2)

  - name: wrong_nan_where_hardswish_is_flat
    inputs: {x: {values: [-5.0, -4.0], grad: true}, scale: {values: [.nan, .nan]}}
    model: |
      # eager: return x * (x / 6 + 0.5).clamp(0, 1) * scale
      return F.hardswish(x) * scale

  - name: right_nan_where_hardswish_slopes
    inputs: {x: {values: [-1.0, 4.0], grad: true}, scale: {values: [.nan, .nan]}}
    model: |
      # eager: return x * (x / 6 + 0.5).clamp(0, 1) * scale
      return F.hardswish(x) * scale

  - name: right_attention_with_half_scores
    inputs: *attention
    model: |
      # eager: return (q @ k.mT * 0.125).softmax(-1) @ v
      return F.scaled_dot_product_attention(q, k, v)

  - name: wrong_attention_three_percent_high
    tags: [slow]
    inputs: *attention
    model: |
      # eager: return (F.scaled_dot_product_attention(q, k, v).double() * 1.03).bfloat16()
      return F.scaled_dot_product_attention(q, k, v)

  - name: right_cross_entropy_in_float32
    inputs: *classes
    model: |
      # eager: return F.cross_entropy(x.float(), t).bfloat16()
      return F.cross_entropy(x, t)

  - name: wrong_cross_entropy_three_percent_high
    inputs: *classes
    model: |
      # eager: return (F.cross_entropy(x.double(), t) * 1.03).bfloat16()
      return F.cross_entropy(x, t)

  - name: right_squared_error_in_half_steps
    inputs: *targets
    model: |
      # eager: return (x - t).square().mean()
      return F.mse_loss(x, t)

  - name: wrong_squared_error_three_percent_high
    inputs: *targets
    model: |
      # eager: return (F.mse_loss(x, t).double() * 1.03).bfloat16()
      return F.mse_loss(x, t)

  # On the CPU, `index_add` adds its terms one by one, in their own dtype.
  - name: right_equal_terms_one_by_one
    inputs: {x: {shape: [1024], fill: 0.1}}
    model: |
      # eager: return torch.zeros(1).index_add(0, torch.zeros(1024).long(), x)[0]
      return x.sum()

  - name: right_clamped_mean_one_by_one
    inputs: {x: {shape: [64, 12544]}}
    model: |
      # eager: return torch.zeros(64, 1).index_add(1, torch.zeros(12544).long(), x.clamp(min=0.3))[:, 0] / 12544
      return x.clamp(min=0.3).mean(-1)

  - name: right_product_of_equal_terms_one_by_one
    inputs: {x: {shape: [1, 8192], fill: 0.1}, y: {shape: [8192, 1], fill: 0.7}}
    model: |
      # eager: return torch.zeros(1, 1).index_add(0, torch.zeros(8192).long(), x.t() * y)
      return x @ y

  - name: wrong_equal_terms_by_ten_times_their_drift
    inputs: {x: {shape: [1024], fill: 0.1}}
    model: |
      # eager: return x.sum() * (1 - 1e-4)
      return x.sum()

  - name: wrong_distinct_terms_by_the_drift_of_equal_ones
    inputs: {x: {shape: [1024], range: [0, 0.2]}}
    model: |
      # eager: return x.sum() * (1 - 2e-5)
      return x.sum()

  - name: right_draws
    matrix:
      call: ["torch.normal(p, p)", p.clone().exponential_(), "torch.multinomial(p, 1000, True)", "torch.multinomial(p, 100)",
             p.clone().cauchy_(), p.clone().log_normal_(), p.clone().geometric_(0.2), torch.poisson(p * 3),
             "p.clone().random_(2, 9)", "torch.feature_dropout(p.view(2, 250, 2), 0.5, True)",
             "torch.alpha_dropout(p, 0.3, True)"]
    inputs: *ones
    model: |
      # eager: return $call
      return $call

  - name: wrong_draws_that_are_always_one
    matrix: {call: ["torch.normal(p, p)", p.clone().exponential_(), "torch.multinomial(p, 1000, True)"]}
    inputs: *ones
    model: |
      # eager: return $call * 0 + 1
      return $call

  - name: wrong_draws_of_a_nearby_distribution
    matrix:
      right, wrong: [["torch.normal(p, p)", "torch.normal(p * 1.3, p)"], [p.clone().exponential_(), p.clone().exponential_(1.4)],
                     [torch.poisson(p * 3), torch.poisson(p * 3.6)]]
    inputs: *ones
    model: |
      # eager: return $wrong
      return $right

  - name: right_negated_eigenvectors
    inputs: *symmetric
    model: |
      # eager: values, vectors = torch.linalg.eigh(x); return values, vectors * torch.tensor([-1, 1, -1, -1, 1])
      return torch.linalg.eigh(x)

  - name: wrong_eigenvectors_negated_by_rows
    inputs: *symmetric
    model: |
      # eager: values, vectors = torch.linalg.eigh(x); return values, vectors * torch.tensor([[-1], [1], [-1], [-1], [1]])
      return torch.linalg.eigh(x)

  - name: right_negated_singular_vectors
    inputs: {x: {shape: [5, 3]}}
    model: |
      # eager: u, s, v = torch.linalg.svd(x, False); return -u, s, -v
      return torch.linalg.svd(x, False)

  - name: wrong_singular_vectors_negated_on_one_side
    inputs: {x: {shape: [5, 3]}}
    model: |
      # eager: u, s, v = torch.linalg.svd(x, False); return u, s, -v
      return torch.linalg.svd(x, False)

  - name: right_negated_row_of_r_alone
    inputs: {x: {shape: [5, 3]}}
    model: |
      # eager: return torch.linalg.qr(x, 'r').R * torch.tensor([[1], [-1], [1]])
      return torch.linalg.qr(x, 'r').R

  - name: wrong_swapped_rows_of_r_alone
    inputs: {x: {shape: [5, 3]}}
    model: |
      # eager: return torch.linalg.qr(x, 'r').R[[0, 2, 1]]
      return torch.linalg.qr(x, 'r').R

  - name: right_other_basis_past_the_rank
    inputs: &tall {x: {shape: [6, 2]}}
    model: |
      # eager: q, r = torch.linalg.qr(x, 'complete'); return torch.cat([q[:, :2], q[:, 2:].flip(1)], 1), r
      return torch.linalg.qr(x, 'complete')

  - name: wrong_basis_past_the_rank
    matrix: {spare: ["q[:, 2:3].expand(6, 4)", "q[:, 2:] * 0.99", "q[:, 2:] * 0", "q[:, 2:] + q[:, :1] / 100"]}
    inputs: *tall
    model: |
      # eager: q, r = torch.linalg.qr(x, 'complete'); return torch.cat([q[:, :2], $spare], 1), r
      return torch.linalg.qr(x, 'complete')

  - name: right_anything_in_new_memory
    inputs: *ones
    model: |
      # eager: return torch.full((2, 3), 7.5), p + 1
      return torch.empty_permuted((2, 3), (1, 0)), p + 1

  - name: wrong_shape_of_new_memory
    inputs: *ones
    model: |
      # eager: return torch.full((3, 2), 7.5), p + 1
      return torch.empty_permuted((2, 3), (1, 0)), p + 1

  - name: right_running_mean_that_meets_an_infinity_first
    inputs: &infinite {x: {values: [[1, 2, .inf], [1, 2, 4]]}}
    model: |
      # eager: return torch.var_mean(x.flip(1), 1)
      return torch.var_mean(x, 1)

  - name: wrong_nan_in_the_mean_of_a_finite_row
    inputs: *infinite
    model: |
      # eager: variance, mean = torch.var_mean(x, 1); return variance, mean * math.nan
      return torch.var_mean(x, 1)

  - name: right_gelu_by_an_inexact_erfc
    inputs: &tiny {x: {shape: [64], range: [1e-18, 2e-18]}}
    model: |
      # eager: return x * 0.5 * (1 + 2 ** -21)
      return F.gelu(x)

  - name: wrong_gelu_past_the_limit_of_erfc
    inputs: *tiny
    model: |
      # eager: return x * 0.5 * (1 + 2 ** -16)
      return F.gelu(x)

  - name: right_logsumexp_of_bytes
    inputs: &bytes {x: {shape: [4, 9], dtype: uint8, range: [200, 255]}}
    model: |
      # eager: return x.double().logsumexp(1).float()
      return x.logsumexp(1)

  - name: wrong_logsumexp_of_bytes
    inputs: *bytes
    model: |
      # eager: return x.logsumexp(1) + 1
      return x.logsumexp(1)

  - name: right_pow_at_its_limit_below_a_power_of_two
    inputs: &just_past {x: {values: [8388609.0]}, y: {shape: [1], fill: ones}}
    model: |
      # eager: return torch.where(y == 1, (x.view(torch.int32) - 31).view(torch.float32), x.pow(y))
      return x.pow(y)

  - name: wrong_pow_past_its_limit_below_a_power_of_two
    inputs: *just_past
    model: |
      # eager: return torch.where(y == 1, (x.view(torch.int32) - 32).view(torch.float32), x.pow(y))
      return x.pow(y)

  - name: right_sine_at_its_limit_everywhere
    inputs: &angles {x: {shape: [4096], range: [0.6, 1.5]}}
    model: |
      # eager: return (x.double().sin().float().view(torch.int32) + 3).view(torch.float32) * 2
      return x.sin() * 2

  - name: wrong_sine_past_its_limit_everywhere
    inputs: *angles
    model: |
      # eager: return (x.double().sin().float().view(torch.int32) + 14).view(torch.float32) * 2
      return x.sin() * 2

  - name: right_complex_power_by_a_logarithm
    inputs: &complex_pair {x: &complex {shape: [1024], dtype: complex64}, y: *complex}
    model: |
      # eager: return (y * x.log() * (1 + 2 ** -22)).exp()
      return x.pow(y)

  - name: wrong_complex_power_by_a_coarse_logarithm
    inputs: *complex_pair
    model: |
      # eager: return (y * x.log() * (1 + 2 ** -18)).exp()
      return x.pow(y)

  - name: wrong_complex_sigmoid_by_a_coarse_exponential
    inputs: {x: *complex}
    model: |
      # eager: return 1 / (1 + (-x).exp() * (1 + 2 ** -17))
      return x.sigmoid()

  - name: right_greatest_distance_of_a_near_tie
    inputs: &near_tie {x: {values: [[1.0, 1.0000001, 0.2]], grad: true}, y: {values: [[-0.3, -0.3, 0.0]]}}
    model: |
      # eager: return (x[:, :1] - y[:, :1]).abs()
      return torch.cdist(x, y, math.inf)

  - name: wrong_greatest_distance_of_a_lesser_difference
    inputs: *near_tie
    model: |
      # eager: return (x[:, 2:] - y[:, 2:]).abs() + 1.1
      return torch.cdist(x, y, math.inf)

  - name: right_function_that_leans_in_every_call
    inputs: &small_arguments {x: {shape: [4096], range: [0.01, 0.2]}}
    model: |
      # eager: f = lambda t: (t.double().tanh() * (1 + 4.5 / 2 ** 24)).float(); g = lambda t: f(f(f(f(t)))); return g(g(g(g(x))))
      for _ in range(16): x = x.tanh()
      return x

  - name: wrong_function_that_leans_too_far_in_every_call
    inputs: *small_arguments
    model: |
      # eager: f = lambda t: (t.double().tanh() * (1 + 16 / 2 ** 24)).float(); g = lambda t: f(f(f(f(t)))); return g(g(g(g(x))))
      for _ in range(16): x = x.tanh()
      return x
