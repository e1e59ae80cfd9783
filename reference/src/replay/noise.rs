//! The seeded draws that stand in for the rounding of a right device.

use std::cell::{Cell, RefCell};

use tensorcert_program::{DType, Function, Relaxation, Relaxations, Scalar};

use super::grants::Grants;
use crate::operators::Entry;

/// So many replays, each with its negation, are made for each formula that an operator has.
pub(super) const DRAWS: u64 = 16;

/// The share of the usual noise that a gentle replay has.
const GENTLE: f64 = 1.0 / 8.0;

/// Names one noisy replay.
#[derive(Clone, Default)]
pub struct Disturbance {
    pub seed: u64,
    /// Counts the replays of one seed from 0.
    pub number: u64,
    pub is_negated: bool,
    /// Whether it has no margin, and is about as large as the rounding of a real device.
    pub is_gentle: bool,
    pub relaxations: Relaxations,
}

#[derive(Default)]
pub(super) struct Noise {
    named: Disturbance,
    /// How many sequences have been handed out.
    sequences: Cell<u64>,
    pub has_met_several_formulas: Cell<bool>,
    /// Whether a result that could cancel to zero does.
    pub stops_at_zero: bool,
    /// The relaxations that hold for the call in hand.
    pub granted: Cell<Grants>,
    /// Whether a relaxation has given an integer another value. That is an alternative to the truth, with nothing between them.
    pub has_changed_integers: Cell<bool>,
    /// How many sums of many terms it has met.
    pub sums: Cell<u64>,
    /// If it is `Some`, it gets each function that the replay meets.
    pub functions: Option<RefCell<Vec<Function>>>,
}

/// A draw for each element of one tensor.
#[derive(Clone, Copy)]
pub(super) struct Sequence {
    key: u64,
    /// Negative in a negated replay.
    scale: f64,
    /// Whether its coins are the opposite of the replay's that it negates.
    negates_coins: bool,
}

