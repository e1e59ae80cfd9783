//! What says what is right: the reference worker, or a bundle that recorded it.

use tensorcert_program::{
    Anatomy, Draws, Fault, FaultKind, HostTensor, Outline, Program, Relaxations, RunInputs, Variation,
};
use tensorcert_reports::Outcome;

use super::link::{confused, lost};
use super::workers::ReferenceWorker;
use super::{Engine, Stop};
use crate::recording::Turned;
use crate::reference::{Control, Evaluation, Key, Noise, Pair, Reply, Request};
use crate::verdict::{Allowances, Envelope, Redraws, Spread};
use crate::worker::Budget;

/// Its allowances are those of the last evaluation.
pub(super) trait Oracle: Allowances<Error = Stop> {
    /// `name` is the evaluation's within its case. The inner error is one that eager raised.
    fn evaluate(&mut self, name: &str, program: Program, inputs: RunInputs) -> Result<Result<Evaluation, Fault>, Stop>;

    /// Evaluates a run that is none of the case's. `None` if eager refuses it.
    fn evaluate_aside(&mut self, _program: Program, _inputs: RunInputs) -> Result<Option<Evaluation>, Stop> {
        Ok(None)
    }

    /// What the calls of the run by this name give. `None` if that cannot be found out.
    fn outline(
        &mut self,
        name: &str,
        program: Program,
        inputs: RunInputs,
        takes_apart: bool,
    ) -> Result<Option<Outline>, Stop>;

    /// From now on the replays follow these choices. The inner error is for those that are known to be wrong, and may say why.
    fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<Result<(), Option<String>>, Stop>;

    /// A device's results and choices, as they would be had its vectors the signs of eager's. Only a bundle needs that.
    fn with_eagers_signs(&self, _results: &[HostTensor], _eager: &Evaluation) -> Option<Turned> {
        None
    }

    /// Whether it is the reference itself, which alone can follow a device's random numbers, and evaluate aside.
    fn is_live(&self) -> bool;

    /// Tests the draws among the choices of several runs, and has the replays follow the last run's. The inner error says what is wrong.
    fn require_random(&mut self, runs: Vec<Vec<HostTensor>>) -> Result<Result<(), String>, Stop>;

    /// The spread of each result that a draw reaches. `None` if eager refuses most draws.
    fn spreads(&mut self, eager: &Evaluation) -> Result<Option<Vec<Option<Spread>>>, Stop>;

    /// Whether no further draw gives the result at this position a value outside its spread. A bundle cannot tell.
    fn never_strays(&mut self, _spread: &Spread, _result: usize) -> Result<bool, Stop> {
        Ok(false)
    }

    /// For a run that eager refuses: a valid call of the same operator, if one is known.
    fn control(&mut self, name: &str, program: Program, inputs: RunInputs) -> Result<Option<Control>, Stop>;

    /// Fails if what it has allowed leaves out the device's relaxations, so that a miss is no verdict.
    fn require_relaxed_spreads(&self) -> Result<(), Stop> {
        Ok(())
    }

    /// What the last evaluation consists of. A bundle cannot tell.
    fn anatomy(&mut self) -> Result<Option<Anatomy>, Stop> {
        Ok(None)
    }

    /// From now on it allows for these, in place of the device's. Only one that has an anatomy can.
    fn relax(&mut self, _relaxations: Relaxations) {}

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
    gentle_replays: u64,
}

impl<'a> Live<'a> {
    pub(super) fn new(engine: &'a Engine, worker: &'a mut ReferenceWorker, relaxations: Relaxations) -> Self {
        Live { engine, worker, budget: engine.budget(), relaxations, noisy_replays: 0, gentle_replays: 0 }
    }

    fn ask(&mut self, request: Request) -> Result<Result<Reply, Fault>, Stop> {
        let (worker, _) = self.worker.ready(&self.engine.interrupted)?;
        worker.ask(request, &mut self.budget).map_err(|how| lost(self.engine, how, "the reference", Outcome::Reference))
    }

    fn noise(&self, number: u64) -> Noise {
        Noise { seed: self.engine.config.seed, number, relaxations: self.relaxations.clone() }
    }

    /// Of eager's random numbers. It is none that a backend would fix its own generator to.
    fn seed_of_draws(&self) -> u64 {
        (self.engine.config.seed << 12) ^ 0x5eed_d000
    }

    fn tell(&mut self, request: Request) -> Result<Result<(), String>, Stop> {
        match self.ask(request)? {
            Err(fault) if fault.kind != FaultKind::Invalid => Err(Stop(Outcome::Reference, fault.to_string())),
            reply => Ok(reply.map(drop).map_err(|fault| fault.message)),
        }
    }
}

impl Redraws for Live<'_> {
    type Error = Stop;

    fn redraw(&mut self, draws: Draws, noise: Option<u64>) -> Result<Option<Vec<HostTensor>>, Stop> {
        match self.ask(Request::Redraw(draws, noise.map(|number| self.noise(number))))? {
            Ok(Reply::Replayed(results)) => Ok(Some(results)),
            Ok(_) => Err(confused(Outcome::Reference)),
            Err(_) => Ok(None),
        }
    }
}

