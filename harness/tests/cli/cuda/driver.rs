//! The real cudarc path and the real NVRTC, against `stand_in_driver.c`.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::sandbox::{Finished, Sandbox, in_project};

const NVRTC_13: &str = ".deps/cuda/cu13/lib";
const NVRTC_12: &str = ".deps/cuda/cuda_nvrtc/lib";

fn difference(name: &str, sizes: &str) -> String {
    let inputs = "{x: {shape: [n]}, y: {shape: [n]}}";
    format!(
        "- {{name: {name}, dims: {{n: {{min: 0, max: 999999, sizes: {sizes}}}}}, inputs: {inputs}, model: return x - y}}\n"
    )
}

fn with_stand_in(cases: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("a.yaml", format!("cases:\n{cases}"));
    let source = in_project("harness/tests/cli/cuda/stand_in_driver.c");
    Finished::of(sandbox.program("cc").args(["-shared", "-fPIC", "-o", "libcuda.so"]).arg(source)).exits(0);
    with_toolkit(&sandbox, "both", &[NVRTC_13, NVRTC_12]);
    sandbox
}

/// Makes a folder with these versions of NVRTC, and the stand-in as cuBLAS.
fn with_toolkit(sandbox: &Sandbox, name: &str, nvrtcs: &[&str]) {
    let folder = sandbox.path(name).join("lib64");
    std::fs::create_dir_all(&folder).unwrap();
    for file in nvrtcs.iter().flat_map(|installed| in_project(installed).read_dir().unwrap()).map(Result::unwrap) {
        if file.file_name().to_string_lossy().starts_with("libnvrtc") {
            symlink(file.path(), folder.join(file.file_name())).unwrap();
        }
    }
    for major in [12, 13] {
        symlink(sandbox.path("libcuda.so"), folder.join(format!("libcublas.so.{major}"))).unwrap();
    }
}

fn command(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(arguments);
    command.env("LD_LIBRARY_PATH", sandbox.path("")).env("TENSORCERT_CUDA_HOME", sandbox.path("both"));
    command
}

fn log(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.path("driver.log")).unwrap()
}

#[test]
fn one_module_serves_every_size_and_nothing_leaks() {
    let sandbox = with_stand_in(&difference("a", "[0, 1, 256, 257, 50000]"));
    Finished::of(&mut command(&sandbox, "run a.yaml --device cuda:1 --require-hardware")).exits(0);
    let launches = "launch 1 x 256 for 1\nlaunch 1 x 256 for 256\nlaunch 2 x 256 for 257\nlaunch 196 x 256 for 50000\n";
    let second_run = "launch 196 x 256 for 50000\n";
    assert_eq!(log(&sandbox), format!("load on card 1\n{launches}{second_run}unload, 0 bytes in use\n"));
    let device = &sandbox.results().devices[0];
    assert_eq!(
        [&device.name, &device.versions["card"], &device.versions["driver"]],
        ["cuda:1", "Stand-in 1", "CUDA 13.2"]
    );
}

