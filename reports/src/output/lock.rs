//! Keeps two runs from writing one file. An output is replaced by renaming, so the lock is on a hidden file beside it.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub(super) struct Lock {
    path: PathBuf,
    /// The lock ends when this closes, also after a kill.
    _file: File,
}

impl Lock {
    pub(super) fn take(target: &Path) -> io::Result<Lock> {
        // The target's own name may be as long as a name can be.
        let name = blake3::hash(target.file_name().unwrap_or_default().as_encoded_bytes());
        let path = target.with_file_name(format!(".tensorcert-{:.16}.lock", name.to_hex()));
        loop {
            let file = File::options().append(true).create(true).open(&path)?;
            // Any other error means that the file system has no locks.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(io::Error::other("another run is writing it, or this one writes two things to it"));
            }
            // The holder before may have removed the file since it was opened.
            let inode = file.metadata()?.ino();
            if path.metadata().is_ok_and(|now| now.ino() == inode) {
                return Ok(Lock { path, _file: file });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
