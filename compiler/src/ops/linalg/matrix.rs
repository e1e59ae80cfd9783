//! A value as a batch of matrices.

use tensorcert_program::DType;

use crate::graph::{Combine, Factorization, Primitive, Value};
use crate::size::Size;

impl<'g> Value<'g> {
    pub(super) fn rows(self) -> Size {
        self.size(self.rank() - 2)
    }

    pub(super) fn columns(self) -> Size {
        self.size(self.rank() - 1)
    }

    pub(super) fn batch(self) -> Vec<Size> {
        self.shape()[..self.rank() - 2].to_vec()
    }

    /// As a 0-d bool.
    pub(super) fn is_tall(self) -> Value<'g> {
        self.builder.size(&self.rows()).gt(self.builder.size(&self.columns()))
    }

    /// Cut, or filled up with zeros.
    pub(super) fn resized(self, rows: &Size, columns: &Size) -> Value<'g> {
        let shape = [self.batch(), vec![rows.clone(), columns.clone()]].concat();
        self.pad(&vec![Size::of(0); self.rank()], &shape, self.builder.full(0, self.dtype(), &[]))
    }

    /// For each element, how far it lies to the right of the diagonal.
    pub(super) fn offsets(self) -> Value<'g> {
        self.builder.iota(&self.columns()) - self.builder.iota(&self.rows()).unsqueeze(1)
    }

    pub(super) fn identity(self) -> Value<'g> {
        self.offsets().eq(0).cast(self.dtype()).expand(&self.shape())
    }

    /// With the diagonal.
    pub(super) fn upper(self) -> Value<'g> {
        self.when(self.offsets().ge(0), 0)
    }

    /// Without the diagonal.
    pub(super) fn below(self) -> Value<'g> {
        self.when(self.offsets().lt(0), 0)
    }

    pub(super) fn unit_lower(self) -> Value<'g> {
        self.when(self.offsets().lt(0), self.identity())
    }

    pub(super) fn symmetrized(self) -> Value<'g> {
        self * 0.5 + self.transposed() * 0.5
    }

    /// These vectors as matrices of one row.
    pub(super) fn as_row(self) -> Value<'g> {
        self.unsqueeze(self.rank() - 1)
    }

    pub(super) fn as_column(self) -> Value<'g> {
        self.unsqueeze(self.rank())
    }

    /// Joins the elements of each of these vectors.
    pub(super) fn joined(self, combine: Combine) -> Value<'g> {
        self.reduce(combine, &[self.rank() - 1]).squeeze(&[self.rank() - 1])
    }

    /// LAPACK's `info`: the position from 1 of the first true element of each of these vectors, or else 0.
    pub(super) fn first_true(self) -> Value<'g> {
        let length = self.size(self.rank() - 1);
        let past_the_end = self.builder.size(&(&length + 1));
        let first = (self.builder.iota(&length) + 1).when(self, past_the_end).joined(Combine::Min);
        first.when(first.lt(past_the_end), 0).cast(DType::Int32)
    }

    /// `x` with `self x = b`. The batches broadcast.
    pub(super) fn solve(self, b: Value<'g>) -> Value<'g> {
        self.solved_by(Primitive::Solve { is_upper: false }, b)
    }

    /// Likewise, for an upper triangle.
    pub(super) fn solve_upper(self, b: Value<'g>) -> Value<'g> {
        self.solved_by(Primitive::Solve { is_upper: true }, b)
    }

    fn solved_by(self, primitive: Primitive, b: Value<'g>) -> Value<'g> {
        let batch = self.builder.broadcast_shapes(&self.batch(), &b.batch());
        self.builder.require_equal(&b.rows(), &self.rows(), "A and B have incompatible shapes");
        let [a, b] = [self, b].map(|x| x.expand(&[&batch[..], &[self.rows(), x.columns()]].concat()));
        self.builder.add(primitive, &[a, b], a.dtype(), b.shape())
    }

    /// Likewise, for a lower triangle. Reversed it is an upper one.
    pub(super) fn solve_lower(self, b: Value<'g>) -> Value<'g> {
        let upside_down = |x: Value<'g>| x.flip(x.rank() - 2);
        upside_down(upside_down(self).flip(self.rank() - 1).solve_upper(upside_down(b)))
    }

    /// `x` with `x upper = self`.
    pub(super) fn over_upper(self, upper: Value<'g>) -> Value<'g> {
        upper.transposed().solve_lower(self.transposed()).transposed()
    }

    /// What stands in the matrices' own rows, and what stands below them.
    pub(super) fn factorized(self, kind: Factorization) -> [Value<'g>; 2] {
        let (dim, added) = (self.rank() - 2, if kind == Factorization::Jacobi { self.rows() } else { Size::of(1) });
        let shape = self.shape_with(dim, self.rows() + &added);
        let both = self.builder.add(Primitive::Factorize(kind), &[self], self.dtype(), shape);
        [both.narrow(dim, 0, self.rows()), both.narrow(dim, self.rows(), added)]
    }

    /// For a factorization in steps: the packed factors, and the vector with a number for each step.
    pub(super) fn factorized_in_steps(self, kind: Factorization) -> [Value<'g>; 2] {
        let [packed, below] = self.factorized(kind);
        [packed, below.narrow(self.rank() - 1, 0, self.rows().smaller(self.columns())).squeeze(&[self.rank() - 2])]
    }
}
