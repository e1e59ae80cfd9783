//! All the reasons to start no more cases, on one device or on any.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use tensorcert_reports::Outcome;

use super::{Config, Stop};

pub(crate) struct Brakes {
    max_failures: Option<usize>,
    failures: AtomicUsize,
    started: Instant,
    time: Option<Duration>,
    halt: OnceLock<String>,
    /// Why each device has been stopped. It is held while a canary runs, so that no case starts on a suspect card.
    wedged: Vec<Mutex<Option<String>>>,
}

impl Brakes {
    pub(super) fn new(config: &Config) -> Brakes {
        let wedged = config.devices.iter().map(|_| Mutex::default()).collect();
        Brakes {
            max_failures: config.max_failures,
            failures: AtomicUsize::new(0),
            started: Instant::now(),
            time: config.time,
            halt: OnceLock::new(),
            wedged,
        }
    }

    pub(crate) fn halt(&self, why: String) {
        let _ = self.halt.set(why);
    }

    pub(crate) fn count(&self, outcome: Outcome) {
        let has_failed = outcome.is_failure() && outcome != Outcome::NotRun;
        let failures = self.failures.fetch_add(usize::from(has_failed), Ordering::Relaxed) + 1;
        match self.max_failures.filter(|&most| has_failed && failures >= most) {
            Some(1) => self.halt("an earlier case failed under --fail-fast".to_owned()),
            Some(most) => self.halt(format!("{most} earlier cases failed under --max-failures")),
            None => {}
        }
    }

    pub(super) fn wedged(&self, device: usize) -> MutexGuard<'_, Option<String>> {
        self.wedged[device].lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub(super) fn require_released(&self, device: usize) -> Result<(), Stop> {
        if let Some(time) = self.time.filter(|&time| self.started.elapsed() >= time) {
            self.halt(format!("the {time:?} that --time gives were over"));
        }
        let why = self.halt.get().cloned().or_else(|| self.wedged(device).clone());
        why.map_or(Ok(()), |why| Err(Stop(Outcome::NotRun, why)))
    }
}
