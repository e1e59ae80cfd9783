# Where Inductor in PyTorch 2.15.0 differs from eager on an x86-64 CPU with AVX-512, in basics.yaml, behaviour.yaml,
# passes.yaml, found_by_fuzzing.yaml and the cases that `ci/inductor-sample` runs. Other stock cases may fail for the same causes.
# `python inductor_repros.py NAME` shows each with PyTorch alone.
version: 1
device: torch:inductor
expectations:
  - case: basics::unary[op=atanh,low=-0.999,high=0.999,dtype=float32]
    outcome: mismatch
    message: "output 0: * elements are off"
    symptom: wrong-values
    max_error: 9.0e-7
    max_share: 0.06
    reason: >-
      Its vectorized atanh is the logarithm of (1 + x) / (1 - x), which cancels near zero. For 1e-4 it gives
      1.000066e-4, which is 905 ULP off. Repro: atanh.
  - case: "binary::float_divisions[call=x % y,dtype=float16,fill=offset,divisor=scales]"
    outcome: mismatch
    message: "output *: * elements are off"
    symptom: wrong-values
    max_error: 2.0e-4
    max_share: 0.6
    reason: "Its remainder is a - b * floor(a / b), which loses digits where the quotient is large. Repro: remainder."
  - case: "binary::float_divisions[call=x % y,dtype=float32,fill=ties,divisor=ties]"
    outcome: mismatch
    message: "the sign of zero differs"
    symptom: sign-of-zero
    max_share: 0.9
    reason: "A remainder of zero loses its sign. Repro: remainder_of_zero."
  - case: "binary::quotients_just_below_a_whole_number[call=x % y,dtype=float32]"
    outcome: mismatch
    message: "output *: * elements are off"
    symptom: not-finite
    max_error: 2.0e-5
    reason: "Its remainder by an infinity is NaN. Repro: remainder_by_infinity."
  - case: "binary::python_numbers[call=x % -2.5,dtype=float32,fill=specials]"
    outcome: mismatch
    message: "the sign of zero differs"
    symptom: sign-of-zero
    max_share: 0.5
    reason: "A remainder of zero loses its sign. Repro: remainder_of_zero."
  - case: "device_limits::functions_over_their_range[low=0,high=1031798784]"
    outcome: mismatch
    message: "output *: * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.5
    reason: "Its vectorized erf has an absolute error of 1e-7, which is 5% of the result at 1e-6. Repro: erf."
  - case: "dynamic::elementwise_and_reductions[layout=contiguous]"
    outcome: expectation
    message: "`compiles` is 2"
    reason: "It compiles a sum again when the size passes a threshold. Repro: recompiles."
  - case: "elementwise::divisions[dtype=int64]"
    outcome: mismatch
    message: "the sign of zero differs"
    symptom: sign-of-zero
    max_share: 0.07
    reason: "A remainder of zero loses its sign. Repro: remainder_of_zero."
  - case: "gradients::unary[ops=x.asin(), x.acos(), x.atanh(), x.tan(), (x + 2).acosh(), x.floor(), x.sign(), 2 \\*\\* x,low=-0.95,high=0.95,dtype=float32]"
    outcome: mismatch
    message: "output *: * elements are off"
    symptom: wrong-values
    max_error: 1.0e-6
    max_share: 0.02
    reason: "Its vectorized atanh cancels near zero. Repro: atanh."
  - case: "gradients::casts_and_mixed_dtypes"
    outcome: mismatch
    message: "output *: * elements are off"
    symptom: wrong-values
    max_error: 3.0e-2
    max_share: 0.7
    reason: "It drops a cast to a half type and back, so the values are not rounded. Repro: dropped_cast."
  - case: "pooling::gradient_of_averages[call=F.avg_pool2d(x, (2, 4), 2, (0, 2), True),shape=[2,3,13,19],fill=random]"
    outcome: mismatch
    message: "the gradient of `x`"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.4
    reason: "With `ceil_mode`, its gradient divides a window that overhangs the edge by the whole window's size. Repro: pooling_gradient."
  - case: "reductions::extremes_of_booleans"
    outcome: mismatch
    message: "has shape []"
    symptom: shape
    reason: "It takes `any` over no dims for `any` over all. Repro: any_over_no_dims."
  - case: "reductions::extremes_of_integers[call=x.amin(-1, True),dtype=int8,fill=offset]"
    outcome: mismatch
    message: "output *: * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "Its minimum of int8 values counts the zeros that pad the last vector. Repro: int8_minimum."
  - case: "refusals::dtypes_that_do_not_fit[call=i.char() \\*\\* 300,error=overflow]"
    outcome: expectation
    message: "the device accepted what eager refuses"
    reason: "It accepts an exponent that does not fit the dtype. Repro: power_overflow."
  - case: "refusals::values_that_do_not_fit[call=x \\* int(x.sum() / 0),error=cannot convert]"
    outcome: expectation
    message: "the device accepted what eager refuses"
    reason: "It converts an infinity to an integer. Repro: int_of_infinity."
  - case: "refusals::assigned_number_overflows[index=[0]]"
    outcome: expectation
    message: "the device accepted what eager refuses"
    reason: "It assigns a number that does not fit the dtype. Repro: assignment_overflow."
  - case: "unary::floats[op=atanh,dtype=bfloat16,fill=ties]"
    outcome: mismatch
    message: "the sign of zero differs"
    symptom: sign-of-zero
    max_share: 0.3
    reason: "Its vectorized atanh of -0 is +0. Repro: atanh_of_zero."
  - case: "unary::floats[op=atanh,dtype=float64,fill=ties]"
    outcome: mismatch
    message: "the sign of zero differs"
    symptom: sign-of-zero
    max_share: 0.3
    reason: "Its vectorized atanh of -0 is +0. Repro: atanh_of_zero."
  - case: "unary::any_size[op=erf]"
    outcome: mismatch
    message: "output *: * elements are off"
    symptom: wrong-values
    max_error: 6.0e-6
    max_share: 0.5
    reason: "Its vectorized erf has an absolute error of 1e-7, which is 5% of the result at 1e-6. Repro: erf."
  - case: found_by_fuzzing::write_to_unfolded_bools
    outcome: compile
    message: "CppCompileError"
    reason: >-
      It writes the windows back by adding them up. Here that gives C++ which does not compile, and in the repro it
      clears the rows that no window covers. Repro: unfolded_bools.
  - case: found_by_fuzzing::maximum_with_a_written_int8
    outcome: compile
    message: "CppCompileError"
    reason: "In its C++, `abs` of an int8 is an int, which `maximum` does not take beside an int8. Repro: int8_absolute."
  - case: found_by_fuzzing::minimum_of_added_bools
    outcome: compile
    message: "CppCompileError"
    reason: "Its C++ reduces masks of two widths, which does not compile. Repro: added_bools."
  - case: found_by_fuzzing::erf_of_small_values
    outcome: mismatch
    message: "output 0: * elements are off"
    symptom: wrong-values
    max_error: 3.0e-6
    reason: "Its vectorized erf has an absolute error of 1e-7. Repro: erf."
  - case: found_by_fuzzing::gradient_through_a_half_cast
    outcome: mismatch
    message: "output 0: * elements are off"
    symptom: wrong-values
    max_error: 9.0e-2
    reason: "It drops a cast to a half type and back, so the values are not rounded. Repro: dropped_cast."
  - case: "found_by_fuzzing::gradient_that_arrives_infinite[call=F.softshrink(x),*]"
    outcome: mismatch
    message: "the gradient of `x`: * elements are off"
    symptom: not-finite
    max_share: 0.7
    reason: "Where `softshrink` is flat, it multiplies the gradient by 0, which makes NaN of an infinite one. Repro: flat_softshrink."
  - case: behaviour::times_one
    outcome: mismatch
    message: "output 0 shares memory with the input `x`"
    symptom: other
    reason: "It returns the input itself, so a write to the result changes the caller's tensor. Repro: aliased_input."
  - case: "views::copies_keep_every_bit[call=aten.native_dropout(x, 0.5, False),dtype=bfloat16,fill=edges]"
    outcome: mismatch
    message: "output 0 shares memory with the input `x`"
    symptom: other
    reason: "Out of training, `native_dropout` returns the input itself, and not a copy. Repro: aliased_dropout."
  - case: behaviour::float_that_changes
    outcome: mismatch
    message: "at step 3: output 0: * elements are off"
    symptom: wrong-values
    max_error: 3.0e0
    reason: "From the third value of a Python float on, it keeps the second as `eps`. Repro: changing_float."
  - case: "behaviour::copy_of_an_input[call=x + 0]"
    outcome: mismatch
    message: "output 0 shares memory with the input `x`, and eager's does not"
    symptom: other
    reason: "It drops an operation that changes no value, and returns its operand itself. Repro: aliased_input."
  - case: "behaviour::copy_of_an_input[call=x - 0]"
    outcome: mismatch
    message: "output 0 shares memory with the input `x`, and eager's does not"
    symptom: other
    reason: "It drops an operation that changes no value, and returns its operand itself. Repro: aliased_input."
  - case: "behaviour::copy_of_an_input[call=x / 1]"
    outcome: mismatch
    message: "output 0 shares memory with the input `x`, and eager's does not"
    symptom: other
    reason: "It drops an operation that changes no value, and returns its operand itself. Repro: aliased_input."
  - case: "behaviour::copy_of_a_constant"
    outcome: mismatch
    message: "output 1 shares memory with the constant `w`, and eager's does not"
    symptom: other
    reason: "It drops an operation that changes no value, and returns its operand itself. Repro: aliased_input."
  - case: "behaviour::winner_that_changes_its_type"
    outcome: mismatch
    message: "output 1 has dtype float32, but eager's has int32"
    symptom: dtype
    reason: "The lesser of a dynamic size and a float is always a float. Repro: lesser_of_two_types."
  - case: "arrangements::aliased_inputs"
    outcome: mismatch
    message: "output 0: * elements are off"
    symptom: wrong-values
    max_error: 2.0e-1
    reason: "It reads a view of an input that it writes to from the start of their memory. Repro: overlapping_inputs."
  - case: "training::autocast_switched_off"
    outcome: mismatch
    message: "the gradient of `w`: * elements are off"
    symptom: wrong-values
    max_error: 4.0e-2
    reason: "The backward pass runs under the outer autocast, also where the model has switched that off. Repro: autocast_switched_off."
  - case: "found_by_fuzzing::tie_with_a_rounded_0d_tensor"
    outcome: mismatch
    message: "the gradient of `x`: 2 of 5 elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: &unrounded "It does not round a 0-d operand to the half type of the other. Repro: unrounded_0d_operand."
  - case: "found_by_fuzzing::logic_with_a_0d_tensor_that_promotion_makes_zero"
    outcome: mismatch
    message: "output 0: 2 of 2 elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: *unrounded
