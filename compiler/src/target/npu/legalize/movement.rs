//! Views, padding and indexing in the forms that ONNX has, and convolutions with plain padding.

use crate::graph::{ConvAxis, Node, Primitive, Value, View, ViewStep};
use crate::size::{Atom, Size};

pub(super) fn simplify<'g>(node: &Node, operands: &[Value<'g>]) -> Option<Value<'g>> {
    Some(match (&node.op, operands) {
        (Primitive::Copy, &[x]) => x,
        (Primitive::View(view), &[x]) => viewed(x, view, &node.shape),
        (Primitive::Pad(before), &[x, fill]) => padded(x, before, &node.shape, fill),
        (Primitive::Overwrite(steps), &[base, values]) => overwritten(base, steps, values),
        (Primitive::Gather, [source, indices @ ..]) => source.gather(&clamped(*source, indices)),
        (Primitive::Scatter(combine), [base, values, indices @ ..]) => {
            base.scatter(&clamped(*base, indices), *values, *combine)
        }
        (Primitive::Conv { groups, axes }, &[x, weight]) => convolved(x, weight, groups, axes, &node.shape),
        _ => return None,
    })
}

/// An index out of range must reach the assertion that refuses it, and not fail in the provider.
fn clamped<'g>(source: Value<'g>, indices: &[Value<'g>]) -> Vec<Value<'g>> {
    indices.iter().zip(source.shape()).map(|(index, extent)| index.min(index.number(&(extent - 1))).max(0)).collect()
}

fn viewed<'g>(x: Value<'g>, view: &View, shape: &[Size]) -> Value<'g> {
    let is_plain = match view {
        View::Slice { dim, start, step } => {
            let is_flip = step.is(-1) && shape[*dim] == x.size(*dim) && *start == x.size(*dim) - 1;
            is_flip || (step.is_nonnegative() && step.bounds().1 <= i32::MAX.into())
        }
        View::Reshape | View::Permute(_) | View::Expand => true,
        View::Windows { .. } | View::Diagonal | View::Strided { .. } => false,
    };
    if is_plain {
        return x.view(view.clone(), shape);
    }
    // Each of these moves by a stride in each dim.
    let index: Vec<Size> = shape.iter().enumerate().map(|(dim, extent)| Size::index(dim, extent)).collect();
    let source = view.source_index(&x.shape(), shape, &index);
    let position = source.iter().zip(x.shape()).fold(Size::of(0), |position, (at, extent)| position * extent + at);
    let start = position.substitute(&|leaf| matches!(leaf, Atom::Index(..)).then(|| Size::of(0)));
    let positions = (0..shape.len()).fold(x.builder.size(&start).expand(shape), |positions, dim| {
        positions + x.builder.indices_along(shape, dim) * positions.number(&position.stride_of(dim).expect("a stride"))
    });
    x.flatten().gather(&[positions])
}

/// Crops first, so that no amount is negative.
fn padded<'g>(x: Value<'g>, before: &[Size], shape: &[Size], fill: Value<'g>) -> Value<'g> {
    let leading: Vec<Size> = before.iter().zip(shape).map(|(amount, size)| amount.larger(0).smaller(size)).collect();
    let cropped = (0..x.rank()).fold(x, |x, dim| {
        let start = (-&before[dim]).larger(0).smaller(x.size(dim));
        x.narrow(dim, &start, (x.size(dim) - &start).smaller(&shape[dim] - &leading[dim]))
    });
    cropped.pad(&leading, shape, fill)
}

fn overwritten<'g>(base: Value<'g>, steps: &[ViewStep], values: Value<'g>) -> Value<'g> {
    let builder = base.builder;
    if let [ViewStep { view: View::Slice { dim, start, step }, shape }] = steps {
        let rows = builder.iota(&shape[*dim]) * builder.size(step) + builder.size(start);
        return base.move_dim(*dim, 0).scatter(&[rows], values.move_dim(*dim, 0), None).move_dim(0, *dim);
    }
    let everywhere = builder.iota(&base.element_count()).reshape(&base.shape());
    let positions = steps.iter().fold(everywhere, |positions, step| viewed(positions, &step.view, &step.shape));
    base.flatten().scatter(&[positions], values, None).reshape(&base.shape())
}

/// Leaves a `Conv` whose padding is constant and not negative, or a `ConvTranspose` that crops nothing.
fn convolved<'g>(x: Value<'g>, weight: Value<'g>, groups: &Size, axes: &[ConvAxis], shape: &[Size]) -> Value<'g> {
    let (zero, none) = (x.builder.full(0, x.dtype(), &[]), [Size::of(0), Size::of(0)]);
    let conv = |x: Value<'g>, axes, shape| {
        x.builder.add(Primitive::Conv { groups: groups.clone(), axes }, &[x, weight], x.dtype(), shape)
    };
    let reach = |at: usize| (weight.size(at + 2) - 1) * axes[at].kernel_dilation;
    let span = |at: usize| (&shape[at + 2] - 1) * axes[at].stride + 1;
    let each = |leading: &[Size], of_axis: &dyn Fn(usize) -> Size| {
        leading.iter().cloned().chain((0..axes.len()).map(of_axis)).collect::<Vec<_>>()
    };
    if axes.iter().any(|axis| axis.input_dilation > 1) {
        let whole = (0..axes.len()).map(|at| ConvAxis { stride: 1, padding: reach(at), ..axes[at].clone() }).collect();
        let whole =
            conv(x, whole, each(&shape[..2], &|at| (x.size(at + 2) - 1) * axes[at].input_dilation + reach(at) + 1));
        let dense = padded(whole, &each(&none, &|at| &axes[at].padding - reach(at)), &each(&shape[..2], &span), zero);
        return axes.iter().zip(2..).fold(dense, |dense, (axis, dim)| {
            dense.view(
                View::Slice { dim, start: Size::of(0), step: axis.stride.into() },
                &dense.shape_with(dim, &shape[dim]),
            )
        });
    }
    let is_plain = |at: usize| {
        let after = span(at) + reach(at) - x.size(at + 2) - &axes[at].padding;
        axes[at].padding.constant().is_some_and(|before| before >= 0)
            && after.constant().is_some_and(|after| after > -axes[at].stride)
    };
    if (0..axes.len()).all(is_plain) {
        return conv(x, axes.to_vec(), shape.to_vec());
    }
    let x = padded(
        x,
        &each(&none, &|at| axes[at].padding.clone()),
        &each(&x.shape()[..2], &|at| span(at) + reach(at)),
        zero,
    );
    conv(x, axes.iter().map(|axis| ConvAxis { padding: Size::of(0), ..axis.clone() }).collect(), shape.to_vec())
}
