//! Chooses the nodes that are put in memory. All others are computed inside the kernels that read them.

use std::collections::{BTreeSet, HashMap};

use crate::graph::{BinaryOp, Graph, NodeId, Primitive};
use crate::kernel::{BufferId, Placement};
use crate::size::Size;

/// Work that is cheaper to do again than to store and load.
const CHEAP_WORK: usize = 6;
const TRANSCENDENTAL_WORK: usize = 8;
/// These bound a kernel's size, and the recursion that builds it.
const MAX_READINGS: usize = 8;
const MAX_DEPTH: usize = 160;

/// Whether any one element can be computed by itself.
pub(super) fn is_fusible(op: &Primitive) -> bool {
    use Primitive::*;
    op.is_elementwise() || matches!(op, Full(_) | Size(_) | Iota | View(_) | Pad(_) | Concat(_) | Gather)
}

pub(super) fn is_given(op: &Primitive) -> bool {
    matches!(op, Primitive::Input(_) | Primitive::Constant(_))
}

fn own_work(op: &Primitive) -> usize {
    match op {
        Primitive::Unary(op) if op.is_transcendental() => TRANSCENDENTAL_WORK,
        Primitive::Binary(BinaryOp::Pow | BinaryOp::Atan2 | BinaryOp::Hypot | BinaryOp::Rem) => TRANSCENDENTAL_WORK,
        Primitive::View(_) | Primitive::Cast | Primitive::Bitcast => 0,
        Primitive::Full(_) | Primitive::Size(_) | Primitive::Iota => 0,
        _ => 1,
    }
}

/// How the kernels that need a node would reach it.
#[derive(Clone, Default)]
struct Demand {
    /// Each is one kernel, reading at one index.
    readings: BTreeSet<usize>,
    /// Whether one of them reads an element many times.
    is_repeated: bool,
    /// Whether one of them slides a window over it. That loop is slow enough without any work in it.
    is_in_windows: bool,
    depth: usize,
}

/// For each node, whether it is in memory.
pub(super) fn stored_nodes(graph: &Graph, fuses: bool) -> Vec<bool> {
    let stands_alone = |op| !is_fusible(op) || (!fuses && own_work(op) > 0);
    let mut stored: Vec<bool> = graph.nodes.iter().map(|node| stands_alone(&node.op)).collect();
    // Every kind of matmul kernel then reads the same memory, so they can be compared.
    let addressed = graph.nodes.iter().flat_map(|node| match node.op {
        Primitive::Matmul => node.inputs.iter().map(|&operand| before_widening(graph, operand)).collect(),
        Primitive::Int8Matmul => vec![before_widening(graph, node.inputs[0])],
        Primitive::HostScalar(_) => node.inputs.clone(),
        _ if node.op.has_effect() => node.inputs.clone(),
        _ => Vec::new(),
    });
    addressed.chain(graph.results()).for_each(|id| stored[node_to_address(graph, id).0] = true);

    let mut work = Vec::new();
    for (node, &is_stored) in graph.nodes.iter().zip(&stored) {
        let inherited = node.inputs.iter().fold(0_usize, |sum, input| sum.saturating_add(work[input.0]));
        work.push(if is_stored { 0 } else { inherited.saturating_add(own_work(&node.op)) });
    }

    let mut demands = vec![Demand::default(); graph.nodes.len()];
    let mut paths: HashMap<(usize, NodeId), usize> = HashMap::new();
    for id in graph.ids().rev() {
        let (node, mut demand) = (&graph[id], std::mem::take(&mut demands[id.0]));
        let is_shared = demand.readings.len() > 1 || (demand.is_repeated && !node.shape.iter().all(|size| size.is(1)));
        let is_costly = own_work(&node.op) > 0 && (work[id.0] > CHEAP_WORK || demand.readings.len() > MAX_READINGS);
        let slows_a_window = demand.is_in_windows && node.op.is_elementwise() && own_work(&node.op) > 0;
        stored[id.0] |= (is_shared && is_costly) || slows_a_window || demand.depth > MAX_DEPTH;
        if stored[id.0] {
            demand = Demand { readings: BTreeSet::from([id.0]), ..Demand::default() };
        }
        if !node.op.is_elementwise() {
            let mut through = |reading| {
                let fresh = graph.nodes.len() + paths.len();
                *paths.entry((reading, id)).or_insert(fresh)
            };
            demand.readings = demand.readings.into_iter().take(MAX_READINGS + 1).map(&mut through).collect();
        }
        demand.is_repeated |= match &node.op {
            Primitive::View(view) => view.may_repeat(),
            op => matches!(op, Primitive::Conv { .. }),
        };
        for (position, input) in node.inputs.iter().enumerate() {
            let inherited = &mut demands[input.0];
            inherited.is_in_windows |= demand.is_in_windows || (position == 0 && has_overlapping_windows(graph, id));
            inherited.readings.extend(&demand.readings);
            inherited.is_repeated |= demand.is_repeated;
            inherited.depth = inherited.depth.max(demand.depth + 1);
        }
    }
    stored
}

/// Whether it reads each element of its first operand several times, as most convolutions and some pools do.
fn has_overlapping_windows(graph: &Graph, id: NodeId) -> bool {
    let (node, count) = (&graph[id], |sizes: &[Size]| Size::product(sizes).typical());
    match node.op {
        Primitive::Conv { .. } => count(&graph[node.inputs[1]].shape[2..]) > 1,
        Primitive::Gather => count(&node.shape) > count(&graph[node.inputs[0]].shape),
        _ => false,
    }
}

/// The half tensor that a matmul's operand widens, or else the operand.
pub(super) fn before_widening(graph: &Graph, operand: NodeId) -> NodeId {
    let base = &graph[graph.under_views(operand)];
    base.inputs
        .first()
        .copied()
        .filter(|&half| base.op == Primitive::Cast && graph[half].dtype.is_half())
        .unwrap_or(operand)
}

/// What must be in memory for `id` to have an offset and strides: what it is a view of, if that is enough.
fn node_to_address(graph: &Graph, id: NodeId) -> NodeId {
    let base = graph.under_views(id);
    let placement = match graph[base].op {
        Primitive::Input(position) => Placement::of_input(graph, position),
        _ => Placement::contiguous(BufferId(0), graph[base].dtype, &graph[base].shape),
    };
    let count = |id: NodeId| Size::product(&graph[id].shape).typical();
    // Computing all of a tensor to use a part of it would be wasteful.
    let is_wasteful = is_fusible(&graph[base].op) && count(id) < count(base);
    if !is_wasteful && placement.of_view(graph, base, id).is_some() { base } else { id }
}
