//! Writing by index tensors, masks and slices.

use tensorcert_program::{DType, Fault};

use super::copies::strides_like;
use super::division::floor_divide;
use super::indexing::{Indexed, Negative, checked_index, indices_along, list_index, mask_for};
use super::joining::with_rank;
use super::views;
use crate::call::{Call, Lowered, Output, Tensor, require};
use crate::graph::{Combine, Value};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let value = match op.name {
        "index_put" => index_put(op)?,
        "masked_scatter" => return masked_scatter(op).map(|value| Some(value.into())),
        "put" => {
            let (x, index) = (op.input().flatten(), op.value("index").flatten());
            let values = source(op, "source")?.flatten().with_shape(&index.shape(), "each index needs a value");
            let index = checked_index(index, &x.size(0), Negative::FromEnd)?;
            x.scatter(&[index], values, op.flag("accumulate")?.then_some(Combine::Sum))
        }
        "scatter" | "scatter_add" | "scatter_reduce" => scatter(op)?,
        "index_add" | "index_copy" | "index_fill" | "index_reduce" => along_list(op)?,
        "select_scatter" => into_view(op, |x| views::select(op, x))?,
        "slice_scatter" => into_view(op, |x| views::slice(op, x))?,
        "diagonal_scatter" => into_view(op, |x| {
            views::diagonal(x, op.size("offset"), op.dim("dim1", x.rank())?, op.dim("dim2", x.rank())?)
        })?,
        _ => return Ok(None),
    };
    let x = op.tensor("self");
    let starts_as_a_clone =
        !op.name.starts_with("scatter") && !matches!(op.name, "index_add" | "index_copy" | "index_reduce");
    Ok(Some(Output::Fresh(value.reshape(&x.shape), starts_as_a_clone.then(|| strides_like(op, &x)).transpose()?)))
}

/// An argument that must have the dtype of `self`, and must not share the memory that is written.
fn source<'g>(op: &Call<'_, 'g>, name: &str) -> Result<Value<'g>, Fault> {
    require(op.value(name).dtype() == op.input().dtype(), "the source and destination dtypes must match")?;
    let overlaps = op.is_in_place() && op.tensor("self").overlaps(&op.tensor(name));
    require(!overlaps, "the source and the written-to tensor refer to a single memory location")?;
    Ok(op.value(name))
}

fn index_put<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (x, entries, accumulates) = (op.input(), op.optional_values("indices"), op.flag("accumulate")?);
    let skipped = entries.iter().take_while(|entry| entry.is_none()).count();
    // One value under one mask needs no list of positions.
    if let [Some(mask)] = entries[skipped..]
        && let Some(shape) = x.shape().get(skipped..skipped + mask.rank())
        && (mask.dtype() == DType::Bool && op.value("values").element_count().is(1) && !accumulates)
    {
        let mask = (skipped + mask.rank()..x.rank()).fold(mask_for(mask, shape), |mask, _| mask.unsqueeze(mask.rank()));
        return Ok(x.unless(mask, op.value("values").reshape(&[]).cast(x.dtype())));
    }
    let indexed = Indexed::new(x, &entries)?;
    let order = indexed.result_order();
    let shape = indexed.source.gather(&indexed.indices).permute(&order).shape();
    let values = source(op, "values")?.expand(&shape).unpermute(&order);
    Ok(indexed.source.scatter(&indexed.indices, values, accumulates.then_some(Combine::Sum)).unpermute(&indexed.order))
}

fn scatter<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let x = with_rank(op.input(), 1);
    let combine = match (op.name, op.text("reduce")) {
        ("scatter_reduce", _) => None,
        ("scatter_add", _) | (_, Some("add")) => Some(Combine::Sum),
        (_, Some("multiply")) => Some(Combine::Product),
        (_, Some(_)) => return Err(Fault::invalid("reduce argument must be either add or multiply")),
        (_, None) => None,
    };
    if op.value("index").element_count().is(0) {
        return Ok(x);
    }
    let indices = indices_along(op, x)?;
    if !op.has("src") {
        return Ok(x.scatter(&indices, op.element("value", x.dtype())?, combine));
    }
    let mut values = with_rank(source(op, "src")?, 1);
    require(values.rank() == x.rank(), "the source must have as many dimensions as the index")?;
    for (dim, size) in indices[0].shape().iter().enumerate() {
        op.builder.require_at_most(size, values.size(dim), "the index is larger than the source");
        values = values.narrow(dim, 0, size);
    }
    if op.name == "scatter_reduce" {
        reduce_into(op, x, &indices, values)
    } else {
        Ok(x.scatter(&indices, values, combine))
    }
}

