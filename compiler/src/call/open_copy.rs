//! `reshape` and `contiguous` copy at some sizes and give a view at others. This says at which, as eager decides it.

use super::Tensor;
use crate::size::Size;

/// What a tensor must allow for eager to give a view of it.
#[derive(Clone, Debug)]
pub(crate) enum Sharing {
    /// That it has these strides.
    Strides(Vec<Size>),
    /// That some strides show its elements in this shape.
    Shape(Vec<Size>),
}

/// A size that is 1 where it holds and 0 elsewhere.
type Truth = Size;

fn is_equal(a: &Size, b: &Size) -> Truth {
    if a.is_at_most(b) && b.is_at_most(a) { Size::of(1) } else { Size::of(1) - (a - b).larger(b - a).smaller(1) }
}

fn all(truths: impl IntoIterator<Item = Truth>) -> Truth {
    truths.into_iter().fold(Size::of(1), |all, truth| all.smaller(truth))
}

fn any(truths: impl IntoIterator<Item = Truth>) -> Truth {
    truths.into_iter().fold(Size::of(0), |any, truth| any.larger(truth))
}

impl Sharing {
    /// Whether `x` allows it whatever its strides are: the new shape only splits dims, or adds or drops some of size 1.
    pub(crate) fn always_holds_for(&self, x: &Tensor) -> bool {
        let Sharing::Shape(shape) = self else { return false };
        let is_kept = |faster: Size| (0..=shape.len()).any(|dim| Size::product(&shape[dim..]) == faster);
        (1..x.rank()).all(|dim| is_kept(Size::product(&x.shape[dim..])))
    }

    /// 1 at the sizes at which eager gives a view of `x`, and 0 at the others. An empty tensor has nothing to share.
    pub(crate) fn holds_for(&self, x: &Tensor) -> Size {
        let is_single = |dim: usize| is_equal(&x.shape[dim], &Size::of(1));
        match self {
            Sharing::Strides(wanted) => {
                all((0..x.rank()).map(|dim| any([is_single(dim), is_equal(&x.strides[dim], &wanted[dim])])))
            }
            // Two dims with only dims of size 1 between them must step through memory as one, or be split in the new shape too.
            Sharing::Shape(shape) => {
                let pairs = (0..x.rank()).flat_map(|slow| (slow + 1..x.rank()).map(move |fast| (slow, fast)));
                all(pairs.map(|(slow, fast)| {
                    let are_apart = Size::of(1) - all((slow + 1..fast).map(is_single));
                    let are_joined = is_equal(&x.strides[slow], &(&x.strides[fast] * &x.shape[fast]));
                    let faster = Size::product(&x.shape[slow + 1..]);
                    let is_split = any((0..=shape.len()).map(|dim| is_equal(&Size::product(&shape[dim..]), &faster)));
                    any([is_single(slow), is_single(fast), are_apart, are_joined, is_split])
                }))
            }
        }
    }
}
