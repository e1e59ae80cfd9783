//! `expect.code`, and the file errors of expectations on text.

use crate::sandbox::Sandbox;

/// Its source calls `asinf` twice and then `acosf` once, each on a line of its own. `expect` follows on line 6.
fn case(name: usize, expect: &str) -> String {
    format!(
        "- name: c{name}\n  inputs: {{x: {{shape: [3], range: [0, 0.5]}}}}\n  model: return x.asin().asin().acos()\n  expect:\n{expect}"
    )
}

/// The patterns start on line 8. ` / ` separates them.
fn on_cpu(patterns: &str) -> String {
    format!("    code:\n      cpu: |\n        {}\n", patterns.replace(" / ", "\n        "))
}

#[test]
fn directives() {
    let rows = [
        ("CHECK: sinf( / CHECK: cosf(", ""),
        ("CHECK: cosf( / CHECK: sinf(", "`CHECK: sinf(`: found no match from line"),
        ("# A comment. / // CHECK: float   {{i[0-9]{1,3}}} = __builtin_{{asin|tan}}f(", ""),
        ("CHECK: s.nf", "found no match from line 1\n"),
        ("CHECK: {{^}}static void / CHECK-SAME: {{[{]$}}", ""),
        ("CHECK: sinf / CHECK-SAME: sinf", "but the match before it ends on line"),
        ("CHECK: sinf / CHECK-NEXT: sinf / CHECK-NEXT: cosf", ""),
        ("CHECK: sinf / CHECK-NEXT: cosf", "`CHECK-NEXT: cosf`: it matches on line"),
        ("CHECK-NOT: cosf / CHECK: sinf / CHECK: cosf / CHECK-NOT: sinf", ""),
        ("CHECK: sinf / CHECK-NOT: sinf / CHECK: cosf", "`CHECK-NOT: sinf`: found 1 too many"),
        ("CHECK-NOT: cosf", "= __builtin_acosf("),
        ("CHECK-COUNT-2: sinf / CHECK-COUNT-1: cosf / CHECK-COUNT-0: tanf", ""),
        ("CHECK-COUNT-1: sinf", "found 1 too many"),
        ("CHECK-COUNT-1: sinf / CHECK: cosf", "found 1 too many"),
        ("CHECK-COUNT-3: sinf", "found only 2"),
        ("CHECK-COUNT-99999999999: {{x*}}", "found only"),
        ("CHECK-DAG: cosf / CHECK-DAG: sinf / CHECK-DAG: sinf", ""),
        ("CHECK-DAG: cosf / CHECK-DAG: cosf", "found no match"),
        ("CHECK-DAG: cosf / CHECK-DAG: sinf / CHECK: sinf", "`CHECK: sinf`: found no match"),
    ];
    let cases: String = rows.iter().enumerate().map(|(at, (patterns, _))| case(at, &on_cpu(patterns))).collect();
    let sandbox = Sandbox::new().with("a.yaml", format!("cases:\n{cases}"));
    sandbox.tensorcert("run a.yaml --jobs 1").exits(1);
    let results = &sandbox.junit()[0].cases;
    assert_eq!(results.len(), rows.len());
    for (result, (_, cause)) in results.iter().zip(rows) {
        result.assert_is(if cause.is_empty() { "pass" } else { "failure:expectation" }, cause);
    }
}

#[test]
fn file_errors_have_their_line() {
    let rows = [
        (on_cpu("CHECK: a / CHECK:"), "9:9: `CHECK` has an empty pattern"),
        (on_cpu("CHECK: a / CHECK-NXT: b"), "9:9: unknown directive `CHECK-NXT`; did you mean `CHECK-NEXT`?"),
        (on_cpu("CHECK: a / // CHECK b"), "9:9: expected a line such as"),
        (on_cpu("CHECK-COUNT-two: a"), "8:9: expected a count"),
        (on_cpu("CHECK-NOT: a / CHECK-NEXT: b"), "9:9: `CHECK-NEXT: b` has no earlier match"),
        (on_cpu("CHECK: {{a"), "8:9: `{{` has no `}}`"),
        (on_cpu("CHECK: {{}}"), "8:9: `{{}}` is an empty pattern"),
        (on_cpu("CHECK: {{a)(b}}"), "8:9: this is not a valid pattern"),
        (on_cpu("CHECK: {{((a{999}){999}){999} }}"), "8:9: this is not a valid pattern"),
        (on_cpu("CHECK: [[NAME:a]]"), "8:9: `[[` starts a variable"),
        (on_cpu("# Nothing."), "there is no `CHECK` line"),
        ("    code: {cpu: }".to_owned(), "expected lines such as `CHECK: text`"),
        ("    code: {cpy: 'CHECK: a'}".to_owned(), "6:12: unknown target `cpy`; did you mean `cpu`?"),
        ("    graph: {epilog: a}".to_owned(), "6:13: unknown stage `epilog`; did you mean `epilogues`?"),
        ("    graph: {source: a}".to_owned(), "6:13: the source has no snapshot"),
        ("    graph: {plan: [a]}".to_owned(), "6:19: expected text, found a list"),
        ("    error: a\n    graph: {plan: a}".to_owned(), "7:5: `graph` cannot be expected beside an `error`"),
    ];
    for (expect, error) in rows {
        let sandbox = Sandbox::new().with("a.yaml", format!("cases:\n{}", case(0, &expect)));
        sandbox.tensorcert("check a.yaml").exits(2).says(error);
    }
}
