//! Gradients of reductions, scans, products of matrices and factorizations.

use super::Step;
use crate::graph::{Combine, Primitive, Value};

/// The share of the gradient that goes to the operand at `position`; `None` if there is no rule here.
pub(super) fn share<'g>(op: &Primitive, position: usize, step: &Step<'_, 'g>) -> Option<Value<'g>> {
    let (g, y) = (step.gradient, step.result);
    Some(match (op, step.inputs, position) {
        (Primitive::Reduce(Combine::Sum, _), &[x], _) => g.expand(&x.shape()),
        (Primitive::Reduce(Combine::Product, dims), &[x], _) => {
            let (is_zero, nonzero) = (x.eq(0), x.unless(x.eq(0), 1));
            let other_zeros = is_zero.cast(x.dtype()).sum(dims) - is_zero.cast(x.dtype());
            g * (nonzero.reduce(Combine::Product, dims) / nonzero).when(other_zeros.eq(0), 0)
        }
        // Ties share the gradient evenly.
        (Primitive::Reduce(Combine::Max | Combine::Min, dims), &[x], _) => {
            let wins = x.eq(y).cast(x.dtype());
            g / wins.sum(dims) * wins
        }
        (Primitive::Scan(Combine::Sum), ..) => sums_from_the_end(g),
        (Primitive::Scan(Combine::Product), &[x], _) => {
            let zeros = x.eq(0).cast(x.dtype()).scan(Combine::Sum, x.rank() - 1);
            let is_first_zero = x.eq(0) & zeros.eq(1);
            let without_it = x.unless(is_first_zero, 1).scan(Combine::Product, x.rank() - 1);
            (sums_from_the_end(g * y) / x).when(zeros.eq(0), sums_from_the_end(g * without_it).when(is_first_zero, 0))
        }
        (Primitive::Matmul, &[_, b], 0) => g.matmul(b.transposed()),
        (Primitive::Matmul, &[a, _], _) => a.transposed().matmul(g),
        (Primitive::Conv { groups, axes }, &[x, weight], 0) => g.by_conv_input(x, weight, groups, axes),
        (Primitive::Conv { groups, axes }, &[x, weight], _) => g.by_conv_weight(x, weight, groups, axes),
        (Primitive::Solve { .. }, &[a, _], 0) => -solve(a.transposed(), g).matmul(y.transposed()),
        (Primitive::Solve { .. }, &[a, _], _) => solve(a.transposed(), g),
        // As in PyTorch, it is symmetric, though only one triangle was read.
        (Primitive::Cholesky, ..) => {
            let [row, column] = [2, 1].map(|back| g.builder.indices_along(&g.shape(), g.rank() - back));
            let inner = y.transposed().matmul(g.when(column.le(row), 0)) * 0.5;
            let symmetric = inner.when(column.le(row), inner.transposed());
            solve(y.transposed(), solve(y.transposed(), symmetric).transposed())
        }
        _ => return None,
    })
}

fn sums_from_the_end(x: Value) -> Value {
    let last = x.rank() - 1;
    x.flip(last).scan(Combine::Sum, last).flip(last)
}

fn solve<'g>(a: Value<'g>, b: Value<'g>) -> Value<'g> {
    a.builder.add(Primitive::Solve { is_upper: false }, &[a, b], a.dtype(), b.shape())
}
