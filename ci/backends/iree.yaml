# The real faults of IREE 3.14.0 in sample.txt at seed 7, on an x86-64 CPU with AVX-512.
# Each reason names its repro in repros.py.
version: 1
expectations:
  - case: "activations::gradient[call=F.leaky_relu(x, 0.25),dtype=float32,fill=random]"
    outcome: mismatch
    message: "the gradient of `x`: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "The gradient of leaky_relu is wrong below zero. Repro: leaky_relu_gradient."
  - case: "binary::integers[op=atan2,dtype=int8,fill=edges]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_share: 0.2
    reason: "atan2 of two zeros is NaN. Repro: atan2_of_zeros."
  - case: "binary::integers[op=bitwise_right_shift,dtype=int8,fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.9
    reason: "A shift by a negative count wraps around. Repro: wide_shift."
  - case: "binary::float_divisions[call=x.fmod(y),dtype=bfloat16,fill=offset,divisor=scales]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 6.0e-5
    max_share: 0.05
    reason: "fmod goes by a rounded quotient. Repro: fmod."
  - case: "binary::integer_divisions[call=x.div(y, rounding_mode=\"floor\"),dtype=int64,fill=edges,divisor=positive]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "A floored quotient of integers goes by way of floats. Repro: floor_quotient."
  - case: "binary::layouts_and_broadcasts[op=fmin]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "It does not compile with operands that broadcast. Repro: broadcast_fmin."
  - case: "binary::gradient[call=x.addcdiv(y, z, value=3),dtype=bfloat16]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "It does not compile with operands that broadcast. Repro: broadcast_addcdiv."
  - case: "convolution::transposed[rank=3,image=[1,4,3,4,3],kernel=[4,3,2,3,2]]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "It does not compile without a batch dim. Repro: transposed_convolution."
  - case: "edge_semantics::negation_flips_the_sign_of_zero"
    outcome: mismatch
    message: "output 1: * of * elements are off"
    symptom: not-finite
    reason: "atan2 of two zeros is NaN. Repro: atan2_of_zeros."
  - case: "embeddings::floats[call=F.embedding_bag(i, table, starts, mode='sum', per_sample_weights=weights),dtype=float32,index=int64,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_error: .inf
    reason: "It ignores per_sample_weights. Repro: weighted_bag."
  - case: "losses::elementwise[loss=F.binary_cross_entropy_with_logits(x, q, w, pos_weight=w, reduction=how),dtype=float32,reduction=none,fill=random]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "It does not compile with weights that broadcast. Repro: broadcast_loss."
  - case: "norms::channels[call=F.instance_norm(x, mean, variance, momentum=0.25),dtype=bfloat16,fill=offset]"
    outcome: crash
    message: "the plugin was sent `run`, and died (signal: * (SIGABRT))"
    reason: "It aborts on running statistics. Repro: instance_norm."
  - case: "padding::keeps_every_bit[call=F.pad(x, (18, -3, 1, 2), 'reflect'),shape=[2,3,11,19],dtype=complex64,fill=random]"
    outcome: [mismatch, crash]
    symptom: not-finite
    max_error: .inf
    reason: "It mishandles negative padding by reflection, and at times that damages the heap. Repro: negative_padding."
  - case: "promotion::casts_of_edges[dtype=int32]"
    outcome: crash
    message: "the plugin was sent `run`, and died (signal: * (SIGABRT))"
    reason: "It aborts on a cast of integers to complex numbers. Repro: casts."
  - case: "sorting::values_among_ties[call=x.sort(),dim=-1,dtype=float32,fill=specials]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: not-finite
    max_error: .inf
    reason: "It leaves data with NaN unsorted. Repro: unsorted."
  - case: "sorting::indices_without_ties[call=x.kthvalue(3, 0),dtype=bfloat16]"
    outcome: compile
    message: "RuntimeError: Compilation failed: See diagnostics"
    reason: "kthvalue does not compile. Repro: kthvalue."
  - case: "unary::gradient[op=deg2rad,dtype=float16]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-1
    max_share: 0.02
    reason: "It divides by 180 first, and flushes that quotient. Repro: small_angle."
