//! Judges a result as a whole. Under the noise of half precision, each element can hide a small error that all share.
//!
//! Errors count in units of each element's size plus the median size, so that neither the largest elements decide, nor
//! those near zero.

use std::fmt;

use tensorcert_program::{DType, HostTensor, Scalar};

use super::parts::{part_count, real_part};

/// Fewer elements say no more together than each by itself.
const FEWEST: usize = 64;
/// So many, evenly spread, stand for a larger result.
const MOST: usize = 1 << 15;
/// Equal values round alike. So many elements show how often values repeat.
const COMPARED: usize = 256;
/// Rounding that looks random may still lean one way, by this share of the replays' typical error.
const LEAN: f64 = 1.0 / 64.0;
/// A device may be off as a whole by this many times as much as eager.
const TIMES_EAGER: f64 = 2.0;

/// A result is cut into so many stretches, so that a few wild rows do not decide its common factor.
const STRETCHES: usize = 32;
/// That factor may be this many times as far off as in any gentle replay.
const TIMES_GENTLE: f64 = 3.0;
/// And it may always be off by so many roundings.
const ROUNDINGS_OF_A_FACTOR: f64 = 4.0;

/// The elements that are measured.
pub(super) struct Scales {
    dtype: DType,
    elements: Vec<Element>,
    /// The chance that two of them have the same truth.
    repetition: f64,
}

#[derive(Clone, Copy)]
struct Element {
    position: usize,
    truth: f64,
    /// One over the unit of its error.
    weight: f64,
}

/// The mean error, the mean error away from zero, and the mean magnitude of the error.
#[derive(Clone, Copy, Default)]
struct Errors {
    bias: f64,
    slope: f64,
    typical: f64,
}

/// The most that the replays have shown.
#[derive(Clone, Copy, Default)]
pub(super) struct Allowance {
    /// For the bias and the slope alike.
    shift: f64,
    typical: f64,
    /// For the common factor of a half result.
    factor: f64,
}

/// What is too large in a result, with its figure and the most that is allowed.
pub(super) enum Trend {
    Slope(f64, f64),
    Bias(f64, f64),
    Typical(f64, f64),
    /// Only gentle replays can allow for more of this.
    Factor(f64, f64),
    /// An inner product of columns that should be orthonormal.
    Skew(f64, f64),
}

impl Scales {
    /// `None` if too few elements of the truth are finite, and other than zero.
    pub(super) fn of(truth: &HostTensor, dtype: DType) -> Option<Scales> {
        let count = Some(part_count(truth)).filter(|&count| count >= FEWEST)?;
        // An odd step keeps in step with no row.
        let positions = (0..count).step_by(count.div_ceil(MOST) | 1);
        let ordinary = dtype.smallest_normal()..dtype.largest_finite();
        let each = positions.map(|position| Element { position, truth: real_part(truth, position), weight: 0.0 });
        let mut elements: Vec<Element> = each.filter(|element| ordinary.contains(&element.truth.abs())).collect();
        if elements.len() < FEWEST {
            return None;
        }
        let compared = elements.iter().step_by(elements.len().div_ceil(COMPARED) | 1);
        let mut sizes: Vec<f64> = compared.map(|element| DType::Float32.round(element.truth.abs())).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let equal_pairs: usize = sizes.chunk_by(|a, b| a == b).map(|equal| equal.len() * (equal.len() - 1)).sum();
        let repetition = equal_pairs as f64 / (sizes.len() * (sizes.len() - 1)) as f64;
        let median = Some(sizes[sizes.len() / 2]).filter(|median| median.is_finite())?;
        elements.iter_mut().for_each(|element| element.weight = (element.truth.abs() + median).recip());
        Some(Scales { dtype, elements, repetition })
    }

    fn measure(&self, error_of: impl Fn(Element) -> f64) -> Errors {
        Errors::of(&self.elements, error_of)
    }

    /// By what share of the truth a result is too large: the median over its stretches.
    fn common_factor(&self, result: &HostTensor) -> f64 {
        let of_stretch = |stretch: &[Element]| {
            let error = Errors::of(stretch, |element| real_part(result, element.position) - element.truth);
            error.slope / Errors::of(stretch, |element| element.truth).typical
        };
        let mut each: Vec<f64> = self.elements.chunks(self.elements.len() / STRETCHES).map(of_stretch).collect();
        each.sort_unstable_by(f64::total_cmp);
        each[each.len() / 2]
    }

    fn errors_of(&self, result: &HostTensor) -> Errors {
        self.measure(|element| real_part(result, element.position) - element.truth)
    }
}

impl Errors {
    /// An error that is not finite counts as none, as the intervals judge it.
    fn of(elements: &[Element], error_of: impl Fn(Element) -> f64) -> Errors {
        let mut sums = Errors::default();
        for &element in elements {
            let error = error_of(element) * element.weight;
            if error.is_finite() {
                sums.bias += error;
                sums.slope += error * element.truth.signum();
                sums.typical += error.abs();
            }
        }
        let count = elements.len() as f64;
        Errors { bias: sums.bias / count, slope: sums.slope / count, typical: sums.typical / count }
    }

    fn shift(self) -> f64 {
        self.bias.abs().max(self.slope.abs())
    }
}

/// A device's noise is smaller than a replay's, so what is not in proportion to it counts in full only where it is the greater part.
fn as_far_as_it_has_taken_over(rest: f64, linear: f64) -> f64 {
    if rest == 0.0 { 0.0 } else { 2.0 * rest * (rest / linear).abs().min(1.0).powi(3) }
}