impl Oracle for Live<'_> {
    fn outline(
        &mut self,
        _: &str,
        program: Program,
        inputs: RunInputs,
        takes_apart: bool,
    ) -> Result<Option<Outline>, Stop> {
        let memory_limit = self.engine.config.memory_limit;
        match self.ask(Request::Outline { program: Box::new(program), inputs, takes_apart, memory_limit }) {
            Ok(Ok(Reply::Outlined(outline))) => Ok(Some(outline)),
            // Past a call that eager refuses it tries odd arguments, on which libtorch may die.
            Ok(_) | Err(Stop(Outcome::Reference, _)) => Ok(None),
            Err(stop) => Err(stop),
        }
    }

    fn anatomy(&mut self) -> Result<Option<Anatomy>, Stop> {
        match self.ask(Request::Anatomy)? {
            Ok(Reply::Anatomy(anatomy)) => Ok(Some(anatomy)),
            _ => Err(confused(Outcome::Reference)),
        }
    }

    fn relax(&mut self, relaxations: Relaxations) {
        self.relaxations = relaxations;
    }

    fn is_live(&self) -> bool {
        true
    }

    fn require_random(&mut self, runs: Vec<Vec<HostTensor>>) -> Result<Result<(), String>, Stop> {
        self.tell(Request::RequireRandom(runs))
    }

    fn spreads(&mut self, eager: &Evaluation) -> Result<Option<Vec<Option<Spread>>>, Stop> {
        let (is_drawn, seed) = (eager.chance.as_ref().map_or(&[][..], |chance| &chance.is_drawn), self.seed_of_draws());
        Spread::of_each(self, is_drawn, seed)
    }

    fn never_strays(&mut self, spread: &Spread, result: usize) -> Result<bool, Stop> {
        let seed = self.seed_of_draws();
        spread.never_strays(self, result, seed)
    }

    fn control(&mut self, _: &str, program: Program, inputs: RunInputs) -> Result<Option<Control>, Stop> {
        let memory_limit = self.engine.config.memory_limit;
        match self.ask(Request::Control { program: Box::new(program), inputs, memory_limit }) {
            Ok(Ok(Reply::Control(control))) => Ok(Some(control)),
            // The search tries odd arguments, on which libtorch may die.
            Ok(_) | Err(Stop(Outcome::Reference, _)) => Ok(None),
            Err(stop) => Err(stop),
        }
    }

    fn time(&mut self) -> Result<Vec<f64>, Stop> {
        match self.ask(Request::Time)? {
            Ok(Reply::Timed(seconds)) => Ok(seconds),
            Ok(_) => Err(confused(Outcome::Reference)),
            Err(fault) => Err(Stop(Outcome::Reference, fault.to_string())),
        }
    }

    fn evaluate(&mut self, name: &str, program: Program, inputs: RunInputs) -> Result<Result<Evaluation, Fault>, Stop> {
        let (memory_limit, variation) = (self.engine.config.memory_limit, Variation::Plain);
        let key = self.worker.shared_case.map(|case| Key { case, step: name.to_owned() });
        let reply = match key.clone().map(|key| self.ask(Request::Recall(key))).transpose()? {
            None | Some(Ok(Reply::Done)) => {
                let (program, seed) = (Box::new(program), self.seed_of_draws());
                self.ask(Request::Evaluate { program, inputs, memory_limit, variation, seed, key })?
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

    fn evaluate_aside(&mut self, program: Program, inputs: RunInputs) -> Result<Option<Evaluation>, Stop> {
        let shared = self.worker.shared_case.take();
        let evaluated = self.evaluate("", program, inputs);
        self.worker.shared_case = shared;
        evaluated.map(Result::ok)
    }

    fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<Result<(), Option<String>>, Stop> {
        self.tell(Request::SelectBy(masks)).map(|answer| answer.map_err(Some))
    }
}

impl Allowances for Live<'_> {
    type Error = Stop;

    fn start(&mut self, eager: &[HostTensor]) -> Result<Result<Vec<Envelope>, String>, Stop> {
        self.noisy_replays = 0;
        self.gentle_replays = 0;
        self.engine.room.require_for_intervals(eager)?;
        let truths = match self.ask(Request::Truth)? {
            Ok(Reply::Truth(truths)) => truths,
            Ok(_) => return Err(confused(Outcome::Reference)),
            Err(fault) => return Ok(Err(format!("the replay in float64 failed: {fault}"))),
        };
        let each = truths.into_iter().zip(eager);
        Ok(Ok(each.map(|((truth, standard), eager)| Envelope::new(truth, eager.dtype, standard)).collect()))
    }

    fn widen_gently(&mut self, envelopes: &mut [Envelope]) -> Result<bool, Stop> {
        let results = match self.ask(Request::Gentle(self.noise(self.gentle_replays)))? {
            Ok(Reply::Replayed(results)) => results,
            Ok(Reply::Done) => return Ok(false),
            Ok(_) => return Err(confused(Outcome::Reference)),
            // Noise has derailed it.
            Err(_) => Vec::new(),
        };
        self.gentle_replays += 1;
        envelopes.iter_mut().zip(&results).for_each(|(envelope, result)| envelope.include_gentle(result));
        Ok(true)
    }

    fn widen(&mut self, envelopes: &mut [Envelope]) -> Result<bool, Stop> {
        let Pair { results: [first, negated], has_changed_integers, stops_at_zero } =
            match self.ask(Request::Disturbed(self.noise(self.noisy_replays)))? {
                Ok(Reply::Disturbed(pair)) => pair,
                Ok(Reply::Done) => return Ok(false),
                Ok(_) => return Err(confused(Outcome::Reference)),
                Err(fault) => return Err(Stop(Outcome::Reference, fault.to_string())),
            };
        self.noisy_replays += 1;
        for (at, envelope) in envelopes.iter_mut().enumerate() {
            let pair = [first.get(at), negated.get(at)];
            if has_changed_integers {
                envelope.include_with_other_integers(pair)
            } else if stops_at_zero {
                envelope.include_elements(pair)
            } else {
                envelope.include(pair)
            }
        }
        Ok(true)
    }
}
