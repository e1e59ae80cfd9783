//! A total that one thread builds up term by term.

use super::Emitter;
use crate::graph::{BinaryOp, Combine, CompareOp};
use crate::kernel::{Type, Var};
use crate::size::Size;

/// Up to so many terms, plain additions lose too little to matter.
const SHORT_SUM: i128 = 16;

#[derive(Clone, Copy)]
pub(super) struct Running {
    combine: Combine,
    total: Var,
    /// What rounding has taken from a float32 sum that has no float64 to be kept in.
    lost: Option<Var>,
}

impl Emitter<'_> {
    /// `ty` is the accumulator's.
    pub(super) fn start_running(&mut self, combine: Combine, ty: Type, terms: &Size) -> Running {
        let is_long = terms.bounds().1 > SHORT_SUM;
        let identity = self.code.identity(combine, ty);
        let compensates =
            is_long && combine == Combine::Sum && ty == Type::F32 && !self.context.capabilities.has_float64();
        Running { combine, total: self.code.cell(identity), lost: compensates.then(|| self.code.cell(identity)) }
    }

    pub(super) fn join(&mut self, running: Running, term: Var) {
        let code = &mut self.code;
        let Some(lost) = running.lost else {
            code.accumulate(running.total, 0, running.combine, term);
            return;
        };
        // The two-sum: `error` is exactly what the addition rounded away.
        let old = code.get(running.total, 0);
        let new = code.accumulate(running.total, 0, Combine::Sum, term);
        let of_term = code.binary(BinaryOp::Sub, new, old);
        let of_old = code.binary(BinaryOp::Sub, new, of_term);
        let [a, b] = [(old, of_old), (term, of_term)].map(|(whole, part)| code.binary(BinaryOp::Sub, whole, part));
        let error = code.binary(BinaryOp::Add, a, b);
        code.accumulate(lost, 0, Combine::Sum, error);
    }

    pub(super) fn total(&mut self, running: Running) -> Var {
        let total = self.code.get(running.total, 0);
        running.lost.map_or(total, |lost| {
            let lost = self.code.get(lost, 0);
            // An infinite term leaves NaN there.
            let (is_number, mended) =
                (self.code.compare(CompareOp::Eq, lost, lost), self.code.binary(BinaryOp::Add, total, lost));
            self.code.select(is_number, mended, total)
        })
    }
}
