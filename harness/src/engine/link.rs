//! One case's conversation with a device's workers. Whatever goes wrong becomes an outcome here.

use std::time::Duration;

use tensorcert_program::{Mode, Outline, Program, RunInputs, RunOutputs, Variation};
use tensorcert_reports::Outcome;

use super::workers::DeviceWorkers;
use super::{Engine, Stop};
use crate::backend::{BackendError, Listings, Placement, Retained, protocol};
use crate::worker::{Budget, Lost};

/// The probes and the outline of the program that a device holds.
pub(super) type Held = (Vec<usize>, Option<Outline>);

pub(super) struct Link<'a> {
    engine: &'a Engine,
    workers: &'a mut DeviceWorkers,
    device: usize,
    budget: Budget<'a>,
    pub was_asked: bool,
    /// Whether a model did not get as far as the backend.
    pub was_unreached: bool,
    /// How long it took from the program to its first result.
    pub until_first_result: Option<Duration>,
    compiled: Option<Held>,
    /// Whether that was compiled for an earlier case.
    pub is_borrowed: bool,
    /// The changes to constants so far, and how many of them the device has made since it compiled.
    changes: (Vec<protocol::Request>, usize),
}

/// What a device gave for one run.
pub(super) struct Ran {
    pub returned: RunOutputs,
    pub retained: Retained,
    /// Whether the model was compiled for this run.
    pub is_first: bool,
}

/// The device's refusal of a model or its inputs as invalid, with the stage at which it came.
pub(super) struct Refusal(pub Outcome, pub String);

pub(super) fn confused(outcome: Outcome) -> Stop {
    Stop(outcome, "a worker answered another question than it was asked".to_owned())
}

pub(super) fn needs_its_own_model() -> Stop {
    Stop(Outcome::Skipped, "it cannot run on the model of another case".to_owned())
}

pub(super) fn lost(engine: &Engine, how: Lost, who: &str, if_crashed: Outcome) -> Stop {
    match how {
        Lost::Crashed(how) => Stop(if_crashed, format!("{who} {how}")),
        Lost::TimedOut => {
            Stop(Outcome::Timeout, format!("{who} took more than the timeout of {:?}", engine.config.timeout))
        }
        Lost::Outgrown(bytes) => Stop::outgrown(who, bytes),
        Lost::Interrupted => Stop::interrupted(),
    }
}

impl<'a> Link<'a> {
    pub(super) fn new(engine: &'a Engine, workers: &'a mut DeviceWorkers, device: usize) -> Self {
        let compiled = workers.kept.take();
        Link {
            engine,
            workers,
            device,
            budget: engine.budget(),
            was_asked: false,
            was_unreached: false,
            until_first_result: None,
            is_borrowed: compiled.is_some(),
            compiled,
            changes: (Vec::new(), 0),
        }
    }

    pub(super) fn within(mut self, time: Duration) -> Self {
        self.budget.remaining = time;
        self
    }

    fn ask_device(
        &mut self,
        request: protocol::Request,
        stage: Outcome,
    ) -> Result<Result<protocol::Reply, Refusal>, Stop> {
        let is_packing = matches!(request, protocol::Request::Package(..));
        let DeviceWorkers { runner, packer, .. } = &mut *self.workers;
        let (backend, other) = if is_packing { (packer, runner) } else { (runner, packer) };
        if self.engine.descriptions[self.device].capacity.is_exclusive {
            other.discard();
        }
        let (worker, _) = backend.ready(&self.engine.config, self.device, &self.engine.interrupted)?;
        self.was_asked = true;
        let reply = worker.ask(request, &mut self.budget).map_err(|how| {
            self.compiled = None;
            lost(self.engine, how, "the backend", Outcome::Crash)
        });
        match reply? {
            Ok(reply) => Ok(Ok(reply)),
            Err(error @ BackendError::Invalid(_)) => Ok(Err(Refusal(stage, error.to_string()))),
            Err(error @ BackendError::InvalidAndLost(_)) => {
                self.compiled = None;
                backend.discard();
                Ok(Err(Refusal(stage, error.to_string())))
            }
            Err(BackendError::Unsupported(why)) => {
                Err(Stop(Outcome::Skipped, format!("unsupported on this device: {why}")))
            }
            Err(BackendError::Unreached(why)) => {
                self.was_unreached = true;
                Err(Stop(Outcome::Skipped, format!("it never reached the backend: {why}")))
            }
            Err(BackendError::Harness(why)) => {
                Err(Stop(Outcome::Reference, format!("tensorcert itself failed: {why}")))
            }
            Err(BackendError::OutOfMemory(why)) => Err(Stop(Outcome::Memory, why)),
            Err(BackendError::Failed(why)) => Err(Stop(stage, why)),
            Err(BackendError::CompileFailed(why)) => Err(Stop(Outcome::Compile, why)),
            Err(BackendError::Crashed(how)) => {
                self.compiled = None;
                backend.discard();
                Err(Stop(Outcome::Crash, how))
            }
            Err(BackendError::DeviceLost(why)) => {
                self.compiled = None;
                backend.discard();
                self.workers.was_lost = true;
                Err(Stop(stage, format!("{why}; the device's worker is restarted")))
            }
        }
    }

