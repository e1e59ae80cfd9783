//! Operators that rearrange elements into a new tensor.

use tensorcert_program::{DType, Fault};

use super::copies::strides_like;
use super::sorting::run_numbers;
use crate::call::promotion::promote;
use crate::call::{Call, Lowered, Output, require, strides, wrap_dim};
use crate::graph::{Combine, Value};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let joined = |value: Value<'g>| Output::Fresh(value, strides_of_joined(op, &value.shape()));
    Ok(Some(match op.name {
        "cat" => joined(cat(promoted(op)?, op.int("dim")?)?),
        "stack" => stack(op)?,
        "hstack" => {
            let parts: Vec<_> = promoted(op)?.into_iter().map(|part| with_rank(part, 1)).collect();
            let dim = i64::from(parts[0].rank() > 1);
            joined(cat(parts, dim)?)
        }
        "vstack" => joined(cat(promoted(op)?.into_iter().map(|part| with_rank(part, 2)).collect(), 0)?),
        "column_stack" => {
            let column = |part: Value<'g>| if part.rank() < 2 { part.flatten().unsqueeze(1) } else { part };
            joined(cat(promoted(op)?.into_iter().map(column).collect(), 1)?)
        }
        "dstack" => {
            let layer = |part: Value<'g>| if part.rank() < 3 { with_rank(part, 2).unsqueeze(2) } else { part };
            joined(cat(promoted(op)?.into_iter().map(layer).collect(), 2)?)
        }
        "fliplr" | "flipud" => {
            let dim = usize::from(op.name == "fliplr");
            require(dim < op.input().rank(), "the input has too few dimensions")?;
            Output::Fresh(op.input().flip(dim), Some(strides_like(op, &op.tensor("self"))?))
        }
        "flip" => {
            let x = op.input();
            let flipped = op.dims("dims", x.rank())?.into_iter().filter(|&dim| dim < x.rank()).fold(x, Value::flip);
            Output::Fresh(flipped, Some(strides_like(op, &op.tensor("self"))?))
        }
        "roll" if op.ints("dims")?.is_empty() => roll(op)?.into(),
        "roll" => op.in_input_format(roll(op)?),
        "repeat" => {
            require(op.sizes("repeats").len() >= op.input().rank(), "there must be a repeat for each dimension")?;
            repeat(op.input(), op.shape("repeats")).into()
        }
        "tile" => repeat(op.input(), op.shape("dims")).into(),
        "repeat_interleave" => repeat_interleave(op)?.into(),
        "diff" if op.has("prepend") || op.has("append") => {
            let differences = diff(op)?;
            Output::Fresh(differences, strides_of_joined(op, &differences.shape()))
        }
        "diff" => op.in_operand_order(diff(op)?),
        _ => return Ok(None),
    }))
}

/// Channels-last if every part is.
fn strides_of_joined(op: &Call, shape: &[Size]) -> Option<Vec<Size>> {
    op.operands().iter().all(strides::is_channels_last).then(|| strides::channels_last(shape))
}

fn stack<'g>(op: &Call<'_, 'g>) -> Result<Output<'g>, Fault> {
    let parts = promoted(op)?;
    let (first, dim) = (parts[0], op.dim("dim", parts[0].rank() + 1)?);
    let parts: Vec<_> = parts.iter().map(|part| part.with_shape(&first.shape(), "stack needs equal sizes")).collect();
    // Eager joins the parts along the dim that follows the new one, and then splits that.
    let joined = (dim < first.rank()).then(|| first.shape_with(dim, first.size(dim) * parts.len() as i64));
    let strides = joined.and_then(|shape| strides_of_joined(op, &shape)).map(|mut strides| {
        strides.insert(dim, &strides[dim] * first.size(dim));
        strides
    });
    Ok(Output::Fresh(Value::stack(&parts, dim), strides))
}

fn promoted<'g>(op: &Call<'_, 'g>) -> Result<Vec<Value<'g>>, Fault> {
    let parts = op.values("tensors");
    let dtype = parts.iter().map(|part| part.dtype()).reduce(promote);
    let dtype = dtype.ok_or_else(|| Fault::invalid("expected a non-empty list of tensors"))?;
    Ok(parts.into_iter().map(|part| part.cast(dtype)).collect())
}

