//! A known failure excuses itself, and nothing worse.

use super::{assert_results, read, with_example_plugin};
use crate::sandbox::Sandbox;

const CASES: &str = "cases:
- {name: sine, inputs: {x: &x {shape: [1000], range: [1, 2]}}, model: return x.sin()}
- {name: cosine, inputs: {x: *x}, model: return x.cos()}
- {name: both, inputs: {x: *x}, model: return x.sin().cos()}
";
const RUN: &str = "run a.yaml --device plugin:./plugin --expectations known.yaml";
const SLIGHTLY: &str = "y + 1e-5 * (np.arange(1000) == 7)";

/// Its sine is the expression in the file `fault`, of the right one.
fn with_faulty_sine() -> Sandbox {
    let faulty = ("np.sin(self)", "eval(open('fault').read(), {'np': np, 'y': np.sin(self)})");
    with_example_plugin(&[faulty]).with("a.yaml", CASES).with("fault", SLIGHTLY)
}

#[test]
fn a_worse_failure_is_red_and_a_regression_but_another_seed_is_not() {
    let mut sandbox = with_faulty_sine();
    let run = format!("{RUN} --case a::sine");
    sandbox.tensorcert(&format!("{run} --update-expectations")).exits(1);
    let run = format!("{run} --case a::cosine");
    for seed in 1..4 {
        sandbox.tensorcert(&format!("{run} --seed {seed} --json old.json")).exits(0);
    }
    for worse in
        ["y * np.nan", "y + 1e-5", "y + 1e-2 * (np.arange(1000) == 7)", "np.where(np.arange(1000) == 7, np.inf, y)"]
    {
        sandbox = sandbox.with("fault", worse);
        sandbox.tensorcert(&run).exits(1).says("went past its entry's ceiling");
        // Without expectations, it has failed both times.
        sandbox.tensorcert("run a.yaml --device plugin:./plugin --case a::sine --json new.json").exits(1);
        sandbox = sandbox.with("fault", SLIGHTLY);
        sandbox.tensorcert("run a.yaml --device plugin:./plugin --case a::sine --json old.json").exits(1);
        sandbox.tensorcert("diff old.json new.json").exits(1).says("Failures that are worse");
        sandbox.tensorcert("diff old.json old.json").exits(0);
    }
}

#[test]
fn an_entry_without_a_ceiling_says_so_until_an_update_gives_it_one() {
    let known = "expectations:
  # Ticket 12.
  - case: a::sine
    outcome: mismatch
    reason: A table is coarse.  # Until March.
  - {case: a::both, outcome: mismatch, reason: The same.}
";
    let sandbox = with_faulty_sine().with("known.yaml", known);
    sandbox.tensorcert(RUN).exits(0).says("its entry has no ceiling");
    sandbox.tensorcert(&format!("{RUN} --update-expectations")).exits(0).says("0 added, 0 removed, 2 given a ceiling");
    let updated = read(sandbox.path("known.yaml"));
    assert!(
        updated.contains("    symptom: wrong-values\n    max_error: ") && updated.contains("# Until March."),
        "{updated}"
    );
    assert!(!sandbox.tensorcert(RUN).exits(0).stdout.contains("no ceiling"));
    sandbox.with("fault", "y * np.nan").tensorcert(RUN).exits(1).says("1 passed, 2 failed");
}

#[test]
fn one_entry_names_an_operator_and_a_dtype() {
    let entry = |dtype: &str| {
        format!(
            "expectations: [{{op: torch.sin, dtype: {dtype}, outcome: mismatch, symptom: wrong-values, max_error: 1e-3, reason: Coarse.}}]"
        )
    };
    let sandbox = with_faulty_sine().with("known.yaml", entry("Float32"));
    sandbox.tensorcert(RUN).exits(0);
    assert_results(&sandbox, &[("skipped", "Coarse."), ("pass", ""), ("skipped", "Coarse.")]);
    let sandbox = sandbox.with("known.yaml", entry("float16"));
    sandbox.tensorcert(RUN).exits(1).says("1 passed, 2 failed");
    let sandbox = sandbox.with("known.yaml", entry("float32").replace("torch.sin", "sine"));
    sandbox.tensorcert(RUN).exits(2).says("known.yaml:1:21: ATen has no operator `sine`");
}

#[test]
fn a_flake_that_always_fails_is_red() {
    let sandbox = with_faulty_sine().with("known.yaml", "expectations: [{op: sin, expect: flake, reason: Sometimes.}]");
    sandbox.tensorcert(RUN).exits(1).says("expected to flake, but failed all 10 attempts");
}

#[test]
fn an_entry_with_several_outcomes_excuses_those_alone() {
    let abort = "__import__('os').abort()";
    let tries =
        [("crash", SLIGHTLY, 0), ("crash", abort, 0), ("crash", "y * 2", 1), ("crash", "y", 1), ("run", abort, 1)];
    for (other, fault, status) in tries {
        let entry = format!("case: a::sine, outcome: [mismatch, {other}], symptom: wrong-values, max_error: 1e-3");
        let known = format!("expectations: [{{{entry}, reason: r}}]");
        let sandbox = with_faulty_sine().with("known.yaml", known).with("fault", fault);
        sandbox.tensorcert(&format!("{RUN} --case a::sine --case a::cosine")).exits(status);
    }
}
