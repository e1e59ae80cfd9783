//! Matrix products and convolutions on a CPU.
//!
//! An item computes one block of the result. It copies parts of both operands into local arrays,
//! which is where casts, views and a convolution's padding are paid for once, and then multiplies
//! them in tiles that fit the vector registers.

use super::blocks::Axis;
use super::contraction::Contraction;
use super::{Emitter, Finish};
use crate::graph::NodeId;
use crate::kernel::{Rows, Statement, Tile, Type, Var};
use crate::size::Size;

/// A block's sums and its panel of the right operand lie on the stack, and in the second-level cache.
const BLOCK_SIDE_BYTES: i64 = 1024;
const BLOCK_DEPTH: i64 = 128;
const FEWEST_BLOCK_ROWS: i64 = 64;
/// Blocks get fewer rows until there are so many to share among threads.
const ENOUGH_BLOCKS: i64 = 4;

/// Gets a position across an operand, and one in depth.
type Read<'f> = &'f dyn Fn(&mut Emitter, Size, Size) -> Var;
/// An axis, and the number of a block in it.
type Span<'a> = (Axis<'a>, &'a Size);

impl Emitter<'_> {
    /// By rows, columns and depth.
    fn axes<'p>(&self, product: &'p Contraction, element_bytes: usize) -> [Axis<'p>; 3] {
        let at_most = |size: &Size, limit: i64| size.bounds().1.clamp(1, limit.into()) as i64;
        let (vector_bytes, bytes) = (self.context.capabilities.vector_bytes as i64, element_bytes.max(4) as i64);
        // The widest vectors come with twice the registers.
        let tile_rows = at_most(&product.m, if vector_bytes == 64 { 8 } else { 6 });
        let tile_columns = (at_most(&product.n, 2 * vector_bytes / bytes) as u64).next_power_of_two() as i64;
        let side = BLOCK_SIDE_BYTES / bytes;
        let run = product.image_width().filter(|width| (1..=side).contains(width)).unwrap_or(1);
        let columns = Axis::new(&product.n, side, tile_columns, run);
        let others = (Size::product(&product.batch) * columns.blocks()).typical();
        let mut rows = Axis::new(&product.m, side, tile_rows, 1);
        while rows.block >= 2 * FEWEST_BLOCK_ROWS && others.saturating_mul(rows.blocks().typical()) < ENOUGH_BLOCKS {
            rows = Axis::new(&product.m, rows.block / 2, tile_rows, 1);
        }
        [rows, columns, Axis::new(&product.k, BLOCK_DEPTH, 1, 1)]
    }

    pub(super) fn contract(&mut self, id: NodeId, finish: Finish) {
        let graph = self.context.graph;
        let (product, ty) = (Contraction::new(graph, id), Type::of(graph[id].dtype));
        let [rows, columns, depth] = self.axes(&product, graph[id].dtype.bytes());
        let item = self.flat_grid(&[&product.batch[..], &[rows.blocks(), columns.blocks()]].concat());
        let (batch, [row_block, column_block]) = item.split_last_chunk().expect("a block");
        let [_, is_right_deep] = product.runs_along_depth(self);
        // Buffers are numbered by first use. The left operand's come first, so that a plan reads the same on every target.
        self.block(|emitter| _ = product.left(emitter, batch, Size::of(0), Size::of(0)));
        let width = columns.room();
        let [strip, panel, sums] = [rows.tile * depth.block, depth.block * width, rows.room() * width]
            .map(|length| self.code.local(ty, length as usize));
        let zero = self.code.literal(ty, 0);
        self.repeat(rows.tiles(row_block) * rows.tile * width, |emitter, at| emitter.code.set(sums, at, zero));
        self.repeat(depth.blocks(), |emitter, depth_block| {
            let pack = if is_right_deep { Self::pack_transposed } else { Self::pack };
            let right: Read = &|emitter, column, at| product.right(emitter, batch, at, column);
            pack(emitter, panel, (columns, column_block), (depth, &depth_block), right);
            emitter.repeat(rows.tiles(row_block), |emitter, row_tile| {
                let left: Read = &|emitter, row, at| product.left(emitter, batch, row, at);
                emitter.pack_strip(
                    strip,
                    (rows, row_block),
                    (&(&row_tile * rows.tile), rows.tile),
                    (depth, &depth_block),
                    left,
                );
                emitter.repeat(columns.tiles(column_block), |emitter, column_tile| {
                    let first_column = column_tile * columns.tile;
                    let operands = [
                        Rows { local: sums, offset: row_tile * rows.tile * width + &first_column, stride: width },
                        Rows { local: strip, offset: Size::of(0), stride: depth.block },
                        Rows { local: panel, offset: first_column, stride: width },
                    ];
                    let tile =
                        Tile { operands, rows: rows.tile, columns: columns.tile, depth: depth.used(&depth_block) };
                    emitter.code.block.push(Statement::MultiplyTile(Box::new(tile)));
                });
            });
        });
        self.repeat_in_block(rows, row_block, |emitter, row, local_row| {
            emitter.repeat_in_block(columns, column_block, |emitter, column, local_column| {
                let sum = emitter.code.get(sums, local_row * width + local_column);
                finish(emitter, &product.result_index(batch, row, column), sum);
            });
        });
    }

    /// Fills the panel with a row of columns for each step in depth. The last tile is multiplied whole, so it is filled up.
    fn pack(&mut self, panel: Var, (columns, block): Span, (depth, depth_block): Span, read: Read) {
        let (used, zero) = (columns.used(block), self.code.literal(self.code.type_of(panel), 0));
        self.repeat_in_block(depth, depth_block, |emitter, at, step| {
            let start = step * columns.room();
            emitter.repeat_in_block(columns, block, |emitter, column, place| {
                let value = read(emitter, column, at);
                emitter.code.set(panel, &start + place, value);
            });
            emitter.repeat(columns.tiles(block) * columns.tile - &used, |emitter, spare| {
                emitter.code.set(panel, start + &used + spare, zero)
            });
        });
    }

    /// The same for an operand whose memory runs along the depth. A tile's columns at a time are read that way, and then turned.
    fn pack_transposed(&mut self, panel: Var, (columns, block): Span, (depth, depth_block): Span, read: Read) {
        let group = columns.tile;
        let staged = self.code.local(self.code.type_of(panel), (group * depth.block) as usize);
        self.repeat(columns.tiles(block), |emitter, tile| {
            let first = tile * group;
            emitter.pack_strip(staged, (columns, block), (&first, group), (depth, depth_block), read);
            emitter.repeat(depth.used(depth_block), |emitter, step| {
                emitter.repeat(group, |emitter, place| {
                    let value = emitter.code.get(staged, &place * depth.block + &step);
                    emitter.code.set(panel, step * columns.room() + first + place, value);
                });
            });
        });
    }

    /// Fills a strip with a run along the depth for each of `count` places in a block, from `first` on.
    fn pack_strip(
        &mut self,
        strip: Var,
        (axis, block): Span,
        (first, count): (&Size, i64),
        (depth, depth_block): Span,
        read: Read,
    ) {
        self.repeat(count, |emitter, place| {
            let across = emitter.nearest_position(axis, block, &(first + &place));
            emitter.repeat_in_block(depth, depth_block, |emitter, at, step| {
                let value = read(emitter, across, at);
                emitter.code.set(strip, place * depth.block + step, value);
            });
        });
    }
}
