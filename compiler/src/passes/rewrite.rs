//! Rebuilds a graph node by node.

use tensorcert_program::Fault;

use crate::graph::{Builder, Graph, Node, NodeId, Output, Primitive, Value};

/// The same operation on other inputs.
pub(crate) fn rebuilt<'g>(builder: &'g Builder, node: &Node, inputs: &[Value<'g>]) -> Value<'g> {
    match &node.op {
        Primitive::View(view) => inputs[0].view(view.clone(), &node.shape),
        op => builder.add(op.clone(), inputs, node.dtype, node.shape.clone()),
    }
}

/// Ends a rewrite of `old`, given the new node for each of its results.
pub(super) fn finish(old: &Graph, builder: &Builder, new_id: impl Fn(NodeId) -> NodeId) -> Result<Graph, Fault> {
    let outputs = old.outputs.iter().map(|output| Output { node: new_id(output.node), ..*output }).collect();
    let mutations = old.mutations.iter().map(|&(input, node)| (input, new_id(node))).collect();
    Ok(Graph { outputs, mutations, ..builder.finish()? })
}

/// A node's inputs in the new graph.
pub(crate) fn operands<'g>(node: &Node, earlier: &[Value<'g>]) -> Vec<Value<'g>> {
    node.inputs.iter().map(|input| earlier[input.0]).collect()
}

/// Rebuilds `old`. `replace` gets each node with the new values of all before it, and answers `None` to keep it.
pub(crate) fn rewrite(
    old: &Graph,
    mut replace: impl for<'g> FnMut(&'g Builder, NodeId, &[Value<'g>]) -> Option<Value<'g>>,
) -> Result<Graph, Fault> {
    let builder = Builder::with_signature(old);
    let mut new: Vec<Value> = Vec::new();
    for (id, node) in old.ids().zip(&old.nodes) {
        new.push(replace(&builder, id, &new).unwrap_or_else(|| rebuilt(&builder, node, &operands(node, &new))));
    }
    finish(old, &builder, |id| new[id.0].id)
}

/// The graph with just these nodes, in this order. Each comes after its inputs.
pub(super) fn reordered(mut graph: Graph, order: impl Iterator<Item = NodeId>) -> Graph {
    let old = std::mem::take(&mut graph.nodes);
    let mut new_ids = vec![NodeId(usize::MAX); old.len()];
    for id in order {
        new_ids[id.0] = NodeId(graph.nodes.len());
        graph.nodes.push(Node {
            inputs: old[id.0].inputs.iter().map(|input| new_ids[input.0]).collect(),
            ..old[id.0].clone()
        });
    }
    graph.outputs.iter_mut().for_each(|output| output.node = new_ids[output.node.0]);
    graph.mutations.iter_mut().for_each(|(_, node)| *node = new_ids[node.0]);
    graph
}
