//! Operators over lists of tensors, and the fused steps of optimizers.

use super::Entry;
use super::Flaw::Mistaken;
use super::entry::{calling_others, composite};

/// This name's entry stands for all `_foreach_` operators.
pub(super) const ANY_OVER_LISTS: &str = "_foreach_add";

/// `step` updates the parameter `x` at the position `at`, and its state. It gets the `gradient` to descend.
fn for_each_parameter(step: &str, state: &str) -> String {
    let step = step.lines().map(str::trim).collect::<Vec<_>>().join("; ");
    format!(
        "if found_inf is not None and found_inf.item() == 1: return self, grads, {state}
        for scaled in [] if grad_scale is None else grads: scaled.copy_(scaled / grad_scale.reshape(()))
        for at, x in enumerate(self): gradient = -grads[at] if maximize else grads[at]; {step}
        return self, grads, {state}"
    )
}

/// The wrong step leaves one piece of text out of the right one.
fn optimizer(name: &'static str, step: &str, state: &str, forgotten: &str) -> [Entry; 2] {
    let wrong = for_each_parameter(&step.replace(forgotten, ""), state);
    let entry = || composite(name).formula(&for_each_parameter(step, state)).wrong(Mistaken, &wrong);
    // The kernels take a gradient scaler's numbers in float32 only.
    [entry().when(|call| call.has("grad_scale") || call.has("found_inf")).lacking_float64(), entry()]
}

fn adam(name: &'static str, decay: &str) -> [Entry; 2] {
    let step = format!(
        "{decay}; count = state_steps[at].to(x.dtype)
        mean = exp_avgs[at].copy_(exp_avgs[at] * beta1 + gradient * (1 - beta1))
        square = exp_avg_sqs[at].copy_(exp_avg_sqs[at] * beta2 + gradient * gradient * (1 - beta2))
        square = max_exp_avg_sqs[at].copy_(max_exp_avg_sqs[at].maximum(square)) if amsgrad else square
        x.copy_(x - lr / (1 - beta1 ** count) * mean / (square.sqrt() / (1 - beta2 ** count).sqrt() + eps))"
    );
    optimizer(name, &step, "exp_avgs, exp_avg_sqs, max_exp_avg_sqs", " / (1 - beta1 ** count)")
}

pub(super) fn entries() -> Vec<Entry> {
    let optimizers = [
        adam("_fused_adam", "gradient = gradient + x * weight_decay"),
        adam("_fused_adamw", "x.copy_(x * (1 - lr * weight_decay))"),
        optimizer(
            "_fused_sgd",
            "gradient = gradient + x * weight_decay; kept = momentum_buffer_list[at] if momentum_buffer_list else None
            velocity = gradient if kept is None or is_first_step else kept * momentum + gradient * (1 - dampening)
            velocity = velocity if kept is None else kept.copy_(velocity)
            x.copy_(x - lr * (gradient + velocity * momentum if nesterov else velocity))",
            "momentum_buffer_list",
            " * (1 - dampening)",
        ),
        optimizer(
            "_fused_adagrad",
            "gradient = gradient + x * weight_decay; total = state_sums[at].copy_(state_sums[at] + gradient * gradient)
            x.copy_(x - lr / (1 + (state_steps[at].to(x.dtype) - 1) * lr_decay) * gradient / (total.sqrt() + eps))",
            "state_sums",
            " + x * weight_decay",
        ),
    ];
    optimizers.into_iter().flatten().chain([calling_others(ANY_OVER_LISTS)]).collect()
}
