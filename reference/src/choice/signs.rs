//! The vectors of a factorization. Each is as good negated, or if it is complex turned by any phase. Those that share a
//! value are as good turned in any way within the space that they span.

use tch::Tensor;

use crate::shim::Boxed;
use crate::transfer::dtype_of;

/// Values that differ by fewer epsilons of the greatest may as well be equal.
const CLOSE: f64 = 100.0;

/// Where they lie in the last result.
#[derive(Clone, Copy)]
pub(crate) enum Vectors {
    Columns,
    /// The product of the results stays the same only if both turn.
    RowsAndTheFirstResultsColumns,
    ColumnsAndTheFirstResults,
}

/// For each two of `count` vectors, whether they may mix. Those past the `values` have a value of 0.
fn share_a_value(values: &Tensor, count: i64, epsilon: f64) -> Tensor {
    let values = values.detach().constant_pad_nd([0, count - values.size()[values.dim() - 1]]);
    let gaps = (values.unsqueeze(-1) - values.unsqueeze(-2)).abs();
    gaps.le_tensor(&(values.abs().amax([-1].as_slice(), true).unsqueeze(-1) * (CLOSE * epsilon)))
}

/// The result before the vectors, unless that is QR's `Q`, which is a matrix or left out.
fn values_of(results: &[Boxed]) -> Option<&Tensor> {
    let [values, vectors] = [2, 1].map(|back| results[results.len() - back].tensors()[0]);
    (values.numel() > 0 && values.dim() < vectors.dim()).then_some(values)
}

/// The orthogonal matrix that is nearest to `overlaps`.
fn nearest_turn(overlaps: &Tensor) -> Tensor {
    let (left, _, right) = overlaps.nan_to_num(0.0, 0.0, 0.0).svd(true, true);
    left.matmul(&right.mh())
}

impl Vectors {
    pub(super) fn are_rows(self) -> bool {
        matches!(self, Vectors::RowsAndTheFirstResultsColumns)
    }

    /// Whether they are real, each has a partner, and no value comes near to another or to zero.
    pub(super) fn differ_only_by_sign(self, results: &[Boxed]) -> bool {
        let [first, last] = [0, results.len() - 1].map(|at| results[at].tensors()[0].detach());
        let count = last.size()[last.dim() - if self.are_rows() { 2 } else { 1 }];
        if last.is_complex() || (first.numel() > 0 && first.size().last() != Some(&count)) {
            return false;
        }
        let epsilon = 2.0 * dtype_of(&last).map_or(0.0, |dtype| dtype.epsilon());
        let near = match values_of(results) {
            Some(values) => share_a_value(values, count + 1, epsilon).triu(1),
            None => share_a_value(&last.diagonal(0, -2, -1), count + 1, epsilon).triu(1).select(-1, -1),
        };
        near.any().int64_value(&[]) == 0
    }

    /// Turns the vectors of a replay towards those in `chosen`, and gives them so.
    pub(super) fn follow(self, results: &mut [Boxed], chosen: &Tensor) -> Tensor {
        let last = results.len() - 1;
        let as_rows = |x: &Tensor| if self.are_rows() { x.shallow_clone() } else { x.mh() };
        let own = as_rows(results[last].tensors()[0]);
        let (count, overlaps) =
            (own.size()[own.dim() - 2], as_rows(chosen).to_kind(own.kind()).matmul(&own.detach().mh()));
        let phases = overlaps.diagonal(0, -2, -1).sgn();
        let phases = phases.masked_fill(&phases.abs().gt(0).logical_not(), 1).diag_embed(0, -2, -1);
        let turn = values_of(results).map_or(phases.shallow_clone(), |values| {
            let may_mix = share_a_value(values, count, dtype_of(chosen).map_or(0.0, |dtype| dtype.epsilon()));
            let is_alone = may_mix.sum_dim_intlist(-1, true, None).le(1);
            phases.where_self(&is_alone, &nearest_turn(&(&overlaps * &may_mix)))
        });
        if let (false, Boxed::Tensor(first)) = (matches!(self, Vectors::Columns), &mut results[0])
            && first.numel() > 0
        {
            // A full factorization may have more rows, or more columns, than there are pairs of them.
            let missing = first.size()[first.dim() - 1] - count;
            let identity = |size| Tensor::eye(size, (turn.kind(), turn.device()));
            let back =
                (turn.mh() - identity(count)).constant_pad_nd([0, missing, 0, missing]) + identity(count + missing);
            *first = first.matmul(&back);
        }
        let turned = as_rows(&turn.matmul(&own)).resolve_conj();
        results[last] = Boxed::Tensor(turned.shallow_clone());
        turned.detach().copy()
    }
}
