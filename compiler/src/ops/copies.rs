//! Copies, casts and fills.

use tensorcert_program::{Fault, MemoryFormat};

use super::views::narrow;
use crate::call::{Call, Lowered, Output, Tensor, require, strides};
use crate::graph::{Value, View};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let like_input = |value: Value<'g>| Ok(Output::Fresh(value, Some(strides_like(op, &op.tensor(op.param(0)))?)));
    match op.name {
        "clone" => like_input(op.input()),
        "_to_copy" => like_input(op.input().cast(op.dtype().unwrap_or(op.input().dtype()))),
        "to" | "type_as" | "contiguous" => {
            let x = op.tensor("self");
            let dtype = op.dtype().or(op.optional("other").map(Value::dtype)).unwrap_or(x.dtype);
            match op.memory_format() {
                _ if dtype != x.dtype || op.flag("copy")? => like_input(op.input().cast(dtype)),
                // Unlike `contiguous`, it asks only which of the formats the strides resemble.
                Some(format)
                    if op.name == "to"
                        && strides::resembles_channels_last(&x) != (format == MemoryFormat::Contiguous)
                        && strides::in_format(&x.shape, format).is_some() =>
                {
                    Ok(x.into())
                }
                Some(_) => Ok(op.with_strides(&x, strides_like(op, &x)?).into()),
                None => Ok(x.into()),
            }
        }
        "copy" => like_input(op.converted("src", op.input().dtype()).expand(&op.input().shape())),
        "fill" => {
            let value = op.filling("value", op.input().dtype(), &op.input().shape())?;
            require(value.rank() == 0, "fill_ only supports a 0-dimensional value tensor")?;
            like_input(value.expand(&op.input().shape()))
        }
        "zero" => like_input(op.input().like(0)),
        "resize" | "resize_as" if op.is_in_place() => resized(op).map(Output::from),
        _ => return Ok(None),
    }
    .map(Some)
}

/// It keeps its storage and offset. One that grows past its storage moves to another, whose new elements are zero.
fn resized(op: &Call) -> Result<Tensor, Fault> {
    let x = op.tensor("self");
    let shape = if op.has("size") { op.shape("size") } else { op.tensor("the_template").shape };
    if x.shape == shape {
        return Ok(x);
    }
    if op.memory_format().is_some() {
        return op.unsupported("with a memory format");
    }
    let (storage, count) = (op.storage_of(&x)?, Size::product(&shape));
    let room = &storage.shape[0] - &x.offset;
    if count.is_at_most(&room) {
        return Ok(narrow(&storage, 0, x.offset, count).viewed(
            View::Reshape,
            shape.clone(),
            strides::contiguous(&shape),
        ));
    }
    let kept = op.read(&storage).pad(&[-&x.offset], &[count], op.builder.full(0, x.dtype, &[]));
    Ok(op.fresh(kept.reshape(&shape)))
}

/// The strides of a copy of `x`, in the memory format that the call asks for.
pub(super) fn strides_like(op: &Call, x: &Tensor) -> Result<Vec<Size>, Fault> {
    let wrong_rank = || Fault::invalid("this memory format needs a tensor of another rank");
    match op.memory_format() {
        Some(format) => strides::in_format(&x.shape, format).ok_or_else(wrong_rank),
        None => Ok(strides::preserving(x)),
    }
}
