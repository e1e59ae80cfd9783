//! Gives each failure the operator that explains it best, from all that a run has shown. It decides no outcome.
//!
//! A failure has suspects of its own. An operator that is some failure's only suspect is convicted, and takes the other
//! failures that suspect it. Of the rest, the operator that goes most closely with failing takes its failures, and so on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tensorcert_program::{DType, Scope};

use super::{Cause, CauseKind};
use crate::{CaseResult, Outcome, Results, without_numbers};

/// These only ask about a tensor.
const QUESTIONS: [&str; 6] = ["sym_size", "sym_stride", "sym_numel", "sym_storage_offset", "is_contiguous", "item"];

struct Failure<'a> {
    /// Among the run's cases.
    position: usize,
    case: &'a CaseResult,
    suspects: BTreeSet<&'a str>,
    /// The suspects that its own explanation names.
    named: BTreeSet<&'a str>,
}

/// Whether `word` stands in the text by itself, as `sum` does in `aten.sum.default`.
fn mentions(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|own| own == word)
}

/// The operators that a deviation would have to be granted to.
fn in_need_of_a_deviation(cause: &Cause) -> impl Iterator<Item = &str> {
    cause.deviations.iter().flat_map(|needed| {
        let scopes =
            needed.scoped.values().filter_map(|scope| if let Scope::Only(names) = scope { Some(names) } else { None });
        scopes.flatten().chain(needed.limits.iter().map(|limit| &limit.op)).map(String::as_str)
    })
}

/// The suspects that `keeps` holds for, or all if that leaves none.
fn narrowed(suspects: BTreeSet<&str>, keeps: impl Fn(&str) -> bool) -> BTreeSet<&str> {
    let fewer: BTreeSet<&str> = suspects.iter().copied().filter(|name| keeps(name)).collect();
    if fewer.is_empty() { suspects } else { fewer }
}

impl<'a> Failure<'a> {
    fn of(position: usize, case: &'a CaseResult) -> Self {
        let called = narrowed(case.calls().map(|(name, _)| name).collect(), |name| !QUESTIONS.contains(&name));
        let Some(cause) = case.cause.as_deref().filter(|cause| cause.kind != CauseKind::Error) else {
            // Single words such as `to` and `all` stand in any sentence.
            let suspects = narrowed(called, |name| name.len() > 3 && mentions(&case.message, name));
            let suspects = narrowed(suspects, |name| {
                ["aten.", "aten::", "`"].iter().any(|mark| case.message.contains(&format!("{mark}{name}")))
            });
            return Failure { position, case, suspects, named: BTreeSet::new() };
        };
        let reaching = narrowed(called, |name| cause.suspects.iter().any(|own| own == name));
        let suspects = narrowed(reaching, |name| cause.first_wrong_step.iter().any(|own| own == name));
        let named = in_need_of_a_deviation(cause).filter(|name| suspects.contains(name)).collect();
        Failure { position, case, suspects, named }
    }

    fn dtypes_of(&self, operator: &str) -> impl Iterator<Item = &'a str> {
        self.case.calls().filter(move |&(name, _)| name == operator).map(|(_, dtype)| dtype)
    }
}

/// What one device's cases say of its operators.
struct Trial<'a> {
    open: Vec<Failure<'a>>,
    /// How many cases pass, by operator and dtype.
    passes: HashMap<(&'a str, &'a str), usize>,
    blamed: Vec<(usize, &'a str)>,
}

