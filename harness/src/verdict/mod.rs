//! Decides pass or fail. `docs/verdict.md` explains the rules.

mod answers;
mod basis;
mod comparison;
mod conversion;
mod envelope;
mod evidence;
mod measurement;
mod memory;
mod parts;
mod revision;
mod severity;
mod sharing;
mod signal;
mod spread;
mod structure;
mod trend;

use std::ops::Range;

pub(crate) use answers::{check_answer, check_strides};
use comparison::Comparison;
pub(crate) use conversion::{as_held, before_conversion, wholly_in};
pub(crate) use envelope::Envelope;
pub(crate) use measurement::measure;
pub(crate) use memory::{Unusable, observe};
pub(crate) use revision::REVISION;
pub(crate) use sharing::{Fingerprint, Memories};
pub(crate) use signal::{Signal, Weakness};
pub(crate) use spread::{RUNS_FOR_A_STRAY, Redraws, STRAY_RUNS, Spread, Suspicion};
pub(crate) use structure::Wrong;
use tensorcert_program::{DType, HostTensor};
use tensorcert_reports::{Accuracy, Evidence, Harm, Layer, Severity};
use trend::Trend;

/// How far a result may be from the reference.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    /// What the replays allow around the truth.
    Derived,
    /// `torch.testing.assert_close`'s defaults, around eager's result.
    Torch,
    Fixed {
        rtol: f64,
        atol: f64,
    },
}

/// What the reference's float64 replays allow for one run.
pub(crate) trait Allowances {
    type Error;

    /// An envelope for each of eager's results. The inner error says why the run cannot be replayed.
    fn start(&mut self, eager: &[HostTensor]) -> Result<Result<Vec<Envelope>, String>, Self::Error>;

    /// Takes one more pair of replays in. False if there is none.
    fn widen(&mut self, envelopes: &mut [Envelope]) -> Result<bool, Self::Error>;

    /// Takes one more gentle replay in. False if there is none.
    fn widen_gently(&mut self, envelopes: &mut [Envelope]) -> Result<bool, Self::Error>;

    /// The envelopes with every replay taken in.
    fn widest(&mut self, eager: &[HostTensor]) -> Result<Result<Vec<Envelope>, String>, Self::Error> {
        let mut envelopes = self.start(eager)?;
        if let Ok(envelopes) = &mut envelopes {
            while self.widen(envelopes)? {}
            while envelopes.iter().any(Envelope::needs_gentle_replays) && self.widen_gently(envelopes)? {}
        }
        Ok(envelopes)
    }
}

/// A device's results for one run, beside eager's.
#[derive(Clone)]
pub(crate) struct Trial<'a> {
    /// What to call each result in a message.
    pub labels: &'a [String],
    pub got: &'a [HostTensor],
    /// Past the end of `got`, these are masks that the device was not asked for.
    pub eager: &'a [HostTensor],
    pub bound: Bound,
    /// False if the device's masks differ from eager's, whose results then prove nothing.
    pub eager_applies: bool,
    /// The positions of the choices before which the device chose as eager did. What eager
    /// chose there is still right. That lets no wrong output pass, because a replay follows only a valid choice.
    pub comparable_choices: Range<usize>,
}

pub(crate) enum Verdict {
    /// The warning says why the case proves little.
    Pass {
        warning: Option<String>,
        accuracy: Option<Accuracy>,
    },
    Mismatch(Mismatch),
}

#[derive(Default)]
pub(crate) struct Mismatch {
    pub message: String,
    /// The position of the result that the message is about.
    pub result: Option<usize>,
    /// The positions of its elements that are off.
    pub off: Vec<usize>,
    pub evidence: Option<Box<Evidence>>,
    pub severity: Severity,
    /// Of each result.
    pub errors: Vec<Layer>,
    /// Whether rounding decides a mask that the device was not asked for, which may be the whole cause.
    pub has_open_masks: bool,
}

impl From<String> for Mismatch {
    fn from(message: String) -> Mismatch {
        Mismatch { message, ..Mismatch::default() }
    }
}

const PASS: Verdict = Verdict::Pass { warning: None, accuracy: None };

impl Bound {
    /// Its `(rtol, atol)`, unless it is derived.
    pub(crate) fn tolerance(self, dtype: DType) -> Option<(f64, f64)> {
        match self {
            Bound::Derived => None,
            Bound::Torch => Some(torch_tolerance(dtype)),
            Bound::Fixed { rtol, atol } => Some((rtol, atol)),
        }
    }
}