/// Joins `values` into `x` as the arguments `reduce` and `include_self` say.
fn reduce_into<'g>(
    op: &Call<'_, 'g>,
    x: Value<'g>,
    indices: &[Value<'g>],
    values: Value<'g>,
) -> Result<Value<'g>, Fault> {
    let (dtype, x, values, includes_self) = (x.dtype(), x.widened(), values.widened(), op.flag("include_self")?);
    let combine = match op.text("reduce") {
        Some("sum" | "mean") => Combine::Sum,
        Some("prod") => Combine::Product,
        Some("amax") => Combine::Max,
        Some("amin") => Combine::Min,
        _ => return Err(Fault::invalid("reduce argument must be either sum, prod, mean, amax or amin")),
    };
    op.require_dtype(dtype, !dtype.is_complex() || matches!(combine, Combine::Sum | Combine::Product))?;
    let cleared =
        |x: Value<'g>, to| if includes_self { x } else { x.scatter(indices, values.like(to).cast(x.dtype()), None) };
    let joined = cleared(x, combine.identity(x.dtype())).scatter(indices, values, Some(combine));
    let added = |base: Value<'g>, terms: Value<'g>| base.scatter(indices, terms, Some(Combine::Sum));
    let result = match combine {
        Combine::Sum if op.text("reduce") == Some("mean") => {
            let count = added(cleared(x.like(1).cast(DType::Int64), 0.into()), values.like(1).cast(DType::Int64));
            match dtype.is_inexact() {
                true => joined / count.cast(x.dtype()),
                false => floor_divide(joined.cast(DType::Int64), count),
            }
        }
        Combine::Sum | Combine::Product => joined,
        // Ties share the gradient.
        Combine::Max | Combine::Min => joined.differentiated_as(|| {
            let (own_wins, wins) = (x.eq(joined), values.eq(joined.gather(indices)));
            let winners = added(cleared(x.when(own_wins, 0), 0.into()), values.when(wins, 0));
            winners / added(own_wins.cast(x.dtype()), wins.cast(x.dtype()))
        }),
    };
    Ok(result.cast(dtype))
}

fn masked_scatter<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    require(op.value("mask").dtype() == DType::Bool, "masked_scatter only supports boolean masks")?;
    let (both, values) = (Value::broadcast(&[op.input(), op.value("mask")]), source(op, "source")?.flatten());
    let taken = both[1].flatten().cast(DType::Int64).scan(Combine::Sum, 0);
    taken.le(taken.number(&values.size(0))).assert("the number of elements of source < number of ones in mask");
    // The place before the first keeps an index out of an empty source.
    let values = values.pad(&[Size::of(1)], &[values.size(0) + 1], op.builder.full(0, values.dtype(), &[]));
    Ok(values.gather(&[taken]).reshape(&both[0].shape()).when(both[1], both[0]))
}

fn along_list<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (x, dim) = (with_rank(op.input(), 1), op.dim("dim", op.input().rank())?);
    require(
        matches!(op.name, "index_add" | "index_reduce") || op.value("index").dtype() == DType::Int64,
        "the index must be int64",
    )?;
    let index =
        list_index(op, &x.size(dim), if op.name == "index_fill" { Negative::FromEnd } else { Negative::Refused })?;
    let rows = || {
        let shape = x.shape_with(dim, index.size(0));
        Ok::<_, Fault>(
            with_rank(source(op, "source")?, 1).with_shape(&shape, "the source does not fit").move_dim(dim, 0),
        )
    };
    let (values, combine) = match op.name {
        "index_fill" => (fill_for_each(op, x, dim, index)?, None),
        "index_copy" => (rows()?, None),
        "index_reduce" => return Ok(reduce_into(op, x.move_dim(dim, 0), &[index], rows()?)?.move_dim(0, dim)),
        _ => (rows()?.widened() * op.operand("alpha", x.dtype()), Some(Combine::Sum)),
    };
    Ok(x.move_dim(dim, 0).scatter(&[index], values, combine).move_dim(0, dim))
}

/// What `index_fill` writes at each index. Autograd counts a repeated index once.
fn fill_for_each<'g>(op: &Call<'_, 'g>, x: Value<'g>, dim: usize, index: Value<'g>) -> Result<Value<'g>, Fault> {
    let value = op.element("value", x.dtype())?;
    if !op.is_tensor("value") || !value.is_differentiable() {
        return Ok(value);
    }
    let turns = op.builder.iota(&index.size(0));
    let last_turns = op.builder.full(0, DType::Int64, &[x.size(dim)]).scatter(&[index], turns, Some(Combine::Max));
    Ok(value.when(last_turns.gather(&[index]).eq(turns).upright(0, x.rank()), value.detached()))
}

/// A copy of `self` with `src` in one of its views.
fn into_view<'g>(op: &Call<'_, 'g>, view: impl Fn(&Tensor) -> Result<Tensor, Fault>) -> Result<Value<'g>, Fault> {
    let copy = op.fresh(op.input());
    let part = view(&copy)?;
    let shape: &[Size] = &part.shape;
    op.write(&part, op.value("src").with_shape(shape, "src must have the size of the slice of self"));
    Ok(op.read(&copy))
}