impl<'a> Trial<'a> {
    /// Among those that `may_take` a failure, the operator whose use goes most closely with the open failures, by Ochiai's measure.
    fn likeliest(&self, may_take: &impl Fn(&'a str, &Failure<'a>) -> bool) -> Option<&'a str> {
        let mut evidence: BTreeMap<&str, (f64, BTreeSet<&str>)> = BTreeMap::new();
        for failure in &self.open {
            for &operator in failure.suspects.iter().filter(|operator| may_take(operator, failure)) {
                let (failures, dtypes) = evidence.entry(operator).or_default();
                *failures += if failure.named.contains(operator) { 1.5 } else { 1.0 };
                dtypes.extend(failure.dtypes_of(operator));
            }
        }
        let scored = evidence.into_iter().map(|(operator, (failures, dtypes))| {
            let passes: usize = dtypes.iter().filter_map(|&dtype| self.passes.get(&(operator, dtype))).sum();
            (operator, failures * failures / (failures + passes as f64))
        });
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(operator, _)| operator)
    }

    fn blame_while(&mut self, may_take: impl Fn(&'a str, &Failure<'a>) -> bool) {
        while let Some(operator) = self.likeliest(&may_take) {
            let taken =
                self.open.extract_if(.., |failure| failure.suspects.contains(operator) && may_take(operator, failure));
            self.blamed.extend(taken.map(|failure| (failure.position, operator)));
        }
    }

    /// For each failure's position, its operator.
    fn verdicts(mut self) -> Vec<(usize, &'a str)> {
        let (mut convictions, mut symptoms) = (BTreeSet::new(), BTreeSet::new());
        let symptom = |failure: &Failure<'a>| {
            let cause = failure.case.cause.as_deref().filter(|cause| cause.kind != CauseKind::Error);
            cause.map(|cause| cause.explanation.as_str())
        };
        for failure in self.open.extract_if(.., |failure| failure.suspects.len() == 1) {
            let operator = *failure.suspects.first().expect("one suspect");
            convictions.extend(failure.dtypes_of(operator).map(|dtype| (operator, dtype, failure.case.outcome.name())));
            symptoms.extend(symptom(&failure).map(|symptom| (operator, symptom)));
            self.blamed.push((failure.position, operator));
        }
        self.blame_while(|operator, failure| {
            failure
                .dtypes_of(operator)
                .any(|dtype| convictions.contains(&(operator, dtype, failure.case.outcome.name())))
        });
        self.blame_while(|operator, failure| symptom(failure).is_some_and(|own| symptoms.contains(&(operator, own))));
        self.blame_while(|_, _| true);
        self.blamed
    }
}

impl CaseResult {
    /// Whether it has failed, and that says something of the device or of the case.
    pub(crate) fn has_a_cause(&self) -> bool {
        self.outcome.is_failure() && self.outcome != Outcome::NotRun
    }
}

impl Results {
    /// Gives every failure a `cause`, and that its `operator`. Doing so again changes nothing, unless there are further results.
    pub fn blame(&mut self) {
        let of_device = |device: &str| {
            let own = || self.cases.iter().enumerate().filter(|(_, case)| case.device == device);
            let mut passes = HashMap::new();
            for call in own().filter(|(_, case)| case.counts_as_a_pass()).flat_map(|(_, case)| case.calls()) {
                *passes.entry(call).or_default() += 1;
            }
            let open = own().filter(|(_, case)| case.has_a_cause()).map(|(at, case)| Failure::of(at, case)).collect();
            let verdicts = Trial { open, passes, blamed: Vec::new() }.verdicts();
            verdicts.into_iter().map(|(at, operator)| (at, operator.to_owned())).collect::<Vec<_>>()
        };
        let mut blamed: HashMap<usize, String> =
            self.devices.iter().flat_map(|device| of_device(&device.name)).collect();
        for (at, case) in self.cases.iter_mut().enumerate().filter(|(_, case)| case.has_a_cause()) {
            let unexplained = format!("{}: {}", case.outcome.name(), without_numbers(&case.message));
            let operator = blamed.remove(&at);
            let dtype = case
                .calls()
                .find(|&(name, _)| Some(name) == operator.as_deref())
                .and_then(|(_, dtype)| DType::parse(dtype));
            let cause = case.cause.get_or_insert_with(|| Box::new(Cause::new(CauseKind::Error, unexplained)));
            if operator.is_some() && operator != cause.operator {
                (cause.operator, cause.dtype) = (operator, dtype);
            }
        }
    }
}
