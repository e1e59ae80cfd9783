//! One job's workers: the reference and a backend for each device. A dead one is replaced when it is next needed.

use std::io;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tensorcert_program::Fault;
use tensorcert_reports::Outcome;

use super::link::Held;
use super::{Config, Stop};
use crate::backend::{BackendError, Description, Settings, protocol};
use crate::installation::reference_executable;
use crate::libtorch::reference_command;
use crate::reference;
use crate::worker::{Budget, Lost, Worker};

/// Starting is not counted against a case's `--timeout`.
const START_TIMEOUT: Duration = Duration::from_secs(120);

const THREADS: &str = "OMP_NUM_THREADS";

/// A worker, and what it said of itself once it was ready.
struct Slot<T> {
    command: Box<dyn Fn() -> io::Result<Command> + Send>,
    worker: Option<Worker>,
    greeting: Option<T>,
}

impl<T> Slot<T> {
    fn new(command: impl Fn() -> io::Result<Command> + Send + 'static) -> Self {
        Slot { command: Box::new(command), worker: None, greeting: None }
    }

    fn forget_if_stopped(&mut self) {
        self.worker.take_if(|worker| worker.was_stopped_for_memory());
    }

    fn spawn(&mut self) -> io::Result<&mut Worker> {
        let worker = match self.worker.take().filter(Worker::is_alive) {
            Some(worker) => worker,
            None => {
                self.greeting = None;
                Worker::start((self.command)()?)?
            }
        };
        Ok(self.worker.insert(worker))
    }

    fn ready(
        &mut self,
        interrupted: &AtomicBool,
        failed: impl Fn(String) -> Stop,
        greet: impl FnOnce(&mut Worker, &mut Budget) -> Result<Result<T, String>, Lost>,
    ) -> Result<(&mut Worker, &T), Stop> {
        self.spawn().map_err(|error| failed(error.to_string()))?;
        let worker = self.worker.as_mut().expect("just spawned");
        let greeting = match self.greeting.take() {
            Some(greeting) => greeting,
            None => match greet(worker, &mut Budget { remaining: START_TIMEOUT, interrupted }) {
                Ok(answer) => answer.map_err(failed)?,
                Err(Lost::Crashed(how)) => return Err(failed(format!("it {how}"))),
                Err(Lost::TimedOut) => return Err(failed("it gave no answer".to_owned())),
                Err(Lost::Outgrown(bytes)) => return Err(Stop::outgrown("a worker that was starting", bytes)),
                Err(Lost::Interrupted) => return Err(Stop::interrupted()),
            },
        };
        Ok((worker, self.greeting.insert(greeting)))
    }
}

pub(super) struct Workers {
    pub job: usize,
    pub reference: ReferenceWorker,
    pub devices: Vec<DeviceWorkers>,
}

pub(super) struct ReferenceWorker {
    slot: Slot<String>,
    /// A number for the case in hand, if several devices will need its evaluations.
    pub shared_case: Option<u64>,
}

pub(super) struct DeviceWorkers {
    pub runner: BackendWorker,
    /// Compiles packages, so that the runner has only their files.
    pub packer: BackendWorker,
    /// Whether the backend has said that it lost its device.
    pub was_lost: bool,
    /// The model that the runner still holds for the next case of a batch.
    pub kept: Option<Held>,
}

pub(super) struct BackendWorker {
    slot: Slot<Description>,
    job: usize,
}

impl Workers {
    pub(super) fn new(config: &Config, job: usize) -> Workers {
        let is_unset = std::env::var_os(THREADS).is_none();
        let threads = std::thread::available_parallelism().ok().filter(|_| config.is_timing && is_unset);
        let backend = |name: &'static str| {
            let slot = Slot::new(move || {
                let mut command = Command::new(std::env::current_exe()?);
                command.args([protocol::WORKER_FLAG, name]).envs(threads.map(|threads| (THREADS, threads.to_string())));
                Ok(command)
            });
            BackendWorker { slot, job }
        };
        let devices = config.devices.iter().map(|device| DeviceWorkers {
            runner: backend(device.name),
            packer: backend(device.name),
            was_lost: false,
            kept: None,
        });
        Workers {
            job,
            reference: ReferenceWorker { slot: Slot::new(reference_command), shared_case: None },
            devices: devices.collect(),
        }
    }

    /// One that was stopped for its memory between two cases must cost neither.
    pub(super) fn forget_the_stopped(&mut self) {
        self.reference.slot.forget_if_stopped();
        for DeviceWorkers { runner, packer, kept, .. } in &mut self.devices {
            packer.slot.forget_if_stopped();
            if kept.is_none() {
                runner.slot.forget_if_stopped();
            }
        }
    }
}

impl ReferenceWorker {
    /// Lets libtorch load while other things start. An error comes up again when the worker is needed.
    pub(super) fn spawn_early(&mut self) {
        let _ = self.slot.spawn();
    }

    /// With its version of PyTorch.
    pub(super) fn ready(&mut self, interrupted: &AtomicBool) -> Result<(&mut Worker, &String), Stop> {
        let failed = |why| {
            let advice = "run ci/setup and build it with cargo, or set TENSORCERT_EAGER";
            Stop(
                Outcome::Reference,
                format!("cannot start the reference worker {} ({advice}): {why}", reference_executable().display()),
            )
        };
        self.slot.ready(interrupted, failed, |worker, budget| {
            Ok(match worker.ask::<Result<_, Fault>>(reference::Request::Describe, budget)? {
                Ok(reference::Reply::Version(version)) => Ok(version),
                _ => Err("it is not from this build".to_owned()),
            })
        })
    }
}

impl BackendWorker {
    pub(super) fn discard(&mut self) {
        self.slot.worker = None;
    }

    pub(super) fn ready(
        &mut self,
        config: &Config,
        device: usize,
        interrupted: &AtomicBool,
    ) -> Result<(&mut Worker, &Description), Stop> {
        let failed =
            |why| Stop(Outcome::Crash, format!("cannot open the device `{}`: {why}", config.devices[device].name));
        let settings = Settings { job: self.job, ..config.settings.clone() };
        self.slot.ready(interrupted, failed, |worker, budget| {
            Ok(match worker.ask::<Result<_, BackendError>>(protocol::Request::Describe(settings), budget)? {
                Ok(protocol::Reply::Described(description)) => Ok(description),
                Ok(_) => Err("it answered another question".to_owned()),
                Err(error) => Err(error.to_string()),
            })
        })
    }
}
