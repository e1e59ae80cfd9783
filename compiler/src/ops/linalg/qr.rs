//! The QR factorization, by Householder's reflections.

use tensorcert_program::Fault;

use super::{by_columns, matrices};
use crate::call::{Call, Lowered, Output, require};
use crate::graph::{Factorization, Value};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    Ok(Some(match op.name {
        "geqrf" => {
            let [packed, scales] = matrices(op)?.factorized_in_steps(Factorization::Qr);
            Output::Several(vec![by_columns(packed), scales.into()])
        }
        "linalg_householder_product" => {
            let (packed, scales) = (matrices(op)?, op.value("tau"));
            require(
                scales.dtype() == packed.dtype() && scales.rank() + 1 == packed.rank(),
                "tau does not fit the input",
            )?;
            op.builder.require_at_most(packed.columns(), packed.rows(), "the input must not be wider than it is tall");
            op.builder.require_at_most(scales.size(scales.rank() - 1), packed.columns(), "tau is too long");
            by_columns(reflected(packed, scales, &packed.columns()))
        }
        "linalg_qr" => Output::Several(in_mode(matrices(op)?, op.text("mode"))?.map(by_columns).into()),
        _ => return Ok(None),
    }))
}

/// The first columns of the product of the reflections. With the reflectors as `V` that is `I − V T Vᵀ`, for a triangular `T`.
fn reflected<'g>(packed: Value<'g>, scales: Value<'g>, columns: &Size) -> Value<'g> {
    let (rows, count) = (packed.rows(), scales.size(scales.rank() - 1));
    let reflectors = packed.resized(&rows, &count).unit_lower();
    let scaled = reflectors.transposed() * scales.as_column();
    let overlaps = scaled.matmul(reflectors);
    let weights =
        overlaps.when(overlaps.offsets().gt(0), overlaps.identity()).solve_upper(scaled.resized(&count, columns));
    let change = reflectors.matmul(weights);
    change.identity() - change
}

/// `Q` with so many columns, and `R` with as many rows.
pub(super) fn qr<'g>(a: Value<'g>, inner: &Size) -> [Value<'g>; 2] {
    let [packed, scales] = a.factorized_in_steps(Factorization::Qr);
    [reflected(packed, scales, inner), packed.resized(inner, &a.columns()).upper()]
}

fn in_mode<'g>(a: Value<'g>, mode: Option<&str>) -> Result<[Value<'g>; 2], Fault> {
    let steps = a.rows().smaller(a.columns());
    let inner = match mode {
        Some("reduced" | "r") => steps.clone(),
        Some("complete") => a.rows(),
        _ => return Err(Fault::invalid("the mode must be 'reduced', 'r' or 'complete'")),
    };
    let [q, r] = qr(a, &inner);
    let differentials = || {
        let (q, r) = (q.detached().resized(&a.rows(), &steps), r.detached().resized(&steps, &a.columns()));
        let change = a.resized(&a.rows(), &steps).over_upper(r.resized(&steps, &steps));
        let within = q.transposed().matmul(change);
        let turn = within.below() - within.below().transposed();
        let of_r = (q.transposed().matmul(a) - turn.matmul(r)).upper();
        let outside = (change - q.matmul(within)).when(a.is_tall(), 0);
        [(q.matmul(turn) + outside).resized(&a.rows(), &inner), of_r.resized(&inner, &a.columns())]
    };
    let q = if mode == Some("r") {
        a.builder.full(0, a.dtype(), &[Size::of(0)])
    } else {
        q.differentiated_as(|| differentials()[0])
    };
    Ok([q, r.differentiated_as(|| differentials()[1])])
}
