//! Products of narrow types, and fake quantization.

use tensorcert_program::{DType, Fault, Float8};

use super::matmul::product;
use crate::call::{Call, Lowered, Output, require};
use crate::graph::Value;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let value = match op.name {
        "_int_mm" => {
            let (a, b) = matrices(op)?;
            require(
                matches!(a.dtype(), DType::Int8 | DType::UInt8) && b.dtype() == DType::Int8,
                "expected int8 operands",
            )?;
            product(a.cast(DType::Int32), b.cast(DType::Int32))?
        }
        "_weight_int8pack_mm" => {
            let (x, weight) = matrices(op)?;
            require(x.dtype().is_float() && weight.dtype() == DType::Int8, "expected floats and an int8 weight")?;
            (product(x.widened(), weight.transposed().cast(x.widened().dtype()))? * op.value("scales").widened())
                .cast(x.dtype())
        }
        "_scaled_mm" => scaled_product(op)?,
        "fake_quantize_per_tensor_affine" => fake_quantized(op, |parameter| parameter.reshape(&[]))?,
        "fake_quantize_per_channel_affine" => {
            let (x, axis) = (op.input(), op.dim("axis", op.input().rank())?);
            require(
                x.rank() > 0 && op.value("scale").rank() == 1 && op.value("zero_point").rank() == 1,
                "each channel needs a scale and a zero point",
            )?;
            fake_quantized(op, |parameter| {
                parameter
                    .with_shape(&[x.size(axis)], "each channel needs a scale and a zero point")
                    .upright(axis, x.rank())
            })?
        }
        _ => return Ok(None),
    };
    let is_elementwise = op.name.starts_with("fake_quantize");
    Ok(Some(if is_elementwise { op.in_operand_order(value) } else { value.into() }))
}

fn matrices<'g>(op: &Call<'_, 'g>) -> Result<(Value<'g>, Value<'g>), Fault> {
    let (a, b) = (op.input(), op.value("mat2"));
    require(a.rank() == 2 && b.rank() == 2, "both operands must be matrices").map(|()| (a, b))
}

fn scaled_product<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (a, b) = matrices(op)?;
    require([a, b].iter().all(|own| Float8::of(own.dtype()).is_some()), "expected float8 operands")?;
    let wide = |name| op.optional(name).map(|value| value.cast(DType::Float32));
    let y = product(a.widened(), b.widened())?;
    let y = [wide("scale_a"), wide("scale_b")].into_iter().flatten().fold(y, |y, scale| y * scale.expand(&y.shape()));
    let y = wide("bias").map_or(y, |bias| y + bias.expand(&y.shape()));
    let y = wide("scale_result").map_or(y, |scale| y / scale.expand(&y.shape()));
    Ok(y.cast(op.dtype_named("out_dtype").unwrap_or(a.dtype())))
}

/// `placed` lines a scale or a zero point up with the input. The gradient passes wherever nothing is clamped.
fn fake_quantized<'g>(op: &Call<'_, 'g>, placed: impl Fn(Value<'g>) -> Value<'g>) -> Result<Value<'g>, Fault> {
    let x = op.input().widened();
    op.require_dtype(x.dtype(), x.dtype().is_float())?;
    let (least, greatest) = (op.int("quant_min")?, op.int("quant_max")?);
    require(least <= greatest, "`quant_min` should be less than or equal to `quant_max`")?;
    let [scale, zero_point] = ["scale", "zero_point"].map(|name| placed(op.converted(name, x.dtype()).detached()));
    (zero_point.ge(least) & zero_point.le(greatest)).assert("`zero_point` must be between `quant_min` and `quant_max`");
    let steps = (x * (1.0 / scale)).round() + zero_point;
    let y = (steps.max(least).min(greatest) - zero_point) * scale;
    Ok(y.differentiated_as(|| x.when(steps.ge(least) & steps.le(greatest), 0)).cast(op.input().dtype()))
}
