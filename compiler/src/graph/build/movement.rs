//! Primitives that move elements, and broadcasting.

use tensorcert_program::Fault;

use super::{Builder, Value};
use crate::graph::{Combine, Condition, Primitive, View, ViewStep};
use crate::size::Size;

impl Builder {
    pub(crate) fn broadcast_shapes(&self, a: &[Size], b: &[Size]) -> Vec<Size> {
        let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        let (leading, shared) = long.split_at(long.len() - short.len());
        let sizes = shared.iter().zip(short).map(|(a, b)| {
            let size = match (a.may_be(1), b.may_be(1)) {
                _ if a == b || b.is(1) => a.clone(),
                _ if a.is(1) => b.clone(),
                (false, _) => a.clone(),
                (_, false) => b.clone(),
                // An empty dim wins over one of size 1.
                _ => a.larger(b) * a.smaller(b).smaller(1),
            };
            [a, b].into_iter().for_each(|from| self.require_expandable(from, &size));
            size
        });
        leading.iter().cloned().chain(sizes).collect()
    }

    pub(crate) fn require_expandable(&self, from: &Size, to: &Size) {
        let mismatch = if from.may_be(1) { (from - 1) * (from - to) } else { from - to };
        self.guard(Condition::Zero(mismatch), || {
            Fault::invalid(format!("a size of {from} does not broadcast to {to}"))
        });
    }
}

impl<'g> Value<'g> {
    pub(crate) fn broadcast(values: &[Value<'g>]) -> Vec<Value<'g>> {
        let shape =
            values.iter().fold(Vec::new(), |shape, value| value.builder.broadcast_shapes(&shape, &value.shape()));
        values.iter().map(|value| value.expand_unchecked(&shape)).collect()
    }

    pub(crate) fn view(self, view: View, shape: &[Size]) -> Value<'g> {
        let changes_nothing = match &view {
            View::Reshape | View::Expand => true,
            View::Permute(order) => order.is_sorted(),
            View::Slice { start, step, .. } => start.is(0) && step.is(1),
            View::Windows { .. } | View::Diagonal | View::Strided { .. } => false,
        };
        match (self.op(), view) {
            _ if changes_nothing && self.shape() == shape => self,
            (Primitive::Full(value), _) => self.builder.full(value, self.dtype(), shape),
            (Primitive::View(View::Reshape), View::Reshape) => self.input(0).reshape(shape),
            (Primitive::View(View::Permute(inner)), View::Permute(outer)) => {
                self.input(0).permute(&outer.iter().map(|&dim| inner[dim]).collect::<Vec<_>>())
            }
            (_, view) => self.builder.add(Primitive::View(view), &[self], self.dtype(), shape.to_vec()),
        }
    }

    pub(crate) fn through(self, steps: &[ViewStep]) -> Value<'g> {
        steps.iter().fold(self, |value, step| value.view(step.view.clone(), &step.shape))
    }

