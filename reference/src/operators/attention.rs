//! Attention.

use tch::Tensor;

use super::Flaw::Mistaken;
use super::entry::{composite, stable};
use super::{Entry, Reversal, Scale, Terms};

/// Gives `scores`, and `is_seen` or `None`. A formula holds all scores at once, so it leaves the longest sequences out.
const SCORES: &str = "
    if query.numel() // query.shape[-1] * key.shape[-2] > 2 ** 24: raise NotImplementedError('too many scores')
    if enable_gqa: key = key.repeat_interleave(query.shape[-3] // key.shape[-3], -3)
    if enable_gqa: value = value.repeat_interleave(query.shape[-3] // value.shape[-3], -3)
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    is_seen = torch.ones(scores.shape[-2:], dtype=torch.bool).tril() if is_causal else None
    if attn_mask is not None and attn_mask.dtype == torch.bool: is_seen = attn_mask if is_seen is None else is_seen & attn_mask
    elif attn_mask is not None: scores = scores + attn_mask";

/// As PyTorch's plain definition has it, where a mask is added.
const BY_SOFTMAX: &str = "
    if is_seen is not None: scores = scores + scores.new_zeros(is_seen.shape).masked_fill(~is_seen, -math.inf)
    return aten._safe_softmax(scores, -1).to(value.dtype) @ value";

/// As a fused kernel has it, where a mask hides a score, and the division comes last.
const FUSED: &str = "
    if is_seen is not None: scores = torch.where(is_seen, scores, -math.inf)
    top = scores.detach().amax(-1, True); is_blind = top.isneginf()
    powers = (scores - top.masked_fill(is_blind, 0)).exp()
    return (powers.to(value.dtype) @ value) / powers.sum(-1, True).masked_fill(is_blind, 1)";

/// Without a formula: each result is a sum of values, which errs by the same sum of their magnitudes.
fn of_a_weighted_sum(of: &Scale) -> Tensor {
    let operands = of.call.mapped(|param, x| if param.name == "value" { x.detach().abs() } else { x.detach() });
    let totals = of.call.with(&operands).execute().ok().filter(|_| of.position == 0);
    let Some((totals, key)) = totals.zip(of.call.tensor("key")) else { return Tensor::from(of.gathered) };
    let terms = key.size()[key.dim() - 2] as f64;
    (totals[0].tensors()[0] * of.gathered + &of.sizes * (terms.sqrt() * of.roundoff)) / 2.0
}

pub(super) fn entries() -> Vec<Entry> {
    let of_the_kernel = |factor: &str| {
        let totals = ", totals.masked_fill(totals.isneginf(), 0)";
        let hidden =
            "\n totals = (scores if is_seen is None else torch.where(is_seen, scores, -math.inf)).logsumexp(-1)";
        ["enable_gqa = True; value = value", factor, SCORES, hidden, FUSED, totals].concat()
    };
    vec![
        composite("_scaled_dot_product_flash_attention_for_cpu")
            .formula(&of_the_kernel(""))
            .normwise(of_a_weighted_sum)
            .staged()
            .wrong(Mistaken, &of_the_kernel(" * 1.03")),
        composite("scaled_dot_product_attention")
            .when(|call| !call.flag("dropout_p"))
            .formula(&[SCORES, FUSED].concat())
            .formula(&[SCORES, BY_SOFTMAX].concat())
            .staged()
            .normwise(of_a_weighted_sum)
            .differentiated_as_written()
            .wrong(Mistaken, &[SCORES, "\n value = value * 1.03", BY_SOFTMAX].concat())
            .reversed_as(Reversal::of_inner_products)
            // Only a call that the formulas leave out gets here in a replay.
            .backward(stable(Terms::LongestDim, "_scaled_dot_product_flash_attention_for_cpu_backward").staged()),
    ]
}
