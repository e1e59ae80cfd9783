//! The files that a plugin consists of, as far as that can be seen from outside.

use std::path::{Path, PathBuf};

use super::session::Launch;

const SCRIPTS_AND_LIBRARIES: [&str; 4] = ["py", "sh", "so", "dylib"];

/// What a script is likely to load.
fn code_beside(executable: &Path) -> impl Iterator<Item = PathBuf> {
    let folder = executable.canonicalize().ok().and_then(|path| path.parent()?.read_dir().ok());
    let is_code =
        |path: &PathBuf| path.extension().is_some_and(|own| SCRIPTS_AND_LIBRARIES.iter().any(|&one| own == one));
    folder.into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_code)
}

/// Its libraries, and the script that an interpreter runs. Only Linux shows these.
fn loaded_by(process: u32) -> Vec<PathBuf> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{process}/{name}")).unwrap_or_default();
    let (maps, command) = (read("maps"), read("cmdline"));
    let libraries =
        maps.lines().filter(|line| line.contains(" r-xp ")).filter_map(|line| Some(&line[line.find('/')?..]));
    let script = command.split('\0').skip(1).find(|argument| !argument.starts_with('-'));
    libraries.chain(script).map(PathBuf::from).collect()
}

pub(super) fn files_of(launch: &Launch, process: u32) -> Vec<PathBuf> {
    let named = [launch.executable.clone()].into_iter().chain(launch.capabilities.clone());
    named.chain(code_beside(&launch.executable)).chain(loaded_by(process)).collect()
}
