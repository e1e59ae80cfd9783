//! Writes a file whole or not at all.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct ReportError {
    path: PathBuf,
    cause: io::Error,
}

/// A device or pipe, such as `/dev/stdout`, cannot be replaced by renaming.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// The file that `path` leads to, and a temporary one beside it.
fn draft_of(path: &Path) -> io::Result<(PathBuf, NamedTempFile)> {
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().filter(|_| !target.is_dir()).ok_or(io::ErrorKind::IsADirectory)?;
    std::fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    Ok((target, draft))
}

/// Finds out before a run, not after it, that its report has nowhere to go.
pub fn check_writable(path: &Path) -> Result<(), ReportError> {
    if is_stream(path) {
        Ok(())
    } else {
        draft_of(path).map(drop).map_err(|cause| ReportError { path: path.to_owned(), cause })
    }
}

pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), ReportError> {
    let attempt = || {
        if is_stream(path) {
            return write(&mut std::fs::File::options().write(true).open(path)?);
        }
        let (target, draft) = draft_of(path)?;
        let mut buffered = BufWriter::new(draft);
        write(&mut buffered)?;
        let draft = buffered.into_inner().map_err(io::IntoInnerError::into_error)?;
        draft.as_file().sync_all()?;
        draft.persist(target).map(drop).map_err(|failure| failure.error)
    };
    attempt().map_err(|cause| ReportError { path: path.to_owned(), cause })
}
