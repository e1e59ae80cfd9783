//! The HTML report, in Chromium.

use tensorcert_reports::CaseResult;

use super::with_card;
use crate::sandbox::python;

const HOSTILE: &str = "</script><script>document.title = 'taken'</script><!-- <img src=x>";

#[test]
fn it_filters_searches_and_opens_a_failure() {
    let cases = format!(
        "cases:
- {{name: wave, matrix: {{dtype: [float32, float64]}}, inputs: {{x: {{shape: [5, 67], dtype: $dtype}}}}, model: return x.sin()}}
- {{name: sum, inputs: {{x: {{shape: [9]}}}}, model: return x + x}}
- {{name: hostile, matrix: {{text: [\"{HOSTILE}\"]}}, inputs: {{x: {{shape: [67]}}}}, model: \"return x.sin() # {HOSTILE}\"}}"
    );
    let sandbox = with_card([1]).with("1.failed", HOSTILE).with("b.yaml", cases);
    sandbox.tensorcert("run a.yaml --device plugin:./card --json a.json").exits(1);
    sandbox
        .tensorcert("run b.yaml --device reference:plain --device reference:fault=dropped-tail/sin --json b.json")
        .exits(1);
    sandbox.tensorcert("merge a.json b.json --html small.html").exits(1).says("5 passed, 4 failed");

    let mut results = sandbox.results();
    let copy = |at: usize| CaseResult { id: format!("many::case[n={at}]"), ..results.cases[at % 9].clone() };
    results.cases = (0..100_000).map(copy).collect();
    results.cases.iter_mut().skip(10_000).for_each(|case| case.evidence = None);
    std::fs::write(sandbox.path("large.json"), serde_json::to_vec(&results).unwrap()).unwrap();
    sandbox.tensorcert("report large.json").exits(0).says("large.html");
    python("cli/nightly/browse.py", &[sandbox.path("small.html"), sandbox.path("large.html"), HOSTILE.into()]);
}
