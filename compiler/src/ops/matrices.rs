//! Operators on the rows, columns and diagonals of matrices.

use tensorcert_program::{DType, Fault};

use super::copies::strides_like;
use super::joining::with_rank;
use super::views::diagonal;
use crate::call::{Call, Lowered, Output, require};
use crate::graph::Value;
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let value = match op.name {
        "tril" | "triu" => {
            let x = op.input();
            require(x.rank() >= 2, "the input tensor must have at least 2 dimensions")?;
            let [row, column] = [2, 1].map(|back| op.builder.indices_along(&x.shape(), x.rank() - back));
            let diagonal = op.converted("diagonal", DType::Int64);
            x.when(if op.name == "tril" { (column - row).le(diagonal) } else { (column - row).ge(diagonal) }, 0)
        }
        "diag" => match op.input().rank() {
            1 => on_a_diagonal(op, op.size("diagonal"), [0, 1])?,
            2 => op.read(&diagonal(&op.tensor("self"), op.size("diagonal"), 0, 1)?),
            _ => return Err(Fault::invalid("diag() takes a 1D or 2D tensor")),
        },
        "diag_embed" => {
            let rank = op.input().rank() + 1;
            on_a_diagonal(op, op.size("offset"), [op.dim("dim1", rank)?, op.dim("dim2", rank)?])?
        }
        "trace" => {
            require(op.input().rank() == 2, "trace: expected a matrix")?;
            let dtype = if op.input().dtype().is_inexact() { op.input().dtype() } else { DType::Int64 };
            let elements = op.read(&diagonal(&op.tensor("self"), Size::of(0), 0, 1)?);
            elements.cast(dtype).widened().sum(&[0]).reshape(&[]).cast(dtype)
        }
        "rot90" => {
            let (x, mut order) = (op.input(), op.input().dims());
            let &[from, to] = &op.dims("dims", x.rank())?[..] else { return Err(Fault::invalid("expected two dims")) };
            order.swap(from, to);
            let turns = op.int("k")?.rem_euclid(4);
            let turned = (0..turns).fold(x, |x, _| x.flip(to).permute(&order));
            // Eager flips a copy, and then transposes that in place.
            let mut strides = strides_like(op, &op.tensor("self"))?;
            if turns % 2 == 1 {
                strides.swap(from, to);
            }
            return Ok(Some(Output::Fresh(turned, (turns > 0).then_some(strides))));
        }
        "kron" => kron(op),
        "cross" | "linalg_cross" => cross(op)?,
        _ => return Ok(None),
    };
    Ok(Some(value.into()))
}

/// Zeros, but for the input's last dim on a diagonal of these two.
fn on_a_diagonal<'g>(op: &Call<'_, 'g>, offset: Size, dims: [usize; 2]) -> Result<Value<'g>, Fault> {
    let (x, mut shape) = (op.input(), op.input().shape());
    let length =
        shape.pop().filter(|_| dims[0] != dims[1]).ok_or_else(|| Fault::invalid("a diagonal needs two dims"))?;
    for dim in [dims[0].min(dims[1]), dims[0].max(dims[1])] {
        shape.insert(dim, &length + offset.larger(-&offset));
    }
    let zeros = op.fresh(op.builder.full(0, x.dtype(), &shape));
    op.write(&diagonal(&zeros, offset, dims[0], dims[1])?, x);
    Ok(op.read(&zeros))
}

fn kron<'g>(op: &Call<'_, 'g>) -> Value<'g> {
    let (dtype, rank) = (op.result_type(&["self", "other"]), op.input().rank().max(op.value("other").rank()));
    let [a, b] = ["self", "other"].map(|name| with_rank(op.converted(name, dtype).widened(), rank));
    let spread = |x: Value<'g>, gap: usize| (0..rank).fold(x, |x, dim| x.unsqueeze(2 * dim + gap));
    let shape: Vec<Size> = (0..rank).map(|dim| a.size(dim) * b.size(dim)).collect();
    (spread(a, 1) * spread(b, 0)).reshape(&shape).cast(dtype)
}

fn cross<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (a, b, dtype) = (op.input(), op.value("other"), op.input().dtype());
    op.require_dtype(dtype, dtype != DType::Bool && dtype == b.dtype())?;
    require(a.rank() == b.rank() && a.rank() > 0, "the inputs must have the same number of dimensions")?;
    let dim = if op.has("dim") {
        op.dim("dim", a.rank())?
    } else {
        a.shape().iter().position(|size| size.is(3)).unwrap_or(0)
    };
    [a, b]
        .iter()
        .for_each(|x| op.builder.require_equal(&x.size(dim), &Size::of(3), "the dimension must have length 3"));
    let turned = |x: Value<'g>, by: i64| x.widened().slices_at(dim, (op.builder.iota(&Size::of(3)) + by) % 3);
    Ok((turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1)).cast(dtype))
}
