//! Shrinking failures, importing models, and fuzzing.

mod fuzzing;
mod importing;
mod shrinking;

use crate::sandbox::{Finished, Sandbox};

/// The command, with a C compiler that first edits the CPU's kernels by this script for sed.
fn with_wrong_compiler(sandbox: &Sandbox, arguments: &str, edit: &str) -> Finished {
    let compiler = format!(
        "for file; do case $file in */kernels.c) sed -Ezi '{edit}' \"$file\"; esac; done\nexec cc \"$@\" -O0\n"
    );
    std::fs::write(sandbox.path("cc.sh"), compiler).unwrap();
    let mut command = sandbox.command(&format!("{arguments} --compile codegen=cc"));
    Finished::of(command.env("CC", format!("sh {}", sandbox.path("cc.sh").display())))
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}
