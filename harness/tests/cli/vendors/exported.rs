//! `export:MODULE:FUNCTION` and `onnx:PROVIDER`.

use super::assert_results;
use crate::sandbox::{Finished, Sandbox, in_project};

const CASES: &str = "cases:
- {name: writes, inputs: {x: {shape: [4, 8], layout: transposed}}, model: \"x[1:].mul_(2)\\nreturn x + 1\"}
- {name: gradients, inputs: {x: &x {shape: [5], grad: true}}, constants: {w: *x}, model: return (x * w).exp()}
- name: dynamic
  dims: {n: {sizes: [1, 5, 9]}}
  inputs: {x: {shape: [n, 3]}}
  model: return (x * 2).sum(1)
  expect: {counters: {compiles: 1}}
- {name: cummax, inputs: {x: {shape: [9]}}, model: 'return x.cummax(0)[0]'}
";

fn with_backends() -> Sandbox {
    Sandbox::new().with("vendor.py", include_str!("partial.py")).with("a.yaml", CASES)
}

fn assert_shrinks_to_a_failing_script(sandbox: &Sandbox, arguments: &str) {
    sandbox.tensorcert(&format!("shrink {arguments} --time 0.001")).exits(0);
    let mut python = sandbox.program(in_project(".deps/python/bin/python"));
    Finished::of(python.arg("reports/out/shrunk.py").env("PYTHONPATH", ".")).exits(1).says("and should be");
}

#[test]
fn a_function_gets_pure_programs_of_dense_tensors() {
    let sandbox = with_backends();
    let run = "run a.yaml -j 1 --device export:vendor:exported";
    sandbox.tensorcert(run).exits(2).says("4 skipped; 4 fell back");
    sandbox.tensorcert(&format!("{run},option.static=True --allow-fallback --case a::dynamic")).exits(1);
    assert_results(&sandbox, &[("expectation", "`compiles` is 2")]);
    sandbox.tensorcert(&format!("{run},option.drops_writes=true --case a::writes")).exits(1);
    assert_results(&sandbox, &[("mismatch", "the mutated input `x`")]);
    sandbox.tensorcert("run a.yaml --device export:vendor").exits(2).says("needs a function, such as");
}

#[test]
fn cases_that_differ_only_in_their_data_share_a_compile_that_fails() {
    let alike = "cases: [{name: a, matrix: {n: [1, 2, 3]}, inputs: {x: {values: [$n, 4]}}, model: return x * 2}]";
    let sandbox = with_backends().with("a.yaml", alike);
    sandbox.tensorcert("run a.yaml -j 1 --device export:vendor:failing_to_export").exits(1);
    assert_results(&sandbox, &[("compile", "no kernel"); 3]);
    assert_eq!(std::fs::read_to_string(sandbox.path("compiles")).unwrap(), "once\n");
}

#[test]
fn onnx_runtime_passes_skips_what_it_lacks_and_overflows_in_logaddexp2() {
    let overflow = "- {name: overflow, inputs: {x: {values: [200]}}, model: 'return torch.logaddexp2(x, x)'}";
    let sandbox = Sandbox::new().with("a.yaml", format!("{CASES}{overflow}"));
    sandbox.tensorcert("run a.yaml -j 1 --device onnx:cpu").exits(1);
    let lacking = ("skipped", "declines `aten.cummax.default` for float32");
    assert_results(&sandbox, &[("pass", ""), ("pass", ""), ("pass", ""), lacking, ("mismatch", "got inf")]);
    assert_shrinks_to_a_failing_script(&sandbox, "a::overflow a.yaml --device onnx:cpu");
}
