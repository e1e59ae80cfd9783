//! `tensorcert fuzz`.

use crate::sandbox::Sandbox;

#[test]
fn a_short_run_finds_nothing_on_any_target() {
    let sandbox = Sandbox::new();
    sandbox.tensorcert("fuzz --seed 1 --models 1000").exits(0).says("1000 passed");
    sandbox.tensorcert("fuzz --seed 2 --models 200 --device npu-sim").exits(0);
    for flags in ["--compile codegen=cc", "--device cuda-sim", "--device mps-sim"] {
        sandbox.tensorcert(&format!("fuzz --seed 3 --models 20 {flags}")).exits(0);
    }
    assert!(sandbox.files_in("reports/out/fuzz").is_empty());
}

#[test]
fn a_seed_gives_its_own_models_every_time() {
    let models = |flags: &str| Sandbox::new().tensorcert(&format!("fuzz --print --models 60 {flags}")).exits(0).stdout;
    let first = models("--seed 5");
    assert_eq!(
        first,
        models("--seed 5 --jobs 1 --device npu-sim").split_once("---").map(|(_, rest)| format!("---{rest}")).unwrap()
    );
    assert_ne!(first, models("--seed 6").replace("seed_6", "seed_5"));
    for feature in ["dims:", "grad: true", "layout:", "compile:", "constants:", " @ ", "_(", ".sum(", "float16"] {
        assert!(first.contains(feature), "{feature}");
    }
}

#[test]
fn failures_are_shrunk_merged_and_saved() {
    let (sandbox, device) = (Sandbox::new(), "--device reference:fault=dropped-tail/cumsum");
    let shown = sandbox.tensorcert(&format!("fuzz --models 300 {device}")).exits(1).stdout;
    let saved: Vec<_> =
        sandbox.files_in("reports/out/fuzz").into_iter().filter(|path| path.extension().unwrap() == "yaml").collect();
    let failed: usize = shown.rsplit_once("passed, ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    assert!((1..=3).contains(&saved.len()) && failed > 2 * saved.len(), "{shown}");
    sandbox.tensorcert(&format!("run reports/out/fuzz {device}")).exits(1).says("0 passed");
    sandbox.tensorcert("run reports/out/fuzz").exits(0);
}
