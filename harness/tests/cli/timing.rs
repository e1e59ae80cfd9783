//! `tensorcert bench`, and the choice of a code generator.

use crate::sandbox::Sandbox;

const CASES: &str = "cases:
- {name: right, inputs: {x: {shape: [64]}}, model: return x.exp()}
- {name: wrong, inputs: {x: {shape: [1]}}, model: return x * 0, expect: {outputs: [{values: [1]}]}}
";

#[test]
fn only_passes_are_timed_and_diff_compares_them() {
    let sandbox = Sandbox::new().with("a.yaml", CASES);
    sandbox.tensorcert("bench a.yaml --json reports/out/results.json").exits(1).says("times eager's speed");
    let mut results = sandbox.results();
    let [right, wrong] = &mut results.cases[..] else { panic!("two cases") };
    assert_eq!((right.codegen.as_deref(), wrong.timing), (Some("cc"), None));
    let timing = right.timing.as_mut().unwrap();
    assert!([timing.run, timing.eager].iter().all(|quartiles| quartiles.is_sorted() && quartiles[0] > 0.0));

    // The last is on a machine that is slower for both.
    for (name, run, eager) in [("old", 1.0, 1.0), ("slow", 2.0, 1.0), ("elsewhere", 2.0, 2.0)] {
        let timing = results.cases[0].timing.as_mut().unwrap();
        [timing.run, timing.eager] = [run, eager].map(|median| [0.9 * median, median, 1.1 * median]);
        std::fs::write(sandbox.path(name), serde_json::to_vec(&results).unwrap()).unwrap();
    }
    sandbox.tensorcert("diff old slow").exits(1).says("Slower (1)").says("from 1.00 to 2.00 times eager's time");
    sandbox.tensorcert("diff slow old").exits(0).says("Faster (1)");
    sandbox.tensorcert("diff old elsewhere").exits(0).says("no regression");
}

#[test]
fn the_work_decides_the_code_generator_unless_a_flag_does() {
    let case =
        "cases:\n- {name: a, matrix: {n: [4, 1000]}, inputs: {x: {shape: [$n, $n]}}, model: 'return (x @ x).relu()'}";
    let sandbox = Sandbox::new().with("a.yaml", case);
    let chosen = |flags: &str| {
        sandbox.tensorcert(&format!("run a.yaml {flags}")).exits(0);
        sandbox.results().cases.into_iter().filter_map(|case| case.codegen).collect::<Vec<_>>()
    };
    assert_eq!(chosen(""), ["cranelift", "cc"]);
    assert_eq!(chosen("--filter n=4 --compile codegen=cc"), ["cc"]);
}
