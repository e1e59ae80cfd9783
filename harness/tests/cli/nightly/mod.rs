//! Nightly matrices: shards, journals, wedged cards, comparisons, reports and installing.

mod causes;
mod comparing;
mod faults;
mod host_memory;
mod installing;
mod large_reports;
mod page;
mod scheduling;
mod shards;
mod stale;

use tensorcert_reports::Results;

use crate::sandbox::{Sandbox, in_project};

/// With `a.yaml`, whose cases multiply by each of the numbers, and `card`, a plugin that runs them.
fn with_card(numbers: impl IntoIterator<Item = usize>) -> Sandbox {
    let numbers: Vec<usize> = numbers.into_iter().collect();
    let case = "name: times, inputs: {x: {shape: [8], range: [1, 2]}}, model: return x * $n";
    let sandbox = Sandbox::new().with("a.yaml", format!("cases:\n- {{{case}, matrix: {{n: {numbers:?}}}}}"));
    std::os::unix::fs::symlink(in_project("harness/tests/cli/nightly/card.py"), sandbox.path("card")).unwrap();
    sandbox
}

const ON_THE_CARD: &str = "run a.yaml --device plugin:./card --jobs 1";

/// Each result without its time, in order.
fn verdicts(results: Results) -> Vec<String> {
    let mut verdicts: Vec<String> = results
        .cases
        .into_iter()
        .map(|case| serde_json::to_string(&tensorcert_reports::CaseResult { seconds: 0.0, ..case }).unwrap())
        .collect();
    verdicts.sort();
    verdicts
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}

fn remove(sandbox: &Sandbox, name: &str) {
    std::fs::remove_file(sandbox.path(name)).unwrap();
}
