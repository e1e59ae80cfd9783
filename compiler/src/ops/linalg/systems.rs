//! Linear systems, inverses, and Cholesky's factor.

use tensorcert_program::Fault;

use super::lu::singular_step;
use super::{by_columns, square};
use crate::call::{Call, Lowered, Output, require};
use crate::graph::{Combine, Primitive, Value};

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let gives_info = op.name.ends_with("_ex");
    let checks = !gives_info || op.flag("check_errors")?;
    let (result, info) = match op.name.trim_end_matches("_ex") {
        "linalg_cholesky" | "cholesky" => {
            let is_upper = op.flag("upper")?;
            let as_lower = |x: Value<'g>| if is_upper { x.transposed() } else { x };
            let a = as_lower(square(op)?);
            let factor = a.builder.add(Primitive::Cholesky, &[a], a.dtype(), a.shape());
            let is_positive = factor.diagonal().gt(0);
            if checks {
                is_positive.assert("the input is not positive-definite");
            }
            (as_lower(factor), (!is_positive).first_true())
        }
        "linalg_inv" => {
            let a = square(op)?;
            (solved(a, a.identity(), checks), singular_step(a))
        }
        "linalg_solve" => (system(op, |a, b| solved(a, b, checks))?, singular_step(square(op)?)),
        "linalg_solve_triangular" => return triangular(op).map(|x| Some(by_columns(x))),
        _ => return Ok(None),
    };
    Ok(Some(if gives_info { Output::Several(vec![by_columns(result), info.into()]) } else { by_columns(result) }))
}

fn solved<'g>(a: Value<'g>, b: Value<'g>, checks: bool) -> Value<'g> {
    let x = a.solve(b);
    let is_finite =
        |matrix: Value<'g>| matrix.is_finite().reduce(Combine::Min, &[matrix.rank() - 2, matrix.rank() - 1]);
    if checks {
        (is_finite(x) | !is_finite(a) | !is_finite(b)).assert("the input matrix is singular");
    }
    x
}

/// `solve` gets the system with the matrix on the left.
fn system<'g>(op: &Call<'_, 'g>, solve: impl Fn(Value<'g>, Value<'g>) -> Value<'g>) -> Result<Value<'g>, Fault> {
    let (a, b, is_left) = (square(op)?, op.value("B"), op.flag("left")?);
    require(a.dtype() == b.dtype() && b.rank() > 0, "B must be a vector or matrix of A's dtype")?;
    if b.rank() == 1 || b.shape() == a.shape()[..a.rank() - 1] {
        require(is_left, "a vector B needs left=True")?;
        let x = solve(a, b.as_column());
        return Ok(x.squeeze(&[x.rank() - 1]));
    }
    Ok(if is_left { solve(a, b) } else { solve(a.transposed(), b.transposed()).transposed() })
}

fn triangular<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (a, b, is_left) = (square(op)?, op.value("B"), op.flag("left")?);
    require(a.dtype() == b.dtype() && b.rank() >= 2, "B must be a matrix of A's dtype")?;
    let [a, b] = [a, b].map(|x| if is_left { x } else { x.transposed() });
    let a = if op.flag("unitriangular")? { a.unless(a.offsets().eq(0), 1) } else { a };
    let x = if op.flag("upper")? == is_left {
        a.upper().solve_upper(b)
    } else {
        a.when(a.offsets().le(0), 0).solve_lower(b)
    };
    Ok(if is_left { x } else { x.transposed() })
}
