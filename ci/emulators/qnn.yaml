# Where the HTP emulator of onnxruntime-qnn 2.9.0 fails the smoke tier. Each reason names its repro in provider_repros.py.
version: 1
expectations:
  - case: "binary::strided[op=pow]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    max_share: 0.1
    reason: "-0 to the power of 1 is its largest number. Repro: power_of_zero."
  - case: "binary::strided[op=atan2]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 7.0e-4
    max_share: 0.3
    reason: "Its arc tangent is about 1e-4 off, at 0 too. Repro: arc_tangent."
  - case: "convolution::strided_with_gradients[call=F.conv3d(x, w, b, stride=(1, 2, 1), padding=1, dilation=(1, 1, 2), groups=2),image=[1,4,5,5,19],filters=[6,2,2,3,2]]"
    outcome: compile
    message: "was inserted using the NHWC format"
    reason: "It claims a grouped, strided convolution in 3-d, and then does not take it. Repro: convolution_in_3d."
  - case: "convolution::strided_with_gradients[call=F.conv_transpose3d(x, w, b, stride=2, padding=1, output_padding=1, groups=2, dilation=(1, 1, 2)),image=[1,4,3,4,3],filters=[4,3,2,3,2]]"
    outcome: compile
    message: "was inserted using the NHWC format"
    reason: "It claims a grouped, strided convolution in 3-d, and then does not take it. Repro: convolution_in_3d."
  - case: "fourier::there_and_back_at_any_length"
    outcome: mismatch
    message: "output 1: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "After some operators, Pad gives stale values in place of its constant. Repro: stale_padding."
  - case: "padding::gradient[call=aten.reflection_pad3d(x, (1, 5, 3, 1, 2, 2)),shape=[1,3,3,5,19]]"
    outcome: compile
    message: "Failed to finalize QNN graph"
    reason: "It claims a Gather of rank 5, and then cannot build it. Repro: gather_of_rank_5."
  - case: "padding::gradient[call=aten.replication_pad3d(x, (1, 5, 3, 1, 2, 2)),shape=[1,3,3,5,19]]"
    outcome: compile
    message: "Failed to finalize QNN graph"
    reason: "It claims a Gather of rank 5, and then cannot build it. Repro: gather_of_rank_5."
  - case: "resampling::gradient_of_nearest[call=F.interpolate(x, scale_factor=(2, 1.5, 2.5)),shape=[1,2,3,5,9]]"
    outcome: compile
    message: "Failed to finalize QNN graph"
    reason: "It claims a Gather of rank 5, and then cannot build it. Repro: gather_of_rank_5."
  - case: "resampling::gradient_of_nearest[call=F.interpolate(x, (7, 9, 11), mode='nearest-exact'),shape=[1,2,3,5,9]]"
    outcome: compile
    message: "Failed to finalize QNN graph"
    reason: "It claims a Gather of rank 5, and then cannot build it. Repro: gather_of_rank_5."
  - case: "resampling::gradient_of_nearest[call=F.interpolate(x, scale_factor=1.7, mode='nearest-exact'),shape=[1,2,3,5,9]]"
    outcome: compile
    message: "Failed to finalize QNN graph"
    reason: "It claims a Gather of rank 5, and then cannot build it. Repro: gather_of_rank_5."
  - case: "resampling::gradient_of_blends[call=F.interpolate(x, (7, 9, 11), mode='trilinear', align_corners=True),shape=[1,2,3,5,9]]"
    outcome: compile
    message: "Failed to finalize QNN graph"
    reason: "It claims a Gather of rank 5, and then cannot build it. Repro: gather_of_rank_5."
  - case: "resampling::gradient_of_blends[call=F.interpolate(x, scale_factor=(2, 0.5, 1.5), mode='trilinear'),shape=[1,2,3,5,9]]"
    outcome: compile
    message: "Failed to finalize QNN graph"
    reason: "It claims a Gather of rank 5, and then cannot build it. Repro: gather_of_rank_5."
  - case: "unary::strided[op=sin]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-3
    max_share: 0.04
    reason: "Its sine is up to 2e-3 off. Repro: sine."
  - case: "unary::strided[op=cos]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 4.0e-2
    max_share: 0.3
    reason: "Its cosine is up to 2e-3 off. Repro: cosine."
  - case: "unary::strided[op=tan]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 6.0e-1
    max_share: 0.2
    reason: "Its tangent is several percent off, and more near a pole. Repro: tangent."
  - case: "unary::strided[op=atan]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 2.0e-2
    max_share: 0.2
    reason: "Its arc tangent is about 1e-4 off, at 0 too. Repro: arc_tangent."
  - case: "unary::strided[op=sinc]"
    outcome: mismatch
    message: "in a second run: output 0: * of * elements are off"
    symptom: wrong-values
    max_error: 5.0e-1
    max_share: 0.03
    reason: "Its sine is up to 2e-3 off. Repro: sine."
  - case: "pooling::gradient_of_averages[call=F.avg_pool2d(x, 3, divisor_override=5),shape=[3,13,19],fill=random]"
    outcome: mismatch
    message: "output 0: * of * elements are off"
    symptom: wrong-values
    max_error: .inf
    reason: "A Where of rank 5 whose condition is broadcast takes the wrong side. Repro: broadcast_selection."
