//! Elementwise functions of several tensors or numbers: arithmetic, comparison, bits and selection.

use std::f64::consts::LOG2_E;

use tensorcert_program::{DType, Fault, Kind, Scalar};

use super::unary::is_infinite;
use crate::call::promotion::{computed_in, floating};
use crate::call::{Call, Lowered, require};
use crate::graph::{BinaryOp, UnaryOp, Value};

const BOTH: &[&str] = &["self", "other"];

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Value<'g>> {
    // Promotion comes first, in which a 0-d tensor may become zero.
    let as_bool = |name| op.converted(name, op.result_type(BOTH)).cast(DType::Bool);
    Ok(Some(match op.name {
        "add" | "sub" | "rsub" => add(op)?,
        "mul" => arithmetic(op, op.result_type(BOTH), |a, b| a * b),
        "atan2" => real_function(op, |a, b| a.atan2(b))?,
        // At the origin its gradient is NaN, unlike that of a complex `abs`.
        "hypot" => real_function(op, |a, b| {
            let y = a.hypot(b);
            y.differentiated_as(|| a * (a / y).detached() + b * (b / y).detached())
        })?,
        "copysign" => real_function(op, |a, b| a.copysign(b))?,
        "xlogy" => real_function(op, |a, b| {
            let y = (a * b.log()).unless(a.eq(0) & !b.is_nan(), 0);
            y.differentiated_as(|| a.unless(a.eq(0) & b.le(0), 0) * b.log().detached() + b * (a / b).detached())
        })?,
        "logaddexp" | "logaddexp2" if op.result_type(BOTH).is_complex() => op.unsupported("for complex numbers")?,
        "logaddexp" => real_function(op, |a, b| with_shares(log_add_exp(a, b), a, b, UnaryOp::Exp))?,
        "logaddexp2" => real_function(op, |a, b| {
            let excess = (-(a - b).abs()).unary(UnaryOp::Exp2).log1p() * LOG2_E;
            with_shares((a.max(b) + excess).unless(is_infinite(a) & a.eq(b), a), a, b, UnaryOp::Exp2)
        })?,
        "heaviside" => {
            let (x, at_zero) = (op.input(), op.value("values"));
            op.require_dtype(x.dtype(), !x.dtype().is_complex() && x.dtype() == at_zero.dtype())?;
            at_zero.when(x.is_exactly_zero(), x.is_exactly_positive().cast(x.dtype()))
        }
        "isclose" => is_close(op)?,
        "nextafter" => next_after(op)?,
        "maximum" => ordered(op, |a, b| a.max(b))?,
        "minimum" => ordered(op, |a, b| a.min(b))?,
        "max" if op.has("other") => ordered(op, |a, b| a.max(b))?,
        "min" if op.has("other") => ordered(op, |a, b| a.min(b))?,
        "fmax" => ordered(op, |a, b| a.max(b).unless(a.is_nan(), b).unless(b.is_nan(), a))?,
        "fmin" => ordered(op, |a, b| a.min(b).unless(a.is_nan(), b).unless(b.is_nan(), a))?,
        "eq" | "ne" | "lt" | "le" | "gt" | "ge" => compare(op)?,
        "logical_and" => as_bool("self") & as_bool("other"),
        "logical_or" => as_bool("self") | as_bool("other"),
        "logical_xor" => as_bool("self") ^ as_bool("other"),
        "bitwise_and" => bitwise(op, |a, b| a & b)?,
        "bitwise_or" => bitwise(op, |a, b| a | b)?,
        "bitwise_xor" => bitwise(op, |a, b| a ^ b)?,
        "bitwise_left_shift" | "bitwise_right_shift" => shift(op)?,
        "clamp" | "clamp_min" | "clamp_max" => clamp(op)?,
        "where" if op.has("other") => {
            let (condition, dtype) = (op.value("condition"), op.result_type(BOTH));
            require(matches!(condition.dtype(), DType::Bool | DType::UInt8), "the condition must be a boolean tensor")?;
            op.filling("self", dtype, &[])?.when(condition.cast(DType::Bool), op.filling("other", dtype, &[])?)
        }
        "masked_fill" => {
            require(op.value("mask").dtype() == DType::Bool, "masked_fill only supports boolean masks")?;
            let value = op.element("value", op.input().dtype())?;
            require(value.rank() == 0, "masked_fill only supports a 0-dimensional value tensor")?;
            op.input().unless(op.value("mask"), value)
        }
        "addcmul" | "addcdiv" => {
            let dtype = op.result_type(&["self", "tensor1", "tensor2"]);
            let divides = op.name == "addcdiv";
            op.require_dtype(
                dtype,
                if divides { op.result_type(&["tensor1", "tensor2"]).is_inexact() } else { dtype != DType::Bool },
            )?;
            let [x, a, b, scale] = ["self", "tensor1", "tensor2", "value"].map(|name| op.operand(name, dtype));
            (x + if divides { scale * a / b } else { scale * a * b }).cast(dtype)
        }
        "lerp" => {
            let dtype = op.input().dtype();
            op.require_dtype(dtype, dtype.is_inexact() && op.value("end").dtype() == dtype)?;
            let weight = op.tensor("weight");
            require(weight.rank() == 0 || weight.dtype == dtype, "the weight must have the input's dtype")?;
            let [start, end, weight] = ["self", "end", "weight"].map(|name| op.operand(name, dtype));
            // Measuring from the nearer end makes both ends exact.
            (start + weight * (end - start))
                .when(weight.abs().lt(0.5), end - (end - start) * (1.0 - weight))
                .differentiated_as(|| {
                    start * (1.0 - weight).detached() + end * weight.detached() + weight * (end - start).detached()
                })
                .cast(dtype)
        }
        "complex" => {
            let (real, imaginary) = (op.value("real"), op.value("imag"));
            op.require_dtype(real.dtype(), real.dtype().is_float() && real.dtype() == imaginary.dtype())?;
            if real.dtype().is_half() { op.unsupported("for half types")? } else { real.complex(imaginary) }
        }
        _ => return Ok(None),
    }))
}

