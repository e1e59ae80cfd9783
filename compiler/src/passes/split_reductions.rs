//! Does a long reduction with few results in two stages, which spreads it over threads and rounds less.

use tensorcert_program::Fault;

use super::rewrite::rewrite;
use crate::graph::{Combine, Graph, Primitive, Value};
use crate::size::Size;

const CHUNK: i64 = 4096;
const LONG: i128 = 16 * CHUNK as i128;
const FEW_RESULTS: i64 = 16;

pub(super) fn run(graph: &Graph) -> Result<Graph, Fault> {
    rewrite(graph, |_, id, earlier| {
        let node = &graph[id];
        let Primitive::Reduce(combine, dims) = &node.op else { return None };
        let x = earlier[node.inputs[0].0];
        let is_worth_it = x.count(dims).bounds().1 > LONG && Size::product(&node.shape).typical() < FEW_RESULTS;
        is_worth_it.then(|| {
            in_chunks(x, *combine, dims, CHUNK).reduce(*combine, &[2]).reduce(*combine, &[1]).reshape(&node.shape)
        })
    })
}

/// The terms of a reduction as `[results, chunks, chunk]`, filled up with the identity.
pub(crate) fn in_chunks<'g>(x: Value<'g>, combine: Combine, dims: &[usize], chunk: i64) -> Value<'g> {
    let kept: Vec<usize> = (0..x.rank()).filter(|dim| !dims.contains(dim)).collect();
    let (results, length) = (x.count(&kept), x.count(dims));
    let chunks = length.ceil_div(chunk);
    let rows = x.permute(&[&kept[..], dims].concat()).reshape(&[results.clone(), length]);
    let identity = x.builder.full(combine.identity(x.dtype()), x.dtype(), &[]);
    let padded = rows.pad(&[Size::of(0), Size::of(0)], &[results.clone(), &chunks * chunk], identity);
    padded.reshape(&[results, chunks, chunk.into()])
}
