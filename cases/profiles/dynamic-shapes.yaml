version: 1
profile: dynamic-shapes
about: Models that are compiled once and run at several sizes.
select:
  cases: ["activations::*", "basics::*", "convolution::*", "creation::*", "elementwise::*", "indexing::*", "matmul::*", "mutation::*", "norms::*", "reductions::*", "views::*", "writes::*", "dynamic::*"]
  with: [dims]
  without: [float64, complex64, complex128, gradients, error, requires, operators, updates, aot]
seal:
  revision: 1
  hash: "b24a36e83872a24d05cd886c1a858d942c2f2216128eee46fc640f38ef9c4b07"
  earlier: []
  cases:
    "basics::cat_of_two_dynamic_dims": "79554004913e8b96d0f7129da06573a0"
    "basics::matmul_with_derived_weight": "9d11376af2cff5e8750e514c0d34a3e0"
    "basics::shared_dynamic_rows": "d67db0d8ecf75ea48e74f8cd3e7c016a"
    "dynamic::arithmetic_on_sizes": "d94c64a97af635e65d64b55bb82c4b89"
    "dynamic::broadcast_decided_at_run_time": "f85cf83bfb955367ccf2cb7f201b3380"
    "dynamic::convolution_and_norms": "aaf6b87d9506adde6505210f081c8299"
    "dynamic::elementwise_and_reductions[layout=contiguous]": "c7bc63d9dbc52c87caeb9b7295d04d37"
    "dynamic::elementwise_and_reductions[layout=expanded]": "dc8b3aa8c3c943dd70c2b11a4f07fb18"
    "dynamic::elementwise_and_reductions[layout=strided]": "c77997cd6844131d2b4cb4bcd79fa40e"
    "dynamic::elementwise_and_reductions[layout=transposed]": "273475ecb6220482c037484ef1e01c86"
    "dynamic::expand_decided_at_run_time": "02ddedd9e99918490e543c067ab55b7a"
    "dynamic::indices_and_masks": "870296d16ca96a2c57ba4a6e3a5b5ecc"
    "dynamic::linear_systems": "33bd90a78d8a38028030364ebe19424f"
    "dynamic::matmul": "8086bdb8960adfdeab8420777a669469"
    "dynamic::rearrangements": "e99e48c956e97b2698a1f1aa3b443cf0"
    "dynamic::reshapes": "49a07e965f7e6f81af1063282ad5acfa"
    "dynamic::sizes_that_depend_on_data": "8a17c372475167a61ab8c83647b04d5d"
    "dynamic::slices": "d753fe83640d5883231c8e1b23b760e0"
    "dynamic::sums_of_dims_in_shapes": "de28725880c16bce32e5a8341b63c3ad"
    "dynamic::writes": "871cdd75e4ae247907ed756a87bb6817"
