//! Bundles and the device kit, against devices that are wrong or merely different.

use std::path::Path;
use std::process::Command;

use tensorcert_reports::CaseResult;

use crate::sandbox::{Finished, Sandbox, in_project};
use crate::sandbox_of;

fn outcomes(sandbox: &Sandbox, command: &mut Command) -> Vec<(String, &'static str)> {
    Finished::of(command).says("JUnit: ");
    sandbox.results().cases.into_iter().map(|case| (case.id, case.outcome.name())).collect()
}

/// With neither the reference nor Python in reach. Of the C compiler there is a link, if `tools` has one.
fn bare<'a>(command: &'a mut Command, tools: &Path) -> &'a mut Command {
    command.env("PATH", tools).env("TENSORCERT_EAGER", "./absent").env_remove("LD_LIBRARY_PATH").env_remove("CC")
}

/// On the simulator, with a script in place of compute-sanitizer that finds an error.
fn its_script_leaves_one_archive(sandbox: &Sandbox) {
    let script = r#"mkdir sanitizer
        printf '%s\n' '#!/bin/sh' 'echo "========= Invalid __global__ read" >"$4"; shift 4; exec "$@"' >sanitizer/compute-sanitizer
        chmod +x sanitizer/compute-sanitizer
        PATH=$PWD/sanitizer:$PATH TENSORCERT_EAGER=./absent kit/run cuda-sim 240"#;
    let finished = Finished::of(sandbox.program("sh").args(["-ec", script])).exits(1);
    let finished = finished.says("cublas: 8 passed").says("cutlass: 2 passed").says("cutlass: it was not launched");
    let finished =
        finished.says("sanitizer: it found errors").says("inductor: this machine has no PyTorch that sees a card");
    let suite = finished.stdout.lines().find(|line| line.starts_with("suite: ")).unwrap();
    assert!(suite.contains(" passed, 0 failed") && !suite.contains(" 0 passed"), "{suite}");
    Finished::of(sandbox.program("sh").args(["-c", "tar -tf tensorcert-*.tar.gz"])).exits(0).says("suite/results.json");

    // A machine without nvcc finds the CUTLASS kernels in the kit.
    let mut compile = sandbox.command("run kit/cutlass.bundle --device cuda --compile-only --compile matmul=cutlass");
    Finished::of(compile.env("TENSORCERT_CUTLASS", "absent").env("TENSORCERT_CUTLASS_KERNELS", "kit/cutlass")).exits(0);
}

pub(crate) fn the_kit_gives_the_outcomes_of_a_live_run() {
    let sandbox = sandbox_of(&[]).with("tools/.keep", "");
    let mut make = sandbox.program(in_project("ci/device-kit"));
    Finished::of(make.arg("kit").env("TENSORCERT_BINARY", env!("CARGO_BIN_EXE_tensorcert"))).exits(0);
    its_script_leaves_one_archive(&sandbox);
    let ids = sandbox.tensorcert("list kit/stock.bundle").exits(0).stdout;
    let live = |device: &str| {
        let mut command = sandbox.command(&format!("run --device {device}"));
        outcomes(&sandbox, command.arg(in_project("cases")).args(ids.lines().map(|id| format!("--case={id}"))))
    };
    // An NPU's machine needs no C compiler.
    let mut carried = sandbox.program(sandbox.path("kit/tensorcert"));
    let on_npu = outcomes(
        &sandbox,
        bare(carried.args(["run", "kit/stock.bundle", "--device", "npu-sim"]), &sandbox.path("tools")),
    );
    assert!(
        on_npu.len() > 300 && on_npu.iter().all(|(_, outcome)| ["pass", "skipped"].contains(outcome)),
        "{on_npu:?}"
    );
    assert_eq!(on_npu, live("npu-sim"));

    let link = r#"for tool in cc as ld; do ln -s "$(command -v $tool)" tools/; done"#;
    Finished::of(sandbox.program("sh").args(["-c", link])).exits(0);
    let on_wrong = outcomes(
        &sandbox,
        bare(&mut sandbox.command("run kit/stock.bundle --device drifting"), &sandbox.path("tools")),
    );
    let count = |wanted| on_wrong.iter().filter(|(_, outcome)| *outcome == wanted).count();
    assert!(count("mismatch") > 50 && count("pass") > 50, "{on_wrong:?}");
    // A bundle cannot follow a choice that it has not recorded. Such a case is still red, and says what to do.
    let is_unjudged = |case: &CaseResult| case.message.contains("run the case with libtorch");
    let unjudged: Vec<String> = sandbox.results().cases.into_iter().filter(is_unjudged).map(|case| case.id).collect();
    assert!(unjudged.len() <= 5, "{unjudged:?}");
    let in_bundle = sandbox.results().cases;
    let due = live("drifting");
    // Nor can a bundle see a draw that is wrong while the model's results are right. It says so in a note.
    let is_only_a_draw = |(bundled, live): &(CaseResult, CaseResult)| {
        bundled.details().contains("but not those themselves") && live.message.contains("that PyTorch rules out")
    };
    let pairs = in_bundle.into_iter().zip(sandbox.results().cases);
    let unseen = pairs.filter(is_only_a_draw).filter(|(bundled, _)| !bundled.outcome.is_failure());
    let unseen: Vec<String> = unseen.map(|(bundled, _)| bundled.id).collect();
    assert!(unseen.len() <= 1, "{unseen:?}");
    let due = due.into_iter().map(|(id, outcome)| match outcome {
        "mismatch" if unseen.contains(&id) => (id, "pass"),
        "mismatch" if unjudged.contains(&id) => (id, "reference"),
        _ => (id, outcome),
    });
    assert_eq!(on_wrong, due.collect::<Vec<_>>());
}