/// Adds leading dims of size 1, up to `rank`.
pub(super) fn with_rank(x: Value, rank: usize) -> Value {
    (x.rank()..rank).fold(x, |x, _| x.unsqueeze(0))
}

fn cat(mut parts: Vec<Value>, dim: i64) -> Result<Value, Fault> {
    require(parts.iter().all(|part| part.rank() > 0), "a zero-dimensional tensor cannot be concatenated")?;
    // An empty 1-d tensor joins anything.
    let first = parts[0];
    parts.retain(|part| part.shape() != [Size::of(0)]);
    let Some(rank) = parts.first().map(|part| part.rank()) else { return Ok(first) };
    require(parts.iter().all(|part| part.rank() == rank), "tensors must have the same number of dimensions")?;
    Ok(Value::concat(&parts, wrap_dim(dim, rank)?))
}

fn roll<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (shifts, dims) = (op.sizes("shifts"), op.ints("dims")?);
    require(shifts.len() == dims.len().max(1), "shifts and dimensions must align")?;
    let mut x = if dims.is_empty() { op.input().flatten() } else { with_rank(op.input(), 1) };
    for (at, shift) in shifts.iter().enumerate() {
        let dim = wrap_dim(dims.get(at).copied().unwrap_or(0), x.rank())?;
        let wrapped = shift.modulo(x.size(dim).larger(1));
        let rest = x.size(dim) - &wrapped;
        x = Value::concat(&[x.narrow(dim, &rest, wrapped), x.narrow(dim, 0, rest)], dim);
    }
    Ok(x.reshape(&op.input().shape()))
}

fn repeat(x: Value, counts: Vec<Size>) -> Value {
    let x = with_rank(x, counts.len());
    let skipped = x.rank() - counts.len();
    (skipped..).zip(counts).fold(x, |x, (dim, count)| {
        let spread = x.unsqueeze(dim);
        spread.expand(&spread.shape_with(dim, &count)).reshape(&x.shape_with(dim, x.size(dim) * count))
    })
}

/// Each slice along `dim`, `count` times in a row.
pub(super) fn each_repeated(x: Value, dim: usize, count: Size) -> Value {
    let spread = x.unsqueeze(dim + 1);
    spread.expand(&spread.shape_with(dim + 1, &count)).reshape(&x.shape_with(dim, x.size(dim) * count))
}

fn repeat_interleave<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let x = match (op.has("self"), op.has("dim")) {
        (false, _) => op.builder.iota(&op.input().element_count()).cast(op.input().dtype()),
        (_, false) => op.input().flatten(),
        _ => with_rank(op.input(), 1),
    };
    let dim = if op.has("dim") { op.dim("dim", x.rank())? } else { 0 };
    if !op.is_tensor("repeats") {
        return Ok(each_repeated(x, dim, op.shape("repeats").remove(0)));
    }
    let counts = op.value("repeats");
    op.require_dtype(counts.dtype(), matches!(counts.dtype(), DType::Int32 | DType::Int64))?;
    let counts = counts.cast(DType::Int64).expand(&[x.size(dim)]);
    counts.ge(0).assert("repeats can not be negative");
    let sum = counts.max(0).sum(&[0]).reshape(&[]);
    let total = if op.has("output_size") { op.shape("output_size").remove(0) } else { sum.read_size(0, i64::MAX) };
    sum.eq(sum.number(&total)).assert("output_size is not the sum of the repeats");
    Ok(x.slices_at(dim, run_numbers(counts.scan(Combine::Sum, 0), &total)))
}

fn diff<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    require(op.input().rank() > 0 && op.int("n")? >= 0, "diff expects a dimension, and an order of at least 0")?;
    let (dim, names) = (op.dim("dim", op.input().rank())?, ["prepend", "self", "append"]);
    let parts = names.iter().filter(|&&name| op.has(name) && (name == "self" || op.int("n") != Ok(0)));
    let mut x = cat(parts.map(|name| op.converted(name, op.result_type(&names))).collect(), dim as i64)?;
    for _ in 0..i128::from(op.int("n")?).min(x.size(dim).bounds().1) {
        let length = (x.size(dim) - 1).larger(0);
        let [earlier, later] =
            [Size::of(0), x.size(dim).smaller(1)].map(|start| x.widened().narrow(dim, start, &length));
        x = if x.dtype() == DType::Bool { later ^ earlier } else { (later - earlier).cast(x.dtype()) };
    }
    Ok(x)
}
