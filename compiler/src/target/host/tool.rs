//! Runs a compiler.

use std::path::Path;
use std::process::{Command, Stdio};

use tensorcert_program::{Fault, SIGNAL_DELAY, was_asked_to_end};

/// What a command prints. `tool` names it in an error.
pub(in crate::target) fn output_of(command: &mut Command, tool: &str) -> Result<String, Fault> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Fault::internal(format!("cannot run {tool}: {error}")))?;
    if was_asked_to_end(output.status) {
        std::thread::sleep(SIGNAL_DELAY);
    }
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(Fault::internal(format!(
            "{tool} failed, {}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        ))),
    }
}

/// Gives `build` a temporary folder with these files, and returns what it writes to the second path.
pub(in crate::target) fn built_from(
    files: &[(&str, &[u8])],
    build: impl FnOnce(&Path, &Path) -> Result<String, Fault>,
) -> Result<Vec<u8>, Fault> {
    let failed = |error| Fault::internal(format!("cannot use a temporary folder for the compiler: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    files.iter().try_for_each(|(name, content)| std::fs::write(folder.path().join(name), content)).map_err(failed)?;
    let built = folder.path().join("built");
    build(folder.path(), &built)?;
    std::fs::read(built).map_err(failed)
}
