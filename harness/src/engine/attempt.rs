//! Makes a result of a case on a device, with its retries, its expectations and what the reports show of it.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::time::Instant;

use tensorcert_reports::{CaseResult, Cause, CauseKind, Outcome, shortened};

use super::check::{self, Remarks};
use super::workers::Workers;
use super::{Config, Engine, Stop, canary, quoted};
use crate::backend::Placement;
use crate::case::CaseRef;
use crate::expectations::{Kind, Rule, settle};

const MESSAGE_BYTES: usize = 16_000;
const CAUSE_BYTES: usize = 400;
const MODEL_BYTES: usize = 16_000;
/// A case that is run again must leave the whole run's reports alone.
pub(crate) const RERUN_REPORTS: &str = "--reports reports/out/rerun";

/// One try of a case on a device.
pub(super) struct Attempt {
    pub verdict: Result<(), Stop>,
    pub remarks: Remarks,
    seconds: f64,
}

/// A case on one device.
pub(super) struct Subject<'a> {
    pub case: &'a CaseRef,
    pub device: usize,
    pub rule: Option<&'a Rule>,
    pub operators: Vec<String>,
}

impl Engine {
    /// The result that stands. `first` is an attempt that has been made already.
    pub(super) fn settled(&self, workers: &mut Workers, subject: Subject, mut first: Option<Attempt>) -> CaseResult {
        let Subject { case, device, rule, operators } = subject;
        let mut result = settle(rule, self.config.retries, || {
            let attempt = first.take().unwrap_or_else(|| self.attempt(workers, case, device, rule, false));
            self.result_of(workers, case, device, attempt)
        });
        self.brakes.count(result.outcome);
        result.operators = operators;
        let was_expected = result.outcome == Outcome::Skipped && result.observed.is_some();
        result.rerun = (result.outcome.is_failure() || was_expected).then(|| self.rerun_command(case, device));
        if result.rerun.is_some() && result.outcome != Outcome::NotRun {
            let case = case.read();
            (result.model, result.inputs) = (Some(shortened(&case.model, MODEL_BYTES)), case.signature());
        }
        if let (Outcome::Mismatch, Some(cause)) = (result.outcome, &mut result.cause)
            && cause.suspects.len() > 1
        {
            cause.first_wrong_step = self.first_wrong_step(workers, case, device);
        }
        if self.config.shows_layers && result.outcome == Outcome::Mismatch {
            result.layers = self.layers(workers, case, device);
            result.notes.extend(
                result.layers.is_empty().then(|| "with its layers as outputs, no layer is found wrong".to_owned()),
            );
        }
        result
    }

    pub(super) fn attempt(
        &self,
        workers: &mut Workers,
        case: &CaseRef,
        device: usize,
        rule: Option<&Rule>,
        shares_its_model: bool,
    ) -> Attempt {
        workers.forget_the_stopped();
        let released = self.brakes.require_released(device);
        let (started, mut remarks) = (Instant::now(), Remarks { shares_its_model, ..Remarks::default() });
        let verdict = released.and_then(|()| match rule {
            _ if self.interrupted.load(Ordering::Relaxed) => Err(Stop::interrupted()),
            Some(Rule { kind: Kind::Skip, reason, .. }) => {
                Err(Stop(Outcome::Skipped, format!("its expectations say not to run it: {reason}")))
            }
            _ => self.guarded(workers, |workers| {
                check::run(self, workers, case, device, &mut remarks)?.require(&case.read().expect)
            }),
        });
        Attempt { verdict, remarks, seconds: started.elapsed().as_secs_f64() }
    }

