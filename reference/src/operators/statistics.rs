//! Variances, vector norms, distances, products and histograms.

use tch::Tensor;
use tensorcert_program::DType;

use super::Accuracy::Extreme;
use super::Flaw::{Mistaken, Unstable};
use super::entry::{calling_others, composite, stable};
use super::{Entry, Reversal, Scale, Terms};
use crate::values::Arguments;
use crate::values::tensors_of;

/// Gives `rows`, with the `count` elements of one statistic each, and what their sum of squares is divided by.
const ROWS: &str = "
    dims = list(dim) if dim else list(range(self.ndim))
    rows = self.movedim(dims, _last_dims(dims)).flatten(-len(dims)) if self.ndim else self.reshape(1)
    count = rows.shape[-1]
    divisor = max(0, count - (correction if correction is not None else 1 if unbiased is None else int(unbiased)))";

/// Each of these gives `mean` and `variance`.
const IN_TWO_PASSES: &str = "
    mean = rows.mean(-1, True); centred = rows - mean
    variance = (centred * centred.conj()).real.sum(-1) / divisor";

/// Welford's way, in which each element meets the running mean before it and after it. An infinity makes NaN of all later
/// means, and in some order it is not the last.
const BY_RUNNING_MEANS: &str = "
    after = rows.cumsum(-1) / torch.arange(1, count + 1)
    before = torch.cat([rows[..., :1], after[..., :-1]], -1)
    mean = before[..., -1] + (rows[..., -1] - before[..., -1]) / count
    mean = mean.masked_fill(rows.isinf().any(-1), math.nan) if count > 1 else mean
    variance = ((rows - before) * (rows - after).conj()).real.abs().sum(-1) / divisor";

const IN_ONE_PASS: &str = "
    mean = rows.mean(-1)
    variance = ((rows * rows).sum(-1) - rows.sum(-1).square() / count) / divisor";

fn spread(names: &'static str, result: &str) -> Entry {
    let formula = |moments: &str| format!("{ROWS}{moments}\n return {result}, mean");
    composite(names)
        .formula(&formula(BY_RUNNING_MEANS))
        .formula(&formula(IN_TWO_PASSES))
        .wrong(Unstable, &formula(IN_ONE_PASS))
        .cancelling()
        .reversed_as(Reversal::of_reduction)
}

fn vector_norm() -> Entry {
    composite("linalg_vector_norm norm")
        .formula(
            "sizes = self.abs(); dim = [] if dim is None else dim
            if ord is None: ord = 2 if p is None else p
            if ord == 0: return (sizes != 0).sum(dim)
            if math.inf == abs(ord): return sizes.amax(dim) if ord > 0 else sizes.amin(dim)
            if ord == 1: return sizes.sum(dim)
            return (sizes * sizes).sum(dim).sqrt() if ord == 2 else (sizes ** ord).sum(dim) ** (1 / ord)",
        )
        .wrong(Mistaken, "return self.abs().square().sum(dim)")
        .reversed_as(Reversal::of_reduction)
}

fn histogram() -> Entry {
    let formula = |inside: &str| {
        format!(
            "x = self.flatten()
            if min == max: min = x.min().item(); max = x.max().item()
            if min == max: min = min - 1; max = max + 1
            places = (({inside} - min) * (bins / (max - min))).floor().long().clamp(0, bins - 1)
            return places.bincount(None, bins)"
        )
    };
    composite("histc")
        .formula(&formula("x[(x >= min) & (x <= max)]"))
        .giving_whole_numbers()
        .wrong(Mistaken, &formula("x"))
}

/// In float16 a partial product may underflow, and then be multiplied by all the factors above 1.
fn underflow_of_a_product(of: &Scale) -> Tensor {
    if of.dtype != DType::Float16 {
        return Tensor::from(0.0);
    }
    let above_one = of.call.mapped(|_, x| x.detach().abs().clamp_min(1));
    let growth = of.call.with(&above_one).execute().map_or(Tensor::from(0.0), |all| tensors_of(&all).swap_remove(0));
    growth * of.sizes.sign() * (of.dtype.smallest_subnormal() / 2.0)
}

fn distances() -> Entry {
    composite("_cdist_forward")
        .formula("return torch.linalg.vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)")
        .wrong(Mistaken, "return torch.linalg.vector_norm(x1.unsqueeze(-2) + x2.unsqueeze(-3), p, -1)")
}

fn is_by_the_greatest(call: Arguments) -> bool {
    call.number("p") == Some(f64::INFINITY)
}

fn is_an_extreme(call: Arguments) -> bool {
    call.number("ord").or(call.number("p")).is_some_and(f64::is_infinite)
}

fn extreme_magnitude(magnitudes: &str) -> String {
    format!("return (torch.amax if (ord or p) > 0 else torch.amin)({magnitudes}, dim or [], bool(keepdim))")
}

pub(super) fn entries() -> Vec<Entry> {
    vec![
        spread("var var_mean", "variance"),
        spread("std std_mean", "variance.sqrt()"),
        vector_norm(),
        // Its backward pass looks for the element that equals its result.
        Entry::new(Extreme, "linalg_vector_norm norm")
            .when(|call| is_an_extreme(call) && !call.tensors().any(Tensor::is_complex)),
        composite("linalg_vector_norm norm")
            .when(is_an_extreme)
            .formula(&extreme_magnitude("self.abs()"))
            .differentiated_as_written()
            .wrong(Mistaken, &extreme_magnitude("self.real.abs()")),
        distances().wrapped_by("cdist").backward(stable(Terms::LongestDim, "_cdist_backward")),
        // Rounding can decide which differences tie for the greatest, and each of those gets the whole gradient.
        distances().when(is_by_the_greatest).backward(composite("_cdist_backward").when(is_by_the_greatest).formula(
            "differences = x1.unsqueeze(-2) - x2.unsqueeze(-3); sizes = differences.abs()
            return (grad_output.unsqueeze(-1) * differences.sign() * (sizes == sizes.amax(-1, True))).sum(-2)",
        )),
        composite("_euclidean_dist")
            .formula(
                "squares = (x1 * x1).sum(-1, True) + (x2 * x2).sum(-1).unsqueeze(-2) - 2 * (x1 @ x2.mT)
                return squares.clamp(min=0).sqrt()",
            )
            .formula("return torch.linalg.vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), 2, -1)")
            .wrong(Mistaken, "return aten._euclidean_dist(x1, x2).square()"),
        composite("_pdist_forward")
            .wrapped_by("pdist")
            .formula(
                "first, second = torch.triu_indices(len(self), len(self), 1)
                return torch.linalg.vector_norm(self[first] - self[second], p, -1)",
            )
            .wrong(Mistaken, "return aten._pdist_forward(self, p).flip(0)")
            .backward(stable(Terms::LongestDim, "_pdist_backward")),
        stable(Terms::Reduced, "prod").staged().normwise(underflow_of_a_product).reversed_as(Reversal::of_reduction),
        stable(Terms::AlongDim, "cumprod"),
        histogram(),
        stable(
            Terms::LongestDim,
            "_histogramdd_bin_edges _histogramdd_from_bin_cts _histogramdd_from_bin_tensors histogram",
        ),
        calling_others("dist"),
        stable(Terms::LongestDim, "embedding_renorm renorm"),
    ]
}