/// Applies `function` to `self` and `other` in the type that `dtype` computes in.
pub(super) fn arithmetic<'g>(
    op: &Call<'_, 'g>,
    dtype: DType,
    function: impl Fn(Value<'g>, Value<'g>) -> Value<'g>,
) -> Value<'g> {
    function(op.operand("self", dtype), op.operand("other", dtype)).cast(dtype)
}

fn add<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let dtype = op.result_type(BOTH);
    let subtracts_bool = op.name != "add" && BOTH.iter().any(|&name| op.result_type(&[name]) == DType::Bool);
    require(!subtracts_bool, "subtraction with a bool tensor is not supported")?;
    let alpha_fits = op.number("alpha").kind() <= dtype.kind().max(Kind::Int);
    require(alpha_fits, "alpha must not be of a wider kind than the tensors")?;
    require(op.number("alpha").kind() != Kind::Bool || dtype == DType::Bool, "a bool alpha needs bool tensors")?;
    let alpha = op.element("alpha", computed_in(dtype))?;
    let scaled = |x: Value<'g>| if op.scalar("alpha").is_ok_and(|alpha| alpha == 1.into()) { x } else { x * alpha };
    Ok(arithmetic(op, dtype, |a, b| match op.name {
        "add" => a + scaled(b),
        "sub" => a - scaled(b),
        _ => b - scaled(a),
    }))
}

pub(super) fn log_add_exp<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    (a.max(b) + (-(a - b).abs()).exp().log1p()).unless(is_infinite(a) & a.eq(b), a)
}

/// `y`, the logarithm of a sum of two powers, whose slope by each exponent is that power's share of the sum.
fn with_shares<'g>(y: Value<'g>, a: Value<'g>, b: Value<'g>, power: UnaryOp) -> Value<'g> {
    let term = |own: Value<'g>, other: Value<'g>| own / ((other - own).unary(power) + 1.0).detached();
    y.differentiated_as(|| term(a, b) + term(b, a))
}

/// Each step rounds to the operands' dtype, as eager's do.
fn is_close<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (a, b) = (op.input(), op.value("other"));
    require(a.dtype() == b.dtype(), "the dtypes did not match")?;
    require(op.float("rtol")? >= 0.0 && op.float("atol")? >= 0.0, "rtol and atol must be at least zero")?;
    let dtype = floating(a.dtype());
    let rounded = |x: Value<'g>| if dtype.is_half() { x.cast(dtype).widened() } else { x };
    let [x, y] = [a, b].map(|x| x.cast(dtype).widened());
    let allowed = rounded(rounded(y * op.float("rtol")?).abs() + dtype.round(op.float("atol")?));
    let error = rounded(x - y).abs();
    let close = a.eq(b) | (error.is_finite() & error.le(allowed));
    Ok(if op.flag("equal_nan")? { close | (a.is_nan() & b.is_nan()) } else { close })
}

/// Neighbouring floats of one sign have neighbouring bits.
fn next_after<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let dtype = op.result_type(BOTH);
    op.require_dtype(dtype, dtype.is_float())?;
    let [from, to] = ["self", "other"].map(|name| op.converted(name, dtype));
    let bits = from.bitcast([DType::Int16, DType::Int32, DType::Int64][dtype.bytes() / 4]);
    let next = (bits + bits.like(1).when(from.lt(to) ^ !from.is_exactly_positive(), -1)).bitcast(dtype);
    let least = from.like(dtype.smallest_subnormal()).when(to.is_exactly_positive(), -dtype.smallest_subnormal());
    let next = next
        .unless(from.is_exactly_zero(), least)
        .unless(from.eq(to), to)
        .unless(from.is_nan() | to.is_nan(), f64::NAN);
    Ok(next.differentiated_as(|| from.when(from.ne(to), 0)))
}

