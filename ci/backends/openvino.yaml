# Where OpenVINO 2026.5.1 differs from eager in sample.txt, on an x86-64 CPU with AVX-512.
# The reasons are read off the results, and not traced in its source.
version: 1
expectations:
  - case: "activations::floats[call=F.hardsigmoid(x),dtype=float32,fill=bits]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_share: 0.02
    reason: "It treats a NaN otherwise than eager."
  - case: "binary::floats[op=gt,dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.07
    reason: "It treats a NaN otherwise than eager."
  - case: "binary::floats[op=ge,dtype=float32,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.06
    reason: "It treats a NaN otherwise than eager."
  - case: "binary::integers[op=add,dtype=int8,fill=offset]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "Its integers saturate, where eager's wrap around."
  - case: "binary::integers[op=clamp_min,dtype=int64,fill=edges]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It computes int64 in 32 bits."
  - case: "binary::integer_powers[dtype=uint8,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "Its integers saturate, where eager's wrap around."
  - case: "binary::integer_divisions[call=x.div(y, rounding_mode=\"floor\"),dtype=int64,fill=edges,divisor=positive]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It computes int64 in 32 bits."
  - case: "binary::with_more_operands[call=x.add(y, alpha=3),dtype=uint8,fill=bits]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "Its integers saturate, where eager's wrap around."
  - case: "binary::with_more_operands[call=x.addcmul(y, z, value=3),dtype=uint8,fill=bits]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "Its integers saturate, where eager's wrap around."
  - case: "binary::in_place_through_a_view[op=logical_or,dtype=float16]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It drops a write through a view."
  - case: "device_limits::reductions_of_wide_integers[length=5000]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It computes int64 in 32 bits."
  - case: "elementwise::rounding_and_signs[dtype=float16,fill=edges]"
    outcome: mismatch
    message: "output 7: * of * elements are off"
    symptom: not-finite
    max_error: .inf
    max_share: 0.02
    reason: "It treats a NaN otherwise than eager."
  - case: "indexing::reads[call=x.masked_select(m),dtype=float16,fill=edges]"
    outcome: run
    message: "RuntimeError: aten::_assert_scalar() Expected a value of type 'number' for argument 'self' but instead found type 'Tensor'."
    reason: "Its partition hands a tensor to an assertion that takes a number."
  - case: "indexing::positions_of_nonzeros[dtype=complex128,fill=random]"
    outcome: run
    message: "RuntimeError: aten::_assert_scalar() Expected a value of type 'number' for argument 'self' but instead found type 'Tensor'."
    reason: "Its partition hands a tensor to an assertion that takes a number."
  - case: "language::no_grad_block"
    outcome: mismatch
    message: "the mutated input `x`: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It drops a write through a view."
  - case: "norms::rows[call=aten._softmax(x, -1, False),dtype=float32,fill=scales]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.01
    reason: "It flushes a subnormal."
  - case: "norms::rows[call=F.rms_norm(x, w.shape, eps=0.5),dtype=bfloat16,fill=random]"
    outcome: mismatch
    message: "output 0 has dtype float16, but eager's has bfloat16"
    symptom: dtype
    reason: "It returns bfloat16 as float16."
  - case: "pooling::averages[call=F.avg_pool2d(x, (2, 4), 2, (0, 2), True),shape=[2,3,13,19],dtype=float32,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.9
    reason: "With `ceil_mode`, its average of a window that overhangs the edge is wrong."
  - case: "pooling::maxima[call=F.max_pool1d(x, 3, 3, 1, 2, True),shape=[2,3,347],dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_share: 0.09
    reason: "Its pooling drops a NaN, or flushes a subnormal."
  - case: "pooling::maxima[call=F.adaptive_max_pool3d(x, (3, 4, 5), True),shape=[1,3,5,7,19],dtype=float32,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_error: .inf
    max_share: 0.6
    reason: "Its pooling drops a NaN."
  - case: "reductions::sums_of_floats[call=x.logsumexp(-1, True),dtype=float32,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    reason: "It treats a NaN otherwise than eager."
  - case: "reductions::sums_of_integers[call=x.cumsum(-1),dtype=int64,fill=offset]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It computes int64 in 32 bits."
  - case: "reductions::sums_of_integers[call=x.sum(-1, dtype=x.dtype),dtype=int32,fill=offset]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "Its integers saturate, where eager's wrap around."
  - case: "reductions::extremes_of_integers[call=x.min(-1, True),dtype=int32,fill=offset]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It rounds large integers as float32 does."
  - case: "reductions::extremes_among_infinities_and_largest_values[call=x.max(-1, True),dtype=float32]"
    outcome: mismatch
    message: "output 1: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.7
    reason: "It gives another index than eager among infinities and the largest values."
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
  - case: "unary::floats[op=sign,dtype=float16,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_share: 0.05
    reason: "It treats a NaN otherwise than eager."
  - case: "unary::layouts[op=log10]"
    outcome: mismatch
    message: "output 1: * of * elements are off"
    symptom: wrong-values
    max_error: 5.0e-3
    max_share: 0.2
    reason: "Its float16 result is off by more than half a ULP."
  - case: "vendor_ops::scatter_rows[axis=1,index=int32,reinplace=true]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It drops a write through a view."
  - case: "vendor_ops::layouts[layout=transposed,written=transposed,axis=3,shape=[2,3,4,2]]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It drops a write through a view."
  - case: "views::copies_keep_every_bit[call=torch.hstack([x, y]),dtype=int64,fill=bits]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "It computes int64 in 32 bits."
  - case: "views::copies_keep_every_bit[call=x[0].diag(-2),dtype=int64,fill=bits]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.06
    reason: "It computes int64 in 32 bits."
  - case: "views::copies_keep_every_bit[call=aten.native_dropout(x, 0.5, False),dtype=float32,fill=edges]"
    outcome: mismatch
    message: "output 0 has shape * but eager's has *"
    symptom: shape
    reason: "Its mask has the wrong shape."
  - case: "writes::through_a_view[view=x[1],layout=contiguous]"
    outcome: mismatch
    message: "the mutated input `x`: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.4
    reason: "It drops a write through a view."
