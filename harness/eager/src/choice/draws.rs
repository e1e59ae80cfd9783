//! What PyTorch promises of random numbers: their range, their distribution and their independence.

use tch::{Device, Kind, Tensor};

use crate::transfer::dtype_of;
use crate::values::Arguments;

/// A right device fails one test with a chance below `2·exp(-SURPRISE)`, which is 1e-9.
const SURPRISE: f64 = 21.4;

pub(crate) enum Law {
    /// Rounding may reach `high` itself, unless it is that of `rand`.
    Uniform {
        low: f64,
        high: f64,
        may_reach_high: bool,
    },
    Normal {
        mean: f64,
        deviation: f64,
    },
    Integers {
        low: f64,
        high: f64,
    },
    Permutation,
    /// Each element's chance of a 1.
    Bernoulli(Tensor),
    /// Each element's chance of not being zero.
    Kept(Tensor),
}

fn holds(all: &Tensor) -> bool {
    all.all().int64_value(&[]) != 0
}

fn total(terms: &Tensor) -> f64 {
    terms.sum(None).double_value(&[])
}

impl Law {
    /// Before the call, which may overwrite its operand.
    pub(crate) fn of(call: Arguments) -> Option<Law> {
        let given = |name, default| call.number(name).unwrap_or(default);
        Some(match call.operator.pure_name().trim_end_matches("_like") {
            "rand" => Law::Uniform { low: 0.0, high: 1.0, may_reach_high: false },
            "uniform" => Law::Uniform { low: given("from", 0.0), high: given("to", 1.0), may_reach_high: true },
            "randn" | "normal" => Law::Normal { mean: given("mean", 0.0), deviation: given("std", 1.0) },
            "randint" => Law::Integers { low: given("low", 0.0), high: given("high", 0.0) },
            "randperm" => Law::Permutation,
            "bernoulli" => Law::Bernoulli(match call.number("p") {
                Some(chance) if call.tensor("p").is_none() => Tensor::from(chance),
                _ => call.tensor("p").or(call.tensor("self"))?.detach().to_kind(Kind::Double).copy(),
            }),
            "native_dropout" => Law::Kept(Tensor::from(1.0 - given("p", 0.0))),
            _ => Law::Kept(call.args[0].tensors()[0].ne(0).to_kind(Kind::Double) * (1.0 - given("p", 0.0))),
        })
    }

    /// The draws as one row, with a mean of 0, and the largest magnitude that one can have.
    fn centred(&self, drawn: &Tensor) -> (Tensor, f64) {
        let x = drawn.to_kind(Kind::Double);
        let share = match self {
            Law::Bernoulli(chance) | Law::Kept(chance) => {
                return ((x.ne(0).to_kind(Kind::Double) - chance).flatten(0, -1), 1.0);
            }
            Law::Uniform { low, high, .. } if low < high => (x - *low) / (high - low),
            Law::Normal { mean, deviation } if *deviation > 0.0 => ((x - *mean) / *deviation).special_ndtr(),
            Law::Integers { low, high } => (x - *low + 0.5) / (high - low),
            Law::Permutation => (x + 0.5) / drawn.numel() as f64,
            _ => x.full_like(0.5),
        };
        (share.flatten(0, -1) - 0.5, 0.5)
    }

    fn is_in_range(&self, x: &Tensor, round: impl Fn(f64) -> f64) -> bool {
        holds(&match self {
            &Law::Uniform { low, high, may_reach_high } => {
                x.ge(round(low)).logical_and(&if may_reach_high { x.le(round(high)) } else { x.lt(high) })
            }
            &Law::Normal { mean, deviation: 0.0 } => x.eq(round(mean)),
            Law::Normal { .. } => x.isfinite(),
            &Law::Integers { low, high } => {
                x.ge(low).logical_and(&x.le(round(high - 1.0))).logical_and(&x.frac().eq(0))
            }
            Law::Permutation => {
                x.sort(0, false).0.eq_tensor(&Tensor::arange(x.numel() as i64, (Kind::Double, Device::Cpu)))
            }
            Law::Bernoulli(chance) => {
                x.eq(0).logical_and(&chance.lt(1)).logical_or(&x.eq(1).logical_and(&chance.gt(0)))
            }
            Law::Kept(chance) => x.eq(0).logical_or(&chance.gt(0)).logical_or(&x.isnan()),
        })
    }

    pub(super) fn require_allowed(&self, drawn: &Tensor) -> Result<(), String> {
        let (dtype, count) = (dtype_of(drawn).map_err(|fault| fault.message)?, drawn.numel() as f64);
        if count == 0.0 || dtype.is_complex() {
            return Ok(());
        }
        if !self.is_in_range(&drawn.to_kind(Kind::Double), |end| if dtype.is_float() { dtype.round(end) } else { end })
        {
            return Err("a value is not one that it can draw".to_owned());
        }
        let (centred, reach) = self.centred(drawn);
        // How far apart neighbouring values lie, as a share of the distribution.
        let grain = match *self {
            Law::Uniform { low, high, .. } => dtype.epsilon() * low.abs().max(high.abs()) / (high - low),
            Law::Normal { mean, deviation } => dtype.epsilon() * (mean.abs() / deviation + 1.0),
            Law::Integers { low, high } => 0.5 / (high - low),
            _ => 1.0 / count,
        };
        let fits = match self {
            // Bernstein's inequality.
            Law::Bernoulli(chance) | Law::Kept(chance) => {
                let variance = total(&(chance - chance.square()).expand(drawn.size(), false));
                total(&centred).abs() <= (2.0 * variance * SURPRISE).sqrt() + SURPRISE * 2.0 / 3.0
            }
            // That of Dvoretzky, Kiefer and Wolfowitz.
            _ => {
                let even = (Tensor::arange(count as i64, (Kind::Double, Device::Cpu)) + 0.5) / count - 0.5;
                let gap = (centred.sort(0, false).0 - even).abs().max().double_value(&[]);
                grain.is_nan() || gap <= (SURPRISE / (2.0 * count)).sqrt() + grain
            }
        };
        if !fits {
            return Err(format!("its {count} values do not have the promised distribution"));
        }
        let row = drawn.size().last().copied().unwrap_or(1);
        let mut lags = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, row].into_iter().filter(|&lag| lag < count as i64);
        let shifted = |start, lag| (centred.narrow(0, start, count as i64 - lag), reach);
        match lags.find(|&lag| are_correlated(&shifted(0, lag), &shifted(lag, lag))) {
            Some(lag) => Err(format!("its values depend on those {lag} before them")),
            None => Ok(()),
        }
    }
}

/// By Azuma's inequality.
fn are_correlated((a, a_reach): &(Tensor, f64), (b, b_reach): &(Tensor, f64)) -> bool {
    total(&(a * b)).abs() > a_reach * b_reach * (2.0 * a.numel() as f64 * SURPRISE).sqrt()
}

pub(crate) fn require_independence(draws: &[(&Law, &Tensor)]) -> Result<(), String> {
    let real = draws.iter().filter(|(_, drawn)| !drawn.is_complex());
    let centred: Vec<(Tensor, f64)> = real.map(|(law, drawn)| law.centred(drawn)).collect();
    let mut pairs = centred.iter().enumerate().flat_map(|(at, a)| centred[..at].iter().map(move |b| (a, b)));
    match pairs.any(|(a, b)| a.0.numel() == b.0.numel() && are_correlated(a, b)) {
        true => Err("two calls drew numbers that depend on each other".to_owned()),
        false => Ok(()),
    }
}
