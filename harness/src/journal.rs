//! Results on disk as they arrive, so that a run that was killed can go on. As JSON lines, this is a stored format:
//! see `docs/nightly.md`.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tensorcert_reports::{CaseResult, Outcome};

const VERSION: u32 = 1;

/// The first line: all that decides the outcomes, each under the words that name it in a refusal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    journal: u32,
    #[serde(default)]
    facts: BTreeMap<String, String>,
}

impl Header {
    pub(crate) fn new<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> Header {
        Header { journal: VERSION, facts: facts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect() }
    }

    fn require_same(&self, stored: &Header) -> Result<(), String> {
        if stored.journal != VERSION {
            return Err(format!("it has version {} of the format, and this reads {VERSION}", stored.journal));
        }
        let changed = self.facts.iter().filter(|&(name, value)| stored.facts.get(name) != Some(value));
        let changed: Vec<&str> = changed.map(|(name, _)| name.as_str()).collect();
        if changed.is_empty() {
            Ok(())
        } else {
            Err(format!("its run differs from this in the {}", changed.join(", the ")))
        }
    }
}

pub(crate) struct Journal {
    path: PathBuf,
    file: Mutex<File>,
}

/// What the machine lacked is no verdict on a case.
pub(crate) fn blames_a_full_disk(result: &CaseResult) -> bool {
    result.outcome.is_failure()
        && ["No space left on device", "Disk quota exceeded"].iter().any(|cause| result.message.contains(cause))
}

fn line(value: &impl Serialize) -> Vec<u8> {
    [serde_json::to_vec(value).expect("plain data"), vec![b'\n']].concat()
}

impl Journal {
    pub(crate) fn start(path: &Path, header: &Header) -> Result<Journal, String> {
        let create = || {
            path.parent().into_iter().try_for_each(std::fs::create_dir_all)?;
            // A run that still writes to the old one keeps that to itself.
            if path.is_file() {
                let _ = std::fs::remove_file(path);
            }
            let mut file = File::options().append(true).create(true).open(path)?;
            let _ = file.try_lock();
            file.write_all(&line(header)).map(|()| file)
        };
        let file = create().map_err(|error: io::Error| format!("cannot write {}: {error}", path.display()))?;
        Ok(Journal { path: path.to_owned(), file: Mutex::new(file) })
    }

    /// Hands over each result that it holds. `None` if there is no journal, or its first line was never finished.
    pub(crate) fn resume(
        path: &Path,
        header: &Header,
        mut take: impl FnMut(CaseResult),
    ) -> Result<Option<Journal>, String> {
        let refused = |why: &dyn std::fmt::Display| format!("cannot resume from {}: {why}", path.display());
        if !path.is_file() {
            return Ok(None);
        }
        let file = File::options().read(true).append(true).open(path).map_err(|error| refused(&error))?;
        // Some network file systems have no locks.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(refused(&"another run is writing it"));
        }
        let (mut reader, mut text, mut whole_bytes) = (BufReader::new(&file), Vec::new(), 0);
        while reader.read_until(b'\n', &mut text).map_err(|error| refused(&error))? > 0 && text.ends_with(b"\n") {
            if whole_bytes == 0 {
                let stored = serde_json::from_slice(&text).map_err(|_| refused(&"it is not a journal"))?;
                header.require_same(&stored).map_err(|why| refused(&why))?;
            } else if let Ok(result) = serde_json::from_slice(&text) {
                // A damaged line costs only running its case again.
                take(result);
            }
            whole_bytes += std::mem::take(&mut text).len() as u64;
        }
        if whole_bytes == 0 {
            return Ok(None);
        }
        file.set_len(whole_bytes).map_err(|error| refused(&error))?;
        Ok(Some(Journal { path: path.to_owned(), file: Mutex::new(file) }))
    }

    pub(crate) fn add(&self, result: &CaseResult) -> Result<(), String> {
        if result.outcome == Outcome::NotRun {
            return Ok(());
        }
        let written = self.file.lock().expect("nothing panics under the lock").write_all(&line(result));
        written.map_err(|error| format!("cannot write {}: {error}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole() {
        let sample = include_str!("../tests/samples/version-1.journal");
        let folder = tempfile::tempdir().unwrap();
        let (path, mut results) = (folder.path().join("a.journal"), Vec::new());
        std::fs::write(&path, sample).unwrap();
        let header = serde_json::from_str(sample.lines().next().unwrap()).unwrap();
        assert!(Journal::resume(&path, &header, |result| results.push(line(&result))).unwrap().is_some());
        assert_eq!(String::from_utf8([line(&header), results.concat()].concat()).unwrap(), sample);
    }
}
