//! Indices that put elements in order. Rounding can swap near ties, and some operators leave exact ties open.

use tch::{Kind, Tensor};

use crate::autograd::{is_inexact, laid_out_like, overwrite};
use crate::shim::Boxed;
use crate::values::Arguments;

/// How an operator ranks equal elements.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ranking {
    Unstable,
    /// The first comes first.
    Stable,
    /// Each place has the extreme of the elements up to it, and of equal ones the last.
    Running,
}

pub(crate) struct Order {
    /// Whether the operator says which of equal elements comes first.
    is_stable: bool,
    /// Whether each place has the extreme of the elements up to it, so that indices repeat.
    is_running: bool,
    is_sorted: bool,
    /// Whether it is open as eager saw it.
    pub is_free: bool,
    /// Whether eager's keys have any.
    has_ties: bool,
    /// The keys' sizes, and the dim that is ordered.
    sizes: Vec<i64>,
    dim: usize,
    eagers: Tensor,
}

impl Order {
    pub(super) fn of(call: Arguments, ranking: Ranking, indices: &Tensor) -> Option<Order> {
        let is_running = ranking == Ranking::Running;
        let is_stable = ranking != Ranking::Unstable;
        let x = call.args[0].tensors()[0].detach();
        if x.numel() <= 1 {
            return None;
        }
        let keys = if call.has("dim") { x } else { x.flatten(0, -1) };
        let dim = (call.number("dim").unwrap_or(0.0) as i64).rem_euclid(keys.dim() as i64);
        let is_sorted = !call.has("sorted") || call.flag("sorted");
        let has_ties = has_ties(&keys, dim);
        let is_free = !is_sorted || (!is_stable && has_ties);
        (is_free || is_inexact(&keys)).then(|| Order {
            is_stable,
            is_running,
            is_sorted,
            is_free,
            has_ties,
            sizes: keys.size(),
            dim: dim as usize,
            eagers: indices.detach().copy(),
        })
    }

    /// With the ordered dim, even if the operator drops it.
    fn kept(&self, indices: &Tensor) -> Tensor {
        let mut sizes = self.sizes.clone();
        sizes[self.dim] = 1;
        sizes[self.dim] = indices.numel() as i64 / sizes.iter().product::<i64>();
        indices.reshape(sizes)
    }

    pub(super) fn require_allowed(&self, chosen: &Tensor) -> Result<(), String> {
        let (dim, holds) = (self.dim as i64, |all: Tensor| all.all().int64_value(&[]) != 0);
        let sorted = self.kept(chosen).sort(dim, false).0;
        let require = |all: Tensor, otherwise: &str| if holds(all) { Ok(()) } else { Err(otherwise.to_owned()) };
        require(sorted.ge(0).logical_and(&sorted.lt(self.sizes[self.dim])), "an index is out of range")?;
        if self.is_running {
            require(chosen.le_tensor(&(chosen.ones_like().cumsum(dim, None) - 1)), "an index lies ahead of its place")
        } else {
            require(sorted.diff(1, dim, None::<Tensor>, None).ne(0), "an index is repeated")
        }
    }

    /// Gives `chosen` where its element belongs in that place, and one more or less where it is larger or smaller than
    /// the one that eager chose. So a choice passes if it is right in some replay, or errs to both sides.
    pub(super) fn follow(&self, call: Arguments, results: &mut [Boxed], chosen: &Tensor) -> Tensor {
        let (dim, keys) = (self.dim as i64, call.args[0].tensors()[0].reshape(&self.sizes));
        let [own, given] = [results[results.len() - 1].tensors()[0], chosen].map(|indices| self.kept(indices));
        let [due, taken, eagers] =
            [&own, &given, &self.kept(&self.eagers)].map(|indices| keys.detach().gather(dim, indices, false));
        let places = (!self.is_sorted).then(|| taken.sort(dim, false).1);
        let [due, taken, eagers] =
            [due, taken, eagers].map(|keys| if self.is_sorted { keys } else { keys.sort(dim, false).0 });
        let is_right =
            is_tied(&due, &taken).logical_and(&own.eq_tensor(&given).logical_or(&Tensor::from(!self.is_stable)));
        // Where a replay has ties that eager lacks, as after a relaxation's losses, the device must be asked for its order.
        let opens_the_choice =
            !self.is_stable && !self.has_ties && chosen.equal(&self.eagers) && has_ties(&keys.detach(), dim);
        let is_right = is_right.logical_and(&Tensor::from(!opens_the_choice));
        let error = (taken.lt_tensor(&eagers).to_kind(Kind::Int64) * -2 + 1) * is_right.logical_not();
        // Each error stands at its own index, because an index that is eager's passes whatever stands there.
        let error = places.map_or_else(|| error.shallow_clone(), |places| error.scatter(dim, &places, &error));
        if let [values, _] = results {
            // From a copy: `gather` saves its operand for the gradient, and a later write would spoil that.
            let gathered = keys.copy().gather(dim, &given, false).reshape(chosen.size());
            let replayed = values.tensors()[0].detach();
            let named = laid_out_like(&replayed, &gathered);
            // A zero keeps the sign that the replay gave it.
            overwrite(&named, &replayed.where_self(&replayed.eq_tensor(&named), &named));
            *values = Boxed::Tensor(named);
        }
        results[results.len() - 1] = Boxed::Tensor(laid_out_like(results[results.len() - 1].tensors()[0], chosen));
        chosen + error.reshape(chosen.size())
    }
}

pub(super) fn has_ties(keys: &Tensor, dim: i64) -> bool {
    let (sorted, pairs) = (keys.sort(dim, false).0, keys.size()[dim as usize] - 1);
    is_tied(&sorted.narrow(dim, 0, pairs), &sorted.narrow(dim, 1, pairs)).any().int64_value(&[]) != 0
}

pub(super) fn is_tied(a: &Tensor, b: &Tensor) -> Tensor {
    a.eq_tensor(b).logical_or(&a.isnan().logical_and(&b.isnan()))
}
