//! What is measured of each run of a random result. Bundles store the ranges in the order of [`Statistic::ALL`].

use std::fmt;

use tensorcert_program::HostTensor;

use super::elements::Elements;
use crate::verdict::parts::{part, part_count};

/// A score counts standard deviations from an element's mean, up to this many, so that heavy tails do not drown the rest.
const LARGEST_SCORE: f64 = 4.0;
/// Right generators differ by this many standard deviations where they round to a half type.
const COARSEST_DRAWS: f64 = 0.01;

#[derive(Clone, Copy)]
pub(super) enum Statistic {
    /// Elements that are finite where the reference's never were, or the reverse.
    NotFinite,
    OtherShape,
    Count,
    /// Elements that had one or two values in the reference and have neither, or that are not whole where all were.
    Strays,
    /// How far the worst element lies outside its range, as a share of that.
    Excess,
    Mean,
    /// The mean with the signs of the elements' own means, which shows a wrong factor.
    SignedMean,
    MeanSquare,
    MeanMagnitude,
    /// The mean product of the scores of elements so far apart.
    Neighbours(usize),
    Rows,
    Runs,
}

#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub value: f64,
    /// How far rounding alone could move it.
    pub slack: f64,
}

impl Statistic {
    pub(super) const NOT_FINITE: usize = 0;
    pub(super) const STRAYS: usize = 3;
    pub(super) const ALL: [Statistic; 19] = {
        use Statistic::*;
        [
            NotFinite,
            OtherShape,
            Count,
            Strays,
            Excess,
            Mean,
            SignedMean,
            MeanSquare,
            MeanMagnitude,
            Runs,
            Rows,
            Neighbours(1),
            Neighbours(2),
            Neighbours(3),
            Neighbours(4),
            Neighbours(16),
            Neighbours(64),
            Neighbours(256),
            Neighbours(1024),
        ]
    };

    /// Whether a value beyond the reference's on this side speaks against a device.
    pub(super) fn tells(self, is_high: bool, has_ties: bool, has_open_masks: bool) -> bool {
        match self {
            Statistic::NotFinite | Statistic::OtherShape => is_high,
            Statistic::Strays | Statistic::Excess => is_high && !has_ties && !has_open_masks,
            _ => !has_ties,
        }
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Statistic::NotFinite => "the count of elements that are finite on one side only",
            Statistic::OtherShape => "whether it has another shape than eager's",
            Statistic::Count => "the count of its elements",
            Statistic::Strays => "the count of elements with a value that no draw gives them",
            Statistic::Excess => "the farthest that an element lies outside its range, as a share of that range,",
            Statistic::Mean => "its mean distance from eager's mean, in standard deviations,",
            Statistic::SignedMean => "its mean distance from eager's mean and away from zero, in standard deviations,",
            Statistic::MeanSquare => "its variance over eager's",
            Statistic::MeanMagnitude => "its mean absolute deviation, in standard deviations,",
            Statistic::Neighbours(lag) => return write!(f, "the correlation of elements {lag} apart"),
            Statistic::Rows => "the correlation of each row with the next",
            Statistic::Runs => "its correlation with the run before",
        })
    }
}

/// One run, held against each element's usual values.
#[derive(Default)]
struct Scored {
    /// 0 for an element that does not vary.
    scores: Vec<f64>,
    varying: f64,
    signed_sum: f64,
    /// Of how far rounding could move each score.
    slack_sum: f64,
    not_finite: f64,
    strays: f64,
    excess: f64,
}

impl Scored {
    /// A result of another shape has no scores.
    fn of(elements: &Elements, result: &HostTensor, tolerance: (f64, f64)) -> Scored {
        let mut scored = Scored::default();
        if elements.sizes.as_ref().is_some_and(|sizes| *sizes != result.sizes) {
            return scored;
        }
        scored.scores = vec![0.0; part_count(result)];
        for at in 0..scored.scores.len() {
            let (element, value) = (elements.at(at), part(result, at).real());
            let was_finite = element.low <= element.high;
            if !value.is_finite() || !was_finite {
                scored.not_finite += f64::from(value.is_finite() || !element.was_not_finite);
                continue;
            }
            let slack = element.slack(result.dtype, tolerance);
            let is_near = |end: f64| (value - end).abs() <= slack;
            let is_a_third_value = !element.has_more_values && !is_near(element.low) && !is_near(element.high);
            scored.strays += f64::from(is_a_third_value || (elements.are_whole && !is_near(value.round())));
            let scale = element.deviation() + element.slack(result.dtype, (0.0, 0.0));
            if element.low == element.high || !scale.is_normal() {
                continue;
            }
            let outside = (element.low - value).max(value - element.high) - slack;
            scored.excess = scored.excess.max(outside / (element.high - element.low));
            let score = ((value - element.mean()) / scale).clamp(-LARGEST_SCORE, LARGEST_SCORE);
            scored.scores[at] = score;
            scored.varying += 1.0;
            scored.signed_sum += score * element.mean().signum();
            scored.slack_sum += slack / scale;
        }
        scored
    }

    fn mean(&self, sum: f64) -> f64 {
        sum / self.varying.max(1.0)
    }

    /// Of its scores with `others`, which start at its first.
    fn mean_product(&self, others: Option<&[f64]>) -> f64 {
        self.mean(self.scores.iter().zip(others.unwrap_or_default()).map(|(own, other)| own * other).sum())
    }
}

/// Each statistic of a run, given the run before it. `tolerance` is an `(rtol, atol)` that the case allows besides.
pub(super) fn read(elements: &Elements, [result, previous]: [&HostTensor; 2], tolerance: (f64, f64)) -> Vec<Reading> {
    let [own, earlier] = [result, previous].map(|run| Scored::of(elements, run, tolerance));
    let shift = own.mean(own.slack_sum) + COARSEST_DRAWS;
    let exact = |value| Reading { value, slack: 0.0 };
    let linear = |sum| Reading { value: own.mean(sum), slack: shift };
    let product = |others| Reading { value: own.mean_product(others), slack: 2.0 * shift + shift * shift };
    let parts = if result.dtype.is_complex() { 2 } else { 1 };
    let reading = |statistic| match statistic {
        Statistic::NotFinite => exact(own.not_finite),
        Statistic::OtherShape => exact(f64::from(elements.sizes.as_ref().is_some_and(|sizes| *sizes != result.sizes))),
        Statistic::Count => {
            let value = result.element_count() as f64;
            Reading { value, slack: value * COARSEST_DRAWS }
        }
        Statistic::Strays => exact(own.strays),
        Statistic::Excess => Reading { value: own.excess, slack: COARSEST_DRAWS },
        Statistic::Mean => linear(own.scores.iter().sum()),
        Statistic::SignedMean => linear(own.signed_sum),
        Statistic::MeanMagnitude => linear(own.scores.iter().map(|score| score.abs()).sum()),
        Statistic::MeanSquare => product(Some(&own.scores)),
        Statistic::Neighbours(lag) => product(own.scores.get(lag * parts..)),
        Statistic::Rows => product(own.scores.get(result.sizes.last().unwrap_or(&1) * parts..)),
        Statistic::Runs => product(Some(&earlier.scores)),
    };
    Statistic::ALL.map(reading).into()
}
