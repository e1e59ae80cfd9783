//! The logarithm of the gamma function, its derivatives, and Hurwitz's zeta function.

use std::f64::consts::{PI, TAU};

use super::enough;
use crate::graph::{Value, polynomial};
use crate::size::Size;

pub(super) const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;
/// Bernoulli's numbers B₂, B₄, …
const BERNOULLI: [f64; 9] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
];
/// From here on, the series in Bernoulli's numbers reach a float64's precision.
const LARGE: i64 = 10;

/// As many of Bernoulli's numbers as `x` needs, each with its index.
fn bernoulli(x: Value) -> impl DoubleEndedIterator<Item = (f64, f64)> {
    (0..enough(x, 4, BERNOULLI.len())).map(|at| (2.0 * at as f64 + 2.0, BERNOULLI[at]))
}

/// ζ(k) − 1, by Euler and Maclaurin's formula.
fn zeta_less_one(k: i32) -> f64 {
    const CUT: f64 = 200.0;
    let s = f64::from(k);
    let tail = CUT / (s - 1.0) + 0.5 + s / (12.0 * CUT) - s * (s + 1.0) * (s + 2.0) / (720.0 * CUT.powi(3));
    (2..CUT as i32).rev().fold(tail * CUT.powi(-k), |sum, n| sum + f64::from(n).powi(-k))
}

/// The sum of `term(x + j)` for each `j` below `LARGE`.
fn over_first_steps<'g>(x: Value<'g>, term: impl Fn(Value<'g>) -> Value<'g>) -> Value<'g> {
    let steps = x.builder.iota(&Size::of(LARGE)).flip(0).cast(x.dtype());
    term(x.unsqueeze(x.rank()) + steps).sum(&[x.rank()]).squeeze(&[x.rank()])
}

/// For `x` from -1/2. Below `LARGE` it steps to `2 + t`, where the series in `t` keeps the zeros at 1 and 2 accurate.
fn lgamma_without_reflection(x: Value<'_>) -> Value<'_> {
    let (small, large) = (x.when(x.lt(LARGE), 2), x.unless(x.lt(LARGE), LARGE));
    let whole = small.round();
    let t = small - whole;
    let higher = (2..=enough(x, 13, 28) as i32).map(|k| zeta_less_one(k) / f64::from(if k % 2 == 0 { k } else { -k }));
    let near_two = t * polynomial(t, &[1.0 - EULER_GAMMA].into_iter().chain(higher).collect::<Vec<_>>());
    let rising = (2..LARGE).fold(t.like(1), |product, step| product * (t + step).when(whole.gt(step), 1));
    let falling = t.log1p().when(whole.lt(2), 0) + t.when(whole.lt(1), 1).abs().log();
    let by_steps = near_two + rising.log().when(whole.gt(2), -falling);

    let corrections: Vec<f64> = bernoulli(x).map(|(index, number)| number / (index * (index - 1.0))).collect();
    let correction = polynomial(1.0 / large / large, &corrections) / large;
    by_steps.when(x.lt(LARGE), (large - 0.5) * (large.log() - 1.0) + (correction + (TAU.ln() - 1.0) / 2.0))
}

pub(super) fn lgamma(x: Value<'_>) -> Value<'_> {
    let is_reflected = x.lt(-0.5);
    let direct = lgamma_without_reflection((-x).when(is_reflected, x));
    let reflected = -(x * ((x - x.round()) * PI).sin() / PI).abs().log() - direct;
    let is_infinite = x.abs().eq(f64::INFINITY) | (x.lt(0) & x.eq(x.round()));
    reflected.when(is_reflected, direct).unless(is_infinite, f64::INFINITY)
}

pub(super) fn digamma(x: Value<'_>) -> Value<'_> {
    let positive = (1.0 - x).when(x.lt(0), x);
    let large = positive + LARGE;
    let corrections: Vec<f64> = bernoulli(x).map(|(index, number)| number / index).collect();
    let square = 1.0 / large / large;
    let asymptotic = large.log() - (0.5 / large + square * polynomial(square, &corrections));
    let direct = asymptotic - over_first_steps(positive, |x| 1.0 / x);
    let angle = (x - x.round()).when(x.lt(0), 0.5) * PI;
    (direct - angle.cos() * PI / angle.sin())
        .unless(x.eq(x.round()), f64::NAN)
        .when(x.lt(0), direct)
        .unless(x.abs().lt(1e-30), -1.0 / x)
}

/// For a positive `q`.
fn zeta_by_its_sum<'g>(s: Value<'g>, q: Value<'g>) -> Value<'g> {
    let large = q + LARGE;
    // Each correction is the one before it times a ratio, so nothing overflows on the way.
    let corrections = bernoulli(q).rev().fold(q.like(0), |later, (index, number)| {
        let rising = if index == 2.0 { s / large } else { (s + (index - 3.0)) / large * (s + (index - 2.0)) / large };
        (later + number) * rising / (index * (index - 1.0))
    });
    let tail = large.pow(1.0 - s) * (1.0 / (s - 1.0) + (corrections + 0.5) / large);
    tail.unless(large.pow(1.0 - s).eq(0), 0) + over_first_steps(q, |base| base.pow(-s.unsqueeze(s.rank())))
}

pub(super) fn hurwitz_zeta<'g>(s: Value<'g>, q: Value<'g>) -> Value<'g> {
    // The terms of a negative `q` are the difference of two sums of their magnitudes.
    let (is_negative, fraction) = (q.lt(0), q - q.floor());
    let starts =
        [fraction.when(is_negative, q), (q.floor() + 1.0 - q).when(is_negative, 1), (1.0 - q).when(is_negative, 1)];
    let sums = zeta_by_its_sum(s.unsqueeze(0), Value::stack(&starts, 0));
    let of_negatives = (sums.select(0, 1) - sums.select(0, 2)).negated_where((s * 0.5).floor().ne(s * 0.5));
    let y = (sums.select(0, 0) + of_negatives).when(s.eq(s.floor()), f64::NAN).when(is_negative, sums.select(0, 0));
    let y = y.unless(q.eq(f64::INFINITY), f64::NAN);
    y.unless(q.le(0) & fraction.eq(0), f64::INFINITY).unless(s.eq(1), f64::INFINITY).unless(s.lt(1), f64::NAN)
}

pub(super) fn polygamma(order: i64, x: Value<'_>) -> Value<'_> {
    if order == 0 {
        return digamma(x);
    }
    let factorial = libm::tgamma(order as f64 + 1.0);
    hurwitz_zeta(x.like(order + 1), x) * if order % 2 == 1 { factorial } else { -factorial }
}
