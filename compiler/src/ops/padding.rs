//! Padding with a constant, or with the tensor's own elements.

use tensorcert_program::Fault;

use crate::call::{Call, Lowered, Output, require};
use crate::graph::Value;
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let (mode, amounts) = match op.name {
        "constant_pad_nd" => ("constant", op.sizes("pad")),
        "pad" => (op.text("mode").unwrap_or("constant"), op.sizes("pad")),
        "reflection_pad1d" | "reflection_pad2d" | "reflection_pad3d" => ("reflect", op.sizes("padding")),
        "replication_pad1d" | "replication_pad2d" | "replication_pad3d" => ("replicate", op.sizes("padding")),
        _ => return Ok(None),
    };
    let (x, padded) = (op.input(), amounts.len() / 2);
    require(amounts.len() % 2 == 0 && padded <= x.rank(), "padding must give two amounts for each padded dim")?;
    let mut edges = (0..x.rank()).rev().zip(amounts.as_chunks().0);
    if mode == "constant" {
        // What only cuts is a copy of a slice.
        let only_cuts = amounts.iter().all(|amount| amount.typical() <= 0);
        let padded = with_constant(op, edges)?;
        return Ok(Some(if only_cuts { op.in_operand_order(padded) } else { op.in_input_format(padded) }));
    }
    require(!op.has("value") || op.float("value")? == 0.0, "this padding mode doesn't take in a value")?;
    let fits = (1..=3).contains(&padded) && (1..=2).contains(&(x.rank() - padded));
    require(fits, "this padding mode takes one or two dims before those that it pads")?;
    let padded =
        edges.try_fold(x.widened_for_gradients(), |x, (dim, amounts)| with_own_elements(x, mode, dim, amounts))?;
    let padded = padded.cast(x.dtype());
    Ok(Some(if mode == "circular" { padded.into() } else { op.in_input_format(padded) }))
}

fn with_constant<'a, 'g>(
    op: &Call<'_, 'g>,
    edges: impl Iterator<Item = (usize, &'a [Size; 2])>,
) -> Result<Value<'g>, Fault> {
    let x = op.input();
    let (mut leading, mut shape) = (vec![Size::of(0); x.rank()], x.shape());
    for (dim, [before, after]) in edges {
        let kept = &shape[dim] + before.smaller(0) + after.smaller(0);
        op.builder.require_at_most(0, kept, "negative padding removes more than there is");
        (leading[dim], shape[dim]) = (before.clone(), &shape[dim] + before + after);
    }
    let fill = if op.has("value") { op.element("value", x.dtype())? } else { op.builder.full(0, x.dtype(), &[]) };
    Ok(x.pad(&leading, &shape, fill))
}

fn with_own_elements<'g>(
    x: Value<'g>,
    mode: &str,
    dim: usize,
    [before, after]: &[Size; 2],
) -> Result<Value<'g>, Fault> {
    let (builder, length) = (x.builder, x.size(dim));
    let total = &length + before + after;
    builder.require_at_most(1, length.smaller(&total), "the input or the output is too small to pad");
    builder.take_fault()?;
    let (at, last) = (builder.iota(&total) - builder.size(before), builder.size(&(&length - 1)));
    let source = match mode {
        "replicate" => at.max(0).min(last),
        "reflect" => {
            builder.require_at_most(before.larger(after), &length - 1, "the padding must be less than the dimension");
            last - (last - at.abs()).abs()
        }
        // It wraps around what negative padding leaves.
        "circular" => {
            let (first, kept) = ((-before).larger(0), &length + before.smaller(0) + after.smaller(0));
            builder.require_at_most(before.larger(after), &kept, "the padding wraps around more than once");
            (at + builder.size(&(&kept - &first))) % builder.size(&kept) + builder.size(&first)
        }
        _ => return Err(Fault::invalid("unrecognised padding mode")),
    };
    Ok(x.slices_at(dim, source))
}
