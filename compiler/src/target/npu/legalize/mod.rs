//! Rewrites a graph until each primitive in it means what one ONNX operator means, on every provider.

mod arithmetic;
mod functions;
mod movement;
mod reductions;

pub(super) use reductions::softmax_of;
use tensorcert_program::Fault;

use crate::graph::{Graph, Node, Value};
use crate::passes::{operands, remove_dead_code, rewrite};

/// Gets a node and its new operands, and answers `None` to keep it.
type Step = for<'g> fn(&Node, &[Value<'g>]) -> Option<Value<'g>>;

/// What one step makes may need the later ones.
pub(super) fn legalize(graph: &Graph) -> Result<Graph, Fault> {
    let steps: [Step; 4] = [functions::expand, movement::simplify, arithmetic::widen, arithmetic::correct];
    steps.into_iter().try_fold(reductions::arrange(graph)?, |graph, step| {
        let graph =
            rewrite(&graph, |_, id, earlier| step(&graph[id], &operands(&graph[id], earlier))).map(remove_dead_code)?;
        graph.verify("legalize").map(|()| graph)
    })
}
