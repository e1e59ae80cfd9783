//! No green outlives the run that earned it.

use super::faults::{JOURNAL, signal, start_hanging};
use super::{ON_THE_CARD, read, remove, with_card};
use crate::sandbox::Sandbox;

fn has_reports(sandbox: &Sandbox) -> bool {
    ["junit.xml", "results.json"].iter().any(|name| sandbox.path("reports/out").join(name).exists())
}

#[test]
fn a_run_that_cannot_start_or_is_hung_up_on_leaves_no_earlier_report() {
    let sandbox = with_card(1..=2);
    for broken in ["run a.yaml --device plugin:./absent", "run a.yaml --device nonsense", "merge absent.json"] {
        sandbox.tensorcert(ON_THE_CARD).exits(0);
        sandbox.tensorcert(broken).exits(2);
        assert!(!has_reports(&sandbox), "{broken}");
    }
    sandbox.tensorcert(ON_THE_CARD).exits(0);
    let sandbox = sandbox.with("2.hang", "");
    let mut run = start_hanging(&sandbox);
    signal(&sandbox, "HUP", &run.id().to_string());
    run.wait().unwrap();
    assert!(!has_reports(&sandbox) && read(&sandbox, JOURNAL).lines().count() == 2);
}

#[test]
fn a_second_run_in_one_folder_needs_reports_of_its_own() {
    let sandbox = with_card(1..=2).with("1.failed", "no ones").with("2.hang", "");
    let mut first = start_hanging(&sandbox);
    sandbox.tensorcert("run a.yaml").exits(2).says("junit.xml: another run is writing it");
    sandbox.tensorcert("run a.yaml --reports other").exits(0);
    remove(&sandbox, "2.hang");
    assert_eq!(first.wait().unwrap().code(), Some(1));
    assert_eq!(sandbox.outcomes(), ["error:compile", "pass"]);
}

#[test]
fn a_run_is_not_resumed_once_its_plugin_has_changed() {
    let sandbox = with_card(1..=2).with("vendor/kernels.py", "").with("limits.yaml", "{}");
    let script = "cp card vendor/plugin";
    assert!(sandbox.program("sh").args(["-c", script]).status().unwrap().success());
    let run = "run a.yaml --device plugin:vendor/plugin,capabilities=limits.yaml";
    for changed in ["vendor/plugin", "vendor/kernels.py", "limits.yaml"] {
        sandbox.tensorcert(run).exits(0);
        sandbox.tensorcert(&format!("{run} --resume")).exits(0).says("2 of 2 results");
        let script = format!("printf '\\n# changed\\n' >>{changed}");
        assert!(sandbox.program("sh").args(["-c", &script]).status().unwrap().success());
        sandbox.tensorcert(&format!("{run} --resume")).exits(2).says("in the files of a backend");
    }
}
