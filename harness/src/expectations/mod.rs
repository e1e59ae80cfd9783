//! A device's known failures, flakes and skips, and what they make of a result.

mod ceilings;
mod error;
mod file;
mod update;

pub(crate) use error::ExpectationsError;
pub(crate) use file::{Expectations, Search, read_rules};
use tensorcert_program::DType;
use tensorcert_reports::{CaseResult, Ceiling, Outcome, Severity};

use crate::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Fail,
    Flake,
    Skip,
    /// An exception from an earlier pattern.
    Pass,
}

/// How often a known flake is run again unless `--retries` says otherwise. One that fails half its runs fails them all once in 1,000.
const RETRIES_OF_A_FLAKE: usize = 9;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rule {
    case: Pattern,
    /// With either of these, it names only the cases that call this operator in this dtype.
    op: Option<String>,
    dtype: Option<DType>,
    pub kind: Kind,
    /// The ways in which it fails. A flake may leave that open.
    outcomes: Option<Vec<Outcome>>,
    message: Option<Pattern>,
    /// How wrong a mismatch may be.
    ceiling: Option<Ceiling>,
    pub reason: String,
}

/// How a case failed.
#[derive(Clone, Copy)]
struct Failure<'a> {
    outcome: Outcome,
    message: &'a str,
    severity: Option<Severity>,
}

impl Rule {
    /// `calls` has each `operator:dtype` of the case.
    fn names(&self, id: &str, calls: &[String]) -> bool {
        let is_named = |(op, dtype): (&str, &str)| {
            self.op.as_ref().is_none_or(|own| own == op) && self.dtype.is_none_or(|own| own.name() == dtype)
        };
        self.case.names_case(id)
            && (!self.is_of_a_cause() || calls.iter().filter_map(|call| call.rsplit_once(':')).any(is_named))
    }

    /// A fault in an operator does not show on all data, so the cases of such a rule may pass.
    fn is_of_a_cause(&self) -> bool {
        self.op.is_some() || self.dtype.is_some()
    }

    /// Whether it foretells a failure of this kind, however bad.
    fn resembles(&self, failure: Failure) -> bool {
        matches!(self.kind, Kind::Fail | Kind::Flake)
            && self.outcomes.as_ref().map_or(is_the_devices(failure.outcome), |own| own.contains(&failure.outcome))
            && self.message.as_ref().is_none_or(|pattern| pattern.occurs_in(failure.message))
    }

    fn describes(&self, failure: Failure) -> bool {
        self.resembles(failure)
            && self.ceiling.zip(failure.severity).is_none_or(|(ceiling, severity)| ceiling.allows(&severity))
    }
}

/// The failures that say something about a device.
fn is_the_devices(outcome: Outcome) -> bool {
    outcome.is_failure() && !matches!(outcome, Outcome::Reference | Outcome::NotRun)
}

/// Runs a case as often as its rule and `retries` call for, and gives the one outcome that stands.
pub(crate) fn settle(rule: Option<&Rule>, retries: usize, mut attempt: impl FnMut() -> CaseResult) -> CaseResult {
    let first = attempt();
    let kind = rule.map_or(Kind::Pass, |rule| rule.kind);
    let reason = rule.map_or("", |rule| &rule.reason);
    let failure = Failure { outcome: first.outcome, message: &first.message, severity: first.severity };
    let is_foretold = rule.is_some_and(|rule| rule.describes(failure));
    let is_worse = !is_foretold && rule.is_some_and(|rule| rule.resembles(failure));
    let retries = if kind == Kind::Flake && is_foretold && retries == 0 { RETRIES_OF_A_FLAKE } else { retries };
    let is_settled = !is_the_devices(first.outcome) || (kind == Kind::Fail && is_foretold);
    let (mut result, mut attempts, mut has_passed) = (first, 1, false);
    while !is_settled && !has_passed && attempts <= retries {
        let again = attempt();
        if again.outcome == Outcome::NotRun {
            break;
        }
        (attempts, has_passed) = (attempts + 1, again.outcome == Outcome::Pass);
        result.seconds += again.seconds;
    }
    if is_foretold && result.severity.is_some() && rule.is_some_and(|rule| rule.ceiling.is_none()) {
        result
            .notes
            .push("its entry has no ceiling, so it hides any worsening; --update-expectations adds one".to_owned());
    }
    let (observed, cause) = (result.outcome, result.message.clone());
    let mut becomes = |outcome, message: String| {
        (result.observed, result.outcome, result.message) = (Some(observed), outcome, message);
    };
    match (kind, observed) {
        (Kind::Fail, Outcome::Pass) if rule.is_some_and(Rule::is_of_a_cause) => {}
        (Kind::Fail, Outcome::Pass) => {
            becomes(Outcome::UnexpectedPass, format!("it passes, but should fail: {reason}"))
        }
        (Kind::Flake, Outcome::Pass) => result.notes.push(format!("it is known to flake: {reason}")),
        (Kind::Fail, _) if is_foretold => becomes(Outcome::Skipped, format!("fails as expected: {reason}\n{cause}")),
        (Kind::Flake, _) if is_foretold && has_passed => {
            becomes(Outcome::Skipped, format!("flakes as expected: {reason}\n{cause}"));
        }
        _ if has_passed => becomes(Outcome::Flaky, format!("it passed only at attempt {attempts}\n{cause}")),
        (Kind::Fail | Kind::Flake, _) if is_the_devices(observed) => {
            let how = match result.severity {
                _ if is_foretold => format!("failed all {attempts} attempts"),
                Some(severity) if is_worse => format!("went past its entry's ceiling, with {severity}"),
                _ => "failed in another way".to_owned(),
            };
            result.notes.push(format!("it is expected to {}, but {how}: {reason}", kind.name()));
        }
        _ => result.notes.extend((attempts > 1).then(|| format!("it failed all {attempts} attempts"))),
    }
    result
}

impl Kind {
    const NAMES: [(&str, Kind); 4] =
        [("fail", Kind::Fail), ("flake", Kind::Flake), ("skip", Kind::Skip), ("pass", Kind::Pass)];

    fn name(self) -> &'static str {
        Kind::NAMES[self as usize].0
    }
}