    fn compile(&mut self, program: &Program) -> Result<Result<protocol::Reply, Refusal>, Stop> {
        if program.options.mode == Mode::Jit {
            return self.ask_device(protocol::Request::Compile(program.clone()), Outcome::Compile);
        }
        let folder = tempfile::tempdir()
            .map_err(|error| Stop(Outcome::Compile, format!("cannot make a folder for the package: {error}")))?;
        let path = folder.path().join("model.package");
        match self.ask_device(protocol::Request::Package(program.clone(), path.clone()), Outcome::Compile)? {
            Ok(_) => self.ask_device(protocol::Request::Load(path), Outcome::Compile),
            refusal => Ok(refusal),
        }
    }

    pub(super) fn vary(&mut self, variation: Variation) -> Result<(), Stop> {
        self.ask_device(protocol::Request::Vary(variation), Outcome::Run).map(drop)
    }

    /// The device makes it before the next run.
    pub(super) fn change_constants(&mut self, change: protocol::Request) {
        self.changes.0.push(change);
    }

    /// Compiles first, unless the device holds this program already.
    pub(super) fn run(&mut self, program: &Program, inputs: &RunInputs) -> Result<Result<Ran, Refusal>, Stop> {
        if !program.arrangements.is_empty() && !self.engine.descriptions[self.device].any_strides {
            let why = "unsupported on this device: it does not declare `any_strides`, which an input needs";
            return Err(Stop(Outcome::Skipped, why.to_owned()));
        }
        let before = self.budget.remaining;
        // Calls hold for one outline. A model's source holds for all.
        let goes_by_calls = !self.engine.descriptions[self.device].reads_source || !program.probes.is_empty();
        let is_first = self.compiled.as_ref().is_none_or(|(probes, outline)| {
            *probes != program.probes || (goes_by_calls && *outline != program.outline)
        });
        if is_first && self.is_borrowed {
            return Err(needs_its_own_model());
        }
        if is_first {
            self.compiled = None;
            self.changes.1 = 0;
            if let Err(refusal) = self.compile(program)? {
                return Ok(Err(refusal));
            }
        }
        self.compiled = Some((program.probes.clone(), program.outline.clone()));
        while let Some(change) = self.changes.0.get(self.changes.1).cloned() {
            self.ask_device(change, Outcome::Run)?.map_err(|Refusal(stage, why)| Stop(stage, why))?;
            self.changes.1 += 1;
        }
        match self.ask_device(protocol::Request::Run(inputs.clone()), Outcome::Run)? {
            Ok(protocol::Reply::Ran(returned, retained)) => {
                self.until_first_result.get_or_insert(before - self.budget.remaining);
                Ok(Ok(Ran { returned, retained, is_first }))
            }
            Ok(_) => Err(confused(Outcome::Run)),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub(super) fn time(&mut self, inputs: RunInputs) -> Result<Vec<f64>, Stop> {
        match self.ask_device(protocol::Request::Time(inputs), Outcome::Run)? {
            Ok(protocol::Reply::Timed(seconds)) => Ok(seconds),
            Ok(_) => Err(confused(Outcome::Run)),
            Err(Refusal(stage, why)) => Err(Stop(stage, why)),
        }
    }

    /// Gives the backend's notes.
    pub(super) fn compile_only(&mut self, program: Program) -> Result<Result<Vec<String>, Refusal>, Stop> {
        match self.ask_device(protocol::Request::CompileOnly(program), Outcome::Compile)? {
            Ok(protocol::Reply::CompiledOnly(notes)) => Ok(Ok(notes)),
            Ok(_) => Err(confused(Outcome::Compile)),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub(super) fn list(&mut self, program: &Program) -> Result<Listings, Stop> {
        match self.ask_device(protocol::Request::List(program.clone()), Outcome::Compile)? {
            Ok(protocol::Reply::Listed(listings)) => Ok(listings),
            Ok(_) => Err(confused(Outcome::Compile)),
            Err(Refusal(stage, why)) => Err(Stop(stage, why)),
        }
    }

    /// Runs a model that is not the case's, once that has been released.
    pub(super) fn run_another(
        &mut self,
        program: &Program,
        inputs: &RunInputs,
    ) -> Result<Result<(Ran, Placement), Refusal>, Stop> {
        self.changes = Default::default();
        let ran = self.run(program, inputs);
        let released = self.release();
        ran.and_then(|ran| released.map(|released| ran.map(|ran| (ran, released.placement))))
    }

    /// As after the refusal of a backend that compiles when it is first asked to run.
    pub(super) fn holds_a_model_that_never_ran(&self) -> bool {
        self.compiled.is_some() && self.until_first_result.is_none() && !self.was_unreached
    }

    /// In place of releasing the model: the next link starts with it.
    pub(super) fn keep(&mut self) {
        self.workers.kept = self.compiled.take();
    }

    /// It belongs to the case, so that a crash in it is not blamed on the next.
    pub(super) fn release(&mut self) -> Result<protocol::Released, Stop> {
        if self.compiled.take().is_none() {
            return Ok(Default::default());
        }
        match self.ask_device(protocol::Request::Release, Outcome::Run)? {
            Ok(protocol::Reply::Released(released)) => Ok(released),
            Err(Refusal(stage, why)) => Err(Stop(stage, why)),
            Ok(_) => Err(confused(Outcome::Run)),
        }
    }
}
