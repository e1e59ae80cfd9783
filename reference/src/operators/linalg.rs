//! Factorizations and the functions of a matrix, whose error goes by a norm of the result.

use tch::Tensor;

use super::Accuracy::{Inherited, Movement};
use super::Flaw::Mistaken;
use super::entry::{calling_others, stable};
use super::{Entry, Scale, Terms};
use crate::choice::{Openness, Vectors};
use crate::values::Arguments;

const SOLVERS: &str = "_cholesky_solve_helper _linalg_solve_ex cholesky_inverse cholesky_solve linalg_cholesky \
    linalg_cholesky_ex linalg_inv linalg_inv_ex linalg_ldl_solve linalg_lu_solve linalg_solve linalg_solve_triangular \
    triangular_solve";
const BY_STEPS: &str = "geqrf linalg_householder_product linalg_ldl_factor_ex linalg_lu linalg_lu_factor_ex ormqr";
const BY_ROTATIONS: &str =
    "_linalg_eigvals linalg_eig linalg_eigvals linalg_matrix_exp linalg_matrix_sqrth linalg_polar";

/// A singular value that is fewer roundoffs of the greatest may as well be 0.
const NEGLIGIBLE: f64 = 200.0;

fn of_each_row(of: &Scale) -> Tensor {
    of.sizes.square().mean_dim(-1, true, None).sqrt() * of.gathered
}

fn of_the_largest_in_a_row(of: &Scale) -> Tensor {
    of.sizes.amax([-1].as_slice(), true) * of.gathered
}

/// A result with fewer dims than the operand has a vector for each matrix.
fn of_the_largest_in_a_matrix(of: &Scale) -> Tensor {
    let is_vector = of.sizes.dim() < of.call.tensor_at(0).map_or(0, Tensor::dim);
    of.sizes.amax(if is_vector { &[-1][..] } else { &[-2, -1] }, true) * of.gathered
}

/// The columns of `U` or `Q` past the matrix's rank are any basis of what the others leave. So each of their elements may be
/// as large as its row of them is long.
fn of_a_basis(of: &Scale) -> Tensor {
    let a = of.call.tensor_at(0).expect("a matrix");
    if of.position > 0 {
        return of_the_largest_in_a_row(of);
    }
    let values = a.nan_to_num(0.0, 0.0, 0.0).svd(true, false).1;
    let rank = values
        .gt_tensor(&(values.amax([-1].as_slice(), true) * (NEGLIGIBLE * of.roundoff)))
        .sum_dim_intlist(-1, true, None);
    let is_spare = of.sizes.ones_like().cumsum(-1, None).gt_tensor(&rank.unsqueeze(-1));
    let lengths =
        (1.0_f64 - (&of.sizes * is_spare.logical_not()).square().sum_dim_intlist(-1, true, None)).clamp_min(0).sqrt();
    of_the_largest_in_a_row(of) + lengths * is_spare
}

fn by_rotations(names: &'static str) -> Entry {
    stable(Terms::LongestDim, names).normwise(of_the_largest_in_a_matrix).mixing_elements()
}

/// By default, singular values below so many epsilons of the greatest count as 0, unless there is an absolute cutoff.
fn of_a_cutoff(call: Arguments) -> f64 {
    let is_absolute =
        call.flag("atol") || call.tensor("atol").is_some_and(|atol| atol.gt(0).all().int64_value(&[]) != 0);
    let sizes = call.tensor_at(0).map(Tensor::size).unwrap_or_default();
    if is_absolute { 0.0 } else { sizes.into_iter().rev().take(2).max().unwrap_or(0) as f64 }
}

/// Each of its vectors may be negated, or if complex turned by any phase.
fn into_vectors(name: &'static str, vectors: Vectors) -> Entry {
    stable(Terms::LastSize(0), name)
        .normwise(of_the_largest_in_a_row)
        .mixing_elements()
        .leaving_open(Openness::Signs(vectors))
}

pub(super) fn entries() -> Vec<Entry> {
    vec![
        stable(Terms::LastSize(0), SOLVERS).normwise(of_each_row),
        stable(Terms::LongestDim, BY_STEPS).normwise(of_the_largest_in_a_matrix),
        by_rotations(BY_ROTATIONS),
        by_rotations("linalg_lstsq").with_epsilon("rcond", of_a_cutoff),
        by_rotations("linalg_pinv").with_epsilon("rtol", of_a_cutoff),
        Entry::new(Inherited, "linalg_matrix_rank").with_epsilon("rtol", of_a_cutoff),
        Entry::new(Movement, "lu_unpack"),
        stable(Terms::LastSize(0), "_linalg_det")
            .wrapped_by("linalg_det")
            .wrong(Mistaken, "return torch.linalg.lu_factor_ex(A).LU.diagonal(0, -2, -1).prod(-1)"),
        // The relative error of the determinant is the absolute error of its logarithm.
        stable(Terms::LastSize(0), "_linalg_slogdet")
            .wrapped_by("linalg_slogdet")
            .normwise(|of| Tensor::from(of.gathered)),
        into_vectors("_linalg_eigh", Vectors::Columns).wrapped_by("linalg_eigh"),
        stable(Terms::LastSize(0), "_linalg_svd").normwise(of_a_basis).mixing_elements().wrapped_by("linalg_svdvals"),
        into_vectors("linalg_qr linalg_svd", Vectors::RowsAndTheFirstResultsColumns)
            .normwise(of_a_basis)
            .giving_a_basis(),
        into_vectors("svd", Vectors::ColumnsAndTheFirstResults).normwise(of_a_basis).giving_a_basis(),
        calling_others("_trilinear"),
    ]
}
