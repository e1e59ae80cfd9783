//! Elementwise functions of one tensor.

use std::f64::consts::PI;

use tensorcert_program::{DType, Fault, Kind};

use crate::call::promotion::floating;
use crate::call::{Call, Lowered};
use crate::graph::{UnaryOp, Value};

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Value<'g>> {
    if matches!(op.name, "erf" | "erfc" | "deg2rad" | "rad2deg" | "isposinf" | "isneginf" | "signbit") {
        op.require_dtype(op.input().dtype(), !op.input().dtype().is_complex())?;
    }
    let primitive = |primitive| in_floats(op, |x| x.unary(primitive));
    Ok(Some(match op.name {
        "sqrt" => primitive(UnaryOp::Sqrt),
        "exp" => primitive(UnaryOp::Exp),
        "exp2" => primitive(UnaryOp::Exp2),
        "expm1" => primitive(UnaryOp::Expm1),
        "log" => primitive(UnaryOp::Log),
        "log2" => primitive(UnaryOp::Log2),
        "log10" => primitive(UnaryOp::Log10),
        "log1p" => primitive(UnaryOp::Log1p),
        "sin" => primitive(UnaryOp::Sin),
        "cos" => primitive(UnaryOp::Cos),
        "tan" => primitive(UnaryOp::Tan),
        "asin" => primitive(UnaryOp::Asin),
        "acos" => primitive(UnaryOp::Acos),
        "atan" => primitive(UnaryOp::Atan),
        "sinh" => primitive(UnaryOp::Sinh),
        "cosh" => primitive(UnaryOp::Cosh),
        "tanh" => primitive(UnaryOp::Tanh),
        "asinh" => primitive(UnaryOp::Asinh),
        "acosh" => primitive(UnaryOp::Acosh),
        "atanh" => primitive(UnaryOp::Atanh),
        "erf" => primitive(UnaryOp::Erf),
        "erfc" => primitive(UnaryOp::Erfc),
        "rsqrt" => in_floats(op, rsqrt),
        "reciprocal" => in_floats(op, |x| 1.0 / x),
        "sigmoid" => in_floats(op, sigmoid),
        "logit" => {
            op.require_dtype(op.input().dtype(), !op.input().dtype().is_complex())?;
            let margin = if op.has("eps") { op.float("eps")? } else { -1.0 };
            in_floats(op, |x| {
                let (low, high) = (x.like(margin), 1.0 - x.like(margin));
                let x = if margin < 0.0 { x } else { low.when(x.lt(low), x.unless(x.gt(high), high)) };
                (x / (1.0 - x))
                    .log()
                    .with_slope(x, || (1.0 / (x * (1.0 - x))).abs().unless(x.lt(0) | x.gt(1), f64::NAN))
            })
        }
        "sinc" => in_floats(op, |x| {
            // So near zero the quotient is 1 in every dtype, while the sine of a subnormal has few good digits.
            let is_tiny = x.abs().lt(1e-9);
            let nonzero = x.unless(is_tiny, 1);
            let angle = nonzero * PI;
            let y = angle.sin() / angle;
            y.with_slope(nonzero, || (angle.cos() - y) / nonzero).unless(is_tiny, 1)
        }),
        "deg2rad" => in_floats(op, |x| x * (PI / 180.0)),
        "rad2deg" => in_floats(op, |x| x * (180.0 / PI)),
        "floor" => rounded(op, UnaryOp::Floor)?,
        "ceil" => rounded(op, UnaryOp::Ceil)?,
        "trunc" => rounded(op, UnaryOp::Trunc)?,
        "round" if op.has("decimals") => {
            op.require_dtype(op.input().dtype(), op.input().dtype().is_float())?;
            let decimals = op.int("decimals")?;
            let scale = 10_f64.powf(decimals.abs() as f64);
            in_floats(op, |x| if decimals < 0 { (x / scale).round() * scale } else { (x * scale).round() / scale })
        }
        "round" => rounded(op, UnaryOp::Round)?,
        "frac" => {
            op.require_dtype(op.input().dtype(), op.input().dtype().is_float())?;
            in_floats(op, |x| x - x.trunc())
        }
        "neg" => not_for_bool(op)?.widened().unary(UnaryOp::Neg).cast(op.input().dtype()),
        "abs" => not_for_bool(op)?.widened().abs().cast(op.input().dtype().real()),
        "sign" | "sgn" => sign(op)?,
        "bitwise_not" => {
            op.require_dtype(op.input().dtype(), !op.input().dtype().is_inexact())?;
            !op.input()
        }
        "logical_not" => !op.input().cast(DType::Bool),
        "isnan" => op.input().is_nan(),
        "isreal" => op.input().imaginary().eq(0),
        "isfinite" => op.input().is_finite(),
        "isinf" => is_infinite(op.input().real()) | is_infinite(op.input().imaginary()),
        "isposinf" => is_infinite(op.input()) & op.input().gt(0),
        "isneginf" => is_infinite(op.input()) & op.input().lt(0),
        "signbit" if op.input().dtype().is_float() => op.input().widened().like(1).copysign(op.input().widened()).lt(0),
        "signbit" => op.input().lt(0),
        "conj_physical" => op.input().conjugate(),
        "angle" if op.input().dtype().is_complex() => op.input().imaginary().atan2(op.input().real()),
        "angle" => in_floats(op, |x| x.like(PI).when(x.lt(0), 0).unless(x.is_nan(), x).detached()),
        "nan_to_num" => nan_to_num(op)?,
        _ => return Ok(None),
    }))
}

