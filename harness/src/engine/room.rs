//! Starts cases by the memory that they are expected to need, against what the host has.

use std::sync::{Condvar, Mutex};

use tensorcert_program::HostTensor;
use tensorcert_reports::Outcome;

use super::{Config, Stop};
use crate::case::Case;
use crate::worker::Gauge;

/// What all processes together take for a byte of a case's tensors: at the least, and if all of it is replayed at once.
const LEAST_COPIES: u128 = 4;
const EXPECTED_COPIES: u128 = 32;
/// For one real number of a result: its truth, its interval, and a pair of replays on their way.
const BYTES_OF_AN_INTERVAL: u64 = 80;
/// Less is not worth asking the system about.
const NEGLIGIBLE_BYTES: u64 = 64 << 20;
/// What a job's workers take before they hold any tensor. A backend of another's making may have loaded Python and PyTorch.
const REFERENCE_BYTES: u64 = 200 << 20;
const FOREIGN_BACKEND_BYTES: u64 = 600 << 20;

pub(super) struct Room {
    limit: Option<u64>,
    /// What was free when the run started.
    bytes: u64,
    /// How many jobs run. It is fewer than were asked for if their workers would not fit.
    pub jobs: usize,
    /// What those workers leave.
    for_tensors: u64,
    /// What the cases under way are expected to need.
    taken: Mutex<u64>,
    freed: Condvar,
}

/// A part of the room, until it is dropped.
pub(super) struct Share<'a> {
    room: &'a Room,
    bytes: u64,
}

fn free_bytes(limit: Option<u64>) -> u64 {
    Gauge::new(limit).map_or(u64::MAX, |mut gauge| gauge.free_bytes())
}

fn require(needed: u128, free: u64, what: &str) -> Result<(), Stop> {
    let why = || format!("{what} needs at least {} MiB, and the host has {} MiB for it", needed >> 20, free >> 20);
    if needed <= free.max(NEGLIGIBLE_BYTES).into() { Ok(()) } else { Err(Stop(Outcome::Memory, why())) }
}

impl Room {
    /// Before any worker starts.
    pub(super) fn measure(config: &Config, wanted_jobs: usize) -> Room {
        let foreign = config.devices.iter().filter(|device| !device.is_builtin()).count() as u64;
        let (bytes, of_a_job) = (free_bytes(config.host_memory), REFERENCE_BYTES + foreign * FOREIGN_BACKEND_BYTES);
        let jobs =
            if config.has_chosen_jobs { wanted_jobs } else { (bytes / of_a_job).min(wanted_jobs as u64) as usize }
                .max(1);
        Room {
            limit: config.host_memory,
            bytes,
            jobs,
            for_tensors: bytes.saturating_sub(of_a_job * jobs as u64).max(NEGLIGIBLE_BYTES),
            taken: Mutex::new(0),
            freed: Condvar::new(),
        }
    }

    pub(super) fn require_for(&self, case: &Case) -> Result<(), Stop> {
        require(case.bytes().saturating_mul(LEAST_COPIES), self.bytes, "the case")
    }

    /// The supervisor holds them, and no watchdog can stop that.
    pub(super) fn require_for_intervals(&self, results: &[HostTensor]) -> Result<(), Stop> {
        let numbers: usize = results.iter().map(|result| result.data.len() / result.dtype.real().bytes()).sum();
        let needed = numbers as u64 * BYTES_OF_AN_INTERVAL;
        if needed <= NEGLIGIBLE_BYTES { Ok(()) } else { require(needed.into(), free_bytes(self.limit), "its verdict") }
    }

    /// Waits until a case with so many bytes of tensors fits beside those under way. One that never would runs alone.
    pub(super) fn take(&self, tensor_bytes: u128) -> Share<'_> {
        let bytes = tensor_bytes.saturating_mul(EXPECTED_COPIES).min(self.for_tensors.into()) as u64;
        let taken = self.taken.lock().expect("no thread panics while it holds the room");
        *self.freed.wait_while(taken, |taken| bytes > self.for_tensors - *taken).expect("as above") += bytes;
        Share { room: self, bytes }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        *self.room.taken.lock().expect("no thread panics while it holds the room") -= self.bytes;
        self.room.freed.notify_all();
    }
}
