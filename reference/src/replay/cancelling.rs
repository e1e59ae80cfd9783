//! A result that nearly cancels often lands on zero itself, where a later step may peak or have a pole.
//! Noise passes zero and never stops there, so further replays do.

use tch::{Kind, Tensor};

use super::noise::Noise;
use crate::autograd::overwrite;
use crate::operators::Known;
use crate::shim::Boxed;
use crate::transfer::dtype_of;

/// Eager's result of a sum of two, or of an operator that takes the mean from its operand.
pub(crate) struct Cancelling(Tensor);

impl Cancelling {
    pub(crate) fn of(results: &[Boxed], known: Known) -> Option<Cancelling> {
        let [Boxed::Tensor(result), ..] = results else { return None };
        let dtype = dtype_of(result).ok().filter(|dtype| known.entry.cancels && dtype.is_float())?;
        // In a wider dtype it takes equal operands, which eager then shows by a zero.
        let is_likely = dtype.is_half() || result.eq(0).any().int64_value(&[]) != 0;
        is_likely.then(|| Cancelling(result.detach().copy()))
    }

    /// Zeroes the elements that have moved as far from eager's as that lies from zero. In half the replays, only some of them stop.
    pub(super) fn stop_at_zero(&self, result: &Tensor, noise: &Noise) {
        if result.size() != self.0.size() {
            return;
        }
        let (own, eagers) = (result.detach(), self.0.to_kind(Kind::Double));
        let reaches_zero = (&own - &eagers).abs().ge_tensor(&eagers.abs()).logical_and(&(&own * &eagers).isfinite());
        // Each formula is taken in both kinds of replay.
        let (all_stop, draws) = (noise.quarter() < 2, noise.unpaired_sequence());
        let stops: Vec<bool> = (0..own.numel()).map(|position| all_stop || draws.at(position) > 0.0).collect();
        let stops = Tensor::from_slice(&stops).view(&own.size()[..]).logical_and(&reaches_zero);
        overwrite(result, &own.masked_fill(&stops.logical_and(&own.ne(0)), 0));
    }
}
