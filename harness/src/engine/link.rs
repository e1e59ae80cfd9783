//! One case's conversation with its two workers. Whatever goes wrong becomes an outcome here.

use std::collections::BTreeMap;

use tensorcert_program::{Fault, FaultKind, HostTensor, Program, RunInputs, RunOutputs};
use tensorcert_reports::Outcome;

use super::workers::Workers;
use super::{Engine, Stop};
use crate::backend::{BackendError, Listings, protocol};
use crate::reference::{self, Evaluation};
use crate::verdict::Replays;
use crate::worker::{Budget, Lost};

pub(super) struct Link<'a> {
    engine: &'a Engine,
    workers: &'a mut Workers,
    device: usize,
    reference_budget: Budget<'a>,
    device_budget: Budget<'a>,
    /// The probes of the program that the device holds, if it holds one.
    compiled: Option<Vec<usize>>,
}

/// The device's refusal of a model or its inputs as invalid, with the stage at which it came.
pub(super) struct Refusal(pub Outcome, pub String);

fn confused(outcome: Outcome) -> Stop {
    Stop(outcome, "a worker answered another question than it was asked".to_owned())
}

impl<'a> Link<'a> {
    pub(super) fn new(engine: &'a Engine, workers: &'a mut Workers, device: usize) -> Self {
        let budget = || Budget { remaining: engine.config.timeout, interrupted: &engine.interrupted };
        Link { engine, workers, device, reference_budget: budget(), device_budget: budget(), compiled: None }
    }

    fn lost(&self, lost: Lost, who: &str, if_crashed: Outcome) -> Stop {
        match lost {
            Lost::Crashed(how) => Stop(if_crashed, format!("{who} {how}")),
            Lost::TimedOut => {
                Stop(Outcome::Timeout, format!("{who} took more than the timeout of {:?}", self.engine.config.timeout))
            }
            Lost::Interrupted => Stop::interrupted(),
        }
    }

    fn ask_reference(&mut self, request: &reference::Request) -> Result<Result<reference::Reply, Fault>, Stop> {
        let (worker, _) = self.workers.reference(&self.engine.interrupted)?;
        worker
            .ask(request, &mut self.reference_budget)
            .map_err(|lost| self.lost(lost, "the reference", Outcome::Reference))
    }

    /// The inner error is one that eager raised.
    pub(super) fn evaluate(&mut self, program: &Program, inputs: RunInputs) -> Result<Result<Evaluation, Fault>, Stop> {
        let request = reference::Request::Evaluate {
            program: Box::new(program.clone()),
            inputs,
            memory_limit: self.engine.config.memory_limit,
        };
        match self.ask_reference(&request)? {
            Ok(reference::Reply::Evaluated(evaluation)) => Ok(Ok(evaluation)),
            Ok(_) => Err(confused(Outcome::Reference)),
            Err(fault) => match fault.kind {
                FaultKind::Invalid => Ok(Err(fault)),
                FaultKind::OutOfMemory => Err(Stop(Outcome::Memory, fault.to_string())),
                _ => Err(Stop(Outcome::Reference, fault.to_string())),
            },
        }
    }

    pub(super) fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<(), Stop> {
        self.ask_reference(&reference::Request::SelectBy(masks))?
            .map(drop)
            .map_err(|fault| Stop(Outcome::Reference, fault.to_string()))
    }

    fn ask_device(
        &mut self,
        request: &protocol::Request,
        stage: Outcome,
    ) -> Result<Result<protocol::Reply, Refusal>, Stop> {
        let (worker, _) = self.workers.backend(&self.engine.config, self.device, &self.engine.interrupted)?;
        let reply = worker.ask(request, &mut self.device_budget).map_err(|lost| {
            self.compiled = None;
            self.lost(lost, "the backend", Outcome::Crash)
        });
        match reply? {
            Ok(reply) => Ok(Ok(reply)),
            Err(error @ BackendError::Invalid(_)) => Ok(Err(Refusal(stage, error.to_string()))),
            Err(BackendError::Unsupported(why)) => {
                Err(Stop(Outcome::Skipped, format!("unsupported on this device: {why}")))
            }
            Err(BackendError::OutOfMemory(why)) => Err(Stop(Outcome::Memory, why)),
            Err(BackendError::Failed(why)) => Err(Stop(stage, why)),
            Err(BackendError::DeviceLost(why)) => {
                self.compiled = None;
                self.workers.discard_backend(self.device);
                Err(Stop(stage, format!("{why}; the device's worker is restarted")))
            }
        }
    }

    /// Compiles first, unless the device holds this program already.
    pub(super) fn run(&mut self, program: &Program, inputs: &RunInputs) -> Result<Result<RunOutputs, Refusal>, Stop> {
        if self.compiled.take().is_none_or(|probes| probes != program.probes)
            && let Err(refusal) = self.ask_device(&protocol::Request::Compile(program.clone()), Outcome::Compile)?
        {
            return Ok(Err(refusal));
        }
        self.compiled = Some(program.probes.clone());
        match self.ask_device(&protocol::Request::Run(inputs.clone()), Outcome::Run)? {
            Ok(protocol::Reply::Ran(outputs)) => Ok(Ok(outputs)),
            Ok(_) => Err(confused(Outcome::Run)),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Gives the backend's notes.
    pub(super) fn compile_only(&mut self, program: Program) -> Result<Result<Vec<String>, Refusal>, Stop> {
        match self.ask_device(&protocol::Request::CompileOnly(program), Outcome::Compile)? {
            Ok(protocol::Reply::CompiledOnly(notes)) => Ok(Ok(notes)),
            Ok(_) => Err(confused(Outcome::Compile)),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub(super) fn list(&mut self, program: &Program) -> Result<Listings, Stop> {
        match self.ask_device(&protocol::Request::List(program.clone()), Outcome::Compile)? {
            Ok(protocol::Reply::Listed(listings)) => Ok(listings),
            Ok(_) => Err(confused(Outcome::Compile)),
            Err(Refusal(stage, why)) => Err(Stop(stage, why)),
        }
    }

    /// Gives the model's counters and notes. It belongs to the case, so that a crash in it is not blamed on the next.
    pub(super) fn release(&mut self) -> Result<(BTreeMap<String, u64>, Vec<String>), Stop> {
        if self.compiled.take().is_none() {
            return Ok(Default::default());
        }
        match self.ask_device(&protocol::Request::Release, Outcome::Run)? {
            Ok(protocol::Reply::Released(counters, notes)) => Ok((counters, notes)),
            _ => Err(confused(Outcome::Run)),
        }
    }
}

impl Replays for Link<'_> {
    type Error = Stop;

    fn replay(&mut self, noise: Option<(u64, bool)>) -> Result<Result<Vec<HostTensor>, String>, Stop> {
        match self
            .ask_reference(&reference::Request::Replay(noise, self.engine.descriptions[self.device].relaxations))?
        {
            Ok(reference::Reply::Replayed(results)) => Ok(Ok(results)),
            Ok(_) => Err(confused(Outcome::Reference)),
            Err(fault) => Ok(Err(format!("the replay in float64 failed: {fault}"))),
        }
    }
}
