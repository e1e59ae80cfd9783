//! Reductions and scans. ONNX leaves open the order of their terms, what overflows, and some empty ones.

use tensorcert_program::{DType, Fault};

use crate::graph::{BinaryOp, Combine, Graph, NodeId, Primitive, UnaryOp, Value, View};
use crate::passes::{in_chunks, remove_dead_code, rewrite};
use crate::size::Size;

/// So many floats can be added one after another without losing too much.
const CHUNK: i64 = 128;
/// A length that may be longer is treated as if it were this.
const LONGEST: i128 = 1 << 32;

/// If a node is `exp(x - max) / sum(exp(x - max))` along one dim: `x` and the dim.
pub(in crate::target::npu) fn softmax_of(graph: &Graph, id: NodeId) -> Option<(NodeId, usize)> {
    let operands = |id: NodeId, op: Primitive| (graph[id].op == op).then_some(&graph[id].inputs[..]);
    let &[powers, total] = operands(id, Primitive::Binary(BinaryOp::Div))? else { return None };
    let shifted = operands(powers, Primitive::Unary(UnaryOp::Exp))?[0];
    let &[x, mut largest] = operands(shifted, Primitive::Binary(BinaryOp::Sub))? else { return None };
    let sum = &graph[operands(total, Primitive::View(View::Expand))?[0]];
    let Primitive::Reduce(Combine::Sum, dims) = &sum.op else { return None };
    let (&[dim], summed) = (&dims[..], sum.inputs[0]) else { return None };
    // By the time of the export, the maximum has been corrected for NaN.
    largest = operands(largest, Primitive::View(View::Expand))?[0];
    largest = operands(largest, Primitive::Select).map_or(largest, |corrected| corrected[2]);
    (summed == powers && operands(largest, Primitive::Reduce(Combine::Max, vec![dim]))? == [x]).then_some((x, dim))
}

pub(super) fn arrange(graph: &Graph) -> Result<Graph, Fault> {
    let users = graph.users();
    let is_only_in_softmax = |sum: NodeId| {
        let mut readers = users[sum.0].iter().flat_map(|spread| &users[spread.0]).peekable();
        readers.peek().is_some() && readers.all(|&reader| softmax_of(graph, reader).is_some())
    };
    let arranged = rewrite(graph, |_, id, earlier| {
        let (node, x) = (&graph[id], earlier[graph[id].inputs.first()?.0]);
        match &node.op {
            Primitive::Reduce(..) if is_only_in_softmax(id) => None,
            Primitive::Reduce(combine, dims) => Some(reduce(x, *combine, dims).reshape(&node.shape)),
            Primitive::Scan(combine) => Some(scan(x, *combine)),
            _ => None,
        }
    });
    arranged.map(remove_dead_code)
}

fn longest(size: &Size) -> i128 {
    size.bounds().1.min(LONGEST)
}

/// The result may have another shape, with the same elements.
fn reduce<'g>(x: Value<'g>, combine: Combine, dims: &[usize]) -> Value<'g> {
    let (is_float, length) = (x.dtype().is_float(), x.count(dims));
    let in_stages = |chunk: i64, join: &dyn Fn(Value<'g>) -> Value<'g>| {
        let stages = (1..).find(|&stages| i128::from(chunk).pow(stages) >= longest(&length)).unwrap_or(1);
        let first = join(in_chunks(never_empty(x, combine, dims), combine, dims, chunk));
        (1..stages).fold(first, |rest, _| join(in_chunks(rest, combine, &[1], chunk)))
    };
    let counts = x.op() == Primitive::Cast && x.input(0).dtype() == DType::Bool;
    match combine {
        Combine::Sum if is_float && longest(&length) > CHUNK.into() => {
            in_stages(CHUNK, &|chunks| chunks.sum(&[2]).squeeze(&[2]))
        }
        // `ReduceSum` and `ReduceProd` may take integers by way of floats, and saturate.
        Combine::Sum if !is_float && !counts => {
            let kept: Vec<usize> = (0..x.rank()).filter(|dim| !dims.contains(dim)).collect();
            let x = never_empty(x, combine, dims);
            let rows = x.permute(&[&kept[..], dims].concat()).reshape(&[x.count(&kept), x.count(dims)]);
            rows.scan(combine, 1).narrow(1, rows.size(1) - 1, 1)
        }
        Combine::Product if !is_float => in_stages(2, &|pairs| pairs.select(2, 0) * pairs.select(2, 1)),
        Combine::Max | Combine::Min => never_empty(x, combine, dims).reduce(combine, dims),
        _ => x.reduce(combine, dims),
    }
}

/// With the identity in each of these dims that would be empty.
fn never_empty<'g>(x: Value<'g>, combine: Combine, dims: &[usize]) -> Value<'g> {
    let mut shape = x.shape();
    dims.iter().for_each(|&dim| shape[dim] = shape[dim].larger(1));
    x.pad(&vec![Size::of(0); x.rank()], &shape, x.builder.full(combine.identity(x.dtype()), x.dtype(), &[]))
}

/// ONNX scans by sums only. Doubling the distance does the others, and rounds less in a long sum.
fn scan(x: Value<'_>, combine: Combine) -> Value<'_> {
    let (last, shape) = (x.rank() - 1, x.shape());
    if combine == Combine::Sum && (!x.dtype().is_float() || longest(&shape[last]) <= CHUNK.into()) {
        return x.scan(combine, last);
    }
    let identity = x.builder.full(combine.identity(x.dtype()), x.dtype(), &[]);
    let distances =
        (0..).map(|step| 1_i64 << step).take_while(|&distance| i128::from(distance) < longest(&shape[last]));
    distances.fold(x, |x, distance| {
        let before: Vec<Size> = (0..x.rank()).map(|dim| Size::of(if dim == last { distance } else { 0 })).collect();
        x.pad(&before, &shape, identity).binary(combine.binary(), x)
    })
}
