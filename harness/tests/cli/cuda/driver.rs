//! The real cudarc path and the real NVRTC, against `stand_in_driver.c`.

use std::process::Command;

use crate::sandbox::{Finished, Sandbox, in_project};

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
    std::os::unix::fs::symlink("libcuda.so", sandbox.path("libcublas.so")).unwrap();
    sandbox
}

fn command(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(arguments);
    command.env("LD_LIBRARY_PATH", sandbox.path(""));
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
    Finished::of(run().env("STAND_IN_OLD", "1")).exits(2).says("cannot load code from NVRTC 13");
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
