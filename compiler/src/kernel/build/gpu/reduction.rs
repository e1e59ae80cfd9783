//! Reductions and scans on a GPU. A short one takes a thread, a longer one a warp, and a long one a block.

use super::{BLOCK, WARP};
use crate::graph::{BinaryOp, Combine, NodeId};
use crate::kernel::build::reduction::Fold;
use crate::kernel::build::running::Running;
use crate::kernel::build::{Emitter, Finish};
use crate::kernel::{Expr, Type, Var};
use crate::size::Size;

/// Each thread should have this many terms before more threads join.
const TERMS_EACH: i128 = 8;

/// `None` if one thread does it.
fn threads_for(length: &Size) -> Option<i64> {
    match length.bounds().1 / TERMS_EACH {
        ..8 => None,
        8..256 => Some(WARP),
        _ => Some(BLOCK),
    }
}

impl Emitter<'_> {
    /// One thread for each result, so neighbouring threads read neighbouring columns.
    pub(in crate::kernel::build) fn fold_by_thread(&mut self, fold: &Fold) {
        let kept = self.grid(&fold.kept);
        let running = self.start_running(fold.combine, fold.accumulator, &Size::product(&fold.reduced));
        self.repeat_over(&fold.reduced, &|emitter, reduced| {
            let term = (fold.term)(emitter, &kept, &reduced);
            emitter.join(running, term);
        });
        let total = self.total(running);
        self.finish_fold(fold, &kept, total);
    }

    fn finish_fold(&mut self, fold: &Fold, kept: &[Size], total: Var) {
        let total = self.code.convert(total, fold.ty);
        (fold.finish)(self, kept, total);
    }

    /// An integer that is too wide to be shuffled goes in halves.
    fn shuffled_down(&mut self, value: Var, distance: usize) -> Var {
        let (ty, code) = (self.code.type_of(value), &mut self.code);
        if self.context.capabilities.exchanges(ty.dtype()) {
            return code.define(ty, Expr::ShuffleDown(value, distance));
        }
        let [low, high] = [value, code.with_literal(BinaryOp::ShiftRight, value, 32)].map(|half| {
            let half = code.convert(half, Type::I32);
            let moved = code.define(Type::I32, Expr::ShuffleDown(half, distance));
            code.convert(moved, ty)
        });
        let (low, high) =
            (code.with_literal(BinaryOp::And, low, 0xffff_ffff), code.with_literal(BinaryOp::ShiftLeft, high, 32));
        code.binary(BinaryOp::Or, low, high)
    }

    /// Neighbouring threads read neighbouring terms.
    pub(in crate::kernel::build) fn fold_by_block(&mut self, fold: &Fold) {
        let (length, outer) = fold.reduced.split_last().expect("a reduced size");
        let Some(threads) = threads_for(length) else { return self.fold_by_thread(fold) };
        let (kept, thread) = (self.grid(&fold.kept), self.cooperate(threads));
        let running =
            self.start_running(fold.combine, fold.accumulator, &Size::product(&fold.reduced).ceil_div(threads));
        self.repeat_over(outer, &|emitter, outer| {
            emitter.repeat((length - &thread).ceil_div(threads), |emitter, round| {
                let at = emitter.code.named_index(round * threads + &thread, length);
                let term = (fold.term)(emitter, &kept, &[outer, vec![at]].concat());
                emitter.join(running, term);
            });
        });
        let total = self.total(running);
        let total = self.code.cell(total);
        for distance in (0..WARP.ilog2()).rev().map(|level| 1 << level) {
            let own = self.code.get(total, 0);
            let other = self.shuffled_down(own, distance);
            self.code.accumulate(total, 0, fold.combine, other);
        }
        let warps = (threads > WARP).then(|| self.shared(fold.accumulator, threads / WARP));
        if let Some(warps) = warps {
            let ((warp, lane), own) = (thread.div_mod(&WARP.into()), self.code.get(total, 0));
            self.if_below(&lane, &1.into(), |emitter, _| emitter.code.set(warps, warp, own));
            self.barrier();
        }
        self.if_below(&thread, &1.into(), |emitter, _| {
            if let Some(warps) = warps {
                emitter.repeat(threads / WARP - 1, |emitter, warp| {
                    let other = emitter.code.get(warps, warp + 1);
                    emitter.code.accumulate(total, 0, fold.combine, other);
                });
            }
            let total = emitter.code.get(total, 0);
            emitter.finish_fold(fold, &kept, total);
        });
        // The block's next item writes the same shared memory.
        warps.inspect(|_| self.barrier());
    }

    /// Each thread takes a run of the row: it shares the run's total, and then scans it from the totals before.
    pub(in crate::kernel::build) fn scan_by_block(&mut self, id: NodeId, combine: Combine, finish: Finish) {
        let node = &self.context.graph[id];
        let (length, rows) = node.shape.split_last().expect("a dim to scan");
        let Some(threads) = threads_for(length) else { return self.scan(id, combine, finish) };
        let (row, thread, ty) = (self.grid(rows), self.cooperate(threads), Type::of(node.dtype));
        let accumulator = self.accumulator_type(combine, ty);
        let (totals, each) = (self.shared(accumulator, threads), length.ceil_div(threads));
        let walk = |emitter: &mut Emitter, running: Running, finish: Finish| {
            emitter.repeat((length - &thread * &each).smaller(&each), |emitter, step| {
                let index = [row.clone(), vec![emitter.code.named_index(&thread * &each + step, length)]].concat();
                let term = emitter.element(node.inputs[0], &index);
                emitter.join(running, term);
                let total = emitter.total(running);
                let total = emitter.code.convert(total, ty);
                finish(emitter, &index, total);
            });
        };
        let own = self.start_running(combine, accumulator, &each);
        walk(self, own, &|_, _, _| {});
        let own = self.total(own);
        self.code.set(totals, &thread, own);
        self.barrier();
        let running = self.start_running(combine, accumulator, length);
        self.repeat(&thread, |emitter, earlier| {
            let total = emitter.code.get(totals, earlier);
            emitter.join(running, total);
        });
        self.barrier();
        walk(self, running, finish);
    }
}
