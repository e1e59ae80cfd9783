//! Convolutions in any number of dims. A transposed one is a convolution of a spread input.

use tensorcert_program::{DType, Fault};

use crate::call::{Call, Lowered, Output, Tensor, require, strides};
use crate::graph::{ConvAxis, Primitive, Value};
use crate::size::Size;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    let spatial = match op.name {
        "conv1d" | "conv_transpose1d" => 1,
        "conv2d" | "conv_transpose2d" => 2,
        "conv3d" | "conv_transpose3d" => 3,
        "convolution_backward" => return backward(op).map(Some),
        "convolution" => op.value("weight").rank().max(3) - 2,
        _ => return Ok(None),
    };
    let (input, weight) = (op.input(), op.value("weight"));
    let dtype = input.dtype();
    let is_unbatched = input.rank() == spatial + 1 && op.name != "convolution";
    let x = if is_unbatched { input.unsqueeze(0) } else { input };
    require(
        x.rank() == spatial + 2 && weight.rank() == x.rank(),
        "the input or weight has the wrong number of dimensions",
    )?;
    require(
        op.operands().iter().all(|operand| operand.dtype == dtype),
        "input, weight and bias must have the same dtype",
    )?;
    op.require_dtype(dtype, dtype != DType::Bool)?;
    let mut result = convolve(op, x.widened(), weight.widened())?;
    if let Some(bias) = op.optional("bias") {
        let bias = bias.widened().with_shape(&[result.size(1)], "the bias must have one value for each filter");
        result = result + (0..spatial).fold(bias, |bias, _| bias.unsqueeze(1));
    }
    let strides = has_channels_last(op, spatial).then(|| strides::channels_last(&result.shape()));
    let strides = strides.map(|strides| strides[usize::from(is_unbatched)..].to_vec());
    Ok(Some(Output::Fresh(if is_unbatched { result.squeeze(&[0]) } else { result }.cast(dtype), strides)))
}

/// Whether eager lays the result out so. In one dim it makes the input contiguous first, which leaves one channel as it is.
fn has_channels_last(op: &Call, spatial: usize) -> bool {
    let (input, weight) = (op.tensor(op.param(0)), op.tensor("weight"));
    let is_batched = input.rank() == weight.rank();
    if spatial > 1 {
        return strides::is_channels_last(&weight) || (is_batched && strides::is_channels_last(&input));
    }
    let is_so = |x: &Tensor| {
        x.strides[1].is(1)
            && !x.shape[2].is(1)
            && strides::agree(&x.shape, &x.strides, &strides::channels_last(&x.shape))
    };
    is_so(&weight) || (is_batched && input.shape[1].is(1) && is_so(&input))
}

/// The gradients of the input, the weight and the bias, as far as `output_mask` asks for them.
fn backward<'g>(op: &Call<'_, 'g>) -> Result<Output<'g>, Fault> {
    let (x, weight, dtype) = (op.value("input").widened(), op.value("weight").widened(), op.input().dtype());
    op.require_dtype(dtype, dtype.is_float() && op.operands().iter().all(|operand| operand.dtype == dtype))?;
    require(x.rank() >= 3 && weight.rank() == x.rank(), "the input or weight has the wrong number of dimensions")?;
    let forward = convolve(op, x, weight)?;
    let gradient = op.input().widened().with_shape(&forward.shape(), "grad_output does not have the output's shape");
    let (Primitive::Conv { groups, axes }, filters) = (forward.op(), forward.input(1)) else {
        unreachable!("a convolution")
    };
    let of_filters = gradient.by_conv_weight(x, filters, &groups, &axes);
    let of_weight = if op.flag("transposed")? { of_filters.filters_reversed(&groups) } else { of_filters };
    let of_bias = gradient.sum(&x.dims().into_iter().filter(|&dim| dim != 1).collect::<Vec<_>>()).flatten();
    op.masked([gradient.by_conv_input(x, filters, &groups, &axes), of_weight, of_bias].map(|y| y.cast(dtype)))
}

fn convolve<'g>(op: &Call<'_, 'g>, x: Value<'g>, weight: Value<'g>) -> Result<Value<'g>, Fault> {
    let (builder, spatial, groups) = (op.builder, x.rank() - 2, op.size("groups"));
    let is_transposed = op.name.contains("transpose") || op.flag("transposed")?;
    builder.require_at_most(1, &groups, "non-positive groups is not supported");
    builder.require_equal(&weight.size(0).modulo(&groups), &Size::of(0), "the weight must be divisible into groups");
    builder.require_at_most(&groups, weight.size(0), "each group needs a filter");
    builder.take_fault()?;
    let weight = if is_transposed { weight.filters_reversed(&groups) } else { weight };
    builder.require_equal(&x.size(1), &(weight.size(1) * &groups), "the input has the wrong number of channels");
    let [stride, dilation] = ["stride", "dilation"].map(|name| op.per_axis(name, spatial, 1));
    let [padding, extra] = ["padding", "output_padding"].map(|name| op.per_axis(name, spatial, 0));
    let (mut shape, mut axes) = (vec![x.size(0), weight.size(0)], Vec::new());
    for (dim, (((stride, dilation), padding), extra)) in
        (2..).zip(stride?.into_iter().zip(dilation?).zip(padding?).zip(extra?))
    {
        let reach = (weight.size(dim) - 1) * dilation;
        builder.require_at_most(1, weight.size(dim), "the kernel must not be empty");
        builder.require_at_most(x.count(&[0, 1]).smaller(1), x.size(dim), "only the batch or channels may be empty");
        let (before, length) = match op.text("padding") {
            _ if is_transposed => {
                require(extra < stride.max(dilation), "output padding must be smaller than either stride or dilation")?;
                (&reach - padding, (x.size(dim) - 1) * stride - 2 * padding + reach + extra + 1)
            }
            Some("same") => require(stride == 1, "padding='same' needs a stride of 1")
                .map(|()| (reach.floor_div(2), x.size(dim)))?,
            Some("valid") | None => (padding.into(), (x.size(dim) + 2 * padding - reach - 1).floor_div(stride) + 1),
            Some(_) => return Err(Fault::invalid("invalid padding string")),
        };
        builder.require_at_most(1, &length, "the kernel is larger than the padded input");
        let (stride, input_dilation) = if is_transposed { (1, stride) } else { (stride, 1) };
        axes.push(ConvAxis { stride, padding: before, input_dilation, kernel_dilation: dilation });
        shape.push(length);
    }
    Ok(builder.add(Primitive::Conv { groups, axes }, &[x, weight], x.dtype(), shape))
}
