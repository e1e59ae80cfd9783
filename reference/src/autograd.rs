//! Gradients by libtorch's autograd, and ways to change a tensor that autograd does not notice.

use tch::{Device, Kind, TchError, Tensor};
use tensorcert_program::{Fault, cotangent_start};

use crate::shim::{self, Boxed};
use crate::transfer::fault;

pub(crate) fn is_inexact(tensor: &Tensor) -> bool {
    tensor.is_floating_point() || tensor.is_complex()
}

/// Gives `tensor` new values, and leaves its place in the graph of gradients as it is.
pub(crate) fn overwrite(tensor: &Tensor, values: &Tensor) {
    tensor.data().copy_(&values.detach());
}

/// A tensor with `values`, whose gradient goes to `x`.
pub(crate) fn standing_in_for(x: &Tensor, values: Tensor) -> Tensor {
    if !x.requires_grad() {
        return values;
    }
    let stand_in = x.to_dtype(values.kind(), false, true);
    overwrite(&stand_in, &values);
    stand_in
}

/// The same values, whose gradient is multiplied by `factor` on its way to `x`.
pub(crate) fn with_gradient_scaled(x: &Tensor, factor: &Tensor) -> Tensor {
    let scaled = x * factor;
    overwrite(&scaled, x);
    scaled
}

/// The cotangent of the output at this position.
fn cotangent(output: &Tensor, position: usize, pattern: &Tensor) -> Result<Tensor, TchError> {
    let part = |is_imaginary| {
        let places = Tensor::f_arange(output.numel() as i64, (Kind::Int64, Device::Cpu))?
            + cotangent_start(position, is_imaginary) as i64;
        pattern.f_take(&places.f_remainder(pattern.numel() as i64)?)?.f_reshape(output.size())
    };
    if output.is_complex() { Tensor::f_complex(&part(false)?, &part(true)?)? } else { part(false)? }
        .f_to_kind(output.kind())
}

/// For the arguments of `python.gradients`, where an input that no output depends on has a gradient of zero, or of `python.grad`.
/// `before_each` gets the position of each output, before that is weighted.
pub(crate) fn gradients(args: &[Boxed], before_each: &dyn Fn(usize)) -> Result<Vec<Tensor>, Fault> {
    let (outputs, inputs) = (args[0].tensors(), args[1].tensors());
    let is_on = |flag: &Boxed| flag.scalars()[0].is_nonzero();
    let invalid = |error| Fault::invalid(fault(error).message);
    let (found, allows_unused) = match &args[2..] {
        [create_graph, materialize] => {
            let found = Tensor::f_run_backward(&outputs, &inputs, true, is_on(create_graph));
            (found.map_err(invalid)?, is_on(materialize))
        }
        rest => {
            let losses = weighted(&outputs, rest[0].tensors()[0], before_each).map_err(fault)?;
            let found = match losses.is_empty() {
                true => inputs.iter().map(|_| Tensor::new()).collect(),
                false => Tensor::f_run_backward(&losses, &inputs, false, false).map_err(invalid)?,
            };
            (found, true)
        }
    };
    let dense = |(gradient, input): (Tensor, &Tensor)| match gradient.defined() {
        true => shim::materialized(&gradient),
        false if allows_unused => Ok(input.detach().zeros_like()),
        false => Err(Fault::invalid("one of the differentiated tensors appears to not have been used in the graph")),
    };
    found.into_iter().zip(inputs).map(dense).collect()
}

/// For each output that has a gradient, the sum of its products with its cotangent.
fn weighted(outputs: &[&Tensor], pattern: &Tensor, before_each: &dyn Fn(usize)) -> Result<Vec<Tensor>, TchError> {
    let differentiable = outputs.iter().enumerate().filter(|(_, output)| output.requires_grad());
    let losses = differentiable.map(|(position, output)| {
        before_each(position);
        output.f_mul(&cotangent(output, position, pattern)?.f_conj()?)?.f_sum(None)?.f_real()
    });
    losses.collect()
}

/// A copy of `values`, with their history, in the strides of PyTorch's own result. A later view may count on those.
pub(crate) fn laid_out_like(result: &Tensor, values: &Tensor) -> Tensor {
    let mut copy = result.detach().empty_like();
    copy.copy_(values);
    copy
}
