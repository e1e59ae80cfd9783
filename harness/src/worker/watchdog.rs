//! Stops the largest worker when memory runs out, before the system stops a process of its own choice.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, Once};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::memory::Gauge;

const POLL: Duration = Duration::from_millis(50);
/// How long the system takes to get a dead worker's memory back.
const SETTLING: Duration = Duration::from_millis(500);
/// Where other programs have taken the memory, stopping a worker smaller than this would not help.
const WORTH_STOPPING: u64 = 256 << 20;

/// The workers that have not been reaped, each with the bytes at which it was stopped, if it was.
static WORKERS: Mutex<BTreeMap<u32, Option<u64>>> = Mutex::new(BTreeMap::new());

fn workers() -> MutexGuard<'static, BTreeMap<u32, Option<u64>>> {
    WORKERS.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub(super) fn watch(worker: u32) {
    workers().insert(worker, None);
}

/// It must be called before the worker is reaped, because then its number may be another's.
pub(super) fn forget(worker: u32) {
    workers().remove(&worker);
}

pub(super) fn stopped_at(worker: u32) -> Option<u64> {
    *workers().get(&worker)?
}

/// `limit` is what the user allows all processes together. The first call counts.
pub(crate) fn start(limit: Option<u64>) {
    static STARTED: Once = Once::new();
    let keep_watch = move || {
        let Some(mut gauge) = Gauge::new(limit) else { return };
        loop {
            let has_stopped_one = gauge.free_bytes() == 0 && stop_the_largest(&mut gauge);
            std::thread::sleep(if has_stopped_one { SETTLING } else { POLL });
        }
    };
    STARTED.call_once(|| drop(std::thread::spawn(keep_watch)));
}

fn stop_the_largest(gauge: &mut Gauge) -> bool {
    let mut workers = workers();
    let running: Vec<u32> = workers.iter().filter(|(_, stopped)| stopped.is_none()).map(|(&pid, _)| pid).collect();
    let largest = gauge.resident_bytes(&running).into_iter().zip(running).max();
    let Some((bytes, pid)) = largest.filter(|&(bytes, _)| bytes >= WORTH_STOPPING) else { return false };
    workers.insert(pid, Some(bytes));
    Pid::from_raw(pid as i32).is_some_and(|leader| kill_process_group(leader, Signal::KILL).is_ok())
}