pub(crate) fn a_relaxation_that_was_not_recorded_is_no_verdict() {
    let sandbox = sandbox_of(&["- {name: a, inputs: {x: {shape: [99]}}, model: return x.exp()}\n"]);
    sandbox.tensorcert("record a.yaml -o plain.bundle").exits(0);
    sandbox
        .tensorcert("run plain.bundle --device float16 --device flushing")
        .exits(1)
        .says("record it again with `--relaxation`");
    assert_eq!(sandbox.outcomes(), ["error:reference", "pass"]);
    sandbox.tensorcert("record a.yaml -o relaxed.bundle --relaxation float16").exits(0);
    sandbox.tensorcert("run relaxed.bundle --device float16 --device float16-undeclared").exits(1);
    assert_eq!(sandbox.outcomes(), ["pass", "failure:mismatch"]);
}

/// Here float16 rounds `x` down to 10, and so tips `x * 0.1 > 1`. Where float32 could tip it too, that is right.
pub(crate) fn masks_that_rounding_tips_are_judged_as_in_a_live_run() {
    let case = |name: &str, values: &str| {
        format!(
            "- {{name: {name}, inputs: {{x: {{values: {values}}}, y: {{fill: 0.1, shape: []}}}}, model: 'return torch.where(x * y > 1, 5.0, -5.0)'}}\n"
        )
    };
    let sandbox = sandbox_of(&[
        &case("near", "[10.000001, 30, 0]"),
        &case("far", "[10.001, 30, 0]"),
        &case("two", "[10.000001, 10.000001]"),
    ]);
    sandbox.tensorcert("run a.yaml --device float16-undeclared").exits(1);
    assert_eq!(sandbox.outcomes(), ["pass", "failure:mismatch", "pass"]);
    sandbox.tensorcert("record a.yaml -o a.bundle").exits(0);
    sandbox.tensorcert("run a.bundle --device float16-undeclared").exits(1).says("run the case with libtorch");
    assert_eq!(sandbox.outcomes(), ["pass", "failure:mismatch", "error:reference"]);
}

/// The built-in compiler's vectors have other signs than LAPACK's.
pub(crate) fn vectors_of_another_sign_are_judged_as_in_a_live_run() {
    let case = |name: &str, model: &str| {
        format!("- {{name: {name}, inputs: {{x: {{shape: [3, 6, 4]}}}}, model: '{model}'}}\n")
    };
    let sandbox = sandbox_of(&[
        &case("right", "u, s, v = torch.linalg.svd(x, False); return u, s, v.mT * 2"),
        &case("scaled", "u, s, v = torch.linalg.svd(x, False); return v, u # off"),
        &case("mixed", "return torch.linalg.svd(x, False).U.sum(-1)"),
    ]);
    sandbox.tensorcert("run a.yaml --device flushing").exits(1);
    assert_eq!(sandbox.outcomes(), ["pass", "failure:mismatch", "pass"]);
    sandbox.tensorcert("record a.yaml -o a.bundle --relaxation flush").exits(0);
    sandbox.tensorcert("run a.bundle --device flushing").exits(1).says("with the signs of eager's vectors, output 1");
    assert_eq!(sandbox.outcomes(), ["pass", "failure:mismatch", "error:reference"]);
}

pub(crate) fn a_random_count_must_be_whole() {
    let sandbox = sandbox_of(&["- {name: a, model: 'return torch.empty(900).geometric_(0.3)'}\n"]);
    sandbox.tensorcert("record a.yaml -o a.bundle").exits(0);
    sandbox.tensorcert("run a.bundle --device flushing-undeclared --device drifting").exits(1).says("no draw gives");
    assert_eq!(sandbox.outcomes(), ["pass", "failure:mismatch"]);
}