fn real_function<'g>(
    op: &Call<'_, 'g>,
    function: impl Fn(Value<'g>, Value<'g>) -> Value<'g>,
) -> Result<Value<'g>, Fault> {
    let takes_integers = !matches!(op.name, "hypot" | "logaddexp" | "logaddexp2");
    let dtype = if takes_integers { floating(op.result_type(BOTH)) } else { op.result_type(BOTH) };
    op.require_dtype(dtype, dtype.is_float()).map(|()| arithmetic(op, dtype, function))
}

/// As in a comparison, a 0-d tensor is first rounded to a half type. That decides where a gradient is split.
fn ordered<'g>(op: &Call<'_, 'g>, function: impl Fn(Value<'g>, Value<'g>) -> Value<'g>) -> Result<Value<'g>, Fault> {
    let dtype = op.result_type(BOTH);
    op.require_dtype(dtype, !dtype.is_complex())?;
    let [a, b] = ["self", "other"].map(|name| op.converted(name, dtype).widened());
    Ok(function(a, b).cast(dtype))
}

fn bitwise<'g>(op: &Call<'_, 'g>, function: impl Fn(Value<'g>, Value<'g>) -> Value<'g>) -> Result<Value<'g>, Fault> {
    let dtype = op.result_type(BOTH);
    op.require_dtype(dtype, !dtype.is_inexact()).map(|()| arithmetic(op, dtype, function))
}

fn compare<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let dtype = op.result_type(BOTH);
    op.require_dtype(dtype, !dtype.is_complex() || matches!(op.name, "eq" | "ne"))?;
    // Unlike in arithmetic, a number is first rounded to a half type.
    let (a, b) = (op.converted("self", dtype), op.converted("other", dtype));
    Ok(match op.name {
        "eq" => a.eq(b),
        "ne" => a.ne(b),
        "lt" => a.lt(b),
        "le" => a.le(b),
        "gt" => a.gt(b),
        _ => a.ge(b),
    })
}

/// A count that is negative or past the width shifts everything out.
fn shift<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let dtype = op.result_type(BOTH);
    op.require_dtype(dtype, dtype.kind() == Kind::Int)?;
    let width = dtype.bytes() as i64 * 8;
    bitwise(op, |x, count| {
        let too_far = count.lt(0) | count.ge(width);
        let count = count.unless(too_far, width - 1);
        match op.name {
            "bitwise_left_shift" => x.binary(BinaryOp::ShiftLeft, count).unless(too_far, 0),
            _ if dtype == DType::UInt8 => x.binary(BinaryOp::ShiftRight, count).unless(too_far, 0),
            _ => x.binary(BinaryOp::ShiftRight, count),
        }
    })
}

fn clamp<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    require(op.has("min") || op.has("max"), "at least one of 'min' or 'max' must not be None")?;
    let dtype = op.result_type(&["self", "min", "max"]);
    op.require_dtype(dtype, !dtype.is_complex())?;
    let has_tensor_bound = op.is_tensor("min") || op.is_tensor("max");
    op.require_dtype(dtype, dtype != DType::Bool || has_tensor_bound)?;
    let x = op.converted("self", dtype).widened();
    let bound = |name| op.has(name).then(|| clamp_bound(op, name, dtype)).transpose();
    let (low, high) = (bound("min")?, bound("max")?);
    let clamped = high.into_iter().fold(low.into_iter().fold(x, Value::max), Value::min);
    let surrogate = || match (low, high) {
        // A number as a bound leaves the input no gradient at the bound itself.
        _ if !has_tensor_bound => {
            low.iter().map(|&low| x.gt(low)).chain(high.map(|high| x.lt(high))).fold(x, |x, inside| x.when(inside, 0))
        }
        (Some(low), Some(high)) => x.unless(x.lt(low), low).unless(x.gt(high), high).when(low.eq(high), clamped),
        _ => clamped,
    };
    Ok(clamped.differentiated_as(surrogate).cast(dtype))
}

/// A number past an integer dtype's range does not wrap: it bounds nothing, or no result could hold it.
fn clamp_bound<'g>(op: &Call<'_, 'g>, name: &str, dtype: DType) -> Result<Value<'g>, Fault> {
    let is_narrow = dtype < DType::Int64 && !op.is_tensor(name);
    let Some((least, greatest)) = dtype.integer_range().filter(|_| is_narrow) else {
        return Ok(op.converted(name, dtype).widened());
    };
    let (bound, problem) = (op.converted(name, DType::Int64), "a bound is outside the representable range");
    if let Some(known) = bound.literal().and_then(Scalar::integer) {
        require(if name == "min" { known <= greatest } else { known >= least }, problem)?;
        return Ok(op.builder.full(known.clamp(least, greatest), dtype, &[]));
    }
    if name == "min" { bound.le(greatest) } else { bound.ge(least) }.assert(problem);
    Ok(bound.max(least).min(greatest).cast(dtype))
}
