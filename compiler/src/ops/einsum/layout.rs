//! Where eager's `einsum` leaves its result. It gives all operands the same dims, and multiplies them from left to right.

use tensorcert_program::Fault;

use super::Label;
use crate::call::{Output, Tensor, strides};
use crate::graph::Value;
use crate::ops::views::{diagonal, permute, unsqueeze};
use crate::size::Size;

/// `terms` has the labels of each operand.
pub(super) fn as_in_eager<'g>(
    value: Value<'g>,
    operands: &[Tensor],
    terms: &[&[Label]],
    result: &[Label],
) -> Result<Output<'g>, Fault> {
    let mut summed: Vec<Label> = terms.concat().into_iter().filter(|label| !result.contains(label)).collect();
    summed.sort_unstable();
    summed.dedup();
    let all = [result, &summed].concat();
    let aligned: Vec<Tensor> = operands
        .iter()
        .zip(terms)
        .map(|(x, labels)| aligned(x.clone(), labels.to_vec(), &all))
        .collect::<Result<_, _>>()?;
    Ok(match &aligned[..] {
        [only] if summed.is_empty() => only.clone().into(),
        [_] => value.into(),
        _ => {
            let multiply = |left, at: usize| product(left, aligned[at].clone(), &aligned[at + 1..], result.len());
            let last = (1..aligned.len()).fold(aligned[0].clone(), multiply);
            Output::Fresh(value, Some(last.strides[..result.len()].to_vec()))
        }
    })
}

/// A view with a dim for each of `all`, which has size 1 if `x` lacks that label.
fn aligned(mut x: Tensor, mut labels: Vec<Label>, all: &[Label]) -> Result<Tensor, Fault> {
    for label in all {
        if !labels.contains(label) {
            x = unsqueeze(&x, x.rank());
            labels.push(*label);
        }
        while let [first, second, ..] = (0..labels.len()).filter(|&dim| labels[dim] == *label).collect::<Vec<_>>()[..] {
            x = diagonal(&x, Size::of(0), first, second)?;
            labels.remove(second);
            labels.remove(first);
            labels.push(*label);
        }
    }
    Ok(permute(&x, all.iter().filter_map(|label| labels.iter().position(|own| own == label)).collect()))
}

/// Only its shape and strides mean anything. The dims from `kept` on are summed, unless a `later` operand has them.
fn product(mut left: Tensor, mut right: Tensor, later: &[Tensor], kept: usize) -> Tensor {
    let has = |x: &Tensor, dim: usize| x.shape[dim].typical() != 1;
    let ending: Vec<usize> = (kept..left.rank()).filter(|&dim| !later.iter().any(|x| has(x, dim))).collect();
    let contracted: Vec<usize> = ending.iter().copied().filter(|&dim| has(&left, dim) && has(&right, dim)).collect();
    for x in [&mut left, &mut right] {
        let summed_alone: Vec<_> = ending.iter().filter(|&dim| has(x, *dim) && !contracted.contains(dim)).collect();
        for &dim in summed_alone {
            x.shape[dim] = Size::of(1);
            x.strides = strides::contiguous(&x.shape);
        }
    }
    let size = |dim: usize| match (ending.contains(&dim), left.shape[dim].is(1)) {
        (true, _) => Size::of(1),
        (false, true) => right.shape[dim].clone(),
        (false, false) => left.shape[dim].clone(),
    };
    let shape: Vec<Size> = (0..left.rank()).map(size).collect();
    left.strides = if contracted.is_empty() {
        strides::following(&shape, &[left.clone(), right])
    } else {
        let (of_left, mut columns): (Vec<usize>, Vec<usize>) =
            (0..shape.len()).filter(|dim| !contracted.contains(dim)).partition(|&dim| has(&left, dim));
        let (batch, mut rows): (Vec<usize>, Vec<usize>) = of_left.into_iter().partition(|&dim| has(&right, dim));
        // Where that spares the result a transposition, the operands change places.
        if columns.last().zip(rows.first()).is_some_and(|(column, row)| column < row) {
            std::mem::swap(&mut rows, &mut columns);
        }
        strides::dense(&shape, &[batch, rows, contracted, columns].concat())
    };
    left.shape = shape;
    left
}