    pub(super) fn result_of(
        &self,
        workers: &mut Workers,
        case: &CaseRef,
        device: usize,
        attempt: Attempt,
    ) -> CaseResult {
        let Attempt { verdict, mut remarks, seconds } = attempt;
        let verdict = verdict.map_err(|stop| self.apportion_blame(workers, case, device, stop, &mut remarks.notes));
        let is_skipped = matches!(verdict, Err(Stop(Outcome::Skipped, _)));
        let placement = if is_skipped { None } else { remarks.placement };
        let is_right = verdict.is_ok();
        let Stop(outcome, message) = verdict.err().unwrap_or_else(|| self.credit_for(placement.as_ref()));
        let listed = |of: fn(&Placement) -> &BTreeSet<String>| placement.iter().flat_map(of).cloned().collect();
        let described = || self.descriptions[device].hardware_name();
        let unexplained = || {
            (outcome == Outcome::Mismatch).then(|| {
                Cause::new(CauseKind::Other, shortened(message.lines().next().unwrap_or_default(), CAUSE_BYTES))
            })
        };
        CaseResult {
            id: case.id.clone(),
            path: case.path().display().to_string(),
            device: self.names[device].shown.clone(),
            outcome,
            observed: None,
            ran_on: placement.clone().map(|placement| placement.ran_on.unwrap_or_else(described)),
            codegen: placement.clone().and_then(|placement| placement.codegen),
            fallback: placement.as_ref().and_then(Placement::described_fallback),
            fallback_ops: listed(|placement| &placement.fallback_ops),
            library_calls: listed(|placement| &placement.library_calls),
            fell_back: is_right && placement.as_ref().is_some_and(|placement| placement.all_fell_back),
            unreached: is_skipped && remarks.was_unreached,
            message: shortened(&message, MESSAGE_BYTES),
            rerun: None,
            notes: remarks.notes,
            proves_little: remarks.proves_little && outcome == Outcome::Pass,
            seconds,
            operators: Vec::new(),
            accuracy: remarks.accuracy.filter(|_| outcome == Outcome::Pass),
            model: None,
            inputs: Vec::new(),
            cause: remarks
                .cause
                .filter(|_| matches!(outcome, Outcome::Mismatch | Outcome::Expectation))
                .or_else(unexplained)
                .map(Box::new),
            measurements: remarks.measurements,
            layers: Vec::new(),
            timing: remarks.timing.filter(|_| outcome == Outcome::Pass),
            severity: (outcome == Outcome::Mismatch).then_some(remarks.severity),
            evidence: remarks.evidence.filter(|_| outcome == Outcome::Mismatch),
        }
    }

    /// What a right result is worth, given who computed it.
    fn credit_for(&self, placement: Option<&Placement>) -> Stop {
        match placement.and_then(|placement| Some((placement.described_fallback()?, placement.all_fell_back))) {
            Some((what, _)) if self.config.settings.require_hardware => {
                Stop(Outcome::Fallback, format!("hardware is required, and this did not run there: {what}"))
            }
            Some((_, true)) if !self.config.allows_fallback => {
                Stop(Outcome::Skipped, "fell back: the result is right, but none of it is the backend's own".to_owned())
            }
            _ => Stop(Outcome::Pass, String::new()),
        }
    }

    /// A failure on a card that another case has wedged says nothing about this one.
    fn apportion_blame(
        &self,
        workers: &mut Workers,
        case: &CaseRef,
        device: usize,
        Stop(outcome, message): Stop,
        notes: &mut Vec<String>,
    ) -> Stop {
        if matches!(outcome, Outcome::Skipped | Outcome::NotRun | Outcome::Reference) {
            return Stop(outcome, message);
        }
        let (mut wedged, own) = (self.brakes.wedged(device), &mut workers.devices[device]);
        if let Some(why) = &*wedged {
            return Stop(Outcome::NotRun, format!("{why}\nmeanwhile this case gave `{}`: {message}", outcome.name()));
        }
        let is_suspect = std::mem::take(&mut own.was_lost) || matches!(outcome, Outcome::Crash | Outcome::Timeout);
        if let Some(how) = (is_suspect && !self.only_compiles()).then(|| canary::failure(self, own, device)).flatten() {
            let how = format!("trivial cases then gave `{}`", how.name());
            notes.push(format!("{how}, so the device is stopped"));
            *wedged = Some(format!("the device is wedged: {} gave `{}`, and {how}", case.id, outcome.name()));
        }
        Stop(outcome, message)
    }

    /// After a panic, the workers may be in the middle of anything.
    pub(super) fn guarded<T>(
        &self,
        workers: &mut Workers,
        work: impl FnOnce(&mut Workers) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        catch_unwind(AssertUnwindSafe(|| work(workers))).unwrap_or_else(|_| {
            *workers = Workers::new(&self.config, workers.job);
            Err(Stop(Outcome::Crash, "the harness itself panicked; its standard error says where".to_owned()))
        })
    }

    fn rerun_command(&self, case: &CaseRef, device: usize) -> String {
        let path = case.path().to_string_lossy();
        // Else it would be read as a flag.
        let path = quoted(&if path.starts_with('-') { format!("./{path}") } else { path.into_owned() });
        format!("tensorcert run {path} {} --case={} {RERUN_REPORTS}", self.rerun_flags(device), quoted(&case.id))
    }

    pub(crate) fn rerun_flags(&self, device: usize) -> String {
        let Config { seed, verdict_flags, .. } = &self.config;
        let name = quoted(&self.names[device].for_a_command());
        format!("--device {name} --seed {seed}{verdict_flags}")
    }
}
