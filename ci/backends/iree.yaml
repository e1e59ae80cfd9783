# Where IREE 3.14.0 differs from eager in sample.txt, on an x86-64 CPU with AVX-512.
# The reasons are read off the results, and not traced in its source.
version: 1
expectations:
  - case: "activations::floats[call=F.silu(x),dtype=float16,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "activations::floats[call=F.mish(x),dtype=float16,fill=bits]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-1
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "activations::every_half_value[call=F.selu(x),dtype=bfloat16]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 8.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "activations::gradient[call=F.leaky_relu(x, 0.25),dtype=float32,fill=random]"
    outcome: mismatch
    message: "the gradient of `x`: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "Its gradient of leaky_relu is wrong below zero."
  - case: "basics::even_and_odd_columns[dtype=float32]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 4.0e-6
    max_share: 0.006
    reason: "Its sine and cosine have an absolute error of about 2e-7."
  - case: "binary::integers[op=atan2,dtype=int8,fill=edges]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_share: 0.2
    reason: "Its atan2 of two zeros is NaN."
  - case: "binary::integers[op=bitwise_right_shift,dtype=int8,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.8
    reason: "Its shift of int8 by a large or negative count is not eager's."
  - case: "binary::float_divisions[call=x.fmod(y),dtype=bfloat16,fill=offset,divisor=scales]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 6.0e-5
    max_share: 0.04
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "binary::integer_divisions[call=x.div(y, rounding_mode=\"floor\"),dtype=int64,fill=edges,divisor=positive]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It divides int64 through floats."
  - case: "binary::with_more_floats[call=x.isclose(y, rtol=0.5, atol=0.25),dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.2
    reason: "Its isclose of special values is not eager's."
  - case: "binary::layouts_and_broadcasts[op=fmin]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "Its compiler rejects code that it has generated itself."
  - case: "binary::gradient[call=x.addcdiv(y, z, value=3),dtype=bfloat16]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "Its compiler rejects code that it has generated itself."
  - case: "convolution::transposed[rank=3,image=[1,4,3,4,3],kernel=[4,3,2,3,2]]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "Its compiler rejects code that it has generated itself."
  - case: "edge_semantics::negation_flips_the_sign_of_zero"
    outcome: mismatch
    message: "output 1: * of * elements are off"
    symptom: not-finite
    reason: "Its atan2 of two zeros is NaN."
  - case: "elementwise::roots_as_powers[dtype=float16,fill=distinct]"
    outcome: mismatch
    message: "output 1: * of * elements are off"
    symptom: wrong-values
    max_error: 6.0e-3
    max_share: 0.3
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "embeddings::floats[call=F.embedding_bag(i, table, starts, mode='sum', per_sample_weights=weights),dtype=float32,index=int64,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_error: .inf
    reason: "Its embedding_bag with weights gives other values."
  - case: "losses::elementwise[loss=F.binary_cross_entropy_with_logits(x, q, w, pos_weight=w, reduction=how),dtype=float32,reduction=none,fill=random]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "Its compiler rejects code that it has generated itself."
  - case: "norms::rows[call=x.log_softmax(-1),dtype=bfloat16,fill=offset]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 6.0e-2
    max_share: 0.4
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "norms::rows[call=F.rms_norm(x, w.shape, w),dtype=bfloat16,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 8.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "norms::rows[call=F.rms_norm(x, w.shape, eps=0.5),dtype=bfloat16,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 8.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "norms::rows[call=F.normalize(x, dim=-1),dtype=float16,fill=scales]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "norms::channels[call=F.instance_norm(x, mean, variance, momentum=0.25),dtype=bfloat16,fill=offset]"
    outcome: crash
    message: "the plugin was sent `run`, and died (signal: * (SIGABRT))"
    reason: "Its compiler aborts."
  - case: "padding::keeps_every_bit[call=F.pad(x, (18, -3, 1, 2), 'reflect'),shape=[2,3,11,19],dtype=complex64,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.4
    reason: "Its reflection beside a negative pad gives other values."
  - case: "pooling::averages[call=F.avg_pool2d(x, 3, 1, 1),shape=[2,3,13,19],dtype=bfloat16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 1.0e-1
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "pooling::maxima[call=F.max_pool1d(x, 3, 3, 1, 2, True),shape=[2,3,347],dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-4
    max_share: 0.07
    reason: "Its pooling drops a NaN, or flushes a subnormal."
  - case: "pooling::maxima[call=F.adaptive_max_pool3d(x, (3, 4, 5), True),shape=[1,3,5,7,19],dtype=float32,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_error: .inf
    max_share: 0.6
    reason: "Its pooling drops a NaN."
  - case: "promotion::with_python_numbers[dtype=bfloat16]"
    outcome: mismatch
    message: "in a second run: output 2: * of * elements are off"
    symptom: wrong-values
    max_error: 4.0e-2
    max_share: 0.5
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "promotion::casts_of_edges[dtype=int32]"
    outcome: crash
    message: "the plugin was sent `run`, and died (signal: * (SIGABRT))"
    reason: "Its compiler aborts."
  - case: "reductions::sums_of_floats[call=x.mean(-1),dtype=bfloat16,fill=negative]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 1.0e-1
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "reductions::sums_of_floats[call=x.mean(),dtype=float16,fill=offset]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 7.0e-3
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "reductions::sums_of_floats[call=x.cumsum(-1),dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 3.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "reductions::sums_of_floats[call=torch.var_mean(x, -1, False, True),dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 1: * of * elements are off"
    symptom: wrong-values
    max_error: 1.0e-2
    max_share: 0.7
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "reductions::sums_of_floats[call=x.logcumsumexp(-1),dtype=bfloat16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 6.0e-2
    max_share: 0.5
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "reductions::sums_of_floats[call=x.norm(1, 0, True),dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "reductions::extremes_among_subnormals[call=x.aminmax(dim=-1, keepdim=True),dtype=float16,low=-5e-5,high=5e-5]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It flushes subnormal float16 values."
  - case: "refusals::values_that_do_not_fit[call=i % 0,error=ZeroDivisionError]"
    outcome: expectation
    message: "the device accepted what eager refuses: ZeroDivisionError (model line *"
    reason: "It accepts a remainder by zero."
  - case: "sorting::values_among_ties[call=x.sort(),dim=-1,dtype=float32,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_error: .inf
    reason: "It leaves data with NaN unsorted."
  - case: "sorting::indices_without_ties[call=x.kthvalue(3, 0),dtype=bfloat16]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "Its compiler rejects code that it has generated itself."
  - case: "unary::floats[op=exp2,dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-2
    max_share: 0.9
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "unary::floats[op=rsqrt,dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 7.0e-3
    max_share: 0.5
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "unary::floats[op=sin,dtype=float32,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 3.0e-6
    max_share: 0.2
    reason: "Its sine and cosine have an absolute error of about 2e-7."
  - case: "unary::floats[op=tan,dtype=bfloat16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: sign-of-zero
    max_share: 0.08
    reason: "It loses the sign of a zero."
  - case: "unary::floats[op=acos,dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "unary::floats[op=asinh,dtype=bfloat16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_share: 0.2
    reason: "It loses the sign of a zero."
  - case: "unary::floats[op=atanh,dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "unary::floats[op=deg2rad,dtype=bfloat16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 4.0e-2
    max_share: 0.2
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "unary::every_half_value[op=sinh,dtype=bfloat16]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
  - case: "unary::integers_become_floats[op=cos,dtype=int64,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 6.0e-6
    max_share: 0.3
    reason: "Its sine and cosine have an absolute error of about 2e-7."
  - case: "unary::gradient[op=tan,dtype=float32]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 5.0e-4
    max_share: 0.2
    reason: "Its sine and cosine have an absolute error of about 2e-7."
  - case: "unary::gradient[op=deg2rad,dtype=float16]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-1
    max_share: 0.02
    reason: "It computes in the half type, where eager computes in float32 and rounds once."
