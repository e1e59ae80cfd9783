//! What each element of a random result usually is, and how far rounding can move it.

use tensorcert_program::{DType, HostTensor, Scalar};

use crate::verdict::parts::{part, part_count};

/// Rounding may move an element this many times as far as it did in the few noisy replays.
const ROUNDING_MARGIN: f64 = 3.0;
const COLUMNS: usize = 8;

/// A real number of the result. A complex element has two.
#[derive(Clone, Copy)]
pub(super) struct Element {
    /// Of its finite values. They cross if it had none.
    pub low: f64,
    pub high: f64,
    /// Over the ordinary draws. They hold Welford's running mean and sum of squared deviations.
    count: f64,
    mean: f64,
    squares: f64,
    rounding: f64,
    /// Whether it had a value between `low` and `high`. A dropped or a steady element has none.
    pub has_more_values: bool,
    pub was_not_finite: bool,
}

pub(super) struct Elements {
    pub dtype: DType,
    /// `None` if they depend on the draws. One element then stands for all.
    pub sizes: Option<Vec<usize>>,
    each: Vec<Element>,
    /// Whether rounding can tip a mask, and so move an element by any distance.
    pub has_open_masks: bool,
    /// Whether every finite value was a whole number, as counts are.
    pub are_whole: bool,
}

impl Element {
    const UNSEEN: Element = Element {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        count: 0.0,
        mean: 0.0,
        squares: 0.0,
        rounding: 0.0,
        has_more_values: false,
        was_not_finite: false,
    };

    fn include(&mut self, value: f64, is_ordinary: bool) {
        if !value.is_finite() {
            self.was_not_finite = true;
            return;
        }
        self.has_more_values |= self.low < self.high && value != self.low && value != self.high;
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        if is_ordinary {
            let deviation = value - self.mean;
            self.count += 1.0;
            self.mean += deviation / self.count;
            self.squares += deviation * (value - self.mean);
        }
    }

    /// How far from one of its values a right device may have it.
    pub(super) fn slack(&self, dtype: DType, (rtol, atol): (f64, f64)) -> f64 {
        let size = self.low.abs().max(self.high.abs());
        let last_place = if dtype.is_inexact() { dtype.ulp(size) } else { 0.0 };
        ROUNDING_MARGIN * self.rounding + last_place + atol + rtol * size
    }

    pub(super) fn mean(&self) -> f64 {
        self.mean
    }

    /// Its standard deviation, or its range if only the extremes moved it.
    pub(super) fn deviation(&self) -> f64 {
        if self.squares > 0.0 { (self.squares / self.count).sqrt() } else { self.high - self.low }
    }
}

impl Elements {
    pub(super) fn like(result: &HostTensor) -> Elements {
        let each = vec![Element::UNSEEN; part_count(result)];
        Elements {
            dtype: result.dtype,
            sizes: Some(result.sizes.clone()),
            each,
            has_open_masks: false,
            are_whole: true,
        }
    }

    pub(super) fn at(&self, position: usize) -> &Element {
        &self.each[if self.sizes.is_some() { position } else { 0 }]
    }

    fn at_mut(&mut self, position: usize) -> &mut Element {
        &mut self.each[if self.sizes.is_some() { position } else { 0 }]
    }

    pub(super) fn are_always_finite(&self) -> bool {
        self.each.iter().all(|element| !element.was_not_finite)
    }

    /// `is_ordinary` is false for extreme draws, which would distort the mean.
    pub(super) fn include(&mut self, result: &HostTensor, is_ordinary: bool) {
        if self.sizes.take_if(|sizes| *sizes != result.sizes).is_some() {
            let mut all = Element { has_more_values: true, ..Element::UNSEEN };
            for element in &self.each {
                all.include(element.mean, element.count > 0.0);
                (all.low, all.high) = (all.low.min(element.low), all.high.max(element.high));
                all.rounding = all.rounding.max(element.rounding);
                all.was_not_finite |= element.was_not_finite;
            }
            self.each = vec![all];
        }
        for at in 0..part_count(result) {
            let value = part(result, at).real();
            self.are_whole &= !value.is_finite() || value.fract() == 0.0;
            self.at_mut(at).include(value, is_ordinary);
        }
    }

    /// `noisy` is a replay of `plain`, which has been included.
    pub(super) fn include_rounding(&mut self, plain: &HostTensor, noisy: &HostTensor, has_tipped_a_mask: bool) {
        self.has_open_masks |= has_tipped_a_mask || plain.sizes != noisy.sizes;
        let dtype = self.dtype;
        for at in 0..part_count(plain).min(part_count(noisy)) {
            let (own, replayed) = (part(plain, at).real(), part(noisy, at).real());
            let element = self.at_mut(at);
            if dtype.is_inexact() && !dtype.round(replayed).is_finite() {
                element.was_not_finite = true;
            } else if own.is_finite() {
                element.rounding = element.rounding.max((replayed - own).abs());
            } else {
                // Eager overflowed on the way, where a right device need not.
                element.include(replayed, false);
                element.has_more_values = true;
            }
        }
    }

    pub(super) fn stored(&self) -> [(&'static str, HostTensor); 3] {
        let rows = self.each.iter().flat_map(|own| {
            let flags = [own.has_more_values, own.was_not_finite].map(f64::from);
            [own.low, own.high, own.count, own.mean, own.squares, own.rounding, flags[0], flags[1]].map(Scalar::Float)
        });
        let flags = [self.sizes.is_none(), self.has_open_masks].map(Scalar::Bool);
        [
            ("elements", HostTensor::from_values(DType::Float64, vec![self.each.len(), COLUMNS], rows)),
            ("flags", HostTensor::from_values(DType::Bool, vec![2], flags)),
            ("whole-numbers", HostTensor::from_values(DType::Bool, Vec::new(), [self.are_whole.into()])),
        ]
    }

    pub(super) fn restored<'a>(
        eager: &HostTensor,
        stored: impl Fn(&str) -> Option<&'a HostTensor>,
    ) -> Option<Elements> {
        let flags = stored("flags").filter(|flags| flags.sizes == [2])?;
        let sizes = (!flags.get(0).is_nonzero()).then(|| eager.sizes.clone());
        let count = if sizes.is_some() { part_count(eager) } else { 1 };
        let rows = stored("elements").filter(|rows| rows.sizes == [count, COLUMNS])?;
        let element = |row: usize| {
            let [low, high, count, mean, squares, rounding, has_more_values, was_not_finite] =
                std::array::from_fn::<_, COLUMNS, _>(|column| rows.get(row * COLUMNS + column).real());
            let (has_more_values, was_not_finite) = (has_more_values != 0.0, was_not_finite != 0.0);
            Element { low, high, count, mean, squares, rounding, has_more_values, was_not_finite }
        };
        let each = (0..count).map(element).collect();
        let are_whole = stored("whole-numbers").is_some_and(|flag| flag.values().any(Scalar::is_nonzero));
        Some(Elements { dtype: eager.dtype, sizes, each, has_open_masks: flags.get(1).is_nonzero(), are_whole })
    }
}
