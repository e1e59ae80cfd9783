//! Loss functions.

use tensorcert_program::{DType, Fault};

use super::activations::log_sigmoid;
use super::indexing::{Negative, checked_index};
use super::norms::log_softmax;
use crate::call::promotion::floating;
use crate::call::{Call, Lowered, Output, require};
use crate::graph::Value;

/// The values of the argument `reduction`.
const NONE: i64 = 0;
const MEAN: i64 = 1;

pub(super) fn lower<'g>(op: &Call<'_, 'g>) -> Lowered<Output<'g>> {
    if matches!(op.name, "nll_loss" | "nll_loss_nd" | "nll_loss2d" | "cross_entropy_loss") {
        return over_classes(op).map(|loss| Some(loss.cast(op.input().dtype()).into()));
    }
    if !(op.has("target") && op.has("reduction")) || op.name.ends_with("backward") {
        return Ok(None);
    }
    let dtype = op.result_type(&[op.param(0), "input2", "target"]);
    let dtype = if op.name == "margin_ranking_loss" { floating(dtype) } else { dtype };
    let operand = |name| op.operand(name, dtype);
    let (x, target) = (operand(op.param(0)), operand("target"));
    let weighted = |losses: Value<'g>| if op.has("weight") { losses * operand("weight") } else { losses };
    let alike = || target.with_shape(&x.shape(), "the target must have the input's size");
    let losses = match op.name {
        "mse_loss" => (x - target) * (x - target),
        "l1_loss" => (x - target).abs(),
        "smooth_l1_loss" if op.float("beta")? == 0.0 => (x - target).abs(),
        "smooth_l1_loss" => {
            require(op.float("beta")? > 0.0, "smooth_l1_loss does not support negative values for beta")?;
            huber(x - target, operand("beta")) / operand("beta")
        }
        "huber_loss" => {
            require(op.float("delta")? > 0.0, "huber_loss does not support non-positive values for delta")?;
            huber(x - target, operand("delta"))
        }
        "soft_margin_loss" => (-x * target).exp().log1p(),
        "margin_ranking_loss" => hinge(operand("margin") - target * (x - operand("input2"))),
        "hinge_embedding_loss" => hinge(operand("margin") - x).when(target.ne(1), 0) + x.when(target.ne(-1), 0),
        "kl_div" if op.flag("log_target")? => target.exp() * (target - x),
        "kl_div" => target * target.unless(target.eq(0), 1).log() - target * x,
        "binary_cross_entropy" => {
            (x.ge(0) & x.le(1) & alike().ge(0) & target.le(1)).assert("all elements should be between 0 and 1");
            let loss = (target - 1.0) * (-x).log1p().max(-100) - target * x.log().max(-100);
            let slopes = || [(x - target) / ((1.0 - x) * x).max(1e-12), (-x).log1p() - x.log()].map(Value::detached);
            weighted(loss.differentiated_as(|| x * slopes()[0] + target * slopes()[1]))
        }
        "binary_cross_entropy_with_logits" => {
            let positive = if op.has("pos_weight") { alike() * operand("pos_weight") } else { alike() };
            let loss =
                |target: Value<'g>, positive: Value<'g>| (target - 1.0) * log_sigmoid(-x) - positive * log_sigmoid(x);
            // Without `pos_weight`, the two terms of the target's gradient add up to exactly `-x`.
            let surrogate = || loss(target.detached(), positive.detached()) - target * x.detached();
            weighted(if op.has("pos_weight") {
                loss(target, positive)
            } else {
                loss(target, positive).differentiated_as(surrogate)
            })
        }
        _ => return Ok(None),
    };
    op.require_dtype(dtype, dtype.is_float() || (dtype.is_complex() && op.name == "l1_loss"))?;
    let loss = reduced(op, losses, losses.number(&losses.element_count()))?.cast(dtype.real());
    Ok(Some(op.in_operand_order(loss)))
}

fn hinge(x: Value) -> Value {
    x.max(0).differentiated_as(|| x.when(x.gt(0), 0))
}

fn huber<'g>(error: Value<'g>, knee: Value<'g>) -> Value<'g> {
    let loss = (error * error * 0.5).when(error.abs().lt(knee), knee * (error.abs() - knee * 0.5));
    loss.with_slope(error, || error.max(-knee).min(knee))
}

fn total(x: Value) -> Value {
    x.sum(&x.dims()).reshape(&[])
}

/// `count` is what a mean divides by.
fn reduced<'g>(op: &Call<'_, 'g>, losses: Value<'g>, count: Value<'g>) -> Result<Value<'g>, Fault> {
    Ok(match op.int("reduction")? {
        NONE => losses,
        MEAN => total(losses) / count,
        _ => total(losses),
    })
}

/// The target is a class for each sample, or for cross entropy, a probability for each class.
fn over_classes<'g>(op: &Call<'_, 'g>) -> Result<Value<'g>, Fault> {
    let (x, target) = (op.input().widened(), op.value("target"));
    op.require_dtype(op.input().dtype(), x.dtype().is_float())?;
    require(x.rank() > 0, "expected 1 or more dimensions")?;
    let (dim, is_entropy) = (x.rank().min(2) - 1, op.name == "cross_entropy_loss");
    let (classes, logs) = (x.size(dim), if is_entropy { log_softmax(x, dim) } else { x });
    let weights = match op.optional("weight") {
        Some(weights) => {
            weights.cast(x.dtype()).with_shape(std::slice::from_ref(&classes), "each class needs a weight")
        }
        None => op.builder.full(1, x.dtype(), std::slice::from_ref(&classes)),
    };
    let smoothing = if is_entropy { op.float("label_smoothing")? } else { 0.0 };
    require(smoothing <= 1.0, "label_smoothing must be between 0.0 and 1.0")?;
    let (costs, even) = (-logs * weights.upright(dim, x.rank()), smoothing / x.number(&classes));
    if is_entropy && target.dtype().is_float() {
        let shares = target.cast(x.dtype()).with_shape(&x.shape(), "the probabilities must have the input's size");
        let losses = (costs * if smoothing > 0.0 { shares * (1.0 - smoothing) + even } else { shares }).sum(&[dim]);
        return reduced(op, losses.squeeze(&[dim]), x.number(&losses.element_count()));
    }
    require(matches!(target.dtype(), DType::Int64 | DType::UInt8), "expected target dtype to be Long or Byte")?;
    let samples = costs.sum(&[dim]).squeeze(&[dim]);
    let target = target.cast(DType::Int64).with_shape(&samples.shape(), "the target does not match the batch");
    let counts = target.ne(op.converted("ignore_index", DType::Int64));
    let class = checked_index(target.when(counts, 0), &classes, Negative::Refused)?;
    let own = costs.along(dim, class.unsqueeze(dim)).squeeze(&[dim]);
    let losses = if smoothing > 0.0 { own * (1.0 - smoothing) + samples * even } else { own };
    reduced(op, losses.when(counts, 0), total(weights.gather(&[class]).when(counts, 0)))
}
