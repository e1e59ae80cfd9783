//! Functions that are exact because they work on whole numbers: common divisors, and the exponents of floats.

use tensorcert_program::{DType, Kind};

use super::binary::arithmetic;
use crate::call::promotion::floating;
use crate::call::{Call, Lowered, Output};
use crate::graph::{BinaryOp, UnaryOp, Value};

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Value<'g>> {
    let promoted = || op.result_type(&["self", "other"]);
    Ok(Some(match op.name {
        "gcd" | "lcm" => {
            op.require_dtype(promoted(), promoted().kind() == Kind::Int)?;
            arithmetic(op, promoted(), |a, b| if op.name == "gcd" { gcd(a, b) } else { (a / gcd(a, b) * b).abs() })
        }
        "ldexp" if op.input().dtype().is_float() && !op.value("other").dtype().is_inexact() => {
            scaled(op.input().widened(), op.value("other").cast(DType::Int64)).cast(op.input().dtype())
        }
        "ldexp" => arithmetic(op, floating(promoted()), |x, exponent| x * exponent.unary(UnaryOp::Exp2)),
        _ => return Ok(None),
    }))
}

/// By Euclid's method. Its slowest case, Fibonacci's numbers, takes 1.44 steps for each bit.
fn gcd<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    let steps = a.dtype().bytes() * 12;
    (0..steps).fold([a, b], |[a, b], _| [b.when(b.ne(0), a), a % b])[0].abs()
}

/// The integers as wide as a float, the bits of its fraction, and the bias of its exponent.
fn format_of(x: Value) -> (DType, i64, i64) {
    if x.dtype() == DType::Float64 { (DType::Int64, 52, 1023) } else { (DType::Int32, 23, 127) }
}

/// `x` times 2 to an int64 power. Each of three parts of that power gives a normal float.
fn scaled<'g>(x: Value<'g>, exponent: Value<'g>) -> Value<'g> {
    let (integers, fraction_bits, bias) = format_of(x);
    let exponent = exponent.max(3 - 3 * bias).min(3 * bias - 3).cast(integers);
    // The greatest part comes last, so that only it can round.
    let within_range = |rest: Value<'g>| rest.max(1 - bias).min(bias - 1);
    let (last, second) = (within_range(exponent), within_range(exponent - within_range(exponent)));
    let power = |part: Value<'g>| (part + bias).binary(BinaryOp::ShiftLeft, fraction_bits).bitcast(x.dtype());
    x * power(exponent - last - second) * power(second) * power(last)
}

pub(super) fn lower_frexp<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    if op.name != "frexp" {
        return Ok(None);
    }
    let (x, dtype) = (op.input().widened(), op.input().dtype());
    op.require_dtype(dtype, dtype.is_float())?;
    let (integers, fraction_bits, bias) = format_of(x);
    let field = |x: Value<'g>| x.bitcast(integers).binary(BinaryOp::ShiftRight, fraction_bits) & (2 * bias + 1);
    // A subnormal's bits, read as an integer, convert to a normal float with its fraction.
    let is_subnormal = field(x).eq(0);
    let fraction = x.bitcast(integers) & ((1 << fraction_bits) - 1);
    let normal = fraction.cast(x.dtype()).when(is_subnormal, x.abs());
    let exponent = field(normal) - (bias - 1) - field(x).like(bias - 1 + fraction_bits).when(is_subnormal, 0);
    let magnitude =
        ((normal.bitcast(integers) & ((1 << fraction_bits) - 1)) | ((bias - 1) << fraction_bits)).bitcast(x.dtype());
    let is_ordinary = x.is_finite() & !x.is_exactly_zero();
    let exponent = exponent.when(is_ordinary, 0);
    let mantissa = magnitude.when(x.is_exactly_positive(), -magnitude).when(is_ordinary, x);
    let mantissa = mantissa.differentiated_as(|| scaled(x, -exponent.cast(DType::Int64)));
    Ok(Some(Output::Several(
        [mantissa.cast(dtype), exponent.cast(DType::Int32)].map(|part| op.in_operand_order(part)).into(),
    )))
}
