# OpenVINO's torch.compile backend has no autograd, returns copies, and hands out its own output memory.
gradients: false
# It computes float64 in float32.
dtypes: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32, complex64, complex128]
memory: {shown: true, views: false, reuses_outputs: true}
