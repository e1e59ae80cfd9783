//! `tensorcert record`, and runs of what it writes with no reference in reach.

use serde_json::json;

use crate::archives::{corruptions, resealed};
use crate::sandbox::{Finished, Sandbox, in_project, python};

fn offline(sandbox: &Sandbox, arguments: &str) -> Finished {
    Finished::of(sandbox.command(arguments).env("TENSORCERT_EAGER", "./absent"))
}

const OPERATORS: &str = "operators: {name: acme.twice, schema: '(Tensor self) -> Tensor', model: return self * 2}";
const MIXED: &str = "operators: lib/acme.yaml
cases:
- {name: rounds, matrix: {t: [half, complex128]}, inputs: {x: {shape: [9], dtype: $t}}, model: return torch.ops.acme.twice(x).exp()}
- {name: refused, inputs: {x: {shape: [3]}}, model: 'return x + x[:2]', expect: {error: must match}}
- {name: raises, inputs: {x: {shape: [3]}}, model: 'return x + x[:2]'}
- {name: unmet, inputs: {x: {values: [1]}}, model: return x, expect: {outputs: [{values: [2]}]}}
- {name: gradient, inputs: {x: {values: [3], grad: true}}, model: return x * x, expect: {gradients: {x: {values: [6]}}}}
- {name: elsewhere, model: return torch.ones(1), requires: {devices: [cuda]}}
- {name: unlearnt, model: 'return aten.igamma(torch.ones(1) * 3, torch.ones(1))'}";

#[test]
fn a_bundle_gives_the_outcomes_and_messages_of_a_live_run() {
    let sandbox = Sandbox::new().with("cases/ops/a.yaml", MIXED).with("cases/ops/lib/acme.yaml", OPERATORS);
    let outcomes = || {
        sandbox.results().cases.into_iter().map(|case| (case.id, case.outcome.name(), case.message)).collect::<Vec<_>>()
    };
    sandbox.tensorcert("run cases --seed 7").exits(1).says("4 passed, 3 failed, 1 skipped");
    let (live, torch) = (outcomes(), sandbox.results().versions["torch"].clone());
    sandbox.tensorcert("record cases --seed 7 -o a.bundle").exits(0).says("recorded cases: 8");
    std::fs::remove_dir_all(sandbox.path("cases")).unwrap();
    offline(&sandbox, "run a.bundle")
        .exits(1)
        .says("tensorcert run a.bundle --device cpu --seed 7 --case=ops/a::unmet");
    assert_eq!((outcomes(), sandbox.results().seed, &sandbox.results().versions["torch"]), (live, 7, &torch));
    offline(&sandbox, "run a.bundle --op exp").exits(0).says("2 passed");
    offline(&sandbox, "run a.bundle --seed 8").exits(2).says("a.bundle was recorded with the seed 7, not 8");
    offline(&sandbox, "run a.bundle --bless").exits(2).says("cannot rewrite a bundle");
}

#[test]
fn a_recording_that_fails_leaves_the_old_bundle() {
    let sandbox = Sandbox::new().with("a.yaml", crate::GOOD);
    sandbox.tensorcert("record a.yaml -o a.bundle --seed 1").exits(0);
    let old = std::fs::read(sandbox.path("a.bundle")).unwrap();
    sandbox.tensorcert("record a.yaml -o a.bundle --memory-limit 4").exits(1).says("cannot record a::good");
    offline(&sandbox, "record a.yaml -o a.bundle").exits(2).says("cannot start the reference");
    sandbox.tensorcert("record a.yaml -o a.bundle --relaxation tf16").exits(2).says("expected flush");
    assert_eq!(std::fs::read(sandbox.path("a.bundle")).unwrap(), old);
}

#[test]
fn the_samples_run_and_their_tensors_are_plain_safetensors() {
    let (sandbox, sample) = (Sandbox::new(), in_project("harness/tests/samples/version-1.bundle"));
    let run = |sample| Finished::of(sandbox.command("run").arg(sample).env("TENSORCERT_EAGER", "./absent")).exits(0);
    run(sample.clone()).says("1 passed").says("a bundle of version 1 has no second run");
    assert!(!sandbox.results().versions.contains_key("rules"));
    let newest = run(in_project("harness/tests/samples/version-2.bundle")).says("3 passed");
    assert!(!newest.stdout.contains("version 1"));
    assert_eq!(sandbox.results().versions["rules"], "3");
    assert_eq!(python("cli/read_bundle.py", &[sample]), "constant/bias: [1.0, 2.0, 3.0, 4.0]\nstep7/input/calls: 4\n");
}

#[test]
fn corruption_gives_only_clear_errors() {
    let (sandbox, sample) = (Sandbox::new(), in_project("harness/tests/samples/version-1.bundle"));
    let sound = std::fs::read(&sample).unwrap();
    let names = corruptions(&sound).enumerate().map(|(number, bytes)| {
        std::fs::write(sandbox.path(&format!("{number}.bundle")), bytes).unwrap();
        format!("{number}.bundle ")
    });
    offline(&sandbox, &format!("run {}", names.collect::<String>())).exits(2);
    let results = sandbox.results();
    assert_eq!((results.file_errors.len(), results.cases.len()), (1000, 0));
    for error in results.file_errors {
        assert!(
            error.message.contains("truncated or altered") || error.message.contains("this release reads up to"),
            "{error}"
        );
    }
    let newer = sandbox.with("newer", resealed(&sample, "bundle", "/version", json!(3)));
    offline(&newer, "run newer").exits(2).says("a bundle of version 3, and this release reads up to version 2");
}
