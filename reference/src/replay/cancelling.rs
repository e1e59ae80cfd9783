//! A result that nearly cancels often lands on zero itself, where a later step may peak or have a pole.
//! Noise passes zero and never stops there, so further replays do.

use tch::{Kind, Tensor};

use super::noise::Noise;
use crate::autograd::overwrite;
use crate::operators::{Accuracy, Known};
use crate::shim::Boxed;
use crate::transfer::dtype_of;

/// Eager's result of a half-precision sum, or of an operator that takes the mean from its operand.
pub(crate) struct Cancelling(Tensor);

impl Cancelling {
    pub(crate) fn of(results: &[Boxed], known: Known) -> Option<Cancelling> {
        let [Boxed::Tensor(result), ..] = results else { return None };
        // Equal elements cancel against their mean in any precision.
        let is_likely = known.accuracy == Accuracy::Composite || dtype_of(result).is_ok_and(|dtype| dtype.is_half());
        (known.entry.cancels && is_likely).then(|| Cancelling(result.detach().copy()))
    }

    /// Zeroes the elements that have moved as far from eager's as that lies from zero. In half the replays, only some of them stop.
    pub(super) fn stop_at_zero(&self, result: &Tensor, noise: &Noise) {
        if result.size() != self.0.size() {
            return;
        }
        let (own, eagers) = (result.detach(), self.0.to_kind(Kind::Double));
        let reaches_zero = (&own - &eagers).abs().ge_tensor(&eagers.abs()).logical_and(&(&own * &eagers).isfinite());
        // Each formula is taken in both kinds of replay.
        let (all_stop, draws) = (noise.quarter() < 2, noise.sequence());
        let stops: Vec<bool> = (0..own.numel()).map(|position| all_stop || draws.at(position) > 0.0).collect();
        let stops = Tensor::from_slice(&stops).view(&own.size()[..]).logical_and(&reaches_zero);
        overwrite(result, &own.masked_fill(&stops.logical_and(&own.ne(0)), 0));
    }
}
