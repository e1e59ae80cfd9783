//! What the replays allow for one result: an interval for each element, the special values that they gave, and a trend.

use approx::abs_diff_eq;
use tensorcert_program::{DType, HostTensor, Scalar, Standard};

use super::basis;
use super::parts::{offset, part, part_count, real_part};
use super::trend::{Allowance, Scales, Trend};

/// Where both replays of a pair have moved an element, it may lie past them by this share of the lesser move.
const OVERSHOOT: f64 = 0.5;
/// Where a result jumps, as a gradient does at a kink, few replays may land on the far side, and a right value lies just beyond them as
/// often as not.
const PAST_A_JUMP: f64 = 1.0 + 1.0 / 1024.0;

/// Those that a bundle notes, each by a flag of this name.
const STANDARDS: [(&str, Standard); 2] =
    [("whole-numbers", Standard::WholeNumbers), ("orthonormal", Standard::Orthonormal)];

pub(crate) struct Envelope {
    /// Eager's.
    dtype: DType,
    truth: HostTensor,
    standard: Standard,
    /// One for each part: a complex element has two.
    intervals: Vec<Interval>,
    /// Of integers: what else a relaxation makes of them. Nothing between those values passes.
    alternatives: Vec<HostTensor>,
    /// `None` if the result is judged by its elements alone.
    whole: Option<(Scales, Allowance)>,
}

#[derive(Clone, Copy)]
struct Interval {
    /// The truth, or where that is not finite, the first replay that is.
    centre: f64,
    /// How far the replays reach from there.
    below: f64,
    above: f64,
    /// How far past them it reaches on both sides.
    overshoot: f64,
    /// A bit for each special value that a replay, rounded, gave.
    specials: u8,
}

#[inline]
fn special_bit(value: f64) -> u8 {
    let sign = u8::from(value.is_sign_negative());
    match value.abs() {
        0.0 => 1 << sign,
        f64::INFINITY => 4 << sign,
        _ if value.is_nan() => 16,
        _ => 0,
    }
}

/// A replay that noise has derailed, or given another shape, counts as the truth.
fn or_the_truth<'a>(pair: [Option<&'a HostTensor>; 2], truth: &'a HostTensor) -> [&'a HostTensor; 2] {
    pair.map(|replay| {
        replay.filter(|replay| replay.sizes == truth.sizes && replay.dtype == truth.dtype).unwrap_or(truth)
    })
}

impl Interval {
    /// Takes in how far a replay and its negation have moved the element.
    ///
    /// If both go the same way, the result has a peak between them, as `abs` has at zero. A smaller error may then go
    /// the other way. Where only one of them moves it, the result has a step, and nothing lies on the other side.
    #[inline]
    fn include(&mut self, [first, second]: [f64; 2], least_move: f64, overshoot: f64) {
        let lesser = first.abs().min(second.abs());
        let lesser = if lesser > least_move { lesser } else { 0.0 };
        let stretch = if overshoot > 0.0 { PAST_A_JUMP } else { 1.0 };
        self.below = self.below.max((-first).max(-second).max(lesser) * stretch);
        self.above = self.above.max(first.max(second).max(lesser) * stretch);
        self.overshoot = self.overshoot.max(overshoot * lesser);
    }

    fn reach_towards(self, offset: f64) -> f64 {
        // Ten bits are enough, and a bundle compresses far better without the rest.
        const REST: u64 = (1 << 42) - 1;
        let reach = self.overshoot + if offset < 0.0 { self.below } else { self.above };
        f64::from_bits((reach.to_bits() + REST) & !REST)
    }

    fn reach(self) -> f64 {
        self.reach_towards(-1.0).max(self.reach_towards(1.0))
    }
}

