//! Decides pass or fail. `docs/verdict.md` explains the rules.

mod answers;
mod comparison;
mod envelope;
mod memory;
mod signal;

pub(crate) use answers::check_answer;
use comparison::{Miss, compare};
pub(crate) use envelope::Envelope;
pub(crate) use memory::{Placed, Unusable, Value, observe};
pub(crate) use signal::Signal;
use tensorcert_program::{DType, HostTensor};

/// How far a result may be from the reference.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    /// The radius around the truth.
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

    /// Takes one more replay in. False if there is none.
    fn widen(&mut self, envelopes: &mut [Envelope]) -> Result<bool, Self::Error>;
}

/// A device's results for one run, beside eager's.
pub(crate) struct Trial<'a> {
    /// What to call each result in a message.
    pub labels: &'a [String],
    pub got: &'a [HostTensor],
    /// Past the end of `got`, these are masks that the device was not asked for.
    pub eager: &'a [HostTensor],
    pub bound: Bound,
    /// False if the device's masks differ from eager's, whose results then prove nothing.
    pub eager_applies: bool,
}

pub(crate) enum Verdict {
    /// With a warning, if the case proves little.
    Pass(Option<String>),
    Mismatch {
        message: String,
        /// Whether rounding decides a mask that the device was not asked for, which may be the whole cause.
        has_open_masks: bool,
    },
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
    let fail = |message, has_open_masks| Ok(Verdict::Mismatch { message, has_open_masks });
    if trial.eager_applies && trial.got.iter().zip(trial.eager).all(|(got, eager)| got == eager) {
        return Ok(Verdict::Pass(None));
    }
    if !matches!(trial.bound, Bound::Derived) && !trial.eager_applies {
        // A fixed tolerance is then one around the truth that follows the device's choices.
        let Ok(envelopes) = allowances.start(trial.eager)? else {
            return fail("its choices cannot be replayed".to_owned(), false);
        };
        let rounded = envelopes.iter().zip(trial.eager).map(|(envelope, eager)| {
            HostTensor::from_values(eager.dtype, envelope.sizes().clone(), envelope.truths().values())
        });
        return judge(&Trial { eager: &rounded.collect::<Vec<_>>(), eager_applies: true, ..*trial }, allowances);
    }
    if !matches!(trial.bound, Bound::Derived) {
        return trial.first_miss(&[]).map_or(Ok(Verdict::Pass(None)), |miss| fail(miss, false));
    }
    let mut envelopes = match allowances.start(trial.eager)? {
        Ok(envelopes) => envelopes,
        Err(cause) => {
            let miss = trial.first_miss(&[]).map(|miss| format!("{miss}\nonly eager's own result could pass: {cause}"));
            return miss.map_or(Ok(Verdict::Pass(None)), |miss| fail(miss, false));
        }
    };
    let mut has_radius = false;
    while let Some(miss) = trial.first_miss(&envelopes) {
        has_radius = true;
        if !allowances.widen(&mut envelopes)? {
            let unasked = envelopes.iter().zip(trial.eager).skip(trial.got.len());
            return fail(miss, unasked.into_iter().any(|(envelope, eager)| envelope.leaves_open(eager)));
        }
    }
    // The verdict stands, so a replay that fails here costs only the warning.
    if !has_radius {
        let _ = allowances.widen(&mut envelopes);
    }
    let mut judged = envelopes.iter().zip(trial.labels).take(trial.got.len());
    let vague = judged.find(|(envelope, _)| envelope.is_as_wide_as_the_signal());
    Ok(Verdict::Pass(
        vague.map(|(_, label)| format!("the case proves little: the radius of {label} is as wide as its values")),
    ))
}

impl Trial<'_> {
    /// Describes the first result that fails.
    fn first_miss(&self, envelopes: &[Envelope]) -> Option<String> {
        self.got.iter().enumerate().find_map(|(at, got)| {
            let (eager, envelope) = (&self.eager[at], envelopes.get(at));
            let is_comparable = self.eager_applies || envelope.is_none();
            let sizes = if is_comparable { &eager.sizes } else { envelope.map_or(&eager.sizes, Envelope::sizes) };
            let label = &self.labels[at];
            if got.dtype != eager.dtype {
                return Some(format!("{label} has dtype {}, but eager's has {}", got.dtype, eager.dtype));
            }
            if got.sizes != *sizes {
                return Some(format!("{label} has shape {:?}, but eager's has {sizes:?}", got.sizes));
            }
            let tolerance = match self.bound {
                Bound::Derived => None,
                Bound::Torch => Some(torch_tolerance(got.dtype)),
                Bound::Fixed { rtol, atol } => Some((rtol, atol)),
            };
            let envelope = envelope.filter(|envelope| envelope.sizes() == sizes);
            compare(got, is_comparable.then_some(eager), envelope, tolerance)
                .map(|miss: Miss| format!("{label}: {miss}"))
        })
    }
}
