//! How much a normalization magnifies an error in its input.

use tch::Tensor;

use super::rounding::largest_finite;
use crate::values::Arguments;

/// For each element, the largest weight over the spread of its group. `None` if the call is no such norm.
pub(super) fn magnification(call: Arguments) -> Option<Tensor> {
    let x = call.args.first()?.tensors().first().filter(|x| x.numel() > 0)?.detach();
    let (name, per_sample) = (call.operator.name, || x.numel() as i64 / x.size()[0]);
    let group = match name.trim_start_matches("native_") {
        "layer_norm" | "rms_norm" => {
            call.get("normalized_shape").scalars().iter().map(|size| size.real() as i64).product()
        }
        "group_norm" => per_sample() / call.number("num_groups").or(call.number("group"))? as i64,
        "instance_norm" => per_sample() / x.size()[1],
        _ => return None,
    };
    let rows = x.reshape([-1, group]);
    let centred = if name == "rms_norm" { rows.shallow_clone() } else { &rows - rows.mean_dim(1, true, None) };
    let inverse = (centred.square().mean_dim(1, true, None) + call.number("eps").unwrap_or(0.0)).rsqrt();
    Some(inverse.expand_as(&rows).reshape_as(&x) * call.tensor("weight").map_or(Tensor::from(1.0), largest_finite))
}