impl Envelope {
    pub(crate) fn new(truth: HostTensor, dtype: DType, standard: Standard) -> Envelope {
        let start = |value: f64| Interval {
            centre: value,
            below: 0.0,
            above: 0.0,
            overshoot: 0.0,
            specials: special_bit(dtype.round(value)),
        };
        let intervals = (0..part_count(&truth)).map(|at| start(real_part(&truth, at))).collect();
        let is_judged_whole = dtype.is_inexact() && matches!(standard, Standard::Sampled | Standard::Orthonormal);
        let whole =
            is_judged_whole.then(|| Scales::of(&truth, dtype)).flatten().map(|scales| (scales, Allowance::default()));
        Envelope { dtype, truth, standard, intervals, alternatives: Vec::new(), whole }
    }

    pub(super) fn sizes(&self) -> &Vec<usize> {
        &self.truth.sizes
    }

    /// Takes in a noisy replay and its negation.
    pub(crate) fn include(&mut self, pair: [Option<&HostTensor>; 2]) {
        self.include_elements(pair);
        if let Some((scales, allowance)) = &mut self.whole {
            allowance.include(scales, or_the_truth(pair, &self.truth));
        }
    }

    /// The same for the intervals alone.
    pub(crate) fn include_elements(&mut self, pair: [Option<&HostTensor>; 2]) {
        let pair = or_the_truth(pair, &self.truth);
        let is_whole = !self.dtype.is_inexact() || self.standard == Standard::WholeNumbers;
        // Between two whole numbers a step apart, there is no peak.
        let least_move = if is_whole { 1.0 } else { 0.0 };
        let overshoot = if self.standard == Standard::StatedLimit { 0.0 } else { OVERSHOOT };
        let ordinary = self.dtype.smallest_normal()..self.dtype.largest_finite();
        for (at, interval) in self.intervals.iter_mut().enumerate() {
            if !self.dtype.is_inexact() {
                let truth = part(&self.truth, at);
                interval.include(
                    [offset(part(pair[0], at), truth), offset(part(pair[1], at), truth)],
                    least_move,
                    overshoot,
                );
                continue;
            }
            let mut moves = [0.0; 2];
            for (replay, moved) in pair.iter().zip(&mut moves) {
                let value = real_part(replay, at);
                if !ordinary.contains(&value.abs()) {
                    interval.specials |= special_bit(self.dtype.round(value));
                }
                if value.is_finite() {
                    interval.centre = if interval.centre.is_finite() { interval.centre } else { value };
                    *moved = value - interval.centre;
                }
            }
            interval.include(moves, least_move, overshoot);
        }
    }

    /// Takes in a pair in which a relaxation has given some integer of the model another value.
    pub(crate) fn include_with_other_integers(&mut self, pair: [Option<&HostTensor>; 2]) {
        if self.dtype.is_inexact() {
            return self.include(pair);
        }
        for replay in pair.into_iter().flatten() {
            let fits = replay.sizes == self.truth.sizes && replay.dtype == self.truth.dtype;
            if fits && *replay != self.truth && !self.alternatives.contains(replay) {
                self.alternatives.push(replay.clone());
            }
        }
    }

    pub(crate) fn needs_gentle_replays(&self) -> bool {
        self.dtype.is_half() && self.whole.is_some()
    }

    pub(crate) fn include_gentle(&mut self, replay: &HostTensor) {
        if let Some((scales, allowance)) = self.whole.as_mut().filter(|_| replay.sizes == self.truth.sizes) {
            allowance.include_gentle(scales, replay);
        }
    }

    pub(super) fn truth(&self, at: usize) -> Scalar {
        part(&self.truth, at)
    }

    /// How far the element at this position may be from the truth, which is 0 past the end.
    pub(super) fn reach_of_element(&self, position: usize) -> f64 {
        let parts = if self.dtype.is_complex() { 2 } else { 1 };
        self.intervals.iter().skip(position * parts).take(parts).map(|interval| interval.reach()).sum()
    }

    /// How far the interval reaches towards `got`, plus half an output ULP.
    pub(super) fn allowed(&self, at: usize, got: Scalar) -> f64 {
        let interval = self.intervals[at];
        if !self.dtype.is_inexact() {
            return interval.reach_towards(offset(got, self.truth(at)));
        }
        // Below a power of two the gap is half as wide, so take the one next to `got` on the side of the truth.
        let size = if got.real().is_finite() { got.real() } else { interval.centre }.abs();
        let beside = if size > interval.centre.abs() { size.next_down() } else { size };
        interval.reach_towards(got.real() - interval.centre) + self.dtype.ulp(beside) / 2.0
    }

