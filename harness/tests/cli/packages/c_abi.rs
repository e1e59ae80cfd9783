//! A C program that knows only the header, against eager's results from a bundle.

use tensorcert_formats::read_safetensors;

use super::compiled_with;
use crate::sandbox::{Finished, in_project};

#[test]
fn a_c_program_runs_updates_folds_and_swaps() {
    let mut sandbox = compiled_with("");
    sandbox.tensorcert("record model.yaml -o model.bundle").exits(0);
    for (archive, entry) in [("model.package", "tensorcert.h"), ("model.bundle", "cases/0/tensors.safetensors")] {
        Finished::of(sandbox.program("tar").args(["-xf", archive, entry])).exits(0);
    }
    for (name, tensor) in
        read_safetensors(&std::fs::read(sandbox.path("cases/0/tensors.safetensors")).unwrap()).unwrap()
    {
        sandbox = sandbox.with(&name, tensor.unwrap().data.0);
    }
    // Cargo builds the runner's library beside this test.
    let libraries = std::env::current_exe().unwrap().with_file_name("");
    let mut build = sandbox.program("cc");
    build
        .args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-I.", "-o", "user"])
        .arg(in_project("harness/tests/cli/packages/user.c"));
    Finished::of(build.arg("-L").arg(&libraries).args(["-ltensorcert_runner", "-lm"])).exits(0);
    let mut user = sandbox.program(sandbox.path("user"));
    // With no `PATH`, it finds no compiler.
    user.env_clear().env("LD_LIBRARY_PATH", &libraries).env("TMPDIR", sandbox.path("tmp")).env("PATH", "");
    Finished::of(&mut user).exits(0).says("5 runs match eager");
}
