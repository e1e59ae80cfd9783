//! How many scalar steps a kernel takes at most.

use super::{Expr, Kernel, Statement};
use crate::graph::BinaryOp;
use crate::size::Size;

/// A call of the maths library.
const CALL: f64 = 15.0;

fn most(extent: &Size) -> f64 {
    extent.bounds().1.max(0) as f64
}

fn steps(block: &[Statement]) -> f64 {
    let each = block.iter().map(|statement| match statement {
        Statement::For(counter, body) => most(&counter.extent) * (1.0 + steps(body)),
        Statement::If(_, then, otherwise) => steps(then).max(steps(otherwise)),
        Statement::MultiplyTile(tile) => 5.0 * (tile.rows * tile.columns) as f64 * most(&tile.depth),
        Statement::Let(_, Expr::Unary(op, _)) if op.is_transcendental() => CALL,
        Statement::Let(_, Expr::Binary(BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Rem, ..)) => CALL,
        _ => 1.0,
    });
    each.sum()
}

impl Kernel {
    /// At the largest sizes of its dims.
    pub(crate) fn steps(&self) -> f64 {
        self.grid.iter().map(|counter| most(&counter.extent)).product::<f64>() * steps(&self.body)
    }
}
