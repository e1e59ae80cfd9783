//! Moves the work that depends on constants alone into a graph of its own, which runs once.

use std::sync::Arc;

use tensorcert_program::{Buffer, DType, Fault, HostTensor};

use super::Counters;
use super::dead_code::only_needed;
use super::rewrite::rewrite;
use crate::graph::{Graph, NodeId, Output, Primitive, View};
use crate::size::Size;

const MAX_SPREAD_ELEMENTS: i64 = 1 << 20;

pub(super) fn run(graph: &Graph, counters: &mut Counters) -> Result<Graph, Fault> {
    let folded = nodes_to_fold(graph);
    counters.add("folded_constants", folded.len());
    let remaining = rewrite(graph, |builder, id, _| {
        let (number, node) = (folded.binary_search(&id).ok()?, &graph[id]);
        let sizes = node.shape.iter().map(|size| size.typical() as usize).collect();
        let unfilled = HostTensor { dtype: node.dtype, sizes, data: Buffer::default() };
        Some(builder.constant(Some(format!("folded {number}")), Arc::new(unfilled)))
    })?;
    let outputs = folded.iter().map(|&node| Output::internal(graph, node)).collect();
    let folding = Graph { nodes: graph.nodes.clone(), constants: graph.constants.clone(), outputs, ..Graph::default() };
    Ok(Graph { folding: (!folded.is_empty()).then(|| Box::new(only_needed(folding, |_| false))), ..remaining })
}

/// Whether doing it at run time costs nothing, or saves memory.
fn is_better_left(graph: &Graph, id: NodeId) -> bool {
    let node = &graph[id];
    match node.op {
        Primitive::View(_) => true,
        Primitive::Cast => node.dtype.bytes() > graph[node.inputs[0]].dtype.bytes(),
        _ => false,
    }
}

/// In order: the last foldable nodes before the graph's varying part, if computing them takes any work.
fn nodes_to_fold(graph: &Graph) -> Vec<NodeId> {
    let mut is_foldable = graph.constant_nodes();
    // Whether a node holds a constant's data, and whether it is as large as it is only by broadcasting.
    let (mut has_data, mut is_spread) = (vec![false; graph.nodes.len()], vec![false; graph.nodes.len()]);
    for (id, node) in graph.ids().zip(&graph.nodes) {
        let widens_int8 =
            node.op == Primitive::Cast && node.dtype.bytes() > 1 && graph[node.inputs[0]].dtype == DType::Int8;
        // Only the assertion before it, which runs later, keeps an index out of an empty tensor.
        let indexes_nothing = matches!(node.op, Primitive::Gather | Primitive::Scatter(_))
            && graph[node.inputs[0]].shape.iter().any(|size| size.is(0));
        is_foldable[id.0] &= !widens_int8 && !indexes_nothing && node.inputs.iter().all(|input| is_foldable[input.0]);
        has_data[id.0] = matches!(node.op, Primitive::Constant(_)) || node.inputs.iter().any(|input| has_data[input.0]);
        let spreads = node.op.is_elementwise() && node.inputs.iter().all(|input| is_spread[input.0]);
        is_spread[id.0] = spreads || matches!(node.op, Primitive::View(View::Expand) | Primitive::Full(_));
    }
    let mut is_needed = vec![false; graph.nodes.len()];
    graph.results().for_each(|id| is_needed[id.0] = true);
    let mut folded = Vec::new();
    for id in graph.ids().rev() {
        let node = &graph[id];
        let is_worthwhile = has_data[id.0] && !node.inputs.is_empty() && !is_better_left(graph, id);
        // Folding an outer product of two vectors would trade a little work for much memory.
        let is_compact = !is_spread[id.0] || Size::product(&node.shape).typical() <= MAX_SPREAD_ELEMENTS;
        if is_needed[id.0] && is_foldable[id.0] && is_worthwhile && is_compact {
            folded.push(id);
        } else if is_needed[id.0] || node.op.has_effect() {
            node.inputs.iter().for_each(|input| is_needed[input.0] = true);
        }
    }
    folded.reverse();
    folded
}
