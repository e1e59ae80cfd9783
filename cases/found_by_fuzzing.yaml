# Shrunk from random models that once failed, for a fault in a compiler or a false alarm of the verdict.
version: 1
cases:
  - name: gradient_of_a_write_through_detach
    inputs: {x: {shape: [5], grad: true}, y: {shape: [5], grad: true}}
    model: |
      a = x * 2
      b = a.detach()
      b.copy_(y)
      b[1:] *= 3
      return a + 1, b

  - name: write_to_a_widened_copy
    inputs: {x: {shape: [67]}, w: {shape: [67]}}
    model: |
      y = x.double()
      y += 1
      return x @ w, y

  - name: difference_that_may_round_to_zero
    tags: [degenerate]
    inputs: {x: {shape: [19, 67], dtype: float64, layout: expanded}}
    model: |
      centred = x - x.mean(0)
      return centred.logical_not(), centred == 0, centred.bool()

  - name: gradient_of_a_norm_over_two_elements
    matrix:
      call: ["F.layer_norm(x, [2])", "F.rms_norm(x[:, :1], [1], eps=1e-5)", "F.group_norm(x, 1)"]
    inputs: {x: {shape: [67, 2], grad: true}}
    model: return $call + x / 64

  - name: write_after_a_half_norm
    inputs: {x: {shape: [67], dtype: bfloat16, grad: true}}
    model: |
      y = x * 2
      normed, grown = F.rms_norm(y, [67]), y.expm1()
      y[0] = 0
      return normed, grown

  - name: write_to_a_flattened_masked_fill
    inputs: {x: {shape: [5, 7], layout: transposed}, mask: {shape: [5, 7], dtype: bool, layout: transposed}}
    model: |
      y = x.masked_fill(mask, 2)
      y.flatten().add_(1)
      return y

  - name: write_after_a_maximum_with_indices
    inputs: {x: {shape: [5, 7], grad: true}}
    model: |
      y = x * 2
      largest, _ = y.max(1)
      y.add_(1)
      return largest, y

  - name: gradient_of_hypot_at_the_origin
    inputs: {x: {values: [0.0, 3.0, 0.0, -1.0], grad: true}, y: {values: [0.0, 4.0, 2.0, 0.0], grad: true}}
    model: return torch.hypot(x, y)

  - name: norm_of_equal_elements
    tags: [degenerate]
    inputs: {x: {shape: [67, 1]}}
    model: return F.group_norm(x.expand(67, 3).contiguous(), 1) + x / 4096

  - name: gradient_through_a_half_cast
    inputs: {x: {shape: [67], grad: true}, y: {shape: [67]}}
    model: return x.bfloat16().float() * y + x

  - name: zeros_that_meet_after_promotion
    matrix:
      op: [minimum, maximum]
    inputs: {x: {values: [-0.0, 0.0, 2.0]}, y: {values: [0, 0, 1], dtype: bool}}
    model: return torch.$op(y, x), torch.$op(x, y)

  - name: gradient_at_two_kinks
    tags: [degenerate]
    inputs:
      x: {values: [-0.4459100962, 0.5540899038, 1.5540899038, 2.554090023, 3.554090023, 4.554090023, 5.554090023], grad: true}
    model: return F.layer_norm(x, [7]).clamp(max=1).relu()

  - name: norm_of_one_extreme_element
    matrix:
      size: [1, n]
      order: [2, 3]
    dims: {n: {min: 1, max: 4, sizes: [1]}}
    inputs: {x: {values: [[2.0e-39], [-3.0e30], [0.5]]}, y: {shape: [$size], fill: ones}}
    model: return torch.linalg.vector_norm(x * y, $order, 1)

  - name: shares_of_a_gradient_that_cancel
    tags: [partly-degenerate]
    matrix:
      dtype: [float16, float32]
    inputs: {x: {shape: [67, 67], dtype: $dtype, grad: true}}
    model: |
      y = x[None]
      difference = y - x
      return y.softmax(2), difference

  - name: deviation_whose_squares_underflow
    tags: [degenerate]
    inputs: {x: {values: [[1.0e-40, 0.5], [-2.0e-40, 0.25]]}}
    model: return x.std(0, correction=0)

  - name: chain_of_signed_zeros
    tags: [degenerate]
    inputs: {x: {shape: [67]}, zero: {values: [0.0]}}
    model: |
      y = F.mish(zero * x)
      y = y - y.amax(0)
      y = y - y.mean()
      return y - y.mean()

  - name: product_of_products_of_zeros
    tags: [degenerate]
    inputs: {x: {shape: [67, 1], fill: -0.0}, v: {shape: [1, 1], fill: ones}, w: {shape: [1, 3], fill: ones}}
    model: return (x @ v) * (x @ w)

  - name: minimum_among_many_near_ties
    tags: [degenerate]
    inputs: {x: {shape: [3, 1, 9], dtype: float64}, y: {shape: [3, 67, 9], dtype: float64}, steps: {shape: [16, 1], dtype: float64}}
    model: return ((x + steps * 1e-16) @ y.mT).min(-2).indices

  - name: infinities_of_both_signs_from_a_norm
    tags: [degenerate]
    inputs: {x: {shape: [4, 2, 8]}, weight: {values: [-.inf, 0.3]}, bias: {shape: [2]}}
    model: |
      y = F.group_norm(x, 1, weight, bias)
      return y - y.amax(0, keepdim=True)

  - name: products_of_zeros_of_either_sign
    tags: [degenerate]
    inputs: {x: {shape: [67, 1], fill: zeros}, v: {shape: [1, 1024]}, w: {shape: [1, 1024]}}
    model: |
      y = x * 0.1
      return (y @ v) * (y @ w), (y * v).sum(0, keepdim=True) * (y @ w)

  - name: attention_over_infinite_keys
    tags: [degenerate]
    inputs: {query: {values: [[[0.0, 1.0], [0.5, -1.0]]]}, key: {values: [[[.inf, 1.0]]]}}
    model: return F.scaled_dot_product_attention(query, key, key), F.scaled_dot_product_attention(query, key, key.sign())

  - name: gradient_of_a_shift_that_changes_nothing
    tags: [degenerate]
    matrix:
      call:
        - x.std(1, correction=0)
        - x.var(1, keepdim=True)
        - torch.std_mean(x)[0]
        - F.layer_norm(x, [3])
        - F.batch_norm(x, None, None, training=True)
    inputs: {shift: {shape: [], grad: true}, x: {shape: [2, 3], range: [1000, 1001]}}
    model: |
      x -= shift
      return $call

  - name: half_gradient_of_a_shift_in_place
    tags: [degenerate]
    inputs: {shift: {shape: [], dtype: float16, grad: true}, x: {shape: [5, 7], dtype: float16}}
    model: |
      x -= shift
      return x.std(1)

  - name: exclusive_or_of_two_that_may_round_to_zero
    tags: [degenerate]
    inputs: {x: {values: [[1.0, -0.9], [1.0, -0.9], [1.0, -0.9]]}}
    model: |
      y = x.std(0, correction=0, keepdim=True)
      return torch.logical_xor(y @ y.mT, y), torch.logical_xor(y, y.flip(1))

  - name: gradient_of_attention_to_one_large_key
    about: The derivative by the winning score cancels, and its rounding is multiplied by the key.
    tags: [degenerate]
    inputs: {query: {values: [[-1.54]], grad: true}, keys: {values: [[-9.5], [-0.5]]}}
    model: |
      y = F.scaled_dot_product_attention(query, keys, keys)
      return y * y

  - name: gradients_of_sharp_attention
    matrix: {dtype: [float32, float64]}
    inputs:
      query: {shape: [2, 9, 9], dtype: $dtype, grad: true}
      keys: {shape: [2, 2, 9, 9], dtype: $dtype, range: [-80, 80], grad: true}
    model: return F.scaled_dot_product_attention(query, keys, keys)

  - name: gradient_of_running_extremes_among_near_ties
    matrix: {op: [cummax, cummin], dtype: [float16, bfloat16]}
    inputs: {x: {shape: [64, 9], dtype: $dtype, range: [2.3, 2.5], grad: true}}
    model: return x.sigmoid().$op(1).values

  - name: gradient_of_an_extreme_among_many_near_ties
    about: Rounding decides which of more elements than there are replays share the gradient.
    tags: [degenerate]
    matrix: {call: ["amax(1)", "amin(1, keepdim=True)", "max()", "min()"], dtype: [float16, float32]}
    inputs: {x: {shape: [8, 300], dtype: $dtype, range: [1, 2], grad: true}}
    model: return (x.sin() ** 2 + x.detach().cos() ** 2).$call

  - name: tests_for_a_zero_that_only_rounding_gives
    about: Where one logit is far ahead, eager's logarithm is 0 and the truth is not. In the last row the order of the sum decides.
    matrix: {call: ["y.logical_and(x)", "y.logical_or(y)", y.logical_not(), y.bool(), y == 0]}
    inputs:
      x: {values: [[47.1, 4.81, 13.9, 14.4, 7.89, 6.31], [7.89, 2.62, 8.77, -5.1, 25.8, 7.53]]}
    model: |
      y = x.log_softmax(1)
      return $call

  - name: gradient_that_arrives_infinite
    about: Its terms must not cancel into NaN, and where an operator is flat, not even NaN gets through.
    tags: [degenerate]
    matrix:
      call: [F.hardswish(x), F.softshrink(x), F.silu(x), F.mish(x), F.logsigmoid(x), x.logit(), (x / 7.1).sinc(), x.xlogy(x - 1),
             x.logaddexp(x.detach() / 2), x.logaddexp2(x.detach() / 2), x.detach() % (x + 0.7)]
      gradient: [inf, nan]
    inputs: {x: {values: [-30, -4, -3, -2, -1, -0.2, 0, 0.2, 1, 3, 4, 7], dtype: float32, grad: true}}
    model: return ($call) * float("$gradient")

  - name: gradient_of_xlogy_at_zero
    inputs: {x: {values: [0.0, 0.0, 0.0, 2.0], grad: true}, y: {values: [3.0, -1.0, 0.0, 3.0]}}
    model: return x.xlogy(y)

  - name: sum_of_a_normalized_constant
    about: The mean's rounding is common to the row.
    tags: [degenerate]
    inputs: {x: {values: [0.3426842971858821], dtype: float64}}
    model: return F.layer_norm(x.repeat(13), [13]).sum()

  - name: slope_whose_sigmoid_underflows
    tags: [degenerate]
    inputs: {x: {shape: [64, 67], range: [-92, -88.2]}, bias: {shape: [67], range: [0, 0.1], grad: true}}
    model: return F.silu(x + bias) * 100

  - name: write_to_half_keys_after_attention
    about: Eager saved widened copies for the query's gradient.
    inputs:
      query: {shape: [5, 8], dtype: bfloat16, grad: true}
      keys: {shape: [1, 1, 7, 8], dtype: bfloat16}
    model: |
      y = F.scaled_dot_product_attention(query, keys, keys)
      keys.mul_(2)
      return y, keys.logsumexp(-1)

  - name: attention_with_subnormal_probabilities
    inputs:
      query: {shape: [1, 1, 67, 2], range: [-103, -98]}
      keys: {values: [[[[0.0, 0.0], [1.0, 0.0]]]]}
      values: {values: [[[[0.0, 1.0], [50.0, 1.0]]]]}
    model: return F.scaled_dot_product_attention(query, keys.repeat(1, 1, 17, 1), values.repeat(1, 1, 17, 1), scale=1.0)

  - name: nan_gradient_at_a_zero_vector
    matrix: {call: ["torch.linalg.vector_norm(x, 2, 1)", "F.pairwise_distance(x, torch.zeros(2), eps=0)", "torch.cdist(x, torch.zeros(1, 2))"]}
    inputs: {x: {values: [[0.2, 0.6], [0.0, 0.0]], grad: true}}
    model: |
      length = $call
      return torch.hypot(length, length)

  - name: layout_of_a_convolution_in_one_dim
    about: Where eager puts the channels last, `flatten` copies.
    matrix:
      channels, input, weight: [[1, channels_last, contiguous], [3, channels_last, contiguous], [3, contiguous, channels_last]]
    inputs:
      x: {shape: [2, $channels, 9], layout: $input}
      w: {shape: [4, $channels, 3], layout: $weight}
    model: |
      y = F.conv1d(x, w)
      return y.flatten(1), y

  - name: second_derivative_near_zero
    about: Differentiated, the two halves of (1 - y) * (1 + y) cancel.
    matrix: {op: [tanh, asin, acos, atanh]}
    inputs: {x: {values: [1.0e-6, -3.0e-4, 0.01, 0.7], grad: true}}
    model: |
      slope, = torch.autograd.grad(x.$op().sum(), x, create_graph=True)
      return slope

  - name: gradient_of_an_infinite_variance
    inputs: {x: {values: [[1, -.inf], [1, 2], [3, 7], [-2, 0.5]], grad: true}}
    model: return x.var(1)

  - name: trapezoid_with_an_infinite_end
    inputs: {x: {values: [[.inf, 1, 2], [1, .inf, 2], [1, 2, 4]]}}
    model: return torch.trapezoid(x, dx=0.5)

  - name: equal_rows_of_one_storage
    about: They are one value, and must still be two pieces of memory.
    tags: [degenerate]
    inputs: {x: {shape: [2, 3]}}
    model: |
      zeros = torch.zeros_like(x)
      return zeros[0], zeros[1]

  - name: tie_with_a_rounded_0d_tensor
    about: The limit rounds to 0.30078125, which two of the elements are.
    matrix: {op: [minimum, maximum, fmin, fmax, clamp_min, clamp_max]}
    inputs: {x: {values: [0.30078125, -1, 2, 0.30078125, 0.5], dtype: bfloat16, grad: true}, limit: {values: 0.3, grad: true}}
    model: return torch.$op(x, limit)

  - name: write_after_a_second_reshape_that_joins_nothing
    matrix: {again: [flatten(1), "reshape(1, 1, -1)", "reshape(n, 2)"]}
    dims: {n: {min: 1, max: 20}}
    inputs: {x: {shape: [1, n, 2], layout: transposed}}
    model: |
      n = x.shape[1]
      flat = x.flatten(1)
      again = flat.$again
      again[0] = 1
      return flat, x + 1

  - name: subnormal_slope
    matrix: {of: [softplus(x), mish(x), logsigmoid(-x)]}
    inputs: {x: {values: [-100, -90, -1, 0, 3], grad: true}}
    model: return F.$of

  - name: logic_with_a_0d_tensor_that_promotion_makes_zero
    inputs: {x: {values: [1, 0], dtype: float16}, tiny: {values: 1e-20}, bytes: {values: [1, 0], dtype: uint8}, wide: {values: 256, dtype: int64}}
    model: return x.logical_xor(tiny), x.logical_or(tiny), bytes.logical_xor(wide), ~bytes.logical_and(wide)

  - name: second_derivative_of_a_tiny_sigmoid
    inputs: {x: {values: [-80, -50, -1, 2], grad: true}}
    model: return torch.autograd.grad(x.sigmoid().sum(), x, create_graph=True)

  # These fail on Inductor: see its expectations.
  - name: write_to_unfolded_bools
    inputs: {x: {shape: [4, 4], dtype: bool}, y: {values: true, dtype: bool}}
    model: |
      windows = x.unfold(0, 2, 3)
      windows *= y
      return y

  - name: maximum_with_a_written_int8
    inputs: {x: {values: [2], dtype: int8}, y: {values: -5, dtype: int8}}
    model: return torch.maximum(x, y.abs_())

  - name: minimum_of_added_bools
    inputs: {x: {values: [true, true], dtype: bool}}
    model: return (x + x).min(-1).values

  - name: erf_of_small_values
    inputs: {x: {values: [-0.03, 0.004, -0.8, 0.5]}}
    model: return x.erf()
