//! JUnit for very many results, and for very long messages.

use tensorcert_reports::{CaseResult, Outcome, Results};

use super::{ON_THE_CARD, read, with_card};
use crate::sandbox::Sandbox;

/// A real failure, as `count` results with this message.
fn results(count: usize, message: &str) -> Results {
    let sandbox = with_card([1]).with("1.failed", message);
    sandbox.tensorcert(ON_THE_CARD).exits(1);
    let mut results = sandbox.results();
    let case = |at| CaseResult {
        id: format!("family::a_case_with_a_matrix[call=x < y & z,n={at}]"),
        ..results.cases[0].clone()
    };
    results.cases = (0..count).map(case).collect();
    results
}

fn sizes(sandbox: &Sandbox) -> Vec<u64> {
    sandbox.files_in("out").iter().map(|path| path.metadata().unwrap().len()).collect()
}

#[test]
fn a_long_message_keeps_its_start_its_end_and_its_command() {
    let sandbox = with_card([1]).with("1.failed", format!("first {} last", "é".repeat(400_000)));
    sandbox.tensorcert(ON_THE_CARD).exits(1);
    let text = sandbox.junit()[0].cases[0].children[0].text.clone();
    assert!(text.starts_with("first é") && text.contains("é last\nrun it again: tensorcert run"), "{text}");
    assert!(read(&sandbox, "reports/out/junit.xml").len() < 6000);
}

#[test]
fn files_stay_within_gitlabs_limits_and_lose_no_result() {
    let sandbox = Sandbox::new();
    let path = sandbox.path("out/junit.xml");
    let write = |results: Results| {
        let files = tensorcert_reports::JunitFiles::claim(&path).unwrap();
        files.withdraw().and_then(|()| results.write_junit(&files)).unwrap();
    };
    let count = |text: &str| {
        sandbox
            .files_in("out")
            .iter()
            .map(|path| std::fs::read_to_string(path).unwrap().matches(text).count())
            .sum::<usize>()
    };
    let mut many = results(150_000, &"a \"long\" <message>\n".repeat(40));
    many.cases.iter_mut().step_by(3).for_each(|case| (case.outcome, case.message) = (Outcome::Pass, String::new()));
    write(many);
    let split = sizes(&sandbox);
    assert!(
        split.len() > 1 && split.iter().all(|&size| size < 30_000_000) && split.iter().sum::<u64>() < 100_000_000,
        "{split:?}"
    );
    assert_eq!((count("<testcase "), count("<error ")), (150_000, 100_000));

    write(results(10_000, &"a long message\n".repeat(400)));
    assert!(matches!(sizes(&sandbox)[..], [20_000_000..30_000_000]), "{:?}", sizes(&sandbox));
    assert_eq!(count("<error "), 10_000);
}

#[test]
fn jenkins_gets_a_tree_of_device_family_and_case() {
    let sandbox = Sandbox::new().with("cases/ops/v1.2.yaml", crate::GOOD);
    sandbox.tensorcert("run cases").exits(0);
    assert_eq!(sandbox.junit()[0].cases[0].classname.rsplit_once('.'), Some(("cpu", "ops/v1_2")));
}
