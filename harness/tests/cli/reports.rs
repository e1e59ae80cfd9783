//! Where reports go, and what they say of a run.

use std::collections::BTreeSet;

use serde_json::Value;
use tensorcert_reports::{FORMAT_VERSION, Results};

use crate::GOOD;
use crate::sandbox::{Finished, Sandbox, junit};

/// Results that people have stored must stay readable, so this file never changes.
const VERSION_1: &str = include_str!("results-version-1.json");

#[test]
fn both_name_the_device_the_seed_and_the_versions() {
    let sandbox = Sandbox::new().with("cases/ops/a.yaml", GOOD);
    let shown = Finished::of(sandbox.command("run cases").env("TENSORCERT_SEED", "41")).exits(0).stdout;
    assert_eq!(shown, "pass        cpu ops/a::good\nJUnit: reports/out/junit.xml\n1 passed, 0 failed, 0 skipped\n");
    let (results, suite) = (sandbox.results(), sandbox.junit().remove(0));
    assert_eq!((results.version, results.seed, results.devices[0].name.as_str()), (FORMAT_VERSION, 41, "cpu"));
    assert_eq!(results.versions["tensorcert"], env!("CARGO_PKG_VERSION"));
    assert!(results.versions["torch"].starts_with("2.") && !results.devices[0].versions.is_empty());
    assert_eq!([&suite.name, &suite.cases[0].classname, &suite.cases[0].name], ["cpu", "cpu.ops/a", "ops/a::good"]);
    assert!(suite.facts.contains("device: cpu\nseed: 41\n"), "{suite:?}");
    for (name, version) in results.versions.iter().chain(&results.devices[0].versions) {
        assert!(suite.facts.contains(&format!("{name}: {version}\n")), "{suite:?}");
    }
}

#[test]
fn they_go_where_they_are_told_and_replace_what_was_there() {
    let sandbox = Sandbox::new().with("a.yaml", GOOD).with("b.yaml", GOOD);
    sandbox.tensorcert("run a.yaml b.yaml --junit old/junit.xml --json new/folder/results.json").exits(0);
    sandbox.tensorcert("run a.yaml --junit old/junit.xml --json new/folder/results.json").exits(0);
    assert_eq!(junit::read(&sandbox.path("old/junit.xml"))[0].counts, [1, 0, 0]);
    assert_eq!(sandbox.files_in("old"), [sandbox.path("old/junit.xml")]);
    assert_eq!(
        sandbox.files_in("new/folder"),
        ["journal", "json"].map(|kind| sandbox.path(&format!("new/folder/results.{kind}")))
    );
    assert!(!sandbox.path("reports").exists());
}

#[test]
fn version_1_of_the_json_opens_whole() {
    let results: Results = serde_json::from_str(VERSION_1).unwrap();
    assert_eq!(serde_json::to_value(&results).unwrap(), serde_json::from_str::<Value>(VERSION_1).unwrap());
    assert_eq!(results.cases.iter().map(|case| case.outcome.name()).collect::<BTreeSet<_>>().len(), 13);
    assert_eq!(results.tally().to_string(), "1 passed, 10 failed, 1 skipped, 1 not run");
}
