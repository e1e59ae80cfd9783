//! Kernels that write a node element by element.

use super::{Built, Context, Emitter};
use crate::graph::{NodeId, Read};
use crate::kernel::Placement;
use crate::kernel::Type;
use crate::size::{Atom, Size};

/// A transposing kernel's tile has so many rows, and so many groups of lanes along the last dim.
const ROWS: i64 = 64;
const GROUPS: i64 = 8;
const LANES: i64 = 16;
const MOST_STAGED: usize = 2;

/// Reads whose memory runs along another dim than the last. Plain loops would miss a CPU's cache at each of their steps.
struct Crossing {
    dim: usize,
    /// Their indices are in the variables of the written node's dims.
    reads: Vec<(NodeId, Vec<Size>)>,
}

impl Context<'_> {
    pub(crate) fn elementwise(self, id: NodeId, destination: &Placement) -> Built {
        let (mut emitter, shape) = (Emitter::new(self), &self.graph[id].shape);
        let write = |emitter: &mut Emitter, index: &[Size]| {
            let value = emitter.element(id, index);
            emitter.store(destination, index, value);
        };
        let crossing = self.crossing(id);
        if let Some(crossing) = &crossing {
            // A dry run numbers the buffers as plain loops would.
            emitter.block(|emitter| write(emitter, &vec![Size::of(0); shape.len()]));
            emitter.in_tiles(shape, crossing, &write);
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

    fn crossing(self, id: NodeId) -> Option<Crossing> {
        let shape = &self.graph[id].shape;
        let is_long = |dim: usize| shape[dim].bounds().1 >= ROWS.into();
        let last = shape.len().checked_sub(1).filter(|&last| is_long(last) && self.capabilities.gpu.is_none())?;
        (0..last).filter(|&dim| is_long(dim)).find_map(|dim| {
            let whole = Read { node: id, index: Some(self.graph.any_index(id)) };
            let leaves = self.graph.reads(vec![whole], |node| self.placements.contains_key(&node)).leaves;
            let crosses = |(node, index): &(NodeId, Vec<Size>)| {
                let stride = |dim| self.placements[node].position_of(index).stride_of(dim);
                stride(dim).is_some_and(|stride| stride.is(1))
                    && stride(last).is_some_and(|stride| stride.typical() >= LANES)
            };
            let known = leaves.into_iter().filter_map(|read| Some((read.node, read.index?)));
            let reads: Vec<_> = known.filter(crosses).take(MOST_STAGED).collect();
            (!reads.is_empty()).then_some(Crossing { dim, reads })
        })
    }
}

impl Emitter<'_> {
    /// Each item turns a tile of the crossing reads, group by group, and then runs `body` on it row by row.
    fn in_tiles(&mut self, shape: &[Size], Crossing { dim, reads }: &Crossing, body: &dyn Fn(&mut Self, &[Size])) {
        let (dim, last, mut tiled) = (*dim, shape.len() - 1, shape.to_vec());
        let groups = shape[last].ceil_div(LANES);
        (tiled[dim], tiled[last]) = (shape[dim].ceil_div(ROWS), groups.ceil_div(GROUPS));
        let (item, graph) = (self.flat_grid(&tiled), self.context.graph);
        let local =
            |(node, _): &(NodeId, _)| self.code.local(Type::of(graph[*node].dtype), (ROWS * GROUPS * LANES) as usize);
        let locals: Vec<_> = reads.iter().map(local).collect();
        // A row and a group each come with their place in the tile.
        let lanes = |emitter: &mut Self,
                     (row, row_place): (Size, Size),
                     (group, group_place): (Size, Size),
                     is_staging: bool| {
            emitter.repeat_in_tile(&shape[last], LANES, &group, |emitter, column, lane| {
                let (mut index, place) = (item.clone(), (group_place * ROWS + row_place) * LANES + lane);
                (index[dim], index[last]) = (row, column);
                let own = |leaf: &Atom| if let Atom::Index(dim, _) = leaf { Some(index[*dim].clone()) } else { None };
                for ((node, at), &local) in reads.iter().zip(&locals) {
                    let at: Vec<Size> = at.iter().map(|size| size.substitute(&own)).collect();
                    if is_staging {
                        let value = emitter.element(*node, &at);
                        emitter.code.set(local, &place, value);
                    } else {
                        let value = emitter.code.get(local, &place);
                        emitter.remember(*node, &at, value);
                    }
                }
                if !is_staging {
                    body(emitter, &index);
                }
            });
        };
        self.repeat_in_tile(&groups, GROUPS, &item[last], |emitter, group, place| {
            emitter
                .repeat_in_tile(&shape[dim], ROWS, &item[dim], |e, row, at| lanes(e, (row, at), (group, place), true));
        });
        self.repeat_in_tile(&shape[dim], ROWS, &item[dim], |emitter, row, at| {
            emitter.repeat_in_tile(&groups, GROUPS, &item[last], |e, group, place| {
                lanes(e, (row, at), (group, place), false)
            });
        });
    }
}
