//! Replays of the calls whose results are random or uninitialised.

use tch::Tensor;
use tensorcert_program::{Fault, HostTensor};

use super::Step;
use crate::autograd::overwrite;
use crate::shim::Boxed;
use crate::transfer::from_host;
use crate::values::{Arguments, execute, uninitialised_part};

impl Step<'_> {
    /// With `drawn` in place of its own random numbers.
    pub(super) fn run_as_drawn(&self, args: &[Boxed], drawn: &Tensor) -> Result<Vec<Boxed>, Fault> {
        let call = Arguments { operator: self.call.operator, args };
        if !call.operator.name.contains("dropout") {
            let results = execute(call.operator, args)?;
            overwrite(results[0].tensors()[0], drawn);
            return Ok(results);
        }
        let (mut x, chance) = (args[0].tensors()[0].shallow_clone(), call.number("p").unwrap_or(0.0));
        // Only `native_dropout` shows whether it kept a zero, or an infinity, which times 0 is NaN.
        let kept = drawn.ne(0).logical_and(&drawn.isnan().logical_not());
        let mut factor = kept.to_kind(x.kind()) * if chance == 1.0 { 0.0 } else { 1.0 / (1.0 - chance) };
        if let (Some(noise), Some(dtype)) = (self.noise, self.dtype()) {
            let (u, h) = noise.roundoffs(dtype);
            factor = noise.disturbed(&factor, &(&factor * (2.0 * u + h)));
        }
        let y = if call.operator.params[0].mutated { x.g_mul_(&factor) } else { x * factor };
        if let Some(noise) = self.noise {
            overwrite(&y, &noise.with_either_zero(&y));
        }
        Ok([y, kept].into_iter().take(self.call.results.len()).map(Boxed::Tensor).collect())
    }

    /// Between them, the replays leave every kind of value in new memory.
    pub(super) fn run_uninitialised(&self, args: &[Boxed]) -> Result<Vec<Boxed>, Fault> {
        let kept = args[0].tensors().first().map_or(0, |x| x.numel());
        let results = execute(self.call.operator, args)?;
        let dtype = self.dtype().expect("a tensor");
        let garbage = self.noise.map_or(0.into(), |noise| noise.garbage(dtype));
        let garbage = from_host(&HostTensor::from_values(dtype, Vec::new(), [garbage]))?;
        let _ = uninitialised_part(self.call.operator, results[0].tensors()[0], kept).fill_tensor_(&garbage);
        Ok(results)
    }
}
