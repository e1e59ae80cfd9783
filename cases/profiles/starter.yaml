version: 1
profile: starter
about: A first certificate. Elementwise maths, a norm, matmuls, mutation and dynamic dims in float32.
select:
  cases:
    - basics::add
    - basics::unary[op=log,*
    - basics::even_and_odd_columns
    - basics::broadcast_row
    - basics::mutated_input
    - basics::rms_norm
    - basics::divide_by_host_scalar
    - basics::linear
    - basics::cat_of_two_dynamic_dims
    - basics::matmul_with_derived_weight
    - basics::sine_between_matmuls
  without: [bool, uint8, int8, int16, int32, int64, float16, bfloat16, float64, complex64]
seal:
  revision: 1
  hash: "1292322e9a6d661a3062b9acf35e87f708ff39edc11ac2c761c1a40eddf368b8"
  earlier: []
  cases:
    "basics::add[dtype=float32]": "d238b3cf390b3ddce508a86a0669b4a1"
    "basics::broadcast_row": "bcf7b76cfabba30f3629f20a5f705687"
    "basics::cat_of_two_dynamic_dims": "79554004913e8b96d0f7129da06573a0"
    "basics::divide_by_host_scalar": "7097ba0544a6e34c6e91ad0ab4901475"
    "basics::even_and_odd_columns[dtype=float32]": "d173aa9fc4c8c715783441c41d669702"
    "basics::linear": "46e6392a3076fe66ee3f505da6154bb0"
    "basics::matmul_with_derived_weight": "9d11376af2cff5e8750e514c0d34a3e0"
    "basics::mutated_input": "2d90f1cc94630e282f7f3ec957892581"
    "basics::rms_norm": "037610296b15c24166de23719d5c8754"
    "basics::sine_between_matmuls": "02605b7a36dc15a9d3beacc9f7a9d616"
    "basics::unary[op=log,low=0.001,high=9,dtype=float32]": "e9fc0364d9374e1e0bf3ccbf5c8a2297"
