//! The libtorch that the reference loads: the environment's if it is the pinned one, and else a copy of that in the cache.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::installation::{cache_folder, named_by, python, reference_executable};
use crate::reference::TORCH_VERSION;

/// PyTorch's wheel for Linux links these even where it only runs on the CPU.
const LINKED_ON_LINUX: [&str; 2] = ["nvidia-cuda-cupti==13.2.86", "nvidia-cuda-runtime==13.2.86"];

/// Of the `torch` package in this folder, read without running it.
fn torch_version(package: &Path) -> Option<String> {
    let text = std::fs::read_to_string(package.join("version.py")).ok()?;
    let line = text.lines().find(|line| line.starts_with("__version__"))?;
    line.split(['\'', '"']).nth(1).map(str::to_owned)
}

fn is_pinned(package: &Path) -> bool {
    // What follows the `+` names a build, such as `cpu`.
    torch_version(package).is_some_and(|version| version.split('+').next() == Some(TORCH_VERSION))
}

/// It says what was found in its place.
#[derive(Debug, thiserror::Error)]
#[error(
    "the reference needs PyTorch {TORCH_VERSION}, but {0}. Run `tensorcert setup`, which puts that one in the cache and \
     leaves this environment as it is"
)]
pub(crate) struct NoLibtorch(String);

/// Where `tensorcert setup` installs by default.
pub(crate) fn cached_libtorch() -> Option<PathBuf> {
    Some(cache_folder()?.join(format!("libtorch-{TORCH_VERSION}")))
}

/// Its `torch` package, or `None` for the one that the reference was built with. Another version would give the loader's
/// error at best, so it is refused here.
pub(crate) fn find_libtorch() -> Result<Option<PathBuf>, NoLibtorch> {
    let Some(named) = named_by("TENSORCERT_LIBTORCH") else { return Ok(None) };
    let places = [named.clone(), named.join("torch")].into_iter().chain(cached_libtorch().map(|own| own.join("torch")));
    places.into_iter().find(|package| is_pinned(package)).map(Some).ok_or_else(|| {
        NoLibtorch(match torch_version(&named) {
            Some(version) => format!("{} is PyTorch {version}", named.display()),
            None => format!("there is no PyTorch at {}", named.display()),
        })
    })
}

pub(crate) fn reference_command() -> io::Result<Command> {
    let mut command = Command::new(reference_executable());
    if let Some(package) = find_libtorch().map_err(io::Error::other)? {
        for variable in ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"] {
            let others =
                named_by(variable).into_iter().flat_map(|paths| std::env::split_paths(&paths).collect::<Vec<_>>());
            let paths = std::env::join_paths([package.join("lib")].into_iter().chain(others));
            command.env(variable, paths.map_err(io::Error::other)?);
        }
    }
    Ok(command)
}

fn succeed(command: &mut Command) -> io::Result<()> {
    let program = Path::new(command.get_program()).display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(format!("{program} failed ({status})"))),
        Err(error) => Err(io::Error::other(format!("cannot start {program}: {error}"))),
    }
}

/// Makes the folder, whole or not at all, unless it holds the pinned PyTorch already. Its path is absolute.
pub(crate) fn install_libtorch(folder: &Path) -> io::Result<()> {
    let is_installed = || is_pinned(&folder.join("torch"));
    if is_installed() {
        return Ok(());
    }
    if folder.read_dir().map_or(folder.exists(), |mut entries| entries.next().is_some()) {
        return Err(io::Error::other("it exists, and holds something else"));
    }
    let parent = folder.parent().unwrap_or(folder);
    std::fs::create_dir_all(parent)?;
    let work = tempfile::Builder::new().prefix(".libtorch-").tempdir_in(parent)?;
    let (tools, packages) = (work.path().join("tools"), work.path().join("packages"));
    // The user's environment may have no pip.
    succeed(Command::new(python()).args(["-m", "venv"]).arg(&tools))?;
    let mut pip = Command::new(tools.join("bin/python"));
    pip.args(["-m", "pip", "install", "--disable-pip-version-check", "--no-deps", "--no-compile", "--target"]);
    pip.arg(&packages).arg(format!("torch=={TORCH_VERSION}")).env("TMPDIR", work.path());
    if std::env::consts::OS == "linux" {
        pip.args(LINKED_ON_LINUX);
    }
    succeed(&mut pip)?;
    // Another job on this machine may have been faster.
    std::fs::rename(packages, folder).or_else(|error| if is_installed() { Ok(()) } else { Err(error) })
}