pub(crate) fn worse(a: Accuracy, b: Accuracy) -> Accuracy {
    Accuracy { ulps: a.ulps.max(b.ulps), eager_ulps: a.eager_ulps.max(b.eager_ulps) }
}

/// The default `(rtol, atol)` of `torch.testing.assert_close`.
fn torch_tolerance(dtype: DType) -> (f64, f64) {
    match dtype.real() {
        DType::Float16 => (1e-3, 1e-5),
        DType::BFloat16 => (1.6e-2, 1e-5),
        DType::Float32 => (1.3e-6, 1e-5),
        DType::Float64 => (1e-7, 1e-7),
        _ => (0.0, 0.0),
    }
}

/// The one function that decides whether a device's numbers are right. It replays only as often as it must.
pub(crate) fn judge<A: Allowances + ?Sized>(trial: &Trial, allowances: &mut A) -> Result<Verdict, A::Error> {
    if trial.eager_applies && trial.got.iter().zip(trial.eager).all(|(got, eager)| got == eager) {
        return Ok(PASS);
    }
    if !matches!(trial.bound, Bound::Derived) && !trial.eager_applies {
        // A fixed tolerance is then one around the truth that follows the device's choices.
        let Ok(envelopes) = allowances.start(trial.eager)? else {
            return Ok(Verdict::Mismatch("its choices cannot be replayed".to_owned().into()));
        };
        let rounded = envelopes.iter().zip(trial.eager).map(|(envelope, eager)| {
            HostTensor::from_values(eager.dtype, envelope.sizes().clone(), envelope.truths().values())
        });
        return judge(&Trial { eager: &rounded.collect::<Vec<_>>(), eager_applies: true, ..trial.clone() }, allowances);
    }
    if !matches!(trial.bound, Bound::Derived) {
        return Ok(trial.mismatch(&[]).map_or(PASS, Verdict::Mismatch));
    }
    let mut envelopes = match allowances.start(trial.eager)? {
        Ok(envelopes) => envelopes,
        Err(cause) => {
            let explained = |found: Mismatch| {
                let message = format!("{}\nonly eager's own result could pass: {cause}", found.message);
                Verdict::Mismatch(Mismatch { message, ..found })
            };
            return Ok(trial.mismatch(&[]).map_or(PASS, explained));
        }
    };
    // An envelope only ever widens, so what has passed need not be looked at again.
    let (mut has_replayed, mut passed) = (false, (0, 0));
    while let Some(place) = trial.first_off(&envelopes, passed) {
        (has_replayed, passed) = (true, place);
        let is_gentle = trial.is_off_by_a_factor(&envelopes, place);
        let has_widened =
            if is_gentle { allowances.widen_gently(&mut envelopes)? } else { allowances.widen(&mut envelopes)? };
        if !has_widened {
            let mut unasked = envelopes.iter().zip(trial.eager).skip(trial.got.len());
            let has_open_masks = unasked.any(|(envelope, eager)| envelope.leaves_open(eager));
            return Ok(Verdict::Mismatch(Mismatch {
                has_open_masks,
                ..trial.mismatch(&envelopes).unwrap_or_default()
            }));
        }
    }
    // The verdict stands, so a replay that fails here costs only the warning.
    if !has_replayed {
        let _ = allowances.widen(&mut envelopes);
    }
    let mut judged = envelopes.iter().zip(trial.labels).take(trial.got.len());
    let vague = judged.find(|(envelope, _)| envelope.is_as_wide_as_the_signal());
    let warning = vague.map(|(_, label)| format!("the intervals of {label} are as wide as its values"));
    Ok(Verdict::Pass { warning, accuracy: trial.accuracy(&envelopes) })
}

