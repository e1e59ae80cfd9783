//! Matmuls and convolutions on a GPU: a block stages tiles of both operands in shared memory, and each
//! thread keeps a small square of the result in registers.

use super::BLOCK;
use crate::graph::{Combine, NodeId};
use crate::kernel::build::contraction::Contraction;
use crate::kernel::build::{Emitter, Finish};
use crate::kernel::{Type, Var};
use crate::size::Size;

/// The block's threads stand in a square with this side.
const SIDE: i64 = BLOCK.isqrt();
const MAX_DEPTH: i64 = 32;
/// The most rows, or columns, that one thread computes.
const MAX_EACH: i64 = 4;

/// One operand's tile: `depth` rows of `SIDE * each` elements.
struct Staged<'a> {
    shared: Var,
    depth: i64,
    each: i64,
    length: &'a Size,
    first: Size,
    /// Whether the operand's memory runs along the depth.
    is_deep: bool,
}

impl Staged<'_> {
    fn width(&self) -> i64 {
        SIDE * self.each
    }

    /// One spare element in each row spreads a column over the banks of shared memory.
    fn place(&self, step: &Size, across: &Size) -> Size {
        step * (self.width() + 1) + across
    }
}

impl Emitter<'_> {
    pub(in crate::kernel::build) fn contract_in_shared_memory(&mut self, id: NodeId, finish: Finish) {
        let product = Contraction::new(self.context.graph, id);
        let ty = Type::of(self.context.graph[id].dtype);
        let [each_row, each_column] =
            [&product.m, &product.n].map(|size| size.ceil_div(SIDE).bounds().1.clamp(1, MAX_EACH.into()) as i64);
        let blocks = [product.m.ceil_div(SIDE * each_row), product.n.ceil_div(SIDE * each_column)];
        let item = self.flat_grid(&[&product.batch[..], &blocks].concat());
        let (batch, [row_block, column_block]) = item.split_last_chunk().expect("a block");
        let (thread, [left_is_deep, right_is_deep]) = (self.cooperate(BLOCK), product.runs_along_depth(self));
        let row_bytes = (SIDE * (each_row + each_column) + 2) as usize * ty.dtype().bytes();
        let fits = self.context.capabilities.gpu.is_some_and(|gpu| MAX_DEPTH as usize * row_bytes <= gpu.shared_bytes);
        let depth = if fits { MAX_DEPTH } else { MAX_DEPTH / 2 };
        let sides =
            [(each_row, &product.m, row_block, left_is_deep), (each_column, &product.n, column_block, right_is_deep)];
        let [left, right] = sides.map(|(each, length, block, is_deep)| Staged {
            shared: self.shared(ty, depth * (SIDE * each + 1)),
            depth,
            each,
            length,
            first: block * (SIDE * each),
            is_deep,
        });
        let (own_row, own_column) = thread.div_mod(&SIDE.into());
        let (square, zero) = ([Size::of(each_row), Size::of(each_column)], self.code.literal(ty, 0));
        let zeroed = |emitter: &mut Emitter| {
            let local = emitter.code.local(ty, (each_row * each_column) as usize);
            emitter.repeat(each_row * each_column, |emitter, at| emitter.code.set(local, at, zero));
            local
        };
        let sums = zeroed(self);
        self.repeat(product.k.ceil_div(depth), |emitter, round| {
            let first = &round * depth;
            emitter
                .stage(&left, &thread, [&first, &product.k], &|emitter, row, at| product.left(emitter, batch, row, at));
            emitter.stage(&right, &thread, [&first, &product.k], &|emitter, column, at| {
                product.right(emitter, batch, at, column)
            });
            emitter.barrier();
            // Summing each round apart keeps long sums accurate.
            let partial = zeroed(emitter);
            emitter.repeat((&product.k - &first).smaller(depth), |emitter, step| {
                let [rows, columns] = [(&left, &own_row), (&right, &own_column)].map(|(side, own)| {
                    (0..side.each)
                        .map(|at| emitter.code.get(side.shared, side.place(&step, &(own + at * SIDE))))
                        .collect::<Vec<_>>()
                });
                for (at, (&a, &b)) in rows.iter().flat_map(|a| columns.iter().map(move |b| (a, b))).enumerate() {
                    let old = emitter.code.get(partial, at);
                    let new = emitter.code.multiply_add(a, b, old);
                    emitter.code.set(partial, at, new);
                }
            });
            emitter.repeat(each_row * each_column, |emitter, at| {
                let value = emitter.code.get(partial, &at);
                emitter.code.accumulate(sums, at, Combine::Sum, value);
            });
            emitter.barrier();
        });
        self.repeat_over(&square, &|emitter, at| {
            emitter.if_below(&(&left.first + &own_row + &at[0] * SIDE), &product.m, |emitter, row| {
                emitter.if_below(&(&right.first + &own_column + &at[1] * SIDE), &product.n, |emitter, column| {
                    let sum = emitter.code.get(sums, &at[0] * each_column + &at[1]);
                    finish(emitter, &product.result_index(batch, row, column), sum);
                });
            });
        });
    }

    /// Fills a tile, with zeros past the operand's edges. `read` gets a position across and one in depth.
    fn stage(
        &mut self,
        side: &Staged,
        thread: &Size,
        [first, depth]: [&Size; 2],
        read: &dyn Fn(&mut Self, Size, Size) -> Var,
    ) {
        self.repeat(side.depth * side.width() / BLOCK, |emitter, round| {
            // Neighbouring threads read neighbouring memory.
            let (slow, fast) =
                (round * BLOCK + thread).div_mod(&if side.is_deep { side.depth } else { side.width() }.into());
            let (across, step) = if side.is_deep { (slow, fast) } else { (fast, slow) };
            let zero = emitter.code.literal(emitter.code.type_of(side.shared), 0);
            let value = emitter.code.cell(zero);
            emitter.if_below(&(&side.first + &across), side.length, |emitter, across| {
                emitter.if_below(&(first + &step), depth, |emitter, deep| {
                    let element = read(emitter, across, deep);
                    emitter.code.set(value, 0, element);
                });
            });
            let value = emitter.code.get(value, 0);
            emitter.code.set(side.shared, side.place(&step, &across), value);
        });
    }
}