/// Applies a function that makes floats of integers.
pub(super) fn in_floats<'g>(op: &Call<'_, 'g>, function: impl Fn(Value<'g>) -> Value<'g>) -> Value<'g> {
    let dtype = floating(op.input().dtype());
    function(op.input().cast(dtype).widened()).cast(dtype)
}

pub(super) fn rsqrt(x: Value) -> Value {
    let y = 1.0 / x.sqrt();
    y.with_slope(x, || y * y * y * -0.5)
}

pub(super) fn sigmoid<'g>(x: Value<'g>) -> Value<'g> {
    let y = 1.0 / ((-x).exp() + 1.0);
    // The slope has this slope too. That of the formula would underflow in a second derivative.
    let with_slope = |own: Value<'g>| y.with_slope(x, || own * (1.0 - own));
    with_slope(with_slope(y))
}

pub(super) fn is_infinite(x: Value) -> Value {
    !(x.is_finite() | x.is_nan())
}

fn not_for_bool<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    op.require_dtype(op.input().dtype(), op.input().dtype() != DType::Bool).map(|()| op.input())
}

fn rounded<'g>(op: &Call<'_, 'g>, rounding: UnaryOp) -> Result<Value<'g>, Fault> {
    let x = not_for_bool(op)?;
    op.require_dtype(x.dtype(), !x.dtype().is_complex())?;
    Ok(if x.dtype().is_float() { in_floats(op, |x| x.unary(rounding)) } else { x })
}

fn sign<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let x = op.input();
    op.require_dtype(x.dtype(), op.name == "sgn" || !x.dtype().is_complex())?;
    Ok(match x.dtype().kind() {
        Kind::Bool => x,
        Kind::Complex => (x.real() / x.abs()).complex(x.imaginary() / x.abs()).unless(x.eq(0), 0),
        Kind::Int | Kind::Float => x.like(1).when(x.gt(0), x.like(-1).when(x.lt(0), 0)),
    })
}

fn nan_to_num<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let x = op.input();
    let (dtype, largest) = (x.dtype().real(), x.dtype().largest_finite());
    let given = |name, default: f64| {
        if op.has(name) { op.converted(name, dtype) } else { op.builder.full(default, dtype, &[]) }
    };
    let replace = |x: Value<'g>| {
        x.unless(x.is_nan(), given("nan", 0.0))
            .unless(x.eq(f64::INFINITY), given("posinf", largest))
            .unless(x.eq(f64::NEG_INFINITY), given("neginf", -largest))
    };
    Ok(match x.dtype().kind() {
        Kind::Complex => replace(x.real()).complex(replace(x.imaginary())),
        Kind::Float => replace(x),
        Kind::Bool | Kind::Int => x,
    })
}