/// The last step of SplitMix64.
#[inline]
fn mixed(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Sequence {
    #[inline]
    fn bits(self, position: usize) -> u64 {
        mixed(self.key.wrapping_add((position as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }

    /// ±uniform[0.5, 1.5].
    #[inline]
    pub(super) fn at(self, position: usize) -> f64 {
        let uniform = (self.bits(position) as i64 >> 11) as f64 / (1_u64 << 52) as f64;
        (uniform + 0.5_f64.copysign(uniform)) * self.scale
    }

    /// One more such draw, for what all elements have in common.
    pub(super) fn common(self) -> f64 {
        self.at(usize::MAX)
    }

    /// A zero of either sign.
    #[inline]
    pub(super) fn zero_at(self, position: usize) -> f64 {
        let bits = self.bits(position);
        let is_negative = match (self.scale < 0.0, self.negates_coins) {
            (false, _) => bits & 1 == 1,
            (true, true) => bits & 1 == 0,
            (true, false) => bits & 2 == 2,
        };
        if is_negative { -0.0 } else { 0.0 }
    }
}

impl Noise {
    pub(super) fn new(named: Disturbance) -> Noise {
        Noise { named, ..Noise::default() }
    }

    pub(super) fn relaxations(&self) -> &Relaxations {
        &self.named.relaxations
    }

    pub(super) fn grants(&self, relaxation: Relaxation) -> bool {
        self.granted.get().has(relaxation)
    }

    /// Whether this replay takes the licence that a relaxation gives to the call in hand.
    pub(super) fn uses(&self, relaxation: Relaxation) -> bool {
        self.grants(relaxation) && self.is_lossy()
    }

    /// Where a relaxation leaves two ways open, half of the lossy replays take each. Each `question` is decided apart from the other.
    pub(super) fn takes_the_first_way(&self, question: u32) -> bool {
        self.kind() >> (1 + question) & 1 == 0
    }

    pub(super) fn sequence(&self) -> Sequence {
        let count = self.sequences.replace(self.sequences.get() + 1);
        let key = mixed(mixed(mixed(self.named.seed) ^ self.named.number).wrapping_add(count));
        // One negation shows each zero with both signs. More would cancel in a product of two, so the others draw anew.
        Sequence { key, scale: self.sign() * self.strength(), negates_coins: self.kind() == 0 }
    }

    /// Draws that only one replay of a pair takes. They use up no sequence, so the later ones of both still negate each other.
    pub(super) fn unpaired_sequence(&self) -> Sequence {
        let paired = self.sequence();
        self.sequences.set(self.sequences.get() - 1);
        Sequence { key: mixed(paired.key), ..paired }
    }

    /// Like [`Sequence::common`], but the same in each call of the function by this name.
    pub(super) fn common_to_all_calls(&self, name: &str) -> f64 {
        let key =
            name.bytes().fold(mixed(self.named.seed) ^ self.named.number, |key, byte| mixed(key ^ u64::from(byte)));
        Sequence { key, scale: self.sign() * self.strength(), negates_coins: false }.common()
    }

    /// Where a loss leaves little of the data, noise with a margin would drown the rest. So one lossy replay has next to none.
    fn strength(&self) -> f64 {
        if self.is_lossy() && self.kind() == DRAWS - 2 {
            GENTLE * GENTLE
        } else if self.named.is_gentle {
            GENTLE
        } else {
            1.0
        }
    }

    pub(super) fn sign(&self) -> f64 {
        if self.named.is_negated { -1.0 } else { 1.0 }
    }

    /// Which of an entry's formulas this replay takes. They alternate, so that the first replays show both.
    pub(super) fn formula_number(&self, entry: &Entry) -> usize {
        self.has_met_several_formulas.set(self.has_met_several_formulas.get() || entry.formulas.len() > 1);
        self.named.number as usize % Entry::MOST_FORMULAS
    }

    /// Decides all else that differs among right devices. Each formula meets each of the kinds.
    fn kind(&self) -> u64 {
        (self.named.number + self.named.number / DRAWS) % DRAWS
    }

    /// True in half the replays.
    pub(super) fn is_odd(&self) -> bool {
        self.kind() % 2 == 1
    }

    /// Which quarter of the replays this one is in.
    pub(super) fn quarter(&self) -> usize {
        self.kind() as usize % 4
    }

    /// Whether a formula's steps overflow where their dtype does. A device may have a wider range, so half do not.
    pub(super) fn overflows(&self) -> bool {
        self.quarter() >= 2
    }

    /// True in half the replays, among which are all four quarters.
    pub(super) fn spreads_nan(&self) -> bool {
        self.kind() % 8 >= 4
    }

    /// True in an eighth of the replays: those in which a sum of zeros is positive, and a formula keeps the sign that it gives.
    pub(super) fn has_usual_zeros(&self) -> bool {
        self.kind() % 8 == 2
    }

    /// Whether sums may be taken one by one. That takes time to find out, so the first replays, which mostly suffice, do not.
    pub(super) fn sums_one_by_one(&self) -> bool {
        self.named.number >= 2
    }

    /// Whether values lose what the relaxations let them lose. A device need not use its licence, so half the replays do not.
    pub(super) fn is_lossy(&self) -> bool {
        !self.named.relaxations.are_none() && !self.is_odd()
    }

    /// The dtype in which the device does arithmetic on `dtype`.
    pub(super) fn arithmetic(&self, dtype: DType) -> DType {
        if dtype.is_half() && self.grants(Relaxation::HalfArithmetic) { dtype } else { self.accumulator(dtype) }
    }

    /// The dtype in which it adds up many terms, unless it keeps partial sums in half.
    pub(super) fn accumulator(&self, dtype: DType) -> DType {
        match dtype.real() {
            DType::Float64 if !self.grants(Relaxation::Float64AsFloat32) => DType::Float64,
            _ => self.named.relaxations.float32_as.unwrap_or(DType::Float32),
        }
    }

    /// What is left of a value of `dtype` on a device that uses its relaxations.
    pub(super) fn after_losses(&self, value: f64, dtype: DType) -> f64 {
        let Relaxations { float32_as, flushes_subnormals, .. } = self.named.relaxations;
        if dtype.real() == DType::Float64 && self.grants(Relaxation::Float64AsFloat32) {
            return self.after_losses(DType::Float32.round(value), DType::Float32);
        }
        let held = match (dtype.real(), float32_as) {
            (DType::Float32, Some(half)) => half.round(value),
            _ => value,
        };
        let may_flush = match dtype.real() {
            DType::Float32 | DType::BFloat16 => flushes_subnormals,
            DType::Float16 => self.grants(Relaxation::FlushesFloat16Subnormals),
            _ => false,
        };
        if may_flush && held.abs() < dtype.smallest_normal() { held * 0.0 } else { held }
    }

    /// What uninitialised memory holds. Between them, the replays give all extremes and special values.
    pub(super) fn garbage(&self, dtype: DType) -> Scalar {
        Noise::extreme_numbered(self.kind() as usize, dtype)
    }

    /// The same, but the lossy replays alone give them all, and so do the others.
    pub(super) fn anything(&self, dtype: DType) -> Scalar {
        Noise::extreme_numbered(self.kind() as usize / 2, dtype)
    }

    fn extreme_numbered(at: usize, dtype: DType) -> Scalar {
        let largest = dtype.largest_finite();
        if let Some((least, greatest)) = dtype.integer_range() {
            return [least, greatest][at % 2].into();
        }
        let specials = [largest, -largest, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];
        let value = specials.get(at).copied().unwrap_or(at as f64 - 11.0);
        if dtype.is_complex() { Scalar::Complex(value, value) } else { value.into() }
    }
}
