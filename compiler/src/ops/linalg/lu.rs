//! The LU factorization, and determinants.

use tensorcert_program::{DType, Fault};

use super::{by_columns, matrices, square};
use crate::call::{Call, Lowered, Output, require};
use crate::graph::{Combine, Factorization, Value};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    Ok(Some(match op.name {
        "linalg_lu_factor" | "linalg_lu_factor_ex" => {
            require(op.flag("pivot")?, "LU without pivoting is not implemented on the CPU")?;
            let (a, gives_info) = (matrices(op)?, op.name.ends_with("_ex"));
            let lu = Lu::of(a);
            if !gives_info || op.flag("check_errors")? {
                singular_step(a).eq(0).assert("a pivot is zero");
            }
            let results = [
                by_columns(lu.packed.differentiated_as(|| lu.differential(a))),
                (lu.swaps + 1).cast(DType::Int32).into(),
            ];
            Output::Several(results.into_iter().chain(gives_info.then(|| singular_step(a).into())).collect())
        }
        "lu_unpack" => unpacked(op)?,
        "linalg_det" => {
            let a = square(op)?;
            let lu = Lu::of(a);
            let determinant = |pivots: Value<'g>| pivots.joined(Combine::Product) * lu.parity();
            // A tiny pivot in place of a zero one leaves the cofactors nearly as they are.
            let nonzero = || lu.packed.unless(a.offsets().eq(0) & lu.packed.eq(0), a.dtype().epsilon());
            let slope = || lu.relative_change(a, nonzero()) * determinant(nonzero().diagonal()).detached();
            determinant(lu.packed.diagonal()).differentiated_as(slope).into()
        }
        "linalg_slogdet" => {
            let a = square(op)?;
            let lu = Lu::of(a);
            let pivots = lu.packed.diagonal();
            let signs = pivots.like(1).when(pivots.gt(0), pivots.like(-1).when(pivots.lt(0), 0));
            let logarithm =
                pivots.abs().log().joined(Combine::Sum).differentiated_as(|| lu.relative_change(a, lu.packed));
            [signs.joined(Combine::Product) * lu.parity(), logarithm].into()
        }
        _ => return Ok(None),
    }))
}

/// The step from 1 at which elimination finds no pivot, or else 0.
pub(super) fn singular_step(a: Value<'_>) -> Value<'_> {
    let steps = a.rows().smaller(a.columns());
    Lu::of(a).packed.resized(&steps, &steps).diagonal().eq(0).first_true()
}

struct Lu<'g> {
    packed: Value<'g>,
    /// For each step, the row from 0 that it swapped its own with.
    swaps: Value<'g>,
}

/// The matrix `P` with `A = P L U`. Each swap is a permutation, and a scan composes them.
fn permutation<'g>(swaps: Value<'g>, rows: &Size, dtype: DType) -> Value<'g> {
    let (builder, last) = (swaps.builder, swaps.rank() - 1);
    // A first swap of no row keeps the scan from being empty.
    let before: Vec<Size> = (0..=last).map(|dim| Size::of((dim == last).into())).collect();
    let count = swaps.size(last) + 1;
    let others = swaps.pad(&before, &swaps.shape_with(last, &count), builder.full(-1, DType::Int64, &[])).as_column();
    let (own, row) = ((builder.iota(&count) - 1).as_column(), builder.iota(rows));
    let each = others.when(row.eq(own), own.when(row.eq(others), row));
    let order = each.scan_by(last, |earlier, later| earlier.along(last + 1, later)).narrow(last, count - 1, 1);
    row.as_column().eq(order).cast(dtype)
}

impl<'g> Lu<'g> {
    fn of(a: Value<'g>) -> Self {
        let [packed, swaps] = a.factorized_in_steps(Factorization::Lu);
        Lu { packed, swaps: swaps.cast(DType::Int64) }
    }

    fn parity(&self) -> Value<'g> {
        let has_swapped = self.swaps.ne(self.swaps.builder.iota(&self.swaps.size(self.swaps.rank() - 1)));
        (1.0 - has_swapped.cast(self.packed.dtype()) * 2.0).joined(Combine::Product)
    }

    fn permuted(&self, a: Value<'g>) -> Value<'g> {
        permutation(self.swaps, &a.rows(), a.dtype()).transposed().matmul(a)
    }

    /// The differential of the determinant's logarithm: the trace of `A⁻¹ dA`.
    fn relative_change(&self, a: Value<'g>, packed: Value<'g>) -> Value<'g> {
        let packed = packed.detached();
        packed.upper().solve_upper(packed.unit_lower().solve_lower(self.permuted(a))).diagonal().joined(Combine::Sum)
    }

    fn differential(&self, a: Value<'g>) -> Value<'g> {
        let (rows, columns, steps) = (&a.rows(), &a.columns(), &a.rows().smaller(a.columns()));
        let (packed, change) = (self.packed.detached(), self.permuted(a));
        let (lower, upper) = (packed.resized(rows, steps).unit_lower(), packed.resized(steps, columns).upper());
        let over_upper = change.resized(rows, steps).over_upper(upper.resized(steps, steps));
        let over_lower = lower.resized(steps, steps).solve_lower(change.resized(steps, columns));
        let within = over_lower.resized(steps, steps).over_upper(upper.resized(steps, steps));
        // In the square that both factors share, these forms do not cancel.
        let is_shared = |count: &Size| a.builder.iota(count).lt(a.builder.size(steps));
        let of_lower =
            lower.matmul(within.below()).when(is_shared(rows).as_column(), over_upper - lower.matmul(within.upper()));
        let of_upper = within.upper().matmul(upper).when(is_shared(columns), over_lower - within.below().matmul(upper));
        of_lower.resized(rows, columns).below() + of_upper.resized(rows, columns).upper()
    }
}

fn unpacked<'g>(op: &Call<'_, 'g>) -> Result<Output<'g>, Fault> {
    let (packed, pivots) = (matrices(op)?, op.value("LU_pivots"));
    let (rows, columns) = (packed.rows(), packed.columns());
    let steps = rows.smaller(&columns);
    let nothing = op.builder.full(0, packed.dtype(), &[Size::of(0)]);
    let mut results = [nothing; 3];
    if op.flag("unpack_pivots")? {
        require(pivots.dtype() == DType::Int32, "the pivots must be int32")?;
        let pivots = pivots.with_shape(&[packed.batch(), vec![steps.clone()]].concat(), "each step needs a pivot");
        (pivots.ge(1) & pivots.le(pivots.number(&rows))).assert("a pivot is out of range");
        results[0] = permutation(pivots.cast(DType::Int64) - 1, &rows, packed.dtype());
    }
    if op.flag("unpack_data")? {
        results[1] = packed.resized(&rows, &steps).unit_lower();
        results[2] = packed.resized(&steps, &columns).upper();
    }
    Ok(results.into())
}
