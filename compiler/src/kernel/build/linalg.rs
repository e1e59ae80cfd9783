//! Cholesky's factorization, and linear systems. One item handles one matrix of the batch.

use super::matrix::{Matrix, largest_below};
use super::{Built, Context, Emitter};
use crate::graph::{BinaryOp, Combine, NodeId, UnaryOp};
use crate::kernel::{Placement, Type};
use crate::size::Size;

impl Context<'_> {
    pub(crate) fn cholesky(self, id: NodeId, destination: &Placement) -> Built {
        let node = &self.graph[id];
        let (batch, [order, _]) = node.shape.split_last_chunk().expect("a matrix");
        let mut emitter = Emitter::new(self);
        let factor = Matrix { placement: destination, batch: &emitter.flat_grid(batch) };
        let ty = Type::of(node.dtype);
        let wide = emitter.accumulator_type(Combine::Sum, ty);
        // The input's element, less what the columns before it already account for.
        let remainder = |emitter: &mut Emitter, row: &Size, column: &Size| {
            let element = emitter.element(node.inputs[0], &factor.index(row, column));
            let element = emitter.code.convert(element, wide);
            let rest = emitter.code.cell(element);
            emitter.repeat(column, |emitter, earlier| {
                let [a, b] = [row, column].map(|row| factor.get(emitter, row, &earlier));
                let [a, b] = [a, b].map(|value| emitter.code.convert(value, wide));
                let (product, old) = (emitter.code.binary(BinaryOp::Mul, a, b), emitter.code.get(rest, 0));
                let new = emitter.code.binary(BinaryOp::Sub, old, product);
                emitter.code.set(rest, 0, new);
            });
            let rest = emitter.code.get(rest, 0);
            emitter.code.convert(rest, ty)
        };
        emitter.repeat(order, |emitter, row| {
            emitter.repeat(&row, |emitter, column| {
                let (rest, pivot) = (remainder(emitter, &row, &column), factor.get(emitter, &column, &column));
                let (value, zero) = (emitter.code.binary(BinaryOp::Div, rest, pivot), emitter.code.literal(ty, 0));
                factor.set(emitter, &row, &column, value);
                factor.set(emitter, &column, &row, zero);
            });
            let rest = remainder(emitter, &row, &row);
            let pivot = emitter.code.unary(UnaryOp::Sqrt, rest);
            factor.set(emitter, &row, &row, pivot);
        });
        emitter.finish()
    }

    /// Gaussian elimination with partial pivoting. `scratch` has the shape of the system's matrix.
    pub(crate) fn solve(self, id: NodeId, is_upper: bool, destination: &Placement, scratch: &Placement) -> Built {
        let node = &self.graph[id];
        let (batch, [order, columns]) = node.shape.split_last_chunk().expect("a matrix");
        let mut emitter = Emitter::new(self);
        let batch = &emitter.flat_grid(batch);
        let (a, x, zero) =
            (Matrix { placement: scratch, batch }, Matrix { placement: destination, batch }, Size::of(0));
        a.fill_from(&mut emitter, node.inputs[0], &[order.clone(), order.clone()]);
        x.fill_from(&mut emitter, node.inputs[1], &[order.clone(), columns.clone()]);
        let eliminate = |emitter: &mut Emitter, step: Size| {
            let best = largest_below(emitter, a, &step, order);
            a.swap_rows(emitter, [&step, &best], order);
            x.swap_rows(emitter, [&step, &best], columns);
            let pivot = a.get(emitter, &step, &step);
            emitter.repeat(order - &step - 1, |emitter, offset| {
                let row = &step + offset + 1;
                let leading = a.get(emitter, &row, &step);
                let factor = emitter.code.binary(BinaryOp::Div, leading, pivot);
                a.subtract_row(emitter, [&row, &step], factor, &(&step + 1), order);
                x.subtract_row(emitter, [&row, &step], factor, &zero, columns);
            });
        };
        if !is_upper {
            emitter.repeat(order, eliminate);
        }
        emitter.repeat(order, |emitter, done| {
            let step = order - done - 1;
            let pivot = a.get(emitter, &step, &step);
            emitter.repeat(columns, |emitter, column| {
                let value = x.get(emitter, &step, &column);
                let value = emitter.code.binary(BinaryOp::Div, value, pivot);
                x.set(emitter, &step, &column, value);
            });
            emitter.repeat(&step, |emitter, row| {
                let factor = a.get(emitter, &row, &step);
                x.subtract_row(emitter, [&row, &step], factor, &zero, columns);
            });
        });
        emitter.finish()
    }
}
