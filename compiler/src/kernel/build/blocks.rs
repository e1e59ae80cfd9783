//! Sizes that are walked in blocks, and those in tiles.

use super::Emitter;
use crate::size::Size;

#[derive(Clone, Copy)]
pub(super) struct Axis<'a> {
    pub length: &'a Size,
    pub block: i64,
    pub tile: i64,
    /// The length and the block are whole runs of this many, such as the rows of an image.
    run: i64,
}

impl<'a> Axis<'a> {
    /// With the fewest blocks of at most `largest`, then the fewest tiles, and then the most even blocks.
    pub(super) fn new(length: &'a Size, largest: i64, tile: i64, run: i64) -> Self {
        let longest = length.bounds().1.clamp(1, 1 << 24) as u64;
        let step = if run > 1 { run } else { tile };
        let block = (1..=largest / step).map(|steps| (steps * step) as u64).min_by_key(|&block| {
            let tiles = |count: u64| count.div_ceil(tile as u64);
            (longest.div_ceil(block), longest / block * tiles(block) + tiles(longest % block), block)
        });
        Axis { length, block: block.map_or(step, |block| block as i64), tile, run }
    }

    /// A block's size in whole tiles.
    pub(super) fn room(self) -> i64 {
        (self.block as u64).next_multiple_of(self.tile as u64) as i64
    }

    pub(super) fn blocks(self) -> Size {
        self.length.ceil_div(self.block)
    }

    /// How much of a block lies within the size.
    pub(super) fn used(self, block: &Size) -> Size {
        (self.length - block * self.block).smaller(self.block)
    }

    pub(super) fn tiles(self, block: &Size) -> Size {
        self.used(block).ceil_div(self.tile)
    }
}

impl Emitter<'_> {
    /// Gives `body` each position below `length` in one tile of it, and its place in the tile.
    pub(super) fn repeat_in_tile(
        &mut self,
        length: &Size,
        width: i64,
        tile: &Size,
        body: impl FnOnce(&mut Self, Size, Size),
    ) {
        self.repeat((length - tile * width).smaller(width), |emitter, place| {
            let at = emitter.code.named_index(tile * width + &place, length);
            body(emitter, at, place);
        });
    }

    /// The same for every tile. The whole ones have a loop of their own, whose fixed count keeps its lanes in registers.
    pub(super) fn repeat_in_tiles(&mut self, length: &Size, width: i64, body: &dyn Fn(&mut Self, Size, Size)) {
        let (whole, rest) = length.div_mod(&width.into());
        let visit = |emitter: &mut Self, tile: &Size, count: Size| {
            emitter.repeat(count, |emitter, place| {
                let at = emitter.code.named_index(tile * width + &place, length);
                body(emitter, at, place);
            });
        };
        self.repeat(&whole, |emitter, tile| visit(emitter, &tile, width.into()));
        visit(self, &whole, rest);
    }

    /// The same for a block, run by run, so that an index within a run needs no division.
    pub(super) fn repeat_in_block(&mut self, axis: Axis, block: &Size, body: impl FnOnce(&mut Self, Size, Size)) {
        let run = axis.run;
        self.repeat_in_tile(&axis.length.floor_div(run), axis.block / run, block, |emitter, at, place| {
            emitter.repeat(run, |emitter, within| body(emitter, at * run + &within, place * run + within));
        });
    }

    /// The position of a place in a block. Past the end it is the last one, so a whole tile can always be read.
    pub(super) fn nearest_position(&mut self, axis: Axis, block: &Size, place: &Size) -> Size {
        self.code.named_index((block * axis.block + place).smaller(axis.length - 1), axis.length)
    }
}
