//! What says what is right: the reference worker, or a bundle that recorded it.

use tensorcert_program::{DType, Fault, FaultKind, HostTensor, Program, Relaxations, RunInputs, Variation};
use tensorcert_reports::Outcome;

use super::link::{confused, lost};
use super::workers::ReferenceWorker;
use super::{Engine, Stop};
use crate::bundle::Recording;
use crate::reference::{Evaluation, Freedom, Key, Reply, Request};
use crate::verdict::{Allowances, Envelope};
use crate::worker::Budget;

/// 16 seeded draws, and then their negations.
const DRAWS: u64 = 16;

/// Its allowances are those of the last evaluation.
pub(super) trait Oracle: Allowances<Error = Stop> {
    /// `name` is the evaluation's within its case. The inner error is one that eager raised.
    fn evaluate(&mut self, name: &str, program: Program, inputs: RunInputs) -> Result<Result<Evaluation, Fault>, Stop>;

    /// From now on the replays follow these choices. The inner error is for those that are known to be wrong, and may say why.
    fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<Result<(), Option<String>>, Stop>;

    /// The seconds of many runs of the last evaluation.
    fn time(&mut self) -> Result<Vec<f64>, Stop> {
        Ok(Vec::new())
    }
}

pub(super) struct Live<'a> {
    engine: &'a Engine,
    worker: &'a mut ReferenceWorker,
    budget: Budget<'a>,
    pub relaxations: Relaxations,
    noisy_replays: u64,
}

impl<'a> Live<'a> {
    pub(super) fn new(engine: &'a Engine, worker: &'a mut ReferenceWorker, relaxations: Relaxations) -> Self {
        Live { engine, worker, budget: engine.budget(), relaxations, noisy_replays: 0 }
    }

    fn ask(&mut self, request: &Request) -> Result<Result<Reply, Fault>, Stop> {
        let (worker, _) = self.worker.ready(&self.engine.interrupted)?;
        worker.ask(request, &mut self.budget).map_err(|how| lost(self.engine, how, "the reference", Outcome::Reference))
    }

    fn replay(&mut self, noise: Option<(u64, bool)>) -> Result<Result<Vec<HostTensor>, String>, Stop> {
        match self.ask(&Request::Replay(noise, self.relaxations))? {
            Ok(Reply::Replayed(results)) => Ok(Ok(results)),
            Ok(_) => Err(confused(Outcome::Reference)),
            Err(fault) => Ok(Err(format!("the replay in float64 failed: {fault}"))),
        }
    }
}

impl Oracle for Live<'_> {
    fn time(&mut self) -> Result<Vec<f64>, Stop> {
        match self.ask(&Request::Time)? {
            Ok(Reply::Timed(seconds)) => Ok(seconds),
            Ok(_) => Err(confused(Outcome::Reference)),
            Err(fault) => Err(Stop(Outcome::Reference, fault.to_string())),
        }
    }

    fn evaluate(&mut self, name: &str, program: Program, inputs: RunInputs) -> Result<Result<Evaluation, Fault>, Stop> {
        let (memory_limit, variation) = (self.engine.config.memory_limit, Variation::Plain);
        let key = self.worker.shared_case.map(|case| Key { case, step: name.to_owned() });
        let reply = match key.clone().map(|key| self.ask(&Request::Recall(key))).transpose()? {
            None | Some(Ok(Reply::Done)) => {
                self.ask(&Request::Evaluate { program: Box::new(program), inputs, memory_limit, variation, key })?
            }
            Some(recalled) => recalled,
        };
        match reply {
            Ok(Reply::Evaluated(evaluation)) => Ok(Ok(evaluation)),
            Ok(_) => Err(confused(Outcome::Reference)),
            Err(fault) => match fault.kind {
                FaultKind::Invalid => Ok(Err(fault)),
                FaultKind::OutOfMemory => Err(Stop(Outcome::Memory, fault.to_string())),
                _ => Err(Stop(Outcome::Reference, fault.to_string())),
            },
        }
    }

    fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<Result<(), Option<String>>, Stop> {
        match self.ask(&Request::SelectBy(masks))? {
            Err(fault) if fault.kind != FaultKind::Invalid => Err(Stop(Outcome::Reference, fault.to_string())),
            reply => Ok(reply.map(drop).map_err(|fault| Some(fault.message))),
        }
    }
}

