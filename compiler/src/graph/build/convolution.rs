//! Convolutions that run another one backwards.

use super::Value;
use crate::graph::{ConvAxis, Primitive};
use crate::size::Size;

impl<'g> Value<'g> {
    /// The filters that run a convolution backwards: inputs and outputs swap within each group, and taps flip.
    pub(crate) fn filters_reversed(self, groups: &Size) -> Value<'g> {
        let (shape, each) = (self.shape(), self.size(0).floor_div(groups));
        let grouped = self.reshape(&[&[groups.clone(), each.clone()], &shape[1..]].concat());
        let swapped = grouped.move_dim(2, 1).reshape(&[&[groups * &shape[1], each], &shape[2..]].concat());
        (2..shape.len()).fold(swapped, Value::flip)
    }

    /// The gradient of a convolution's input, where this is that of its result.
    pub(crate) fn by_conv_input(self, x: Value<'g>, weight: Value<'g>, groups: &Size, axes: &[ConvAxis]) -> Value<'g> {
        let axes = (2..).zip(axes).map(|(dim, axis)| ConvAxis {
            stride: axis.input_dilation,
            padding: (weight.size(dim) - 1) * axis.kernel_dilation - &axis.padding,
            input_dilation: axis.stride,
            kernel_dilation: axis.kernel_dilation,
        });
        let op = Primitive::Conv { groups: groups.clone(), axes: axes.collect() };
        self.builder.add(op, &[self, weight.filters_reversed(groups)], self.dtype(), x.shape())
    }

    /// That of its weight. This gradient serves as the filter, and the batch as the channels that are summed over.
    pub(crate) fn by_conv_weight(self, x: Value<'g>, weight: Value<'g>, groups: &Size, axes: &[ConvAxis]) -> Value<'g> {
        let (batch, each, spatial) = (x.size(0), weight.size(1), &x.shape()[2..]);
        let grouped = x.reshape(&[&[batch.clone(), groups.clone(), each.clone()], spatial].concat());
        let by_channel = grouped.move_dim(2, 0).move_dim(2, 1).reshape(&[&[each, groups * batch], spatial].concat());
        let axes = axes.iter().map(|axis| ConvAxis {
            stride: axis.kernel_dilation,
            kernel_dilation: axis.stride,
            ..axis.clone()
        });
        let op = Primitive::Conv { groups: groups.clone(), axes: axes.collect() };
        self.builder
            .add(op, &[by_channel, self.move_dim(1, 0)], self.dtype(), weight.move_dim(1, 0).shape())
            .move_dim(1, 0)
    }
}
