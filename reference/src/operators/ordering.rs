//! Maxima, minima and sorting. Their values are exact, and their indices are choices.

use super::Accuracy::{Exact, Extreme};
use super::Flaw::Misrounded;
use super::{Accuracy, Entry};
use crate::choice::{Openness, Ranking};
use crate::values::Arguments;

fn ranking(accuracy: Accuracy, names: &'static str, ranking: Ranking) -> Entry {
    Entry::new(accuracy, names).leaving_open(Openness::Order(ranking))
}

fn index_of_the_first(name: &'static str) -> Entry {
    let of_the_last = format!(
        "keys = self.flatten() if dim is None else self; along = 0 if dim is None else dim
        return (keys.shape[along] if keys.ndim else 1) - 1 - keys.flip(along).{name}(along)"
    );
    ranking(Exact, name, Ranking::Stable).wrong(Misrounded, &of_the_last)
}

/// C's `fmax` passes over a quiet NaN, but not over a signalling one. Other libraries know no difference.
fn passing_over_nan(name: &'static str, extreme: &str) -> Entry {
    Entry::new(Extreme, name).mended(&format!(
        "return torch.where(self.isnan(), other, torch.where(other.isnan(), self, torch.{extreme}(self, other)))"
    ))
}

fn pool(names: &'static str, dims: usize) -> Entry {
    Entry::new(Extreme, names).leaving_open(Openness::Window(dims))
}

fn is_of_all(call: Arguments) -> bool {
    call.args.len() == 1
}

pub(super) const OF_A_MAXIMUM: &[f64] = &[f64::NEG_INFINITY];
const OF_A_MINIMUM: &[f64] = &[f64::INFINITY];
pub(super) const OF_BOTH: &[f64] = &[f64::NEG_INFINITY, f64::INFINITY];

pub(super) fn entries() -> Vec<Entry> {
    let maxima = [
        Entry::new(Extreme, "clamp_min max maximum"),
        passing_over_nan("fmax", "maximum"),
        Entry::new(Extreme, "amax").sharing_gradient_by(1.0),
        Entry::new(Extreme, "max").when(is_of_all).sharing_gradient_by(1.0),
        ranking(Extreme, "max", Ranking::Stable).when(|call| call.has("dim")),
        index_of_the_first("argmax"),
        ranking(Extreme, "cummax", Ranking::Running),
        Entry::new(Extreme, "fractional_max_pool2d fractional_max_pool3d max_pool1d max_pool2d max_pool3d"),
        pool("adaptive_max_pool1d max_pool1d_with_indices", 1),
        pool("adaptive_max_pool2d max_pool2d_with_indices", 2),
        pool("adaptive_max_pool3d max_pool3d_with_indices", 3),
    ];
    let minima = [
        Entry::new(Extreme, "clamp_max min minimum"),
        passing_over_nan("fmin", "minimum"),
        Entry::new(Extreme, "amin").sharing_gradient_by(-1.0),
        Entry::new(Extreme, "min").when(is_of_all).sharing_gradient_by(-1.0),
        ranking(Extreme, "min", Ranking::Stable).when(|call| call.has("dim")),
        index_of_the_first("argmin"),
        ranking(Extreme, "cummin", Ranking::Running),
    ];
    let sorts = [
        Entry::new(Extreme, "median msort nanmedian"),
        ranking(Extreme, "sort", Ranking::Stable).when(|call| call.flag("stable")),
        ranking(Exact, "argsort", Ranking::Stable).when(|call| call.flag("stable")),
        ranking(Extreme, "kthvalue mode sort topk", Ranking::Unstable),
        ranking(Exact, "argsort", Ranking::Unstable),
        ranking(Extreme, "median nanmedian", Ranking::Unstable).when(|call| call.has("dim")),
    ];
    let mut entries = vec![Entry::new(Extreme, "aminmax clamp").won_against(OF_BOTH)];
    entries.extend(maxima.map(|entry| entry.won_against(OF_A_MAXIMUM)));
    entries.extend(minima.map(|entry| entry.won_against(OF_A_MINIMUM)));
    entries.extend(sorts.map(Entry::sorting));
    entries.into_iter().map(Entry::only_selecting).collect()
}
