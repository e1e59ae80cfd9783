//! What the replays allow for one result: the truth, a radius around it, and the special values they gave.

use approx::abs_diff_eq;
use tensorcert_program::{DType, HostTensor, Scalar};

/// Where a result jumps, as a gradient does at a kink, few replays may land on the far side, and a right value lies just beyond them as
/// often as not.
const PAST_A_JUMP: f64 = 1.0 + 1.0 / 1024.0;

pub(crate) struct Envelope {
    /// Eager's.
    dtype: DType,
    truth: HostTensor,
    /// One for each part: a complex element has two.
    parts: Vec<Part>,
}

#[derive(Clone, Copy)]
struct Part {
    /// The truth, or where that is not finite, the first replay that is.
    centre: f64,
    radius: f64,
    /// A bit for each special value that a replay, rounded, gave.
    specials: u8,
}

/// How many real numbers a tensor holds.
pub(super) fn part_count(tensor: &HostTensor) -> usize {
    tensor.data.len() / tensor.dtype.real().bytes()
}

#[inline]
pub(super) fn part(tensor: &HostTensor, at: usize) -> Scalar {
    let dtype = tensor.dtype.real();
    Scalar::read(dtype, &tensor.data[at * dtype.bytes()..])
}

/// Exact for integers that float64 cannot tell apart.
pub(super) fn distance(a: Scalar, b: Scalar) -> f64 {
    a.integer().zip(b.integer()).map_or((a.real() - b.real()).abs(), |(a, b)| a.abs_diff(b) as f64)
}

/// The gap between `dtype`'s values just above this magnitude.
pub(super) fn ulp(dtype: DType, value: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    if dtype.is_inexact() {
        (f64::from_bits(value.to_bits() & EXPONENT) * dtype.epsilon()).max(dtype.smallest_subnormal())
    } else {
        1.0
    }
}

fn special_bit(value: f64) -> u8 {
    let sign = u8::from(value.is_sign_negative());
    match value.abs() {
        0.0 => 1 << sign,
        f64::INFINITY => 4 << sign,
        _ if value.is_nan() => 16,
        _ => 0,
    }
}

impl Envelope {
    pub(crate) fn new(truth: HostTensor, dtype: DType) -> Envelope {
        let start = |value: f64| Part { centre: value, radius: 0.0, specials: special_bit(dtype.round(value)) };
        Envelope { dtype, parts: (0..part_count(&truth)).map(|at| start(part(&truth, at).real())).collect(), truth }
    }

    pub(super) fn sizes(&self) -> &Vec<usize> {
        &self.truth.sizes
    }

    pub(crate) fn include(&mut self, replay: &HostTensor) {
        if replay.sizes != self.truth.sizes || replay.dtype != self.truth.dtype {
            return;
        }
        for (at, own) in self.parts.iter_mut().enumerate() {
            let value = part(replay, at);
            own.specials |= special_bit(self.dtype.round(value.real()));
            if !self.dtype.is_inexact() {
                own.radius = own.radius.max(distance(value, part(&self.truth, at)));
            } else if value.real().is_finite() {
                own.centre = if own.centre.is_finite() { own.centre } else { value.real() };
                own.radius = own.radius.max((value.real() - own.centre).abs() * PAST_A_JUMP);
            }
        }
    }

    pub(super) fn truth(&self, at: usize) -> Scalar {
        part(&self.truth, at)
    }

    /// Of the element at this position, which is 0 past the end.
    pub(super) fn radius_of_element(&self, position: usize) -> f64 {
        let parts = if self.dtype.is_complex() { 2 } else { 1 };
        self.parts.iter().skip(position * parts).take(parts).map(|part| part.radius).sum()
    }

    /// The radius, plus half an output ULP.
    pub(super) fn allowed(&self, at: usize, got: Scalar) -> f64 {
        let Part { centre, radius, .. } = self.parts[at];
        // Below a power of two the gap is half as wide, so take the one next to `got` on the side of the truth.
        let size = if got.real().is_finite() { got.real() } else { centre }.abs();
        let beside = if size > centre.abs() { size.next_down() } else { size };
        radius + if self.dtype.is_inexact() { ulp(self.dtype, beside) / 2.0 } else { 0.0 }
    }

