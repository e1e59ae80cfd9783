//! Kernels that write a node element by element.

use super::{Built, Context, Emitter};
use crate::graph::NodeId;
use crate::schedule::Placement;
use crate::size::Size;

/// A tile of a transposing kernel: along the memory that it reads, and along the memory that it writes.
const TILE: [i64; 2] = [64, 16];

impl Context<'_> {
    pub(crate) fn elementwise(self, id: NodeId, destination: &Placement) -> Built {
        let (mut emitter, shape) = (Emitter::new(self), &self.graph[id].shape);
        let write = |emitter: &mut Emitter, index: &[Size]| {
            let value = emitter.element(id, index);
            emitter.store(destination, index, value);
        };
        let crossing = emitter.crossing_dim(id);
        if let Some(dim) = crossing {
            emitter.in_tiles(shape, [dim, shape.len() - 1], &write);
        } else {
            let index = emitter.grid(shape);
            write(&mut emitter, &index);
        }
        let mut built = emitter.finish();
        if crossing.is_none() {
            built.kernel.merge_grid_loops();
        }
        built.kernel.is_pointwise = true;
        built
    }
}

impl Emitter<'_> {
    /// A dim along which something is read that does not run along the last. Plain loops would miss a CPU's cache at each step.
    fn crossing_dim(&self, id: NodeId) -> Option<usize> {
        let shape = &self.context.graph[id].shape;
        let is_long = |dim: usize| shape[dim].bounds().1 >= TILE[0].into();
        let last =
            shape.len().checked_sub(1).filter(|&last| is_long(last) && self.context.capabilities.gpu.is_none())?;
        let mut candidates = (0..last).filter(|&dim| is_long(dim)).peekable();
        let mut positions = candidates.peek().map(|_| self.positions_read(id))?;
        positions.retain(|at| at.stride_of(last).is_some_and(|stride| stride.typical() >= TILE[1]));
        candidates.find(|&dim| positions.iter().any(|at| at.stride_of(dim).is_some_and(|stride| stride.is(1))))
    }

    fn in_tiles(&mut self, shape: &[Size], dims: [usize; 2], body: &dyn Fn(&mut Self, &[Size])) {
        let mut tiled = shape.to_vec();
        dims.into_iter().zip(TILE).for_each(|(dim, side)| tiled[dim] = shape[dim].ceil_div(side));
        let item = self.flat_grid(&tiled);
        self.repeat_in_tile(&shape[dims[0]], TILE[0], &item[dims[0]], |emitter, outer, _| {
            emitter.repeat_in_tile(&shape[dims[1]], TILE[1], &item[dims[1]], |emitter, inner, _| {
                let mut index = item.clone();
                (index[dims[0]], index[dims[1]]) = (outer, inner);
                body(emitter, &index);
            });
        });
    }
}