    pub(super) fn admits(&self, at: usize, got: Scalar) -> bool {
        let (interval, value) = (self.intervals[at], got.real());
        if !self.dtype.is_inexact() {
            return offset(got, self.truth(at)).abs() <= self.allowed(at, got)
                || self.alternatives.iter().any(|other| part(other, at) == got);
        }
        let is_exact_zero = value == 0.0 && interval.centre == 0.0 && interval.reach() == 0.0;
        if !value.is_finite() || is_exact_zero {
            return interval.specials & special_bit(value) != 0;
        }
        let lies_between_steps =
            self.standard == Standard::WholeNumbers && interval.centre.fract() == 0.0 && value.fract() != 0.0;
        interval.centre.is_finite()
            && !lies_between_steps
            && abs_diff_eq!(value, interval.centre, epsilon = self.allowed(at, got))
    }

    /// How `got` is off as a whole, if it is. `eager` is there if it made the same choices.
    pub(super) fn trend(&self, got: &HostTensor, eager: Option<&HostTensor>) -> Option<Trend> {
        if self.standard == Standard::Orthonormal
            && got.sizes == self.truth.sizes
            && let Some((off, allowed)) = basis::defect(got, |position| self.reach_of_element(position))
        {
            return Some(Trend::Skew(off, allowed));
        }
        let (scales, allowance) = self.whole.as_ref().filter(|_| got.sizes == self.truth.sizes)?;
        allowance.excess(scales, got, eager.filter(|eager| eager.sizes == got.sizes))
    }

    /// Whether a replay gave another mask than eager's.
    pub(super) fn leaves_open(&self, eager: &HostTensor) -> bool {
        self.truth != *eager
            || !self.alternatives.is_empty()
            || self.intervals.iter().any(|interval| interval.reach() > 0.0)
    }

    pub(crate) fn truths(&self) -> &HostTensor {
        &self.truth
    }

    /// The elements of a mask that rounding can tip.
    pub(crate) fn open_elements(&self, eager: &HostTensor) -> impl Iterator<Item = usize> {
        let count = if self.truth.sizes == eager.sizes { self.intervals.len() } else { 0 };
        (0..count).filter(|&at| self.intervals[at].reach() > 0.0 || self.truth.data[at] != eager.data[at])
    }

    /// Whether a mask differs from eager's only where rounding can tip it.
    pub(crate) fn admits_mask(&self, mask: &HostTensor, eager: &HostTensor) -> bool {
        let is_alike = mask.dtype == eager.dtype && mask.sizes == eager.sizes && mask.sizes == self.truth.sizes;
        is_alike && (0..self.intervals.len()).all(|at| mask.data[at] == eager.data[at] || self.admits(at, mask.get(at)))
    }

    pub(super) fn is_as_wide_as_the_signal(&self) -> bool {
        // Uninitialised memory, or what a device declares that it does not compute.
        let is_open = |interval: &&Interval| self.dtype.is_inexact() && interval.reach() >= self.dtype.largest_finite();
        if 2 * self.intervals.iter().filter(is_open).count() > self.intervals.len() {
            return true;
        }
        let finite = || self.intervals.iter().filter(|interval| interval.centre.is_finite() && !is_open(interval));
        let widths: f64 = finite().map(|interval| interval.reach_towards(-1.0) + interval.reach_towards(1.0)).sum();
        let signal: f64 = finite().map(|interval| interval.centre.abs()).sum();
        // Where most elements are not finite, it is their pattern that tells.
        self.dtype.is_inexact() && widths > signal && 2 * finite().count() >= self.intervals.len()
    }
}