impl Trial<'_> {
    /// The error is for a result of the wrong dtype or shape.
    fn comparison<'a>(&'a self, at: usize, envelopes: &'a [Envelope]) -> Result<Comparison<'a>, (Harm, String)> {
        let (got, eager, envelope, label) = (&self.got[at], &self.eager[at], envelopes.get(at), &self.labels[at]);
        let is_comparable = self.eager_applies || self.comparable_choices.contains(&at) || envelope.is_none();
        let sizes = if is_comparable { &eager.sizes } else { envelope.map_or(&eager.sizes, Envelope::sizes) };
        if got.dtype != eager.dtype {
            return Err((Harm::Dtype, format!("{label} has dtype {}, but eager's has {}", got.dtype, eager.dtype)));
        }
        if got.sizes != *sizes {
            return Err((Harm::Shape, format!("{label} has shape {:?}, but eager's has {sizes:?}", got.sizes)));
        }
        let tolerance = self.bound.tolerance(got.dtype);
        let envelope = envelope.filter(|envelope| envelope.sizes() == sizes);
        Ok(Comparison { got, eager: is_comparable.then_some(eager), envelope, tolerance })
    }

    /// The first result and element that is off, from the given ones on. Past the last element, a result is off as a whole.
    fn first_off(&self, envelopes: &[Envelope], (result, element): (usize, usize)) -> Option<(usize, usize)> {
        (result..self.got.len()).find_map(|at| {
            let Ok(comparison) = self.comparison(at, envelopes) else { return Some((at, 0)) };
            let count = self.got[at].element_count();
            let mut elements = if at == result { element } else { 0 }..count;
            let off = elements.find(|&position| comparison.error_at(position).is_some());
            off.or_else(|| comparison.trend().map(|_| count)).map(|position| (at, position))
        })
    }

    fn is_off_by_a_factor(&self, envelopes: &[Envelope], (result, element): (usize, usize)) -> bool {
        let trend = || self.comparison(result, envelopes).ok()?.trend();
        element == self.got[result].element_count() && matches!(trend(), Some(Trend::Factor(..)))
    }

    /// Describes the first result that fails.
    fn mismatch(&self, envelopes: &[Envelope]) -> Option<Mismatch> {
        (0..self.got.len()).find_map(|at| match self.comparison(at, envelopes) {
            Err((symptom, message)) => Some(Mismatch {
                result: Some(at),
                severity: Severity { symptom, ..Severity::default() },
                ..message.into()
            }),
            Ok(comparison) => comparison
                .worst_miss()
                .map(|miss| Mismatch {
                    message: format!("{}: {miss}", self.labels[at]),
                    result: Some(at),
                    off: (0..self.got[at].element_count())
                        .filter(|&position| comparison.error_at(position).is_some())
                        .collect(),
                    severity: self.severity(envelopes),
                    evidence: Some(Box::new(comparison.evidence(&self.labels[at]))),
                    errors: (0..self.got.len()).map(|at| self.error_of(at, envelopes)).collect(),
                    has_open_masks: false,
                })
                .or_else(|| {
                    let (trend, elements) = (comparison.trend()?, self.got[at].element_count());
                    Some(Mismatch {
                        result: Some(at),
                        severity: Severity {
                            symptom: Harm::WrongValues,
                            off: elements,
                            elements,
                            error: trend.error(),
                        },
                        errors: (0..self.got.len()).map(|at| self.error_of(at, envelopes)).collect(),
                        ..format!("{}: {trend}", self.labels[at]).into()
                    })
                }),
        })
    }

    fn error_of(&self, at: usize, envelopes: &[Envelope]) -> Layer {
        let (elements, comparison) = (self.got[at].element_count(), self.comparison(at, envelopes));
        let off = comparison.map_or(elements, |own| {
            match (0..elements).filter(|&position| own.error_at(position).is_some()).count() {
                0 if own.trend().is_some() => elements,
                off => off,
            }
        });
        let ulps = |result| envelopes.get(at).map_or(0.0, |envelope| evidence::typical_error(result, envelope));
        Layer {
            name: self.labels[at].clone(),
            off,
            elements,
            accuracy: Accuracy { ulps: ulps(&self.got[at]), eager_ulps: ulps(&self.eager[at]) },
        }
    }

    /// Under other choices than eager's, eager's results are no measure.
    fn accuracy(&self, envelopes: &[Envelope]) -> Option<Accuracy> {
        let results = self.got.iter().zip(self.eager).zip(envelopes).filter(|_| self.eager_applies);
        let each = results.map(|((got, eager), envelope)| Accuracy {
            ulps: evidence::typical_error(got, envelope),
            eager_ulps: evidence::typical_error(eager, envelope),
        });
        each.reduce(worse)
    }
}
