//! What cannot be checked, or cannot be blamed on a device, is said.

use crate::sandbox::Sandbox;

fn details_of(cases: &str, flags: &str, status: i32) -> Vec<(&'static str, String)> {
    let sandbox = Sandbox::new().with("a.yaml", format!("cases:\n{cases}"));
    sandbox.tensorcert(&format!("run a.yaml {flags}")).exits(status);
    sandbox.results().cases.iter().map(|case| (case.outcome.name(), case.details())).collect()
}

#[track_caller]
fn assert_details(got: &[(&str, String)], wanted: &[(&str, &str)]) {
    assert_eq!(got.len(), wanted.len());
    for ((outcome, details), (due, text)) in got.iter().zip(wanted) {
        assert!(outcome == due && details.contains(text), "not {due}, {text:?}: {outcome}, {details}");
    }
}

#[test]
fn a_fact_that_the_device_does_not_report_gets_a_note() {
    let case = "- name: a
  inputs: {x: {shape: [4, 4]}}
  model: return x @ x
  compile: {matmul: tiled, codegen: cranelift}
  expect: {counters: {kernels: 9}, graph: {plan: stale}, code: {cpu: 'CHECK: absent'}}";
    let all = "the counter `kernels`, the snapshot `plan`, the patterns for `cpu`, the forced codegen `cranelift`, the forced kernel `tiled`";
    assert_details(&details_of(case, "--device reference:plain", 0), &[("pass", all)]);
}

#[test]
fn a_forced_kernel_that_did_not_run_gets_a_note() {
    let cases = "- &a {name: a, inputs: {x: {shape: [4, 4]}}, model: return x @ x, compile: {matmul: tiled}}
- {<<: *a, name: b, model: return x * x}
- {<<: *a, name: c, compile: {matmul: cutlass}}";
    let details = details_of(cases, "", 0);
    assert_details(&details, &[("pass", ""), ("pass", "`tiled` did not run"), ("pass", "in place of CUTLASS's")]);
    assert_eq!(details[0].1, "");
}

#[test]
fn a_small_known_answer_must_have_its_digits_right() {
    let cases = "- {name: a, matrix: {y: [1e-8, 1.0001e-8, -5e-6, 0, 1.01e-8]}, inputs: {x: {values: [1e-8]}}, model: return x.log1p(),
   expect: {outputs: [{values: [$y]}]}}
- {name: cancels, inputs: {x: {values: [0.1, 0.2, -0.3]}}, model: return x.sum(), expect: {outputs: [{values: 0}]}}";
    let wrong = ("expectation", "differs from the known answer");
    assert_details(&details_of(cases, "", 1), &[("pass", ""), ("pass", ""), wrong, wrong, wrong, ("pass", "")]);
}

#[test]
fn no_device_is_blamed_where_eager_is_undefined() {
    let cases = "- &a {name: shift, inputs: {x: {shape: [4, 4]}}, model: 'x[:, 1:] = x[:, :-1]; return x'}
- {<<: *a, name: transposed, model: 'x[:3, :3] += x[:3, :3].T; return x'}
- {<<: *a, name: windows, model: 'x[0].unfold(0, 2, 1).add_(1); return x'}
- {<<: *a, name: bag, model: 'return aten._embedding_bag(x, torch.tensor([1]), torch.tensor([0]))'}
- {<<: *a, name: interleaved, model: 'x[:, ::2] = x[:, 1::2]; return x'}
- {<<: *a, name: itself, model: 'x[:, ::2] *= x[:, ::2]; return x'}
- {<<: *a, name: first_column, model: 'x[:, :] = x[:, :1]; return x'}";
    let (overlaps, passes) = (("reference", "the case overlaps"), ("pass", ""));
    let wanted = [overlaps, overlaps, overlaps, ("reference", "no device is to blame"), passes, passes, passes];
    assert_details(&details_of(cases, "", 1), &wanted);
}

#[test]
fn no_device_is_blamed_for_hidden_draws_or_for_strides_that_eager_ignores() {
    let cases = "- &a {name: dropout, inputs: {x: {shape: [4, 4, 4]}}, model: 'return torch.rnn_tanh(x, x[:2], list(x.unbind()), False, 2, 0.5, True, False, False)'}
- {<<: *a, name: inference, model: 'return torch.rnn_tanh(x, x[:2], list(x.unbind()), False, 2, 0.5, False, False, False)'}
- {<<: *a, name: strided, model: 'return aten._embedding_bag(x[0], torch.arange(4)[::2], torch.tensor([0]))[0]'}
- {<<: *a, name: wrapped, model: 'return F.embedding_bag(torch.arange(4)[::2], x[0], torch.tensor([0]))'}";
    let (hidden, ignored) =
        (("reference", "hides the random numbers"), ("reference", "ignores the strides of `indices`"));
    assert_details(&details_of(cases, "", 1), &[hidden, ("pass", ""), ignored, ("pass", "")]);
}

#[test]
fn a_package_whose_dtypes_depend_on_a_number_is_refused() {
    let case = "- {name: a, inputs: {x: {shape: [4], dtype: int64}, s: {scalar: 3}}, model: 'return x * max(s, 0.5)'}";
    assert_details(&details_of(case, "--compile mode=aot", 1), &[("compile", "picks the integer or the float")]);
}