#[test]
fn running_out_of_memory_and_a_sticky_error_each_cost_one_case() {
    let cases = [("too_large", "[100000]"), ("after", "[80000]"), ("sticky", "[13]"), ("after_that", "[5]")];
    let sandbox = with_stand_in(&cases.map(|(name, sizes)| difference(name, sizes)).concat());
    Finished::of(&mut command(&sandbox, "run a.yaml --device cuda --jobs 1"))
        .exits(1)
        .says("CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_eq!(sandbox.outcomes(), ["error:memory", "pass", "error:run", "pass"]);
}

#[test]
fn cublas_gets_each_layout_right() {
    let case = "- name: a
  matrix: {left: [contiguous, transposed], right: [contiguous, transposed, expanded]}
  dims: {m: {sizes: [5, 1, 0, 5, 5]}, n: {sizes: [3, 3, 3, 1, 3]}}
  inputs: {a: {shape: [2, m, 7], layout: $left}, b: {shape: [2, 7, n], layout: $right}}
  model: return torch.bmm(a, b)
  expect: {counters: {launches: 1, library_calls: 1}}";
    let sandbox = with_stand_in(case);
    Finished::of(&mut command(&sandbox, "run a.yaml --device cuda")).exits(0).says("6 passed");
    // Four of the sizes have elements, and one of those runs twice.
    assert_eq!(log(&sandbox).matches("sgemm").count(), 6 * (4 + 1) * 2);
}

#[test]
fn a_driver_that_is_there_but_unusable_is_never_replaced_by_the_simulator() {
    let sandbox = with_stand_in(&difference("a", "[1]"));
    let run = || command(&sandbox, "run a.yaml --device cuda");
    Finished::of(run().env("STAND_IN_INIT", "803")).exits(2).says("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
    Finished::of(&mut command(&sandbox, "run a.yaml --device cuda:2")).exits(2).says("there is no card 2");
    // A driver that works and finds no card is like none.
    Finished::of(run().env("STAND_IN_INIT", "100")).exits(0).says("finds no card, so the simulator");
}

#[test]
fn devices_lists_each_card_and_chips_select_among_them() {
    let sandbox =
        with_stand_in(&difference("a", "[1]").replace("model:", "requires: {devices: [cuda], chips: [sm_90]}, model:"));
    Finished::of(&mut command(&sandbox, "devices"))
        .exits(0)
        .says("cuda: available\n    chip: sm_80")
        .says("cuda:1: available\n    chip: sm_90");
    Finished::of(&mut command(&sandbox, "run a.yaml --device cuda:0 --device cuda:1")).exits(0);
    assert_eq!(sandbox.outcomes(), ["skipped", "pass"]);
}

#[test]
fn each_driver_and_card_gets_an_nvrtc_that_suits_it() {
    let sandbox = with_stand_in(&difference("a", "[1]"));
    with_toolkit(&sandbox, "new", &[NVRTC_13]);
    with_toolkit(&sandbox, "old", &[NVRTC_12]);
    with_toolkit(&sandbox, "empty", &[]);
    let run = |toolkit: &str, driver: &str, chip: &str| {
        let mut command = command(&sandbox, "run a.yaml --device cuda");
        // The loader's path has NVRTC 13, which must not be taken in place of the toolkit's.
        command.env("LD_LIBRARY_PATH", format!("{}:{}", sandbox.path("").display(), in_project(NVRTC_13).display()));
        command.env("TENSORCERT_CUDA_HOME", sandbox.path(toolkit));
        Finished::of(command.env("STAND_IN_DRIVER", driver).env("STAND_IN_CHIP", chip))
    };
    for (toolkit, driver, chip, nvrtc, code) in [
        ("both", "13020", "89", "13.2", "sm_89.cubin"),
        ("both", "12040", "89", "12.9", "sm_89.cubin"),
        ("both", "13020", "61", "12.9", "sm_61.cubin"),
        ("old", "13020", "90", "12.9", "sm_90.cubin"),
        ("old", "13020", "88", "12.9", "sm_87.cubin"),
        ("old", "13020", "110", "12.9", "compute_103.ptx"),
    ] {
        run(toolkit, driver, chip).exits(0).says("1 passed");
        let versions = &sandbox.results().devices[0].versions;
        assert_eq!([&versions["nvrtc"], &versions["code"]], [nvrtc, code]);
    }
    run("new", "12040", "89").exits(2).says("cannot load code from NVRTC 13").says("nvidia-cuda-nvrtc-cu12");
    run("new", "13020", "61").exits(2).says("starts at sm_75, and the card is an sm_61");
    run("empty", "13020", "90").exits(2).says("which TENSORCERT_CUDA_HOME names");
}

/// The card of each context that was made since the last call, in order of the cards.
fn contexts(sandbox: &Sandbox) -> String {
    let mut cards = std::fs::read(sandbox.path("contexts.log")).unwrap();
    std::fs::remove_file(sandbox.path("contexts.log")).unwrap();
    cards.sort_unstable();
    String::from_utf8(cards).unwrap()
}

#[test]
fn the_card_decides_the_number_of_jobs() {
    let sandbox = with_stand_in(&(0..12).map(|at| difference(&format!("a{at}"), "[5]")).collect::<String>());
    let run = |flags: &str| command(&sandbox, &format!("run a.yaml --no-shared-compiles {flags}"));
    Finished::of(run("--device cuda").env("STAND_IN_FREE", (6_u64 << 30).to_string())).exits(0);
    assert_eq!(contexts(&sandbox), "0");
    Finished::of(run("--device cuda --jobs 3").env("STAND_IN_FREE", "1")).exits(0);
    assert_eq!(contexts(&sandbox), "000");

    let exclusive = |flags: &str| Finished::of(run(flags).env("STAND_IN_MODE", "3").env("STAND_IN_CHIP", "90"));
    exclusive("--device cuda --jobs 3").exits(0).says("the number of jobs is 1, because `cuda` is in exclusive mode");
    assert_eq!(contexts(&sandbox), "0");
    for several in ["cuda:all", "cuda:0+1"] {
        exclusive(&format!("--device {several} --jobs 3")).exits(0).says("12 passed");
        assert_eq!(contexts(&sandbox), "01");
    }
    // The process that makes a package needs the card too.
    exclusive("--device cuda --case a::a0 --case a::a1 --compile mode=aot").exits(0).says("2 passed");
    Finished::of(&mut run("--device cuda:all")).exits(2).says("the cards differ, as sm_80 and sm_90");
}
