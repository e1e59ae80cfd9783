//! Compiled code on disk, found by a hash of all that went into it.
//!
//! An entry starts with a hash of its key and content and is renamed into place whole. So runs can
//! share the folder without locks, and a damaged entry is just a miss.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tensorcert_program::Fault;

#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// Without a folder, nothing is kept.
    pub fn new(folder: Option<PathBuf>) -> Cache {
        Cache { folder }
    }

    /// Removes the entries that have gone unused the longest, until the rest fit. It looks only if one has been added `since`.
    pub fn trim(&self, limit: u64, since: SystemTime) {
        // File systems keep coarser time than the clock.
        let has_grown = |folder: &&PathBuf| {
            folder
                .metadata()
                .and_then(|metadata| metadata.modified())
                .is_ok_and(|time| time + Duration::from_secs(2) >= since)
        };
        let Some(Ok(entries)) = self.folder.as_ref().filter(has_grown).map(std::fs::read_dir) else { return };
        let entry = |entry: std::fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> = entries.flatten().filter_map(entry).collect();
        entries.sort_unstable();
        let mut bytes = 0;
        for (_, length, path) in entries.into_iter().rev() {
            bytes += length;
            if bytes > limit {
                let _ = std::fs::remove_file(path);
            }
        }
    }

    pub(crate) fn get_or_make(
        &self,
        key: &[&str],
        make: impl FnOnce() -> Result<Vec<u8>, Fault>,
    ) -> Result<Vec<u8>, Fault> {
        let Some(folder) = &self.folder else { return make() };
        let mut hasher = blake3::Hasher::new();
        for part in key {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        let name = hasher.finalize();
        let path = folder.join(name.to_hex().as_str());
        let seal = |content: &[u8]| *blake3::keyed_hash(name.as_bytes(), content).as_bytes();
        if let Some((stored, content)) = std::fs::read(&path).unwrap_or_default().split_first_chunk()
            && *stored == seal(content)
        {
            let _ = std::fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
            return Ok(content.to_vec());
        }
        let content = make()?;
        // A cache that cannot be written costs time, not a result.
        let _ = write_whole(folder, &path, &[&seal(&content)[..], &content].concat());
        Ok(content)
    }
}

fn write_whole(folder: &Path, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
