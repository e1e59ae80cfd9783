//! Random numbers. Each entry names the distribution that PyTorch promises.

use std::f64::consts::PI;

use tch::{Kind, Tensor};
use tensorcert_program::DType;

use super::Accuracy::{Movement, Random};
use super::Entry;
use super::entry::elementary;
use crate::choice::{Distribution, Law, Openness};
use crate::values::Arguments;

/// No draw in a test is likely to lie more standard deviations from the mean.
const NORMAL_REACH: f64 = 6.0;
/// Nor is an exponential one likely to be so many times its mean, or less than one in so many of it.
const EXPONENTIAL_REACH: [f64; 2] = [20.0, 1e7];

fn drawing(names: &'static str, law: fn(Arguments) -> Law) -> Entry {
    Entry::new(Random, names).leaving_open(Openness::Draw(law))
}

/// A tensor or a number, as float64 that the call cannot overwrite.
fn parameter(call: Arguments, name: &str, default: f64) -> Tensor {
    let number = || Tensor::from(call.number(name).unwrap_or(default));
    call.tensor(name).map_or_else(number, |x| x.detach().real().to_kind(Kind::Double).copy())
}

fn uniform(call: Arguments) -> Law {
    Law::Uniform {
        low: call.number("from").unwrap_or(0.0),
        high: call.number("to").unwrap_or(1.0),
        may_reach_high: true,
    }
}

fn integers(call: Arguments) -> Law {
    let low = call.number("low").or(call.number("from")).unwrap_or(0.0);
    call.number("high").or(call.number("to")).map_or(Law::Unknown, |high| Law::Integers { low, high })
}

fn normal(call: Arguments) -> Law {
    let (mean, deviation) = (parameter(call, "mean", 0.0), parameter(call, "std", 1.0));
    let reach = [&mean - &deviation * NORMAL_REACH, mean.copy(), &mean + &deviation * NORMAL_REACH];
    // Without a deviation, all chance lies on the mean itself.
    let up_to =
        move |x: &Tensor| ((x - &mean) / &deviation).special_ndtr().where_self(&deviation.gt(0), &x.ge_tensor(&mean));
    Law::Of(Distribution::continuous(up_to).reaching(reach))
}

fn exponential(call: Arguments) -> Law {
    let rate = call.number("lambd").unwrap_or(1.0);
    let reach = [EXPONENTIAL_REACH[1].recip(), 1.0, EXPONENTIAL_REACH[0]].map(|times| Tensor::from(times / rate));
    Law::Of(Distribution::continuous(move |x| -(x.clamp_min(0) * -rate).expm1()).reaching(reach))
}

fn cauchy(call: Arguments) -> Law {
    let (median, width) = (parameter(call, "median", 0.0), parameter(call, "sigma", 1.0));
    Law::Of(Distribution::continuous(move |x| ((x - &median) / &width).atan() / PI + 0.5))
}

fn log_normal(call: Arguments) -> Law {
    let (mean, deviation) = (parameter(call, "mean", 1.0), parameter(call, "std", 2.0));
    Law::Of(Distribution::continuous(move |x| ((x.clamp_min(0).log() - &mean) / &deviation).special_ndtr()))
}

fn geometric(call: Arguments) -> Law {
    let failure = 1.0 - call.number("p").unwrap_or(0.5);
    Law::Of(Distribution::of_counts(move |trials| 1.0 - Tensor::pow_scalar(failure, &trials.clamp_min(0))))
}

fn poisson(call: Arguments) -> Law {
    let rate = parameter(call, "self", 0.0);
    Law::Of(Distribution::of_counts(move |count| (count + 1.0).igammac(&rate).masked_fill(&count.lt(0), 0)))
}

fn bernoulli(call: Arguments) -> Law {
    Law::Bernoulli(parameter(call, if call.has("p") { "p" } else { "self" }, 0.5))
}

fn multinomial(call: Arguments) -> Law {
    Law::Of(Distribution::of_categories(parameter(call, "self", 0.0), call.flag("replacement")))
}

fn dropout(call: Arguments) -> Law {
    let x = call.tensor_at(0).expect("an input");
    // A device may have flushed a subnormal, which then looks as if it was dropped.
    let least = if x.kind() == Kind::Half { DType::Float16 } else { DType::Float32 }.smallest_normal();
    let is_telling = x.detach().abs().ge(least).logical_and(&x.isfinite());
    Law::Kept { chance: 1.0 - call.number("p").unwrap_or(0.0), is_telling }
}

fn drops_nothing(call: Arguments) -> bool {
    (call.has("train") && !call.flag("train")) || !call.flag("p")
}

pub(super) fn entries() -> Vec<Entry> {
    let dropping = |name, law| Entry::new(Random, name).leaving_open(Openness::Dropout(law));
    vec![
        drawing("rand rand_like", |_| Law::Uniform { low: 0.0, high: 1.0, may_reach_high: false }),
        drawing("uniform", uniform),
        drawing("randint randint_like random", integers),
        drawing("randperm", |_| Law::Permutation),
        drawing("normal randn randn_like", normal),
        drawing("exponential", exponential),
        drawing("cauchy", cauchy),
        drawing("log_normal", log_normal),
        drawing("geometric", geometric),
        drawing("poisson", poisson),
        drawing("bernoulli", bernoulli),
        drawing("multinomial", multinomial),
        drawing("_sample_dirichlet _standard_gamma binomial rrelu_with_noise", |_| Law::Unknown)
            .when(|call| !call.has("training") || call.flag("training")),
        dropping("dropout", dropout),
        dropping("native_dropout", |call| Law::Bernoulli(1.0 - parameter(call, "p", 0.0)))
            .backward(elementary(2.0, "native_dropout_backward")),
        Entry::new(Movement, "dropout native_dropout").when(drops_nothing),
    ]
}