    /// The caller makes sure that the counts of elements agree.
    pub(crate) fn reshape(self, shape: &[Size]) -> Value<'g> {
        self.view(View::Reshape, shape)
    }

    pub(crate) fn flatten(self) -> Value<'g> {
        self.reshape(&[self.element_count()])
    }

    pub(crate) fn unsqueeze(self, dim: usize) -> Value<'g> {
        let mut shape = self.shape();
        shape.insert(dim, Size::of(1));
        self.reshape(&shape)
    }

    /// This vector along `dim`, in a tensor of this rank.
    pub(crate) fn upright(self, dim: usize, rank: usize) -> Value<'g> {
        self.reshape(&(0..rank).map(|at| if at == dim { self.size(0) } else { Size::of(1) }).collect::<Vec<_>>())
    }

    /// Drops dims of size 1.
    pub(crate) fn squeeze(self, dims: &[usize]) -> Value<'g> {
        self.reshape(&(0..self.rank()).filter(|dim| !dims.contains(dim)).map(|dim| self.size(dim)).collect::<Vec<_>>())
    }

    pub(crate) fn permute(self, order: &[usize]) -> Value<'g> {
        self.view(View::Permute(order.to_vec()), &order.iter().map(|&dim| self.size(dim)).collect::<Vec<_>>())
    }

    /// Undoes `permute`.
    pub(crate) fn unpermute(self, order: &[usize]) -> Value<'g> {
        let mut inverse = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &dim)| inverse[dim] = position);
        self.permute(&inverse)
    }

    pub(crate) fn move_dim(self, from: usize, to: usize) -> Value<'g> {
        let mut order: Vec<usize> = (0..self.rank()).filter(|&dim| dim != from).collect();
        order.insert(to, from);
        self.permute(&order)
    }

    /// Moves the first `count` dims to the end.
    pub(crate) fn rotate_dims(self, count: usize) -> Value<'g> {
        self.permute(&(count..self.rank()).chain(0..count).collect::<Vec<_>>())
    }

    /// Swaps the last two dims.
    pub(crate) fn transposed(self) -> Value<'g> {
        self.move_dim(self.rank() - 1, self.rank() - 2)
    }

    fn expand_unchecked(self, shape: &[Size]) -> Value<'g> {
        let padded = [vec![Size::of(1); shape.len() - self.rank()], self.shape()].concat();
        self.reshape(&padded).view(View::Expand, shape)
    }

    /// Broadcasts to `shape`.
    pub(crate) fn expand(self, shape: &[Size]) -> Value<'g> {
        if self.rank() > shape.len() {
            self.builder.fail(Fault::invalid(format!("a shape of {:?} does not broadcast to {shape:?}", self.shape())));
            return self.builder.full(0, self.dtype(), shape);
        }
        self.shape()
            .iter()
            .rev()
            .zip(shape.iter().rev())
            .for_each(|(from, to)| self.builder.require_expandable(from, to));
        self.expand_unchecked(shape)
    }

    /// Requires the sizes to be those of `shape`, and from then on calls them so.
    pub(crate) fn with_shape(self, shape: &[Size], problem: &str) -> Value<'g> {
        if self.rank() != shape.len() {
            self.builder.fail(Fault::invalid(format!("{problem}: {:?} is not {shape:?}", self.shape())));
            return self.builder.full(0, self.dtype(), shape);
        }
        self.shape().iter().zip(shape).for_each(|(a, b)| self.builder.require_equal(a, b, problem));
        self.view(View::Expand, shape)
    }

    /// This shape with another size in `dim`.
    pub(crate) fn shape_with(self, dim: usize, size: impl Into<Size>) -> Vec<Size> {
        let mut shape = self.shape();
        shape[dim] = size.into();
        shape
    }

    pub(crate) fn narrow(self, dim: usize, start: impl Into<Size>, length: impl Into<Size>) -> Value<'g> {
        self.view(View::Slice { dim, start: start.into(), step: Size::of(1) }, &self.shape_with(dim, length))
    }

    pub(crate) fn select(self, dim: usize, position: impl Into<Size>) -> Value<'g> {
        self.narrow(dim, position, 1).squeeze(&[dim])
    }

    pub(crate) fn flip(self, dim: usize) -> Value<'g> {
        self.view(View::Slice { dim, start: self.size(dim) - 1, step: Size::of(-1) }, &self.shape())
    }

    /// The main diagonal of square matrices.
    pub(crate) fn diagonal(self) -> Value<'g> {
        self.view(View::Diagonal, &self.shape()[..self.rank() - 1])
    }

    /// Surrounds with the 0-d `fill`, up to `shape`. A negative amount `before` crops.
    pub(crate) fn pad(self, before: &[Size], shape: &[Size], fill: Value<'g>) -> Value<'g> {
        if before.iter().all(|amount| amount.is(0)) && self.shape() == shape {
            return self;
        }
        self.builder.add(Primitive::Pad(before.to_vec()), &[self, fill], self.dtype(), shape.to_vec())
    }

    pub(crate) fn concat(parts: &[Value<'g>], dim: usize) -> Value<'g> {
        let first = parts[0];
        let fit = |part: &Value<'g>| {
            part.with_shape(&first.shape_with(dim, part.size(dim)), "sizes must match to concatenate")
        };
        let parts: Vec<_> = parts.iter().map(fit).filter(|part| !part.size(dim).is(0)).collect();
        let length = parts.iter().fold(Size::of(0), |length, part| length + part.size(dim));
        match parts[..] {
            [] => first,
            [only] => only,
            _ => first.builder.add(Primitive::Concat(dim), &parts, first.dtype(), first.shape_with(dim, length)),
        }
    }

    pub(crate) fn stack(parts: &[Value<'g>], dim: usize) -> Value<'g> {
        Value::concat(&parts.iter().map(|part| part.unsqueeze(dim)).collect::<Vec<_>>(), dim)
    }

    /// This value with `values` in the part that `steps` show.
    pub(crate) fn overwrite(self, steps: &[ViewStep], values: Value<'g>) -> Value<'g> {
        let Some((last, earlier)) = steps.split_last() else { return values };
        let source = earlier.last().map_or_else(|| self.shape(), |step| step.shape.clone());
        match &last.view {
            _ if values.id == self.through(steps).id => self,
            View::Reshape => self.overwrite(earlier, values.reshape(&source)),
            View::Permute(order) => self.overwrite(earlier, values.unpermute(order)),
            _ => self.builder.add(Primitive::Overwrite(steps.to_vec()), &[self, values], self.dtype(), self.shape()),
        }
    }

    /// Indexes the leading dims.
    pub(crate) fn gather(self, indices: &[Value<'g>]) -> Value<'g> {
        let indices = Value::broadcast(indices);
        let shape = [&indices[0].shape()[..], &self.shape()[indices.len()..]].concat();
        self.builder.add(Primitive::Gather, &[&[self], &indices[..]].concat(), self.dtype(), shape)
    }

    /// Indexes `dim`, in whose place the dims of `index` stand. An index past an end reads that end.
    pub(crate) fn slices_at(self, dim: usize, index: Value<'g>) -> Value<'g> {
        let (gathered, own) = (self.move_dim(dim, 0).gather(&[index]), index.rank());
        gathered.permute(&(own..own + dim).chain(0..own).chain(own + dim..gathered.rank()).collect::<Vec<_>>())
    }

    /// As `torch.gather`: by `index` along `dim`, and by each element's own index elsewhere.
    pub(crate) fn along(self, dim: usize, index: Value<'g>) -> Value<'g> {
        let own = |other| if other == dim { index } else { self.builder.indices_along(&index.shape(), other) };
        self.gather(&(0..self.rank()).map(own).collect::<Vec<_>>())
    }

    /// Writes `values`, broadcast, to where `gather` would read.
    pub(crate) fn scatter(self, indices: &[Value<'g>], values: Value<'g>, combine: Option<Combine>) -> Value<'g> {
        let indices = Value::broadcast(indices);
        let values = values.expand(&[&indices[0].shape()[..], &self.shape()[indices.len()..]].concat());
        let (base, values) = if combine.is_some() { (self.widened(), values.widened()) } else { (self, values) };
        let inputs = [&[base, values], &indices[..]].concat();
        self.builder.add(Primitive::Scatter(combine), &inputs, base.dtype(), base.shape()).cast(self.dtype())
    }
}
