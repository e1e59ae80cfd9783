//! Normalization layers. Each entry arranges its operands as `x`, `weight` and `bias`, and names the `dims` of one group.

use super::Flaw::{Mistaken, Unstable};
use super::entry::{calling_others, composite};
use super::{Entry, Reversal};
use crate::values::Arguments;

/// Each of these gives `mean` and `variance`.
const MOMENTS: &str = "
    variance, mean = torch.var_mean(x, dims, correction=0, keepdim=True)";

const MOMENTS_IN_ONE_PASS: &str = "
    count = x.numel() // x.sum(dims).numel(); total = x.sum(dims, True)
    mean = total / count; variance = ((x * x).sum(dims, True) - total * total / count) / count";

const UNBIASED_MOMENTS: &str = "
    variance, mean = torch.var_mean(x, dims, keepdim=True)";

const CENTRED_FIRST: &str = "
    scale = (variance + eps).rsqrt()
    return _affine((x - mean) * scale, weight, bias), mean, scale";

/// One multiplication and one addition for each element, which does not give 0 where all elements are equal.
const AS_ONE_STEP: &str = "
    scale = (variance + eps).rsqrt(); factor = _affine(scale, weight, None)
    return x * factor + _affine(-mean * factor, None, bias), mean, scale";

/// The backward formulas take `grad`, `scale`, and the dims that the parameters are `shared` along.
const BACKWARD_CENTRED_FIRST: &str = "
    normal = (x - mean) * scale; weighted = _affine(grad, weight, None)
    if dims: weighted = weighted - weighted.mean(dims, True) - normal * (weighted * normal).mean(dims, True)
    return weighted * scale, (grad * normal).unsqueeze(-1).sum(shared + [-1]), grad.unsqueeze(-1).sum(shared + [-1])";

/// As PyTorch's kernels have it, with sums over the uncentred elements.
const BACKWARD_UNCENTRED: &str = "
    weighted = _affine(grad, weight, None); of_x = weighted * scale
    if dims: plain = weighted.mean(dims, True); slope = (plain * mean - (weighted * x).mean(dims, True)) * scale * scale * scale
    if dims: of_x = of_x + slope * x - (slope * mean + plain * scale)
    of_weight = (grad * x - grad * mean) * scale
    return of_x, of_weight.unsqueeze(-1).sum(shared + [-1]), grad.unsqueeze(-1).sum(shared + [-1])";

/// `arranged` ends with the moments, or with what they are to be taken of.
fn norm(names: &'static str, arranged: &str) -> Entry {
    composite(names)
        .formula(&[arranged, AS_ONE_STEP].concat())
        .formula(&[arranged, CENTRED_FIRST].concat())
        .cancelling()
}

fn backward(name: &'static str, arranged: &str) -> Entry {
    composite(name)
        .formula(&[arranged, BACKWARD_UNCENTRED].concat())
        .formula(&[arranged, BACKWARD_CENTRED_FIRST].concat())
}

fn along_the_last_dim(_: Arguments) -> Reversal {
    Reversal { operands: [0, 2, 3].map(|position| (position, vec![-1])).into(), result: vec![-1] }
}

fn layer_norm() -> Entry {
    let rows = "x = input; dims = _last_dims(normalized_shape)";
    let for_backward = "
        grad = grad_out; shared = list(range(x.ndim - len(dims)))
        mean = mean.reshape(x.shape[:len(shared)] + (1,) * len(dims)); scale = rstd.reshape(mean.shape)";
    composite("native_layer_norm")
        .wrapped_by("layer_norm")
        .formula(&[rows, MOMENTS, CENTRED_FIRST].concat())
        .wrong(Unstable, &[rows, MOMENTS_IN_ONE_PASS, CENTRED_FIRST].concat())
        .cancelling()
        .reversed_as(along_the_last_dim)
        .backward(backward("native_layer_norm_backward", &[rows, for_backward].concat()))
}

fn group_norm() -> Entry {
    let groups = "
        group = num_groups if group is None else group; dims = [2, 3]
        x = input.reshape(len(input), group, input.shape[1] // group, -1)
        if weight is not None: weight = weight.reshape(group, -1, 1)
        if bias is not None: bias = bias.reshape(group, -1, 1)";
    let for_backward = "
        x = input.reshape(N, group, C // group, HxW); grad = grad_out.reshape(x.shape); dims = [2, 3]; shared = [0, 3]
        mean = mean.reshape(N, group, 1, 1); scale = rstd.reshape(mean.shape)
        if weight is not None: weight = weight.reshape(group, -1, 1)";
    norm("native_group_norm", &[groups, MOMENTS].concat())
        .wrapped_by("group_norm")
        .wrong(Mistaken, &[groups, UNBIASED_MOMENTS, CENTRED_FIRST].concat())
        .backward(backward("native_group_norm_backward", for_backward))
}

fn batch_norm() -> Entry {
    let channels = "
        x = input.reshape(input.shape[0], input.shape[1], -1); dims = [0, 2]
        if weight is not None: weight = weight.reshape(-1, 1)";
    let with_bias = "
        if bias is not None: bias = bias.reshape(-1, 1)";
    let moments = "
        if training: variance, mean = torch.var_mean(x, dims, correction=0, keepdim=True); count = x.numel() // x.shape[1]
        else: variance = running_var.reshape(-1, 1); mean = running_mean.reshape(-1, 1)
        if training and running_mean is not None: running_mean.copy_(running_mean * (1 - momentum) + mean.flatten() * momentum)
        if training and running_var is not None: \
            running_var.copy_(running_var * (1 - momentum) + variance.flatten() * count / (count - 1) * momentum)";
    let for_backward = "
        grad = grad_out.reshape(x.shape); shared = dims
        if train: mean = save_mean.reshape(-1, 1); scale = save_invstd.reshape(-1, 1)
        else: mean = running_mean.reshape(-1, 1); scale = (running_var.reshape(-1, 1) + eps).rsqrt(); dims = []";
    let names = "_batch_norm_no_update _batch_norm_with_update _native_batch_norm_legit _native_batch_norm_legit_no_training native_batch_norm";
    norm(names, &[channels, with_bias, moments].concat())
        .wrapped_by("batch_norm")
        .wrong(Mistaken, &[channels, with_bias, UNBIASED_MOMENTS, CENTRED_FIRST].concat())
        .backward(backward("native_batch_norm_backward", &[channels, for_backward].concat()))
}

fn rms_norm() -> Entry {
    let squares = "squares = (input * input.conj()).real.mean(_last_dims(normalized_shape), True)
        if eps is None: eps = torch.finfo(input.dtype).eps";
    composite("rms_norm")
        .formula(&format!("{squares}\n return _affine(input * (squares + eps).rsqrt(), weight, None)"))
        .differentiated_as_written()
        .with_epsilon("eps", |_| 1.0)
        .wrong(Mistaken, &format!("{squares}\n return _affine(input / (squares.sqrt() + eps), weight, None)"))
        .reversed_as(along_the_last_dim)
}

pub(super) fn entries() -> Vec<Entry> {
    vec![batch_norm(), calling_others("batch_norm_backward"), group_norm(), layer_norm(), rms_norm()]
}
