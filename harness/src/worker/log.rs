//! What a child prints, kept for the report on its death.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::process::Stdio;

/// How much of it goes into a report.
const TAIL: u64 = 4000;

pub(crate) struct Log {
    file: File,
    /// Where the current request's output starts. What was printed while starting counts for the first request.
    start: Option<u64>,
}

impl Log {
    pub(crate) fn new() -> io::Result<Log> {
        Ok(Log { file: tempfile::tempfile()?, start: None })
    }

    pub(crate) fn stdio(&self) -> io::Result<Stdio> {
        self.file.try_clone().map(Stdio::from)
    }

    fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len())
    }

    pub(crate) fn begin_request(&mut self) {
        self.start = Some(self.start.map_or(0, |_| self.length()));
    }

    /// To be put after a message. It is empty if the child printed nothing.
    pub(crate) fn last_output(&self) -> String {
        let end = self.length();
        let start = self.start.unwrap_or(0).clamp(end.saturating_sub(TAIL), end);
        let mut bytes = vec![0; (end - start) as usize];
        match self.file.read_exact_at(&mut bytes, start) {
            Ok(()) if !bytes.is_empty() => format!("\nits last output:\n{}", String::from_utf8_lossy(&bytes).trim()),
            _ => String::new(),
        }
    }
}
