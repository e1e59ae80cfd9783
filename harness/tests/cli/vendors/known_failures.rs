//! Expectations files, and `--retries`.

use super::{assert_results, read, with_example_plugin};
use crate::sandbox::Sandbox;

/// People's files must stay readable, so this one never changes.
const VERSION_1: &str = include_str!("../../samples/expectations-version-1.yaml");
const RUN: &str = "run cases --device plugin:./plugin --jobs 1";
const FILE: &str = "cases/expectations/mine.yaml";

/// `sin` is wrong, `cos` crashes, and `exp` is wrong the first time after `tried` is removed.
fn sandbox() -> Sandbox {
    let flaky = "np.exp(self) + (not os.path.exists('tried') and bool(open('tried', 'w')))";
    let edits = [("import sys", "import os, sys"), ("np.sin(self)", "self"), ("np.cos(self)", "os._exit(1)")];
    let case = "{name: f, matrix: {op: [sin, cos, exp, neg]}, inputs: {x: {shape: [9]}}, model: return x.$op()}";
    with_example_plugin(&[&edits[..], &[("np.exp(self)", flaky)]].concat())
        .with("cases/a.yaml", format!("cases: [{case}]"))
}

fn with_rules(sandbox: Sandbox, rules: &str) -> Sandbox {
    let _ = std::fs::remove_file(sandbox.path("tried"));
    sandbox.with(FILE, format!("device: 'plugin:*'\nexpectations:\n{rules}"))
}

#[test]
fn retries_tell_flaky_from_failing() {
    let sandbox = sandbox();
    sandbox.tensorcert(&format!("{RUN} --retries 2")).exits(1);
    let always = "failed all 3 attempts";
    assert_results(&sandbox, &[("mismatch", always), ("crash", always), ("flaky", "only at attempt 2"), ("pass", "")]);
    assert_eq!(sandbox.outcomes()[2], "failure:flaky");
}

#[test]
fn what_is_known_is_skipped_with_its_reason() {
    let sandbox = sandbox().with(FILE, format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")));
    sandbox.tensorcert(&format!("{RUN} --retries 1")).exits(0).says(FILE);
    let skips =
        ["fails as expected: A coarse table.", "not to run it: It takes the driver", "flakes as expected: A race."];
    assert_results(&sandbox, &[&skips.map(|why| ("skipped", why))[..], &[("pass", "")]].concat());
    assert_eq!(sandbox.outcomes(), ["skipped", "skipped", "skipped", "pass"]);
    sandbox.tensorcert(&format!("{RUN} --no-expectations")).exits(1).says("2 failed");
    sandbox.tensorcert("run cases --device cpu").exits(0).says("4 passed");
}

#[test]
fn an_unexpected_pass_fails_and_so_does_another_way_of_failing() {
    let rules = "- {case: a::f, outcome: mismatch, reason: All wrong.}
- {case: 'a::f[op=exp]', outcome: mismatch, message: has dtype, reason: Promotes.}";
    let sandbox = with_rules(sandbox(), rules);
    sandbox.tensorcert(RUN).exits(1);
    let other = "failed in another way";
    assert_results(
        &sandbox,
        &[("skipped", ""), ("crash", other), ("mismatch", other), ("unexpected-pass", "All wrong")],
    );
    assert_eq!(sandbox.outcomes()[3], "failure:unexpected-pass");

    let sandbox = with_rules(sandbox, "- {case: '*=sin]', expect: flake, reason: A race.}");
    sandbox.tensorcert(&format!("{RUN} --retries 1 --op sin")).exits(1).says("expected to flake, but failed all 2");
}

#[test]
fn an_update_agrees_with_the_run_and_keeps_comments() {
    let rules = "  # Ticket 12.
  - case: a::f[op=sin]  # since driver 4
    outcome: mismatch
    reason: A coarse table.
  # Mended?
  - case: a::f[op=neg]  # perhaps
    outcome: crash
    reason: It died.
  - {case: b::elsewhere, expect: skip, reason: Not in this run.}
# The end.
";
    let sandbox = with_rules(sandbox(), rules);
    sandbox.tensorcert(&format!("{RUN} --retries 1 --update-expectations")).exits(1).says("2 added, 1 removed");
    let updated = read(sandbox.path(FILE));
    for kept in
        ["# Ticket 12.", "# since driver 4", "A coarse table.", "# Mended?", "# perhaps", "b::else", "# The end."]
    {
        assert!(updated.contains(kept), "{kept:?} is not in:\n{updated}");
    }
    std::fs::remove_file(sandbox.path("tried")).unwrap();
    sandbox.tensorcert(&format!("{RUN} --retries 1 --seed 5 --update-expectations")).exits(0);
    assert_eq!(
        (sandbox.outcomes(), read(sandbox.path(FILE))),
        (["skipped", "skipped", "skipped", "pass"].map(String::from).into(), updated)
    );

    sandbox.tensorcert(&format!("{RUN} --expectations new.yaml --update-expectations")).exits(1);
    sandbox.tensorcert(&format!("{RUN} --expectations new.yaml")).exits(0).says("2 passed, 0 failed, 2 skipped");
}

#[test]
fn a_bad_file_is_refused_with_its_line() {
    let mut sandbox = sandbox();
    for (rule, cause) in [
        ("{case: a::f, outcome: crash}", "`reason`"),
        ("{case: a::f, outcome: crash, reason: ' '}", "some text"),
        ("{case: a::f, reason: Why.}", "`outcome`"),
        ("{case: a::f, outcome: mismtach, reason: Why.}", "did you mean `mismatch`?"),
        ("{case: a::f, expect: skip, outcome: crash, reason: Why.}", "describes a failure"),
    ] {
        sandbox = with_rules(sandbox, &format!("- {rule}"));
        sandbox.tensorcert(RUN).exits(2).says("mine.yaml:3:").says(cause);
    }
    sandbox.tensorcert("run cases/a.yaml --expectations absent.yaml").exits(2).says("absent.yaml");
    let sandbox = sandbox.with("newer.yaml", "version: 2\nexpectations: []");
    sandbox.tensorcert("run cases/a.yaml --expectations newer.yaml").exits(2).says("version");
}