/// How a bundle holds it.
impl Envelope {
    /// What the truth is where nothing rounds.
    fn exact_truth(eager: &HostTensor) -> HostTensor {
        let dtype = if eager.dtype.is_inexact() { eager.dtype.kind().widest_dtype() } else { eager.dtype };
        HostTensor::from_values(dtype, eager.sizes.clone(), eager.values())
    }

    fn columns(&self) -> [(&'static str, HostTensor); 4] {
        let column = |dtype, of: fn(&Interval) -> Scalar| {
            HostTensor::from_values(dtype, vec![self.intervals.len()], self.intervals.iter().map(of))
        };
        [
            ("centre", column(DType::Float64, |interval| interval.centre.into())),
            ("below", column(DType::Float64, |interval| interval.reach_towards(-1.0).into())),
            ("above", column(DType::Float64, |interval| interval.reach_towards(1.0).into())),
            ("specials", column(DType::UInt8, |interval| i64::from(interval.specials).into())),
        ]
    }

    /// Its tensors by name, without those that follow from eager's result or from the truth.
    pub(crate) fn stored(&self, eager: &HostTensor) -> Vec<(&'static str, HostTensor)> {
        let truth = (self.truth != Envelope::exact_truth(eager)).then(|| ("truth", self.truth.clone()));
        let unwidened = Envelope::new(self.truth.clone(), self.dtype, self.standard);
        let columns = self.columns().into_iter().zip(unwidened.columns());
        let widened = columns.filter(|(own, unwidened)| own != unwidened).map(|(own, _)| own);
        let flag = || HostTensor::from_values(DType::Bool, Vec::new(), [true.into()]);
        let standard = STANDARDS.into_iter().find(|&(_, own)| own == self.standard).map(|(name, _)| (name, flag()));
        let trend = self.whole.as_ref().map(|(_, allowance)| ("trend", allowance.stored()));
        let others: Vec<Scalar> = self.alternatives.iter().flat_map(HostTensor::values).collect();
        let alternatives = (!others.is_empty())
            .then(|| ("alternatives", HostTensor::from_values(self.truth.dtype, vec![others.len()], others)));
        truth.into_iter().chain(alternatives).chain(widened).chain(standard).chain(trend).collect()
    }

    /// `None` if the tensors do not fit together.
    pub(crate) fn restored<'a>(
        eager: &HostTensor,
        stored: impl Fn(&str) -> Option<&'a HostTensor>,
    ) -> Option<Envelope> {
        let truth = stored("truth").cloned().unwrap_or_else(|| Envelope::exact_truth(eager));
        let standard = STANDARDS.into_iter().find(|(name, _)| stored(name).is_some());
        let standard = standard.map_or(Standard::Sampled, |(_, standard)| standard);
        let mut envelope = Envelope::new(truth, eager.dtype, standard);
        envelope.whole = match (envelope.whole.take(), stored("trend")) {
            (Some((scales, _)), Some(allowance)) => Some((scales, Allowance::restored(allowance)?)),
            _ => None,
        };
        let others: Vec<Scalar> = stored("alternatives").into_iter().flat_map(HostTensor::values).collect();
        let alternative = |values: &[Scalar]| {
            HostTensor::from_values(envelope.truth.dtype, envelope.truth.sizes.clone(), values.iter().copied())
        };
        envelope.alternatives = others.chunks_exact(envelope.truth.element_count().max(1)).map(alternative).collect();
        // A bundle of version 1 has one radius for both sides.
        let column = |name| stored(name).or_else(|| stored("radius").filter(|_| matches!(name, "below" | "above")));
        let [centre, below, above, specials] =
            envelope.columns().map(|(name, unwidened)| column(name).cloned().unwrap_or(unwidened));
        let fits = [&centre, &below, &above, &specials].iter().all(|column| column.sizes == [envelope.intervals.len()]);
        let interval = |at| Interval {
            centre: centre.get(at).real(),
            below: below.get(at).real(),
            above: above.get(at).real(),
            overshoot: 0.0,
            specials: specials.get(at).real() as u8,
        };
        envelope.intervals = fits.then(|| (0..envelope.intervals.len()).map(interval).collect())?;
        Some(envelope)
    }
}
