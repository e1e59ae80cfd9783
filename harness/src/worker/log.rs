//! The end of what a child prints, kept for the report on its death.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard};

use rustix::event::{PollFd, PollFlags, poll};

/// How much of it is kept.
const TAIL: usize = 4000;
/// No pipe holds more, so a child that never stops printing cannot keep a reader for ever.
const PIPE_BYTES: u64 = 1 << 20;

pub(crate) struct Log {
    tail: Arc<Tail>,
    writer: PipeWriter,
    /// What was printed while starting counts for the first request.
    has_begun: bool,
}

struct Tail {
    reader: PipeReader,
    bytes: Mutex<Vec<u8>>,
}

impl Tail {
    /// With all that has been printed by now. The flag says that no more can come.
    fn caught_up(&self) -> (MutexGuard<'_, Vec<u8>>, bool) {
        let mut bytes = self.bytes.lock().expect("nothing panics under the lock");
        let mut waiting = (&self.reader).take(PIPE_BYTES);
        let has_ended = waiting.read_to_end(&mut bytes).is_ok() && waiting.limit() > 0;
        let excess = bytes.len().saturating_sub(TAIL);
        bytes.drain(..excess);
        (bytes, has_ended)
    }

    /// Keeps the pipe from filling up, which would block the child.
    fn follow(&self) {
        while !self.caught_up().1 {
            let _ = poll(&mut [PollFd::new(&self.reader, PollFlags::IN)], None);
        }
    }
}

impl Log {
    pub(crate) fn new() -> io::Result<Log> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let tail = Arc::new(Tail { reader, bytes: Mutex::default() });
        let followed = tail.clone();
        std::thread::spawn(move || followed.follow());
        Ok(Log { tail, writer, has_begun: false })
    }

    pub(crate) fn stdio(&self) -> io::Result<Stdio> {
        self.writer.try_clone().map(Stdio::from)
    }

    pub(crate) fn begin_request(&mut self) {
        if std::mem::replace(&mut self.has_begun, true) {
            self.tail.caught_up().0.clear();
        }
    }

    /// To be put after a message. It is empty if the child printed nothing during this request.
    pub(crate) fn last_output(&self) -> String {
        let (bytes, _) = self.tail.caught_up();
        if bytes.is_empty() {
            String::new()
        } else {
            format!("\nits last output:\n{}", String::from_utf8_lossy(&bytes).trim())
        }
    }
}
