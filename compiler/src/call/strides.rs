//! The strides that eager gives its results. They decide whether `reshape` and `contiguous` alias.
//!
//! Symbolic strides are compared at typical sizes here. `open_copy.rs` has what holds at the others.

use tensorcert_program::MemoryFormat;

use super::{Sharing, Tensor};
use crate::size::Size;

/// Strides without gaps for dims in this order.
pub(crate) fn dense(shape: &[Size], slowest_first: &[usize]) -> Vec<Size> {
    let mut strides = vec![Size::of(1); shape.len()];
    for pair in slowest_first.windows(2).rev() {
        let size = &shape[pair[1]];
        strides[pair[0]] = if size.is(0) { strides[pair[1]].clone() } else { &strides[pair[1]] * size };
    }
    strides
}

pub(crate) fn contiguous(shape: &[Size]) -> Vec<Size> {
    dense(shape, &(0..shape.len()).collect::<Vec<_>>())
}

pub(crate) fn channels_last(shape: &[Size]) -> Vec<Size> {
    dense(shape, &[0].into_iter().chain(2..shape.len()).chain([1]).collect::<Vec<_>>())
}

pub(crate) fn column_major(shape: &[Size]) -> Vec<Size> {
    let mut order: Vec<usize> = (0..shape.len()).collect();
    order.swap(shape.len() - 1, shape.len() - 2);
    dense(shape, &order)
}

/// `None` if the format does not apply at this rank.
pub(crate) fn in_format(shape: &[Size], format: MemoryFormat) -> Option<Vec<Size>> {
    match (format, shape.len()) {
        (MemoryFormat::Contiguous, _) => Some(contiguous(shape)),
        (MemoryFormat::ChannelsLast, 4) | (MemoryFormat::ChannelsLast3d, 5) => Some(channels_last(shape)),
        _ => None,
    }
}

pub(crate) fn slowest_first(strides: &[Size]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..strides.len()).collect();
    order.sort_by_key(|&dim| std::cmp::Reverse(strides[dim].typical()));
    order
}

/// Whether two sets of strides place every element alike.
pub(crate) fn agree(shape: &[Size], a: &[Size], b: &[Size]) -> bool {
    shape.iter().any(|size| size.is(0))
        || (0..shape.len()).all(|dim| shape[dim].is(1) || a[dim].typical() == b[dim].typical())
}

/// 1 at the sizes at which a tensor has these strides, and 0 at the others.
pub(crate) fn agreement(tensor: &Tensor, strides: Vec<Size>) -> Size {
    let is_empty = Size::of(1) - Size::product(&tensor.shape).smaller(1);
    Sharing::Strides(strides).holds_for(tensor).larger(is_empty)
}

pub(crate) fn is_dense(shape: &[Size], strides: &[Size]) -> bool {
    agree(shape, strides, &dense(shape, &slowest_first(strides)))
}

pub(crate) fn is_channels_last(tensor: &Tensor) -> bool {
    let is = |strides: Vec<Size>| agree(&tensor.shape, &tensor.strides, &strides);
    matches!(tensor.rank(), 4 | 5) && is(channels_last(&tensor.shape)) && !is(contiguous(&tensor.shape))
}

/// Whether its dims lie in the order of channels-last, with or without gaps.
pub(crate) fn resembles_channels_last(tensor: &Tensor) -> bool {
    let (stride, size) = (|dim: usize| tensor.strides[dim].typical(), |dim: usize| tensor.shape[dim].typical());
    let steps_past = |least, dim| (size(dim) > 0 && stride(dim) >= least).then(|| stride(dim) * size(dim));
    let image = || [1].into_iter().chain((2..tensor.rank()).rev()).try_fold(1, steps_past);
    matches!(tensor.rank(), 4 | 5) && image().is_some_and(|image| image != stride(1) && steps_past(image, 0).is_some())
}

/// The strides of a copy that asks for no format.
pub(crate) fn preserving(x: &Tensor) -> Vec<Size> {
    if is_dense(&x.shape, &x.strides) { x.strides.clone() } else { following(&x.shape, std::slice::from_ref(x)) }
}

/// The strides of an elementwise result: for each pair of dims, the first operand with an opinion orders them.
pub(crate) fn following(shape: &[Size], operands: &[Tensor]) -> Vec<Size> {
    let stride = |operand: &Tensor, dim: usize| {
        let own = (dim + operand.rank()).checked_sub(shape.len())?;
        let is_broadcast = operand.shape[own].is(1) && !shape[dim].is(1);
        Some(operand.strides[own].typical()).filter(|&stride| stride != 0 && !is_broadcast)
    };
    let is_slower = |a: usize, b: usize| {
        operands.iter().find_map(|operand| match stride(operand, a)?.cmp(&stride(operand, b)?) {
            std::cmp::Ordering::Equal => (shape[a].typical() > shape[b].typical()).then_some(true),
            order => Some(order.is_gt()),
        })
    };
    let mut order: Vec<usize> = (0..shape.len()).rev().collect();
    for mut moving in 1..order.len() {
        for earlier in (0..moving).rev() {
            match is_slower(order[earlier], order[moving]) {
                Some(true) => order.swap(earlier, std::mem::replace(&mut moving, earlier)),
                Some(false) => break,
                None => {}
            }
        }
    }
    order.reverse();
    dense(shape, &order)
}

/// The strides that show the same elements in another shape, if there are any.
pub(crate) fn reshaped(tensor: &Tensor, shape: &[Size]) -> Option<Vec<Size>> {
    if agree(&tensor.shape, &tensor.strides, &contiguous(&tensor.shape)) {
        return Some(contiguous(shape));
    }
    // Runs of dims that step through memory as one, fastest first: their length and stride.
    let mut runs: Vec<(Size, Size)> = Vec::new();
    for (size, stride) in tensor.shape.iter().zip(&tensor.strides).rev().filter(|(size, _)| !size.is(1)) {
        match runs.last_mut() {
            Some((length, step)) if (&*length * &*step).typical() == stride.typical() => *length = &*length * size,
            _ => runs.push((size.clone(), stride.clone())),
        }
    }
    let mut strides = vec![Size::of(1); shape.len()];
    let mut remaining = shape.len();
    for (length, step) in runs {
        let mut covered = Size::of(1);
        while remaining > 0 && (covered.typical() < length.typical() || shape[remaining - 1].is(1)) {
            remaining -= 1;
            strides[remaining] = &covered * &step;
            covered = covered * &shape[remaining];
        }
        if covered.typical() != length.typical() {
            return None;
        }
    }
    Some(strides)
}