impl Allowance {
    /// Takes in a noisy replay and its negation.
    pub(super) fn include(&mut self, scales: &Scales, [first, second]: [&HostTensor; 2]) {
        let values = |element: Element| (real_part(first, element.position), real_part(second, element.position));
        // What changes sign with the noise is in proportion to it. The rest comes of steps, peaks and saturation.
        let linear_at = |element| (values(element).0 - values(element).1) / 2.0;
        let rest_at = |element| (values(element).0 + values(element).1) / 2.0 - element.truth;
        let (linear, rest) = (scales.measure(linear_at), scales.measure(rest_at));
        let unruly = as_far_as_it_has_taken_over(rest.typical, linear.typical);
        // One step can move a whole row, and a device that takes it does so in full. What is below the usual noise is no step.
        let steps = scales.measure(|element| {
            let stands_out = rest_at(element).abs() * element.weight > linear.typical;
            if stands_out { as_far_as_it_has_taken_over(rest_at(element), linear_at(element)) } else { 0.0 }
        });
        // Rounding to a half type is known exactly, so there the replays' margin is not needed in full.
        let typical = if scales.dtype.is_half() { linear.typical / 2.0 } else { linear.typical * 1.5 };
        let alike = linear.typical * (LEAN + scales.repetition.sqrt());
        self.shift = self.shift.max(linear.shift() + alike + unruly.max(steps.shift()));
        self.typical = self.typical.max(typical + alike + unruly.max(steps.typical));
    }

    /// In a deep half model, noise with a margin grows until it says nothing. A gentle replay stays in proportion.
    pub(super) fn include_gentle(&mut self, scales: &Scales, replay: &HostTensor) {
        self.factor = self.factor.max(TIMES_GENTLE * scales.common_factor(replay).abs());
    }

    fn excess_of_the_factor(self, scales: &Scales, got: &HostTensor, eager: Option<&HostTensor>) -> Option<Trend> {
        let own = scales.common_factor(got);
        let least = ROUNDINGS_OF_A_FACTOR * scales.dtype.epsilon() / 2.0;
        let allowed =
            self.factor.max(least) + eager.map_or(0.0, |eager| TIMES_EAGER * scales.common_factor(eager).abs());
        (own.abs() > allowed).then_some(Trend::Factor(own, allowed))
    }

    pub(super) fn excess(self, scales: &Scales, got: &HostTensor, eager: Option<&HostTensor>) -> Option<Trend> {
        let own = scales.errors_of(got);
        let half_ulp = scales.measure(|element| scales.dtype.ulp(element.truth) / 2.0).typical;
        let of_rounding = scales.measure(|element| scales.dtype.round(element.truth) - element.truth);
        let of_eager = eager
            .map_or(Errors { bias: half_ulp, slope: half_ulp, typical: half_ulp }, |eager| scales.errors_of(eager));
        let by_chance = 4.0 * (1.0 / scales.elements.len() as f64 + scales.repetition).sqrt();
        let shift =
            self.shift + TIMES_EAGER * of_eager.shift() + of_rounding.shift() + half_ulp * (0.25 + by_chance).min(1.0);
        let typical = (self.typical + half_ulp).max(TIMES_EAGER * of_eager.typical) * (1.0 + by_chance);
        // The figures are shown as shares of the elements' own sizes.
        let size = scales.measure(|element| element.truth).typical;
        if own.slope.abs() > shift {
            Some(Trend::Slope(own.slope / size, shift / size))
        } else if own.bias.abs() > shift {
            Some(Trend::Bias(own.bias / size, shift / size))
        } else if own.typical > typical {
            Some(Trend::Typical(own.typical / size, typical / size))
        } else if scales.dtype.is_half() {
            self.excess_of_the_factor(scales, got, eager)
        } else {
            None
        }
    }

    pub(super) fn stored(self) -> HostTensor {
        HostTensor::from_values(DType::Float64, vec![3], [self.shift, self.typical, self.factor].map(Scalar::Float))
    }

    pub(super) fn restored(stored: &HostTensor) -> Option<Allowance> {
        (stored.sizes == [3]).then(|| Allowance {
            shift: stored.get(0).real(),
            typical: stored.get(1).real(),
            factor: stored.get(2).real(),
        })
    }
}

impl Trend {
    /// As a share of the elements' sizes.
    pub(super) fn error(&self) -> f64 {
        let (Trend::Slope(error, _)
        | Trend::Bias(error, _)
        | Trend::Typical(error, _)
        | Trend::Factor(error, _)
        | Trend::Skew(error, _)) = self;
        error.abs()
    }
}

impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |share: f64| {
            if share >= 1e-4 { format!("{:.2}%", 100.0 * share) } else { format!("{share:.1e} of their size") }
        };
        let (how, allowed) = match *self {
            Trend::Slope(slope, allowed) | Trend::Factor(slope, allowed) => {
                (if slope > 0.0 { "too large" } else { "too small" }, allowed)
            }
            Trend::Bias(bias, allowed) => (if bias > 0.0 { "too high" } else { "too low" }, allowed),
            Trend::Typical(_, allowed) => ("off", allowed),
            Trend::Skew(off, allowed) => {
                return write!(
                    f,
                    "its columns are not orthonormal: an inner product is {off:.1e} off; rounding explains {allowed:.1e}"
                );
            }
        };
        let (error, allowed) = (percent(self.error()), percent(allowed));
        write!(f, "each element could be right, but on average they are {how} by {error}; rounding explains {allowed}")
    }
}