    pub(super) fn admits(&self, at: usize, got: Scalar) -> bool {
        let (Part { centre, radius, specials }, value) = (self.parts[at], got.real());
        if !self.dtype.is_inexact() {
            return distance(got, self.truth(at)) <= radius;
        }
        let is_exact_zero = value == 0.0 && centre == 0.0 && radius == 0.0;
        if !value.is_finite() || is_exact_zero {
            return specials & special_bit(value) != 0;
        }
        centre.is_finite() && abs_diff_eq!(value, centre, epsilon = self.allowed(at, got))
    }

    /// Whether a replay gave another mask than eager's.
    pub(super) fn leaves_open(&self, eager: &HostTensor) -> bool {
        self.truth != *eager || self.parts.iter().any(|part| part.radius > 0.0)
    }

    pub(crate) fn truths(&self) -> &HostTensor {
        &self.truth
    }

    /// The elements of a mask that rounding can tip.
    pub(crate) fn open_elements(&self, eager: &HostTensor) -> impl Iterator<Item = usize> {
        let count = if self.truth.sizes == eager.sizes { self.parts.len() } else { 0 };
        (0..count).filter(|&at| self.parts[at].radius > 0.0 || self.truth.data[at] != eager.data[at])
    }

    /// Whether a mask differs from eager's only where rounding can tip it.
    pub(crate) fn admits_mask(&self, mask: &HostTensor, eager: &HostTensor) -> bool {
        let is_alike = mask.dtype == eager.dtype && mask.sizes == eager.sizes && mask.sizes == self.truth.sizes;
        is_alike && (0..self.parts.len()).all(|at| mask.data[at] == eager.data[at] || self.admits(at, mask.get(at)))
    }

    /// What the truth is where nothing rounds.
    fn exact_truth(eager: &HostTensor) -> HostTensor {
        let dtype = if eager.dtype.is_inexact() { eager.dtype.kind().widest_dtype() } else { eager.dtype };
        HostTensor::from_values(dtype, eager.sizes.clone(), eager.values())
    }

    fn columns(&self) -> [(&'static str, HostTensor); 3] {
        let column = |dtype, of: fn(&Part) -> Scalar| {
            HostTensor::from_values(dtype, vec![self.parts.len()], self.parts.iter().map(of))
        };
        [
            ("centre", column(DType::Float64, |part| part.centre.into())),
            ("radius", column(DType::Float64, |part| part.radius.into())),
            ("specials", column(DType::UInt8, |part| i64::from(part.specials).into())),
        ]
    }

    /// Its tensors by name, without those that follow from eager's result or from the truth.
    pub(crate) fn stored(&self, eager: &HostTensor) -> Vec<(&'static str, HostTensor)> {
        let truth = (self.truth != Envelope::exact_truth(eager)).then(|| ("truth", self.truth.clone()));
        let columns = self.columns().into_iter().zip(Envelope::new(self.truth.clone(), self.dtype).columns());
        truth.into_iter().chain(columns.filter(|(own, unwidened)| own != unwidened).map(|(own, _)| own)).collect()
    }

    /// `None` if the tensors do not fit together.
    pub(crate) fn restored<'a>(
        eager: &HostTensor,
        stored: impl Fn(&str) -> Option<&'a HostTensor>,
    ) -> Option<Envelope> {
        let mut envelope =
            Envelope::new(stored("truth").cloned().unwrap_or_else(|| Envelope::exact_truth(eager)), eager.dtype);
        let [centre, radius, specials] =
            envelope.columns().map(|(name, unwidened)| stored(name).cloned().unwrap_or(unwidened));
        let fits = [&centre, &radius, &specials].iter().all(|column| column.sizes == [envelope.parts.len()]);
        let part = |at| Part {
            centre: centre.get(at).real(),
            radius: radius.get(at).real(),
            specials: specials.get(at).real() as u8,
        };
        envelope.parts = fits.then(|| (0..envelope.parts.len()).map(part).collect())?;
        Some(envelope)
    }

    pub(super) fn is_as_wide_as_the_signal(&self) -> bool {
        let finite = self.parts.iter().filter(|part| part.centre.is_finite());
        let (radii, signal) =
            finite.fold((0.0, 0.0), |(radii, signal), part| (radii + part.radius, signal + part.centre.abs()));
        self.dtype.is_inexact() && radii > signal / 2.0
    }
}