impl Allowances for Live<'_> {
    type Error = Stop;

    fn start(&mut self, eager: &[HostTensor]) -> Result<Result<Vec<Envelope>, String>, Stop> {
        self.noisy_replays = 0;
        let envelopes = |truths: Vec<HostTensor>| {
            truths.into_iter().zip(eager).map(|(truth, eager)| Envelope::new(truth, eager.dtype)).collect()
        };
        self.replay(None).map(|truths| truths.map(envelopes))
    }

    fn widen(&mut self, envelopes: &mut [Envelope]) -> Result<bool, Stop> {
        if self.noisy_replays == 2 * DRAWS {
            return Ok(false);
        }
        let seed = self.engine.config.seed.wrapping_mul(DRAWS).wrapping_add(self.noisy_replays % DRAWS);
        let results = self.replay(Some((seed, self.noisy_replays >= DRAWS)))?;
        self.noisy_replays += 1;
        // A replay that noise has derailed, such as by an index out of range, widens nothing.
        envelopes.iter_mut().zip(results.iter().flatten()).for_each(|(envelope, result)| envelope.include(result));
        Ok(true)
    }
}

/// What a bundle lacks is an error of the reference's: it is never a pass, and not the device's fault.
pub(super) fn bundle_error(why: String) -> Stop {
    Stop(Outcome::Reference, format!("the bundle cannot judge this: {why}"))
}

pub(super) struct Playback<'a> {
    recording: &'a Recording,
    relaxations: Relaxations,
    /// Of the last evaluation.
    name: String,
    /// Which of its recorded selections is in force; 0 is eager's own.
    selection: usize,
}

impl<'a> Playback<'a> {
    pub(super) fn new(recording: &'a Recording, relaxations: Relaxations) -> Self {
        Playback { recording, relaxations, name: String::new(), selection: 0 }
    }

    /// What passes without a relaxation passes with it.
    fn recorded_relaxations(&self) -> Relaxations {
        if self.recording.allows_for(self.relaxations) { self.relaxations } else { Relaxations::default() }
    }
}

impl Oracle for Playback<'_> {
    fn evaluate(&mut self, name: &str, _: Program, _: RunInputs) -> Result<Result<Evaluation, Fault>, Stop> {
        (self.name, self.selection) = (name.to_owned(), 0);
        self.recording.evaluation(name).map_err(bundle_error)
    }

    fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<Result<(), Option<String>>, Stop> {
        if let Some(selection) = self.recording.selection_with(&self.name, &masks) {
            self.selection = selection;
            return Ok(Ok(()));
        }
        let evaluation = self.recording.evaluation(&self.name).map_err(bundle_error)?;
        let (eager, freedom) = evaluation.map(|eager| (eager.results, eager.freedom)).unwrap_or_default();
        if freedom != Freedom::None {
            let why = "the device drew other random numbers, or broke ties another way; run the case with libtorch";
            return Err(bundle_error(why.to_owned()));
        }
        let envelopes = self.start(&eager)?.unwrap_or_default();
        // Later masks may follow from the first one that differs.
        let mut pairs = masks.iter().zip(eager.iter().zip(&envelopes).skip(eager.len() - masks.len()));
        match pairs.find(|(mask, (eager, _))| mask != eager) {
            Some((mask, (eager, envelope))) if eager.dtype == DType::Bool && !envelope.admits_mask(mask, eager) => {
                Ok(Err(None))
            }
            _ => Err(bundle_error(
                "rounding tipped masks in a way that it has not recorded; run the case with libtorch".to_owned(),
            )),
        }
    }
}

impl Allowances for Playback<'_> {
    type Error = Stop;

    fn start(&mut self, eager: &[HostTensor]) -> Result<Result<Vec<Envelope>, String>, Stop> {
        self.recording.envelopes(&self.name, self.recorded_relaxations(), self.selection, eager).map_err(bundle_error)
    }

    fn widen(&mut self, _: &mut [Envelope]) -> Result<bool, Stop> {
        let declared = self.relaxations.names().join(" and ");
        match self.recorded_relaxations() == self.relaxations {
            true => Ok(false),
            false => Err(bundle_error(format!("the device {declared}; record it again with `--relaxation`"))),
        }
    }
}
