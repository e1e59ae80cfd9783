//! Matrix products and convolutions, which are both `[m, k]` by `[k, n]` under some indexing.

use super::Emitter;
use crate::graph::{BinaryOp, CompareOp, Graph, Node, NodeId, Primitive};
use crate::kernel::{Type, Var};
use crate::size::Size;

/// A node seen as a batch of matrix products.
pub(super) struct Contraction<'a> {
    node: &'a Node,
    operands: [&'a Node; 2],
    pub batch: Vec<Size>,
    pub m: Size,
    pub n: Size,
    pub k: Size,
}

impl<'a> Contraction<'a> {
    pub(super) fn new(graph: &'a Graph, id: NodeId) -> Self {
        let (node, shape) = (&graph[id], &graph[id].shape);
        let operands = [&graph[node.inputs[0]], &graph[node.inputs[1]]];
        match &node.op {
            Primitive::Conv { groups, .. } => {
                let (m, n, k) =
                    (shape[1].floor_div(groups), Size::product(&shape[2..]), Size::product(&operands[1].shape[1..]));
                Contraction { node, operands, batch: vec![shape[0].clone(), groups.clone()], m, n, k }
            }
            _ => {
                let (batch, [m, n]) = shape.split_last_chunk().expect("a matrix");
                let k = operands[0].shape[batch.len() + 1].clone();
                Contraction { node, operands, batch: batch.to_vec(), m: m.clone(), n: n.clone(), k }
            }
        }
    }

    /// For each operand, whether its memory runs along the depth.
    pub(super) fn runs_along_depth(&self, emitter: &Emitter) -> [bool; 2] {
        let (operands, last) = (&self.node.inputs, self.node.shape.len() - 1);
        match self.is_conv() {
            true => [true, false],
            false => {
                [emitter.is_contiguous_along(operands[0], last), emitter.is_contiguous_along(operands[1], last - 1)]
            }
        }
    }

    /// The last size of a convolution's result, if it is fixed.
    pub(super) fn image_width(&self) -> Option<i64> {
        self.node.shape.last().filter(|_| self.is_conv())?.constant()
    }

    fn is_conv(&self) -> bool {
        !self.node.op.is_matmul()
    }

    pub(super) fn result_index(&self, batch: &[Size], row: Size, column: Size) -> Vec<Size> {
        match self.is_conv() {
            true => {
                [vec![batch[0].clone(), &batch[1] * &self.m + row], column.unflatten(&self.node.shape[2..])].concat()
            }
            false => [batch, &[row, column]].concat(),
        }
    }

    pub(super) fn left(&self, emitter: &mut Emitter, batch: &[Size], row: Size, depth: Size) -> Var {
        if !self.is_conv() {
            return emitter.element(self.node.inputs[0], &[batch, &[row, depth]].concat());
        }
        let index = [vec![&batch[1] * &self.m + row], depth.unflatten(&self.operands[1].shape[1..])].concat();
        emitter.element(self.node.inputs[1], &index)
    }

    pub(super) fn right(&self, emitter: &mut Emitter, batch: &[Size], depth: Size, column: Size) -> Var {
        let Primitive::Conv { axes, .. } = &self.node.op else {
            return emitter.element(self.node.inputs[1], &[batch, &[depth, column]].concat());
        };
        let filter = &self.operands[1].shape[1..];
        let taps = depth.unflatten(filter);
        let mut index = vec![batch[0].clone(), &batch[1] * &filter[0] + &taps[0]];
        let mut on_grid = None;
        for ((axis, at), tap) in axes.iter().zip(column.unflatten(&self.node.shape[2..])).zip(&taps[1..]) {
            let (position, gap) =
                (at * axis.stride + tap * axis.kernel_dilation - &axis.padding).div_mod(&axis.input_dilation.into());
            index.push(position);
            if !gap.is(0) {
                let gap = emitter.code.index(gap);
                let hits = emitter.code.compare_with(CompareOp::Eq, gap, 0);
                on_grid = Some(on_grid.map_or(hits, |earlier| emitter.code.binary(BinaryOp::And, earlier, hits)));
            }
        }
        emitter.element_or(self.node.inputs[0], &index, on_grid, |e| e.code.literal(Type::of(self.node.dtype), 0))
    }
}
