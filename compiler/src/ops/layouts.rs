//! The memory order of results that follows from how eager computes them, and not from how we do.
//!
//! It decides whether a later `reshape` or `contiguous` shares memory with them.

use super::views::unsqueeze;
use crate::call::{Call, Output, strides, wrap_dim};
use crate::size::Size;

pub(crate) fn as_in_eager<'g>(op: &Call<'_, 'g>, output: Output<'g>, position: usize) -> Output<'g> {
    let (value, own) = match output {
        Output::Fresh(value, own) => (value, own),
        Output::List(items) => {
            return items.into_iter().enumerate().map(|(at, item)| as_in_eager(op, item, at)).collect();
        }
        other => return other,
    };
    let (shape, is_a_matrix) = (value.shape(), value.rank() >= 2);
    let strides = match (op.name, position) {
        ("sort" | "argsort" | "msort" | "addr", _) => Some(strides::following(&shape, &[op.tensor("self")])),
        ("inner", _) if op.operands().iter().any(|x| x.rank() == 0) => Some(strides::following(&shape, &op.operands())),
        ("gradient", _) => {
            // Eager joins the inner slopes to those at the ends, and an empty part has no format.
            let dim = op.dims("dim", shape.len()).ok().and_then(|dims| dims.get(position).copied()).unwrap_or(position);
            let keeps_format = strides::is_channels_last(&op.tensor("self")) && shape[dim].typical() > 2;
            keeps_format.then(|| strides::channels_last(&shape))
        }
        ("kron", _) => of_a_kronecker_product(op, &shape),
        ("_scaled_dot_product_flash_attention_for_cpu", 0) => Some(strides::preserving(&op.tensor("query"))),
        ("_scaled_dot_product_flash_attention_for_cpu", _) => Some(strides::column_major(&shape)),
        ("bernoulli" | "normal" | "_softmax_backward_data", _) => None,
        // LAPACK writes by columns, and eager finds indices dim by dim.
        ("cholesky_inverse" | "cholesky_solve" | "linalg_lu_solve" | "lu_solve" | "ormqr" | "triangular_solve", _)
        | ("_lu_with_info" | "linalg_lstsq" | "svd" | "nonzero" | "argwhere" | "stft", 0)
            if is_a_matrix =>
        {
            Some(strides::column_major(&shape))
        }
        (name, _) if name.starts_with("fft_") => of_a_transform(op, &shape).or(own),
        _ => own,
    };
    Output::Fresh(value, strides)
}

/// Eager multiplies views whose dims alternate between the operands, and joins each pair.
fn of_a_kronecker_product(op: &Call, shape: &[Size]) -> Option<Vec<Size>> {
    let spread = |name: &str, gap: usize| {
        let x = op.tensor(name);
        let padded = (x.rank()..shape.len()).fold(x, |x, _| unsqueeze(&x, 0));
        (0..shape.len()).fold(padded, |x, dim| unsqueeze(&x, 2 * dim + gap))
    };
    let (mut product, other) = (spread("self", 1), spread("other", 0));
    let sizes: Vec<Size> = product.shape.iter().zip(&other.shape).map(|(own, other)| own * other).collect();
    product.strides = strides::following(&sizes, &[product.clone(), other]);
    product.shape = sizes;
    strides::reshaped(&product, shape)
}

/// The transformed dims are the fastest. `None` for an operator that transforms nothing.
fn of_a_transform(op: &Call, shape: &[Size]) -> Option<Vec<Size>> {
    let kind = op.name.trim_start_matches("fft_").trim_end_matches(['2', 'n']).strip_suffix("fft")?;
    let (x, lengths) = (op.tensor("self"), if op.has("n") { vec![op.size("n")] } else { op.sizes("s") });
    let mut dims: Vec<usize> =
        op.ints("dim").ok()?.iter().map(|&dim| wrap_dim(dim, x.rank()).ok()).collect::<Option<_>>()?;
    if dims.is_empty() {
        dims = (x.rank() - if lengths.is_empty() { x.rank() } else { lengths.len() }..x.rank()).collect();
    }
    let last = *dims.last()?;
    let is_padded = dims.iter().zip(&lengths).any(|(&dim, length)| {
        let takes_half = dim == last && matches!(kind, "ir" | "h");
        (if takes_half { length.typical() / 2 + 1 } else { length.typical() }) > x.shape[dim].typical()
    });
    let mut order = if is_padded { (0..x.rank()).collect() } else { strides::slowest_first(&x.strides) };
    let is_real = !matches!(kind, "" | "i");
    order.sort_by_key(|dim| match (dims.contains(dim), *dim == last && is_real) {
        (false, _) => 0,
        // Only this one transforms its real dim before the others.
        (true, true) if kind == "ih" => 1,
        (true, false) => 2,
        (true, true) => 3,
    });
    Some(strides::dense(shape, &order))
}
