//! Where a slow backend's time goes: shared compiles, and `--time`.

use super::{ON_THE_CARD, read, remove, verdicts, with_card};
use crate::sandbox::Sandbox;

/// Five cases that differ only in their data, of which the third is negative.
const ALIKE: &str = "cases:
- {name: a, matrix: {low: [1, 2, -9, 3, 4]}, inputs: {x: {values: [$low, 1, 2, 3, 4, 5, 6, 7]}}, model: return x * 3}";

/// The outcomes, which must be those of cases with a compile each, and the number of compiles.
fn shared(fault: &str) -> (Vec<String>, usize) {
    let sandbox = with_card([]).with("a.yaml", ALIKE).with(&format!("3.{fault}"), "");
    sandbox.tensorcert(&format!("{ON_THE_CARD} --no-shared-compiles"));
    let alone = verdicts(sandbox.results());
    assert!(read(&sandbox, "ran").lines().count() >= 5);
    remove(&sandbox, "ran");
    sandbox.tensorcert(ON_THE_CARD);
    assert_eq!(verdicts(sandbox.results()), alone);
    (sandbox.outcomes(), read(&sandbox, "ran").lines().count())
}

#[test]
fn cases_that_differ_only_in_their_data_share_a_compile() {
    assert_eq!(shared("none"), (vec!["pass".to_owned(); 5], 1));
}

#[test]
fn a_failure_on_a_shared_model_is_that_of_the_case_alone() {
    let (outcomes, compiles) = shared("unsigned");
    assert_eq!(outcomes, ["pass", "pass", "failure:mismatch", "pass", "pass"]);
    assert_eq!(compiles, 3);
}

#[test]
fn a_refusal_to_compile_is_shared_only_with_cases_that_meet_it_too() {
    assert_eq!(shared("late"), (vec!["error:compile".to_owned(); 5], 1));
    assert_eq!(shared("picky").0, ["error:compile", "error:compile", "pass", "error:compile", "error:compile"]);
}

#[test]
fn what_a_release_brings_out_counts_for_every_case_of_the_model() {
    assert_eq!(shared("crash_on_release").0, ["error:crash"; 5]);
    let (outcomes, compiles) = shared("fall_back");
    assert!(compiles == 1 && !outcomes.contains(&"pass".to_owned()), "{outcomes:?}");
}

#[test]
fn a_case_that_fails_only_after_others_passes_with_a_note() {
    let sandbox = with_card([]).with("a.yaml", ALIKE).with("3.worn", "");
    sandbox.tensorcert(ON_THE_CARD).exits(0);
    let is_noted =
        |notes: &Vec<String>| notes.iter().any(|note| note.contains("gave `mismatch` on a model that had run 2"));
    let noted: Vec<bool> = sandbox.results().cases.iter().map(|case| is_noted(&case.notes)).collect();
    assert_eq!(noted, [false, false, true, false, true]);
}

#[test]
fn cases_with_other_constants_or_numbers_share_nothing() {
    let cases = "cases:
- {name: constant, matrix: {w: [1, 2]}, inputs: {x: {shape: [8]}}, constants: {w: {values: [$w]}}, model: return x * w}
- {name: number, matrix: {n: [1, -1]}, inputs: {x: {shape: [8], dtype: int32, fill: positive}, n: {scalar: $n}}, model: return x * n}";
    let sandbox = Sandbox::new().with("a.yaml", cases);
    sandbox.tensorcert("run a.yaml --jobs 1").exits(0).says("4 passed");
    // A case on the wrong model would fail there first, and get a note.
    assert!(sandbox.results().cases.iter().all(|case| case.notes.is_empty()));
}

#[test]
fn time_goes_to_new_operators_first_and_the_rest_can_be_resumed() {
    let cases = "cases:
- {name: times, matrix: {n: [2, 3, 4]}, inputs: {x: &x {shape: [8], range: [1, 2]}}, model: return x * $n}
- {name: other, inputs: {x: *x}, model: return x / 5}";
    let sandbox = with_card([]).with("a.yaml", cases).with("5.slow", "").with("5.unsupported", "no division");
    sandbox.tensorcert(&format!("{ON_THE_CARD} --time 5")).exits(1).says("that --time gives");
    assert_eq!(sandbox.outcomes()[..3], ["pass", "error:not-run", "error:not-run"]);
    sandbox.tensorcert(&format!("{ON_THE_CARD} --resume"));
    assert_eq!(read(&sandbox, "ran"), "2\n5\n3\n4\n");
}
