//! A bundle in place of the reference worker.

use tensorcert_program::{DType, Fault, HostTensor, Outline, Program, Relaxations, RunInputs};
use tensorcert_reports::Outcome;

use super::Stop;
use super::oracle::Oracle;
use crate::backend::builtin;
use crate::recording::{Recording, Turned};
use crate::reference::{Control, Evaluation, Freedom};
use crate::verdict::{Allowances, Envelope, Spread};

const OTHER_CHOICES: &str =
    "the device drew other random numbers, or broke ties another way; run the case with libtorch";

/// What a bundle lacks is an error of the reference's: it is never a pass, and not the device's fault.
pub(super) fn bundle_error(why: impl std::fmt::Display) -> Stop {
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

    fn recorded_relaxations(&self) -> Relaxations {
        self.recording.relaxations_within(&self.relaxations)
    }
}

impl Oracle for Playback<'_> {
    /// A bundle of version 1 has none, so the built-in compiler works it out.
    fn outline(&mut self, name: &str, program: Program, _: RunInputs, _: bool) -> Result<Option<Outline>, Stop> {
        Ok(self.recording.outline(name).cloned().or_else(|| builtin::outline(&program)))
    }

    fn is_live(&self) -> bool {
        false
    }

    fn require_random(&mut self, _: Vec<Vec<HostTensor>>) -> Result<Result<(), String>, Stop> {
        Err(bundle_error(OTHER_CHOICES))
    }

    fn spreads(&mut self, eager: &Evaluation) -> Result<Option<Vec<Option<Spread>>>, Stop> {
        self.recording.spreads(&self.name, eager).map_err(bundle_error)
    }

    fn require_relaxed_spreads(&self) -> Result<(), Stop> {
        if self.relaxations.are_none() {
            return Ok(());
        }
        let declared = self.relaxations.names().join(" and ");
        Err(bundle_error(format!("the device {declared}, and has other random results; run the case with libtorch")))
    }

    fn control(&mut self, name: &str, _: Program, _: RunInputs) -> Result<Option<Control>, Stop> {
        self.recording.control(name).map_err(bundle_error)
    }

    fn evaluate(&mut self, name: &str, _: Program, _: RunInputs) -> Result<Result<Evaluation, Fault>, Stop> {
        (self.name, self.selection) = (name.to_owned(), 0);
        self.recording.evaluation(name).map_err(bundle_error)
    }

    fn with_eagers_signs(&self, results: &[HostTensor], eager: &Evaluation) -> Option<Turned> {
        self.recording.signs(&self.name)?.turn(results, eager)
    }

    fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<Result<(), Option<String>>, Stop> {
        if let Some(selection) = self.recording.selection_with(&self.name, &masks) {
            self.selection = selection;
            return Ok(Ok(()));
        }
        let evaluation = self.recording.evaluation(&self.name).map_err(bundle_error)?;
        let (eager, freedom) = evaluation.map(|eager| (eager.results, eager.freedom)).unwrap_or_default();
        if freedom != Freedom::None {
            return Err(bundle_error(OTHER_CHOICES));
        }
        let envelopes = self.start(&eager)?.unwrap_or_default();
        // Later masks may follow from the first one that differs.
        let mut pairs = masks.iter().zip(eager.iter().zip(&envelopes).skip(eager.len() - masks.len()));
        match pairs.find(|(mask, (eager, _))| mask != eager) {
            Some((mask, (eager, envelope))) if eager.dtype == DType::Bool && !envelope.admits_mask(mask, eager) => {
                Ok(Err(None))
            }
            _ => {
                Err(bundle_error("rounding tipped masks in a way that it has not recorded; run the case with libtorch"))
            }
        }
    }
}

impl Allowances for Playback<'_> {
    type Error = Stop;

    fn start(&mut self, eager: &[HostTensor]) -> Result<Result<Vec<Envelope>, String>, Stop> {
        self.recording.envelopes(&self.name, &self.recorded_relaxations(), self.selection, eager).map_err(bundle_error)
    }

    fn widen_gently(&mut self, envelopes: &mut [Envelope]) -> Result<bool, Stop> {
        self.widen(envelopes)
    }

    fn widen(&mut self, _: &mut [Envelope]) -> Result<bool, Stop> {
        let declared = self.relaxations.names().join(" and ");
        match self.recorded_relaxations() == self.relaxations {
            true => Ok(false),
            false => {
                Err(bundle_error(format!("the device {declared}; record it again with `--relaxation` or `--device`")))
            }
        }
    }
}
