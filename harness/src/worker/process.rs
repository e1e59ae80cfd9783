//! The supervisor's side of a worker.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tensorcert_program::{SIGNAL_DELAY, was_asked_to_end};

use super::{KEY_PASSWORD, Log, frames, watchdog};

/// How often a blocked exchange looks at the clock, and for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);

/// Names the folder that is the worker's alone.
pub(super) const SCRATCH: &str = "TENSORCERT_WORKER_SCRATCH";

/// The time that a worker has left for one case.
pub(crate) struct Budget<'a> {
    pub remaining: Duration,
    pub interrupted: &'a AtomicBool,
}

/// Why a worker gave no answer. It is dead afterwards.
#[derive(Debug)]
pub(crate) enum Lost {
    Crashed(String),
    TimedOut,
    /// It was the largest, at so many bytes, when memory ran out.
    Outgrown(u64),
    Interrupted,
}

pub(crate) struct Worker {
    child: Child,
    socket: UnixStream,
    log: Log,
    /// Its `TMPDIR`, so that being killed leaves no files behind.
    _scratch: TempDir,
    is_alive: bool,
}

impl Worker {
    pub(crate) fn start(mut command: Command) -> io::Result<Worker> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL))?;
        socket.set_write_timeout(Some(POLL))?;
        let (scratch, log) = (tempfile::Builder::new().prefix("tensorcert-").tempdir()?, Log::new()?);
        // In a group of its own, it does not get the terminal's Ctrl-C, and its children die with it.
        command.process_group(0).env("TMPDIR", scratch.path()).env(SCRATCH, scratch.path()).env_remove(KEY_PASSWORD);
        let child = command.stdin(OwnedFd::from(theirs)).stdout(log.stdio()?).stderr(log.stdio()?).spawn()?;
        watchdog::watch(child.id());
        Ok(Worker { child, socket, log, _scratch: scratch, is_alive: true })
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.is_alive
    }

    pub(crate) fn was_stopped_for_memory(&self) -> bool {
        self.is_alive && watchdog::stopped_at(self.child.id()).is_some()
    }

    pub(crate) fn ask<Reply: DeserializeOwned>(
        &mut self,
        request: impl Serialize,
        budget: &mut Budget,
    ) -> Result<Reply, Lost> {
        let started = Instant::now();
        self.log.begin_request();
        let mut stream = Patient { worker: self, started, budget };
        let reply = frames::write(&mut stream, request).and_then(|()| frames::read(&mut stream));
        budget.remaining = budget.remaining.saturating_sub(started.elapsed());
        reply.map_err(|error| {
            let stopped_at = watchdog::stopped_at(self.child.id());
            let status = self.kill();
            if let Some(bytes) = stopped_at {
                return Lost::Outgrown(bytes);
            }
            if status.as_ref().is_ok_and(|&status| was_asked_to_end(status)) {
                let deadline = Instant::now() + SIGNAL_DELAY;
                while Instant::now() < deadline && !budget.interrupted.load(Ordering::Relaxed) {
                    std::thread::sleep(POLL);
                }
            }
            let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            match error.kind() {
                _ if budget.interrupted.load(Ordering::Relaxed) => Lost::Interrupted,
                io::ErrorKind::TimedOut => Lost::TimedOut,
                io::ErrorKind::InvalidData => Lost::Crashed(format!("sent a garbled message: {error}")),
                _ => Lost::Crashed(format!("died ({status}){}", self.log.last_output())),
            }
        })
    }

    fn has_exited(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(Some(_)))
    }

    /// Ends the worker and its children, and says how it ended.
    fn kill(&mut self) -> io::Result<ExitStatus> {
        // Once the child is reaped, its number may be another's.
        if std::mem::take(&mut self.is_alive) {
            watchdog::forget(self.child.id());
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        self.child.wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

/// A worker's socket that waits for as long as the budget allows.
struct Patient<'a> {
    worker: &'a Worker,
    started: Instant,
    budget: &'a Budget<'a>,
}

impl Patient<'_> {
    fn retry(&self, mut transfer: impl FnMut(&UnixStream) -> io::Result<usize>) -> io::Result<usize> {
        use io::ErrorKind::{Interrupted, TimedOut, UnexpectedEof, WouldBlock};
        while !self.budget.interrupted.load(Ordering::Relaxed) && self.started.elapsed() < self.budget.remaining {
            match transfer(&self.worker.socket) {
                Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => {}
                done => return done,
            }
            // A child of the worker may keep the socket open after it.
            if self.worker.has_exited() {
                return Err(UnexpectedEof.into());
            }
        }
        Err(TimedOut.into())
    }
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(|mut socket| socket.read(buffer))
    }
}

impl Write for Patient<'_> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.retry(|mut socket| socket.write(buffer))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
