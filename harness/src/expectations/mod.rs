//! A device's known failures, flakes and skips, and what they make of a result.

mod file;
mod update;

pub(crate) use file::{Expectations, FILE_KEY, Search, read_rules};
use tensorcert_reports::{CaseResult, Outcome};

use crate::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Fail,
    Flake,
    Skip,
    /// An exception from an earlier pattern.
    Pass,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    case: Pattern,
    pub kind: Kind,
    /// How it fails. A flake may leave that open.
    outcome: Option<Outcome>,
    message: Option<Pattern>,
    pub reason: String,
}

impl Rule {
    /// Whether it foretells this failure.
    pub(crate) fn describes(&self, outcome: Outcome, message: &str) -> bool {
        matches!(self.kind, Kind::Fail | Kind::Flake)
            && self.outcome.map_or(is_the_devices(outcome), |expected| expected == outcome)
            && self.message.as_ref().is_none_or(|pattern| pattern.occurs_in(message))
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
    let (reason, is_foretold) =
        rule.map_or(("", false), |rule| (&rule.reason, rule.describes(first.outcome, &first.message)));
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
    let (observed, cause) = (result.outcome, result.message.clone());
    let mut becomes = |outcome, message: String| {
        (result.observed, result.outcome, result.message) = (Some(observed), outcome, message);
    };
    match (kind, observed) {
        (Kind::Fail, Outcome::Pass) => {
            becomes(Outcome::UnexpectedPass, format!("it passes, but should fail: {reason}"))
        }
        (Kind::Flake, Outcome::Pass) => result.notes.push(format!("it is known to flake: {reason}")),
        (Kind::Fail, _) if is_foretold => becomes(Outcome::Skipped, format!("fails as expected: {reason}\n{cause}")),
        (Kind::Flake, _) if is_foretold && (has_passed || attempts == 1) => {
            becomes(Outcome::Skipped, format!("flakes as expected: {reason}\n{cause}"));
        }
        _ if has_passed => becomes(Outcome::Flaky, format!("it passed only at attempt {attempts}\n{cause}")),
        (Kind::Fail | Kind::Flake, _) if is_the_devices(observed) => {
            let how =
                if is_foretold { format!("failed all {attempts} attempts") } else { "failed in another way".into() };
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
