//! A case's `steps`. `cases/state.yaml` has those that work.

use crate::sandbox::Sandbox;

fn case_with(rest: &str) -> Sandbox {
    let tensors = "dims: {n: {min: 1, max: 4}}\n  inputs: {x: {shape: [n]}, k: {scalar: 2}}\n  constants: {w: {shape: [1]}, c: {values: 1}}";
    Sandbox::new().with("a.yaml", format!("cases:\n- name: a\n  {tensors}\n  model: return x * w.exp() * k\n  {rest}"))
}

#[test]
fn steps_that_make_no_sense_are_refused_with_their_line() {
    let wrong = [
        ("steps: []", "must end with a `run`"),
        ("steps: [run, {update: {w: {}}}]", "must end with a `run`"),
        ("steps: [rnu]", "unknown step `rnu`; did you mean `run`?"),
        ("steps: [{run: {}, swap: }]", "expected one step"),
        ("steps: [swap, run]", "`stage` some constants first"),
        ("steps: [update, run]", "names no constant"),
        ("steps: [{update: {c: {}}}, run]", "drawing it again changes nothing"),
        ("steps: [{update: {x: {}}}, run]", "no constant `x`"),
        ("steps: [{update: {w: {shape: [2]}}}, run]", "is fixed when the model is compiled"),
        ("steps: [{update: {w: {values: [1, 2]}}}, run]", "`values` has 2"),
        ("steps: [{run: {dims: {n: 5}}}]", "5 is outside n in 1..=4"),
        ("steps: [{run: {inputs: {k: {scalar: 2.5}}}}]", "another kind of number"),
        ("steps: [{update: {w: {}}}, run]\n  compile: {freeze: true}", "`freeze` fixes for good"),
    ];
    for (steps, cause) in wrong {
        case_with(steps).tensorcert("check a.yaml").exits(2).says("a.yaml:7:").says(cause);
    }
    let varying =
        "cases:\n- {name: a, dims: {n: {sizes: [1, 2]}}, inputs: {x: {shape: [n], persist: true}}, model: return x}";
    Sandbox::new().with("a.yaml", varying).tensorcert("check a.yaml").exits(2).says("the same in every run");
}

#[test]
fn a_failure_names_its_step() {
    case_with("steps: [run, {run: {dims: {n: 2}, outputs: [{shape: [3]}]}}]")
        .tensorcert("run a.yaml")
        .exits(1)
        .says("at step 2, n=2: output 0");
    let folded = case_with("steps: [run, {update: {w: {}}}, run]\n  compile: {fold: compile}");
    folded.tensorcert("run a.yaml").exits(1).says("at step 3, n=4: cannot update the constant `w`");
}

#[test]
fn an_update_of_a_constant_too_large_to_count_is_a_memory_error() {
    let case = "cases:
- name: a
  constants: {w: {shape: [4294967296, 4294967296, 4]}}
  model: return w + 1
  steps: [{update: {w: {}}}, run]";
    let sandbox = Sandbox::new().with("a.yaml", case);
    sandbox.tensorcert("run a.yaml").exits(1);
    assert_eq!(sandbox.outcomes(), ["error:memory"]);
}
