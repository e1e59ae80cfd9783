//! Checks the rules that `primitive.rs` states, so that a faulty lowering or pass is named before it makes code.

use tensorcert_program::{DType, Fault};

use super::{Graph, Node, Primitive, View};

impl Graph {
    pub(crate) fn verify(&self, stage: &str) -> Result<(), Fault> {
        for (id, node) in self.ids().zip(&self.nodes) {
            if node.inputs.iter().any(|&input| input >= id) || !self.is_well_typed(node) {
                let types = node.inputs.iter().filter_map(|input| self.nodes.get(input.0));
                let types: Vec<_> = types.map(|input| format!("{}{:?}", input.dtype, input.shape)).collect();
                let call = format!("{}({}) -> {}{:?}", self.operation(id), types.join(", "), node.dtype, node.shape);
                return Err(Fault::internal(format!("after `{stage}`, node {id} is ill-typed: {call}")));
            }
        }
        match self.results().find(|id| id.0 >= self.nodes.len()) {
            Some(id) => Err(Fault::internal(format!("after `{stage}`, the result {id} does not exist"))),
            None => Ok(()),
        }
    }

    fn is_well_typed(&self, node: &Node) -> bool {
        let inputs: Vec<&Node> = node.inputs.iter().map(|&input| &self[input]).collect();
        let (dtype, rank) = (node.dtype, node.shape.len());
        let same_dtype = |nodes: &[&Node]| nodes.iter().all(|input| input.dtype == dtype);
        let computes = same_dtype(&inputs) && !dtype.is_narrow_float();
        let is_scalar = |input: &Node, dtype| input.shape.is_empty() && input.dtype == dtype;
        let gathered_shape = |source: &Node, indices: &[&Node]| {
            let first = indices.first()?;
            let agree = indices.iter().all(|index| index.dtype == DType::Int64 && index.shape == first.shape);
            Some([&first.shape[..], source.shape.get(indices.len()..).filter(|_| agree)?].concat())
        };
        if node.op.is_elementwise() && inputs.iter().any(|input| input.shape != node.shape) {
            return false;
        }
        match (&node.op, &inputs[..]) {
            (Primitive::Input(input), []) => *input < self.inputs.len(),
            (Primitive::Constant(constant), []) => *constant < self.constants.len(),
            (Primitive::Full(value), []) => value.kind() == dtype.kind(),
            (Primitive::Size(_), []) => is_scalar(node, DType::Int64),
            (Primitive::Iota, []) => rank == 1 && dtype == DType::Int64,
            (Primitive::Unary(op), [_]) => computes && (dtype.is_inexact() || !op.takes_floats_only()),
            (Primitive::Binary(op), [_, _]) => {
                computes && !if dtype.is_inexact() { op.takes_integers_only() } else { op.takes_floats_only() }
            }
            (Primitive::Compare(_), [a, b]) => dtype == DType::Bool && a.dtype == b.dtype && !a.dtype.is_half(),
            (Primitive::Select, [condition, values @ ..]) => {
                condition.dtype == DType::Bool && values.len() == 2 && same_dtype(values)
            }
            (Primitive::Cast, [_]) => true,
            (Primitive::Bitcast, [x]) => x.dtype.bytes() == dtype.bytes(),
            (Primitive::Complex, [a, b]) => dtype.is_complex() && a.dtype == dtype.real() && b.dtype == a.dtype,
            (Primitive::Real | Primitive::Imaginary, [x]) => x.dtype.is_complex() && dtype == x.dtype.real(),
            (Primitive::View(view), [x]) => same_dtype(&inputs) && is_view_of(view, x, node),
            (Primitive::Copy | Primitive::Tracked(_) | Primitive::Slope, [_]) | (Primitive::Redirect, [_] | [_, _]) => {
                same_dtype(&inputs) && inputs.iter().all(|x| x.shape == node.shape)
            }
            (Primitive::Gradient, [x, loss]) => {
                matches!(x.op, Primitive::Tracked(_)) && x.shape == node.shape && loss.shape.is_empty()
            }
            (Primitive::Pad(before), [x, fill]) => {
                x.dtype == dtype && is_scalar(fill, dtype) && x.shape.len() == rank && before.len() == rank
            }
            (Primitive::Concat(dim), [_, ..]) => {
                let fits =
                    |x: &&Node| x.shape.len() == rank && (0..rank).all(|d| d == *dim || x.shape[d] == node.shape[d]);
                *dim < rank && same_dtype(&inputs) && inputs.iter().all(fits)
            }
            (Primitive::Overwrite(steps), [base, values]) => {
                same_dtype(&inputs) && base.shape == node.shape && steps.last().is_some_and(|s| s.shape == values.shape)
            }
            (Primitive::Gather, [source, indices @ ..]) => {
                source.dtype == dtype && gathered_shape(source, indices).as_ref() == Some(&node.shape)
            }
            (Primitive::Scatter(combine), [base, values, indices @ ..]) => {
                let fits = gathered_shape(base, indices).as_ref() == Some(&values.shape) && base.shape == node.shape;
                fits && same_dtype(&inputs[..2]) && !(combine.is_some() && dtype.is_half())
            }
            (Primitive::Reduce(_, dims), [x]) => {
                let kept =
                    |dim| if dims.contains(&dim) { node.shape[dim].is(1) } else { node.shape[dim] == x.shape[dim] };
                computes && x.shape.len() == rank && (0..rank).all(kept)
            }
            (Primitive::Scan(_), [x]) => computes && rank >= 1 && x.shape == node.shape,
            (Primitive::Matmul | Primitive::Int8Matmul, [a, b])
                if rank >= 2 && a.shape.len() == rank && b.shape.len() == rank =>
            {
                let outer = a.shape[..rank - 1] == node.shape[..rank - 1] && b.shape[rank - 1] == node.shape[rank - 1];
                let inner = a.shape[rank - 1] == b.shape[rank - 2] && a.shape[..rank - 2] == b.shape[..rank - 2];
                computes && dtype.is_inexact() && outer && inner
            }
            (Primitive::Conv { axes, .. }, [x, w]) => {
                computes && [rank, x.shape.len(), w.shape.len()] == [axes.len() + 2; 3]
            }
            (Primitive::Cholesky, [a]) => computes && rank >= 2 && a.shape == node.shape,
            (Primitive::Factorize(_), [a]) => {
                computes && rank >= 2 && a.shape.len() == rank && a.shape[..rank - 2] == node.shape[..rank - 2]
            }
            (Primitive::Solve { .. }, [a, b]) => {
                computes && rank >= 2 && b.shape == node.shape && a.shape.get(..rank - 1) == Some(&b.shape[..rank - 1])
            }
            (Primitive::Vendor(op), _) => {
                inputs.get(op.operands..).and_then(<[_]>::split_first).is_some_and(|(value, effects)| {
                    value.dtype == dtype
                        && value.shape == node.shape
                        && effects.iter().all(|effect| effect.op.has_effect())
                })
            }
            (Primitive::HostScalar(_), _) => rank == 0,
            (Primitive::ReadSize(_), [x]) => is_scalar(x, DType::Int64),
            (Primitive::Assert(_), [x]) => is_scalar(x, DType::Bool),
            _ => false,
        }
    }
}

fn is_view_of(view: &View, source: &Node, result: &Node) -> bool {
    let (from, to) = (&source.shape, &result.shape);
    match view {
        View::Reshape => true,
        View::Permute(order) => {
            order.iter().map(|&dim| from.get(dim)).eq(to.iter().map(Some)) && from.len() == to.len()
        }
        View::Expand => from.len() == to.len(),
        View::Slice { dim, .. } => from.len() == to.len() && (0..to.len()).all(|d| d == *dim || from[d] == to[d]),
        View::Windows { dim, .. } => *dim < from.len() && from.len() + 1 == to.len(),
        View::Diagonal => from.len() == to.len() + 1 && !to.is_empty(),
        View::Strided { strides, .. } => from.len() == 1 && strides.len() == to.len(),
    }
}
