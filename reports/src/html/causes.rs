//! Guesses which failures share a cause. It is a guide for the reader, and decides nothing.

use std::collections::{BTreeSet, HashMap};

use crate::text::without_numbers;
use crate::{CaseResult, Outcome, Symptom};

/// For each device and operator, how many of its cases give wrong numbers, and how many pass.
pub(super) struct Causes<'a>(HashMap<(&'a str, &'a str), [usize; 2]>);

fn operator_names(case: &CaseResult) -> BTreeSet<&str> {
    case.calls().map(|(name, _)| name).collect()
}

impl<'a> Causes<'a> {
    pub(super) fn among(cases: &'a [CaseResult]) -> Self {
        let mut counts: HashMap<_, [usize; 2]> = HashMap::new();
        for case in cases.iter().filter(|case| matches!(case.outcome, Outcome::Mismatch | Outcome::Pass)) {
            for name in operator_names(case) {
                counts.entry((case.device.as_str(), name)).or_default()[usize::from(case.outcome == Outcome::Pass)] +=
                    1;
            }
        }
        Causes(counts)
    }

    /// Of the case's operators whose use goes closely with failing, by Ochiai's measure, the one that explains the most.
    fn suspect(&self, case: &'a CaseResult) -> Option<&'a str> {
        let scored = operator_names(case).into_iter().map(|name| {
            let [failed, passed] = self.0.get(&(case.device.as_str(), name)).copied().unwrap_or([0, 1]);
            (name, failed, (failed * failed) as f64 / (failed + passed) as f64)
        });
        let scored: Vec<_> = scored.collect();
        let highest = scored.iter().map(|&(.., score)| score).fold(0.0, f64::max);
        let likely = scored.into_iter().filter(|&(.., score)| score >= highest / 4.0);
        likely.max_by(|a, b| a.1.cmp(&b.1).then(a.2.total_cmp(&b.2))).map(|(name, ..)| name)
    }

    pub(super) fn of(&self, case: &'a CaseResult) -> String {
        let symptom = case.evidence.as_ref().map(|evidence| match evidence.symptom {
            Symptom::SignOfZero => "the sign of zero is wrong",
            Symptom::NotFinite => "NaN or infinity is wrong",
            Symptom::Tail => "the last elements are wrong",
            Symptom::Imprecise => "precision is lost",
            Symptom::Wrong => "values are wrong",
        });
        match (symptom.filter(|_| case.outcome == Outcome::Mismatch), self.suspect(case)) {
            (Some(symptom), Some(name)) => format!("{name}: {symptom}"),
            (Some(symptom), None) => symptom.to_owned(),
            (None, _) => format!("{}: {}", case.outcome.name(), without_numbers(&case.message)),
        }
    }
}
