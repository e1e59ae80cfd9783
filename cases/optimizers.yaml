# Operators over lists of tensors, and the steps of optimizers.
version: 1
x-lists: &lists
  a: {shape: [5, 33], dtype: $dtype}
  b: {shape: [70], dtype: $dtype}
  c: {shape: [5, 33], dtype: $dtype, layout: transposed}
  d: {shape: [70], dtype: $dtype}
x-hard-lists: &hard_lists
  a: {shape: [3, 400], dtype: $dtype, fill: $fill, layout: strided}
  b: {shape: [1200], dtype: $dtype, fill: $fill, layout: strided}
  c: {shape: [3, 400], dtype: $dtype, fill: $fill, layout: transposed}
  d: {shape: [1200], dtype: $dtype, fill: $fill, layout: strided}
cases:
  - name: foreach_of_one_list
    matrix: {op: &of_one_list [abs, ceil, cos, erf, exp, expm1, frac, lgamma, log1p, neg, reciprocal, round, rsqrt, sigmoid, sign, sqrt, tanh], dtype: [bfloat16, float32]}
    inputs: *lists
    model: |
      torch._foreach_${op}_([c, d])
      return torch._foreach_$op([a, b])

  - name: foreach
    matrix:
      "op, arguments": &with_arguments
        - [add, "others, alpha=0.5"]
        - [sub, "[1.5, 2]"]
        - [mul, "d[0]"]
        - [div, "3"]
        - [pow, "2"]
        - [maximum, others]
        - [clamp_max, "0.5"]
        - [lerp, "others, 0.25"]
        - [addcmul, "others, others, 0.5"]
        - [addcdiv, "others, others[:1] + [d + 9], [2, 3]"]
      dtype: [float16, float32]
    inputs: *lists
    model: &both_forms |
      others = [c, d]
      results = torch._foreach_$op([a, b], $arguments)
      torch._foreach_${op}_([a, b], $arguments)
      return results

  - name: clipping_gradients
    matrix: {dtype: [bfloat16, float32]}
    inputs: *lists
    model: |
      total = torch.linalg.vector_norm(torch.stack(torch._foreach_norm([a, b])))
      torch._foreach_mul_([a, b], (1 / (total + 1e-6)).clamp(max=1))
      torch._foreach_copy_([c], [a])
      torch._foreach_zero_([d[:9]])
      return total, torch._foreach_max([a, b])

  - name: foreach_of_mixed_dtypes
    inputs: {a: {shape: [40], dtype: float64, grad: true}, b: {shape: [40], grad: true}, c: {shape: [40], dtype: float16, grad: true}}
    model: return torch._foreach_sin(torch._foreach_mul([a, b, c], 1.7))

  - name: fused_steps
    matrix:
      step: &steps
        - _fused_adam_(*adam, lr=0.01, beta1=0.9, beta2=0.999, weight_decay=0.1, eps=1e-8, amsgrad=False, maximize=False)
        - _fused_adamw_(*adam[:4], [peak], [count], lr=0.01, beta1=0.9, beta2=0.95, weight_decay=0.1, eps=1e-8, amsgrad=True, maximize=True)
        - _fused_sgd_([w], [g], [mean], weight_decay=0.1, momentum=0.9, lr=0.1, dampening=0.2, nesterov=False, maximize=False, is_first_step=False)
        - _fused_sgd_([w], [g], [mean], weight_decay=0.0, momentum=0.9, lr=0.1, dampening=0.0, nesterov=True, maximize=True, is_first_step=True)
        - _fused_adagrad_([w], [g], [square], [count], lr=0.1, lr_decay=0.01, weight_decay=0.1, eps=1e-10, maximize=False)
      dtype: [float32, float64]
    inputs:
      w: &state {shape: [5, 33], dtype: $dtype}
      g: *state
      mean: *state
      square: &squares {shape: [5, 33], dtype: $dtype, range: [0.1, 2]}
      peak: *squares
      count: {values: 3}
    model: &one_step |
      adam = [w], [g], [mean], [square], [], [count]
      torch.$step
      return w * 1

  - name: fused_steps_under_a_gradient_scaler
    matrix:
      step:
        - _fused_adam_(*adam, lr=0.01, beta1=0.9, beta2=0.999, weight_decay=0.1, eps=1e-8, amsgrad=False, maximize=False, grad_scale=scale, found_inf=found)
        - _fused_adamw_(*adam, lr=0.01, beta1=0.9, beta2=0.999, weight_decay=0.1, eps=1e-8, amsgrad=False, maximize=False, grad_scale=scale, found_inf=found)
        - _fused_sgd_([w], [g], [mean], weight_decay=0.1, momentum=0.9, lr=0.1, dampening=0.2, nesterov=False, is_first_step=False, maximize=False, grad_scale=scale, found_inf=found)
        - _fused_adagrad_([w], [g], [square], [count], lr=0.1, lr_decay=0.01, weight_decay=0.1, eps=1e-10, maximize=False, grad_scale=scale, found_inf=found)
        - _fused_adagrad_([w], [g], [square], [count], lr=count / 30, lr_decay=0.0, weight_decay=0.0, eps=1e-10, maximize=True, grad_scale=scale, found_inf=found)
      found: [0, 1]
    inputs: {w: &weights {shape: [5, 33]}, g: *weights, mean: *weights, square: {shape: [5, 33], range: [0.1, 2]}, count: {values: 3},
             scale: {values: 24}, found: {values: $found}}
    model: |
      adam = [w], [g], [mean], [square], [], [count]
      torch.$step
      return w * 1

  - name: foreach_of_one_list_in_depth
    tags: [depth]
    matrix: {op: *of_one_list, dtype: [bfloat16, float32], fill: [specials, scales]}
    inputs: *hard_lists
    model: |
      torch._foreach_${op}_([c, d])
      return torch._foreach_$op([a, b])

  - name: foreach_in_depth
    tags: [depth]
    matrix: {"op, arguments": *with_arguments, dtype: [float16, float32], fill: [specials]}
    inputs: *hard_lists
    model: *both_forms

  - name: foreach_gradients
    tags: [depth]
    matrix:
      call: ["abs([a, b])", "cos([a, b])", "erf([a, b])", "exp([a, b])", "expm1([a, b])", "neg([a, b])", "reciprocal([a, b])", "sigmoid([a, b])",
             "tanh([a, b])", "add([a], [b], alpha=0.5)", "sub([a], [b])", "mul([a], [b])", "div([a], [b])", "maximum([a], [b])",
             "lerp([a], [b], 0.25)", "addcmul([a], [b], [c], 0.5)", "addcdiv([a], [b], [c], 0.5)"]
    inputs: {a: &tracked {shape: [5, 33], grad: true}, b: *tracked, c: *tracked}
    model: return torch._foreach_$call

  - name: fused_steps_in_depth
    tags: [depth]
    matrix: {step: *steps, dtype: [float32, float64]}
    inputs:
      w: &long_state {shape: [3, 400], dtype: $dtype, fill: specials}
      g: *long_state
      mean: *long_state
      square: &long_squares {shape: [3, 400], dtype: $dtype, range: [0.1, 2]}
      peak: *long_squares
      count: {values: 3}
    model: *one_step
