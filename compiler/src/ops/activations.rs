//! Activation functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use tensorcert_program::{Fault, Kind, Scalar};

use super::unary::sigmoid;
use crate::call::{Call, Lowered, require};
use crate::graph::Value;

const SELU_ALPHA: f64 = 1.673_263_242_354_377_2;
const SELU_SCALE: f64 = 1.050_700_987_355_480_5;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Value<'g>> {
    let parameter = |name| op.operand(name, op.input().dtype());
    let stored = |name| op.converted(name, op.input().dtype()).widened();
    match op.name {
        "celu" => require(op.number("alpha").known().is_none_or(Scalar::is_nonzero), "alpha cannot be 0 for CELU")?,
        "softshrink" => require(
            op.number("lambd").known().is_none_or(|lambda| lambda.real() >= 0.0),
            "lambda must not be negative",
        )?,
        _ => {}
    }
    Ok(Some(match op.name {
        "relu" => on_reals(op, |x| x.max(0).differentiated_as(|| x.unless(x.le(0), 0)))?,
        "relu6" => on_reals(op, |x| limited(x, x.like(0), x.like(6)))?,
        "hardtanh" => on_reals(op, |x| limited(x, stored("min_val"), stored("max_val")))?,
        "threshold" => on_reals(op, |x| x.unless(x.le(parameter("threshold")), stored("value")))?,
        "leaky_relu" => on_floats(op, |x| x.when(x.gt(0), x * parameter("negative_slope")))?,
        "elu" => on_floats(op, |x| elu(x, parameter("alpha"), parameter("scale"), |x| x * parameter("input_scale")))?,
        "selu" => on_floats(op, |x| elu(x, x.like(SELU_ALPHA), x.like(SELU_SCALE), |x| x))?,
        "celu" => on_floats(op, |x| elu(x, parameter("alpha"), x.like(1), |x| x / parameter("alpha")))?,
        "gelu" => match op.text("approximate") {
            Some("none") => on_floats(op, |x| x * 0.5 * (x * -FRAC_1_SQRT_2).erfc())?,
            Some("tanh") => on_floats(op, |x| {
                x * 0.5 * (((x + x * x * x * 0.044715) * (FRAC_2_SQRT_PI * FRAC_1_SQRT_2)).tanh() + 1.0)
            })?,
            _ => return Err(Fault::invalid("approximate argument must be either none or tanh")),
        },
        "silu" if op.input().dtype().is_complex() => silu(op.input()),
        "silu" => on_floats(op, silu)?,
        "mish" => on_floats(op, mish)?,
        "softplus" => on_floats(op, |x| {
            let scaled = x * parameter("beta");
            x.when(scaled.gt(parameter("threshold")), softplus(scaled) / parameter("beta"))
        })?,
        "log_sigmoid" => on_floats(op, log_sigmoid)?,
        "hardsigmoid" => on_floats(op, |x| limited(x + 3.0, x.like(0), x.like(6)) / 6.0)?,
        "hardswish" => on_floats(op, hardswish)?,
        "hardshrink" => on_floats(op, |x| x.unless(x.abs().le(stored("lambd")), 0))?,
        "softshrink" => on_floats(op, |x| {
            (x - x.like(1).unless(x.lt(0), -1) * stored("lambd"))
                .unless(x.abs().le(stored("lambd")), x.detached() * 0.0)
        })?,
        "prelu" => {
            let (x, slopes) = (op.input(), op.value("weight"));
            require(
                slopes.dtype() == x.dtype() && slopes.rank() <= 1,
                "the weight must be a vector of the input's dtype",
            )?;
            let slopes = match x.rank() {
                0 | 1 => slopes.flatten().with_shape(&[1.into()], "one weight is needed").reshape(&[]),
                rank => slopes.flatten().upright(1, rank),
            };
            on_floats(op, |x| x.when(x.gt(0), x * slopes.widened().expand(&x.shape())))?
        }
        "glu" => {
            let (x, dim) = (op.input(), op.dim("dim", op.input().rank())?);
            require(x.rank() > 0, "glu does not support 0-dimensional tensors")?;
            let half = x.size(dim).floor_div(2);
            op.builder.require_equal(&(&half * 2), &x.size(dim), "the halving dimension must be even");
            on_floats(op, |x| x.narrow(dim, 0, &half) * sigmoid(x.narrow(dim, &half, &half)))?
        }
        _ => return Ok(None),
    }))
}

fn silu(x: Value) -> Value {
    let y = x / ((-x).exp() + 1.0);
    y.with_slope(x, || sigmoid(x) * (x * (1.0 - sigmoid(x)) + 1.0))
}

fn mish(x: Value) -> Value {
    let gate = softplus(x).tanh();
    (x * gate).with_slope(x, || gate + x * sigmoid(x) * (1.0 - gate * gate))
}

fn hardswish(x: Value) -> Value {
    let y = x * limited(x + 3.0, x.like(0), x.like(6)) / 6.0;
    y.with_slope(x.unless(x.le(-3), 0), || (x / 3.0 + 0.5).unless(x.ge(3), 1))
}

fn softplus(x: Value) -> Value {
    x.exp().log1p().with_slope(x, || sigmoid_without_overflow(x))
}

/// It keeps the subnormal results that `1 / (1 + exp(-x))` loses.
fn sigmoid_without_overflow(x: Value) -> Value {
    let is_negative = x.lt(0);
    // Unlike `abs`, this has a slope at zero.
    let small = x.when(is_negative, -x).exp();
    small.when(is_negative, 1) / (small + 1.0)
}

pub(super) fn log_sigmoid(x: Value) -> Value {
    (x.min(0) - (-x.abs()).exp().log1p()).with_slope(x, || sigmoid_without_overflow(-x))
}

/// Unlike `clamp`, it has no gradient at the limits themselves.
pub(super) fn limited<'g>(x: Value<'g>, low: Value<'g>, high: Value<'g>) -> Value<'g> {
    x.max(low).min(high).differentiated_as(|| x.unless(x.le(low) | x.ge(high), 0))
}

fn elu<'g>(x: Value<'g>, alpha: Value<'g>, scale: Value<'g>, scaled: impl Fn(Value<'g>) -> Value<'g>) -> Value<'g> {
    // The branch that is not taken must not overflow, or its gradient would be 0 times infinity.
    (scaled(x.when(x.le(0), 0)).expm1() * (alpha * scale)).when(x.le(0), x * scale)
}

fn on_reals<'g>(op: &Call<'_, 'g>, function: impl Fn(Value<'g>) -> Value<'g>) -> Result<Value<'g>, Fault> {
    let x = op.input();
    op.require_dtype(x.dtype(), matches!(x.dtype().kind(), Kind::Int | Kind::Float))?;
    Ok(function(x.widened()).cast(x.dtype()))
}

fn on_floats<'g>(op: &Call<'_, 'g>, function: impl Fn(Value<'g>) -> Value<'g>) -> Result<Value<'g>, Fault> {
    op.require_dtype(op.input().dtype(), op.input().dtype().is_float())?;
    on_reals(op, function)
}
