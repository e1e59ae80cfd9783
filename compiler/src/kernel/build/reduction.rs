//! Reductions and scans.
//!
//! A reduction keeps a row of independent accumulators, so that its inner loop is elementwise: it
//! vectorizes with no licence to reorder floats.

use super::{Emitter, Finish};
use crate::graph::{Combine, NodeId};
use crate::kernel::{Type, Var};
use crate::size::Size;

const LANES: i64 = 32;
/// How many neighbouring results one item computes when memory runs along a kept dim.
const COLUMNS: i64 = 512;

/// Gets the index among the kept sizes, and among the reduced ones.
type Term<'f> = &'f dyn Fn(&mut Emitter, &[Size], &[Size]) -> Var;

/// A loop nest that joins terms.
pub(super) struct Fold<'f> {
    pub kept: Vec<Size>,
    pub reduced: Vec<Size>,
    pub combine: Combine,
    pub ty: Type,
    pub accumulator: Type,
    pub term: Term<'f>,
    pub finish: Finish<'f>,
}

impl Emitter<'_> {
    pub(super) fn accumulator_type(&self, combine: Combine, ty: Type) -> Type {
        let rounds = ty == Type::F32 && matches!(combine, Combine::Sum | Combine::Product);
        if rounds && self.context.capabilities.has_float64() { Type::F64 } else { ty }
    }

    pub(super) fn reduce(&mut self, id: NodeId, combine: Combine, dims: &[usize], finish: Finish) {
        let graph = self.context.graph;
        let (node, source) = (&graph[id], graph[id].inputs[0]);
        let shape = &graph[source].shape;
        // The last reduced dims that are neighbours are walked as one.
        let separate = (1..dims.len()).rfind(|&at| dims[at - 1] + 1 != dims[at]).unwrap_or(0);
        let sizes: Vec<Size> = dims.iter().map(|&dim| shape[dim].clone()).collect();
        let term = |emitter: &mut Emitter, kept: &[Size], reduced: &[Size]| {
            let mut index = kept.to_vec();
            let unflattened =
                reduced[..separate].iter().cloned().chain(reduced[separate].unflatten(&sizes[separate..]));
            dims.iter().zip(unflattened).for_each(|(&dim, at)| index[dim] = at);
            emitter.element(source, &index)
        };
        let reduced = [&sizes[..separate], &[Size::product(&sizes[separate..])]].concat();
        let (ty, kept) = (Type::of(node.dtype), node.shape.clone());
        let fold =
            Fold { kept, reduced, combine, ty, accumulator: self.accumulator_type(combine, ty), term: &term, finish };
        let last_kept = node.shape.iter().rposition(|size| !size.is(1));
        // So few terms, as in a pool's window, would not fill the lanes.
        let is_short = self.context.capabilities.gpu.is_none() && Size::product(&sizes).bounds().1 < LANES.into();
        match last_kept.filter(|&dim| {
            (is_short && node.shape[dim].typical() >= LANES)
                || (self.is_contiguous_along(source, dim) && !self.is_contiguous_along(source, dims[dims.len() - 1]))
        }) {
            Some(dim) => self.fold_columns(&fold, dim),
            None => self.fold_rows(&fold),
        }
    }

    /// One item for each result, with lanes along the last reduced size.
    pub(super) fn fold_rows(&mut self, fold: &Fold) {
        if self.context.capabilities.gpu.is_some() {
            return self.fold_by_block(fold);
        }
        let kept = self.grid(&fold.kept);
        let (length, outer) = fold.reduced.split_last().expect("a reduced size");
        let lanes = if length.bounds().1 < LANES.into() { 1 } else { LANES };
        let ty = fold.accumulator;
        let (partial, identity) = (self.code.local(ty, lanes as usize), self.code.identity(fold.combine, ty));
        self.repeat(lanes, |emitter, lane| emitter.code.set(partial, lane, identity));
        self.repeat_over(outer, &|emitter, outer| {
            emitter.repeat_in_tiles(length, lanes, &|emitter, at, lane| {
                let term = (fold.term)(emitter, &kept, &[&outer[..], &[at]].concat());
                emitter.code.accumulate(partial, lane, fold.combine, term);
            });
        });
        for width in (0..lanes.ilog2()).rev().map(|level| 1_i64 << level) {
            self.repeat(width, |emitter, lane| {
                let other = emitter.code.get(partial, &lane + width);
                emitter.code.accumulate(partial, lane, fold.combine, other);
            });
        }
        let total = self.code.get(partial, 0);
        let total = self.code.convert(total, fold.ty);
        (fold.finish)(self, &kept, total);
    }

    /// One item for each run of results along the kept `dim`, with a lane for each of them.
    pub(super) fn fold_columns(&mut self, fold: &Fold, dim: usize) {
        if self.context.capabilities.gpu.is_some() {
            return self.fold_by_thread(fold);
        }
        let length = &fold.kept[dim];
        let mut tiled = fold.kept.clone();
        tiled[dim] = length.ceil_div(COLUMNS);
        let item = self.flat_grid(&tiled);
        let index = |at: Size| [&item[..dim], &[at], &item[dim + 1..]].concat();
        let ty = fold.accumulator;
        let (partial, identity) = (self.code.local(ty, COLUMNS as usize), self.code.identity(fold.combine, ty));
        self.repeat_in_tile(length, COLUMNS, &item[dim], |emitter, _, lane| emitter.code.set(partial, lane, identity));
        self.repeat_over(&fold.reduced, &|emitter, reduced| {
            emitter.repeat_in_tile(length, COLUMNS, &item[dim], |emitter, at, lane| {
                let term = (fold.term)(emitter, &index(at), &reduced);
                emitter.code.accumulate(partial, lane, fold.combine, term);
            });
        });
        self.repeat_in_tile(length, COLUMNS, &item[dim], |emitter, at, lane| {
            let total = emitter.code.get(partial, lane);
            let total = emitter.code.convert(total, fold.ty);
            (fold.finish)(emitter, &index(at), total);
        });
    }

    pub(super) fn scan(&mut self, id: NodeId, combine: Combine, finish: Finish) {
        let node = &self.context.graph[id];
        let (length, rows) = node.shape.split_last().expect("a dim to scan");
        let (row, ty) = (self.grid(rows), Type::of(node.dtype));
        let running = self.start_running(combine, self.accumulator_type(combine, ty), length);
        self.repeat(length, |emitter, at| {
            let index = [row, vec![at]].concat();
            let term = emitter.element(node.inputs[0], &index);
            emitter.join(running, term);
            let total = emitter.total(running);
            let total = emitter.code.convert(total, ty);
            finish(emitter, &index, total);
        });
    }
}
