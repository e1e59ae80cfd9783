//! The error that each class of primitive may make. `docs/verdict.md` has the table.

use tch::Tensor;
use tensorcert_program::{DType, Fault, Param, Scalar};

use super::coarse_sums::Coarseness;
use super::drift::drift;
use super::limits::{Limits, beyond_rounding};
use super::noise::Sequence;
use super::parts::{Part, change_parts, changed_copy, is_wide, moved, moved_on_its_side, numbers};
use super::rounding::{Rounding, STAGED};
use crate::autograd::{is_inexact, overwrite};
use crate::operators::{Entry, Scale, Terms, growth};
use crate::shim::{Boxed, Proceed};
use crate::values::{Arguments, is_running_statistic, tensors_of};

/// A disturbance is this many times the error that a class allows, so that a few replays reach past any right device.
pub(super) const MARGIN: f64 = 10.0 / 3.0;

/// A kernel may err the same way everywhere. So a disturbance has a part of each element's own, and a common part.
const OWN_PART: f64 = 0.85;
const COMMON_PART: f64 = 0.4;
/// A function from a table or a polynomial may be at its very limit everywhere, which rounding never is.
const COMMON_PART_OF_A_FUNCTION: f64 = 0.7;

/// A complex operation is several real ones.
const MORE_ULPS_IF_COMPLEX: f64 = 3.0;

/// OpenCL's limits for half functions: 2 ULP, and 4 for those that may be 16 off in float32.
fn in_half_arithmetic(ulps: f64) -> f64 {
    ulps.min(2.0).max(ulps / 4.0)
}

/// Disturbs the elements of one result.
struct Disturbing<'a> {
    rounding: &'a Rounding<'a>,
    draws: Sequence,
    common: f64,
    own_part: f64,
    common_part: f64,
    /// The dtype of the device's arithmetic.
    arithmetic: DType,
    /// Half its smallest subnormal, as nearly as float64 can hold that.
    underflow: f64,
    /// Anything smaller becomes zero.
    vanishing: f64,
    largest: f64,
    is_lossy: bool,
}

impl Disturbing<'_> {
    #[inline]
    fn factor(&self, part: Part) -> f64 {
        MARGIN * (self.own_part * self.draws.at(part.position) + self.common_part * self.common * part.value.signum())
    }

    /// With an error on the scale of `allowed`, and then whatever the range of the arithmetic makes of that.
    #[inline]
    fn by(&self, part: Part, allowed: f64) -> f64 {
        if part.size > 0.0 && part.size < self.vanishing {
            return part.value * 0.0;
        }
        let factor = self.factor(part);
        let disturbed = moved(part.value, factor * allowed);
        self.within_range(if part.size > 0.0 {
            moved_on_its_side(disturbed, factor * self.underflow)
        } else {
            disturbed
        })
    }

    #[inline]
    fn within_range(&self, value: f64) -> f64 {
        if value.abs() > self.largest {
            value * f64::INFINITY
        } else if self.is_lossy {
            self.rounding.noise.after_losses(value, self.rounding.dtype)
        } else {
            value
        }
    }

    /// Of a sum, or of any operator that has sums in it.
    #[inline]
    fn with_either_zero(&self, part: Part, value: f64) -> f64 {
        match value {
            0.0 if self.rounding.noise.has_usual_zeros() => 0.0,
            0.0 => self.draws.zero_at(part.position),
            _ => value,
        }
    }
}

/// A complex number with one infinite part still has the other to round.
pub(super) fn magnitudes(x: &Tensor) -> Tensor {
    let finite = |part: Tensor| part.nan_to_num(0.0, 0.0, 0.0);
    if x.is_complex() { finite(x.real()).hypot(&finite(x.imag())) } else { x.abs() }
}

/// The call's results for other operands, and with no sign on the numbers that scale them.
pub(super) fn on_other_operands(call: Arguments, change: impl Fn(&Tensor) -> Tensor) -> Result<Vec<Tensor>, Fault> {
    let mut args =
        call.mapped(|_, x| if is_inexact(x) { change(&x.detach()).to_kind(x.kind()) } else { x.detach().copy() });
    for (param, arg) in call.operator.params.iter().zip(&mut args) {
        if let (Boxed::Scalar(number), "alpha" | "beta" | "value") = (&mut *arg, param.name) {
            *number = match *number {
                Scalar::Int(whole) => Scalar::Int(whole.saturating_abs()),
                Scalar::Bool(_) => *number,
                _ => Scalar::Float(number.real().hypot(number.imaginary())),
            };
        }
    }
    Ok(tensors_of(&call.with(&args).execute()?).iter().map(Tensor::abs).collect())
}

/// Whether each number in it has the bits of a float32 at most, so that float64 holds their products exactly.
fn has_short_operands(call: Arguments) -> bool {
    let is_short = |value: f64| DType::Float32.round(value) == value || value.is_nan();
    call.args.iter().flat_map(Boxed::scalars).all(|number| is_short(number.real()))
        && call.tensors().all(|x| numbers(x).into_iter().all(is_short))
}

impl Rounding<'_> {
    fn disturbing(&self) -> Disturbing<'_> {
        let (draws, arithmetic) = (self.noise.sequence(), self.noise.arithmetic(self.dtype));
        let overflows = self.is_in_formula && self.noise.overflows();
        Disturbing {
            rounding: self,
            draws,
            common: draws.common(),
            own_part: OWN_PART,
            common_part: COMMON_PART,
            arithmetic,
            underflow: match arithmetic {
                // Float64 can only move by a whole step, which would hide all else from the least subnormal. So some replays leave it.
                DType::Float64 if self.noise.quarter() == 2 => 0.0,
                _ => (arithmetic.smallest_subnormal() / 2.0).max(DType::Float64.smallest_subnormal()),
            },
            // Tiny terms all vanish together, which random errors would not show.
            vanishing: if self.noise.quarter() == 3 { arithmetic.smallest_subnormal() } else { 0.0 },
            largest: if overflows { arithmetic.largest_finite() } else { f64::INFINITY },
            is_lossy: self.is_in_formula && self.noise.is_lossy(),
        }
    }

    fn roundoff(&self) -> f64 {
        self.noise.arithmetic(self.dtype).epsilon() / 2.0
    }

    /// The roundoff of what PyTorch keeps in a half type within a kernel.
    fn staged_roundoff(&self, entry: &Entry) -> f64 {
        if entry.is_staged && self.dtype.is_half() { STAGED * self.dtype.epsilon() / 2.0 } else { 0.0 }
    }

    pub(super) fn elementary(
        &self,
        call: Arguments,
        entry: &Entry,
        ulps: f64,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Vec<Boxed>, Fault> {
        let is_float64 = self.noise.arithmetic(self.dtype) == DType::Float64;
        let is_correctly_rounded = (entry.is_correctly_rounded)(call);
        // A float64 replay cannot see whether a result of its own was rounded.
        let keeps_exact_results = is_correctly_rounded && (!is_float64 || has_short_operands(call));
        // The truth of a float64 function may itself have underflowed.
        let may_underflow = self.dtype.real() == DType::Float64 && !is_correctly_rounded;
        let first = call.tensor_at(0).filter(|_| may_underflow).map(numbers).unwrap_or_default();
        let results = self.mended(call, entry, proceed)?;
        for y in tensors_of(&results) {
            let (own_part, common_part) = match self.noise.quarter() {
                _ if is_correctly_rounded || ulps <= 1.0 => (OWN_PART, COMMON_PART),
                // A maximum picks the element whose own part is greatest, which would hide a common error downwards.
                1 => (0.0, COMMON_PART_OF_A_FUNCTION),
                _ => (OWN_PART, COMMON_PART_OF_A_FUNCTION),
            };
            let mut disturbing = Disturbing { own_part, common_part, ..self.disturbing() };
            // A function that leans one way does so in every call, which adds up over the steps of a recurrence.
            if own_part == 0.0 {
                disturbing.common = self.noise.common_to_all_calls(call.operator.pure_name());
            }
            let (is_complex, count) = (y.is_complex(), y.numel());
            let (arithmetic, sign) = (disturbing.arithmetic, self.noise.sign());
            let exact_in = if is_float64 { DType::Float32 } else { arithmetic };
            let ulps = if self.dtype.is_half() && arithmetic == self.dtype { in_half_arithmetic(ulps) } else { ulps };
            let ulps = if is_complex { ulps + MORE_ULPS_IF_COMPLEX } else { ulps };
            let relative = self.roundoff() * (ulps / 2.0).max(1.0);
            let stated = |value: f64| {
                let reach = ulps * arithmetic.ulp(value);
                // The truth is itself a float64.
                if self.dtype == arithmetic && !is_float64 {
                    beyond_rounding(reach, value, self.dtype) + DType::Float64.ulp(value)
                } else {
                    reach
                }
            };
            let declared = limits.of(&y);
            change_parts(&y, |part| {
                let has_underflowed =
                    part.value == 0.0 && first.len() == count && !is_complex && first[part.element] != 0.0;
                let by_declaration =
                    if self.stands_alone { declared.beyond_rounding_at(part, self.dtype) } else { 0.0 };
                if self.stands_alone
                    && by_declaration > stated(part.value).max((ulps - 0.5) * arithmetic.ulp(part.size))
                {
                    moved(part.value, sign * by_declaration)
                } else if has_underflowed {
                    moved(part.value, sign * ulps * disturbing.underflow)
                } else if part.size == 0.0
                    || (keeps_exact_results && !is_complex && exact_in.round(part.value) == part.value)
                {
                    disturbing.within_range(part.value)
                } else if self.stands_alone && !is_complex {
                    moved_on_its_side(part.value, sign * stated(part.value))
                } else {
                    disturbing.by(part, relative * part.size)
                }
            });
        }
        Ok(results)
    }

    pub(super) fn sum(
        &self,
        call: Arguments,
        entry: &Entry,
        terms: Terms,
        proceed: Proceed,
    ) -> Result<Vec<Boxed>, Fault> {
        if !call.tensors().any(is_inexact) && !call.has("dtype") {
            return proceed();
        }
        // All this is taken before the call, which may overwrite its first operand.
        let of_magnitudes = on_other_operands(call, magnitudes)?;
        let count = match terms {
            Terms::Counted => numbers(&on_other_operands(call, Tensor::ones_like)?[0]).into_iter().fold(1.0, f64::max),
            _ => terms.count(call, &of_magnitudes.first().map(Tensor::size).unwrap_or_default()),
        };
        let accumulator = self.noise.accumulator(self.dtype);
        let one_by_one_in = if self.accumulates_in_half(entry) { self.dtype } else { accumulator };
        let drift = if self.noise.sums_one_by_one() { drift(call, terms, count, one_by_one_in) } else { 0.0 };
        let mut coarseness = self.coarseness(call, entry, terms, count)?.into_iter();
        let results = proceed()?;
        let roundoff = if terms == Terms::One { self.roundoff() } else { accumulator.epsilon() / 2.0 };
        let (staged, root) = (self.staged_roundoff(entry), count.sqrt());
        // A partial sum may overflow where the whole does not.
        let largest_total = if self.keeps_partial_sums_in_half() && self.noise.is_lossy() {
            self.dtype.largest_finite()
        } else {
            f64::INFINITY
        };
        for (y, of_magnitudes) in tensors_of(&results).iter().zip(&of_magnitudes) {
            let coarse: Coarseness = coarseness.next().unwrap_or_default();
            if !is_wide(y) {
                continue;
            }
            coarse.of_tf32.iter().for_each(|values| overwrite(y, values));
            let (disturbing, totals) = (self.disturbing(), numbers(of_magnitudes));
            change_parts(y, |part| {
                let total = totals[part.element];
                if self.noise.spreads_nan() && coarse.may_be_nan(part.element) {
                    return f64::NAN;
                }
                if self.noise.spreads_nan() && coarse.greatest_partial_sum(total) > largest_total {
                    return if self.noise.takes_the_first_way(0) {
                        self.noise.sign() * f64::INFINITY
                    } else {
                        f64::NAN
                    };
                }
                let allowed = (total + root * part.size) * (roundoff / 2.0)
                    + total * staged
                    + coarse.allowed(part.element, part.size);
                // Drift is measured, so it takes no margin, and counts only where it is the greater.
                let drifted = moved(part.value, disturbing.common * (drift * total - allowed).max(0.0));
                disturbing.with_either_zero(part, disturbing.by(Part { value: drifted, ..part }, allowed))
            });
        }
        Ok(results)
    }

    pub(super) fn stable(
        &self,
        call: Arguments,
        entry: &Entry,
        terms: Terms,
        proceed: Proceed,
    ) -> Result<Vec<Boxed>, Fault> {
        let operands = call.set_apart();
        let without_infinities = self.without_infinities(call, terms);
        // The shape of the result tells how many terms there are, so PyTorch's own call comes first.
        let results = proceed()?;
        let outputs = tensors_of(&results);
        if !outputs.iter().any(is_wide) {
            return Ok(results);
        }
        let gathered = self.roundoff() * growth(terms.count(call, &outputs[0].size())) + self.staged_roundoff(entry);
        // LAPACK stops iterating at this power of the roundoff: 8 roundoffs in float32, which the margin covers, and 98 in float64.
        let unconverged = (self.roundoff().powf(-0.125) / 8.0).max(1.0);
        let disturb = |param: &Param, x: &Tensor| {
            let draws = self.noise.sequence();
            let is_exact = is_running_statistic(param) || entry.exact_parameter == Some(param.name);
            let distance = if is_exact { 0.0 } else { MARGIN * gathered };
            let is_mixed = entry.mixes_elements && x.dim() >= 2 && is_wide(x);
            let largest =
                is_mixed.then(|| numbers(&magnitudes(&x.detach()).amax([-2, -1].as_slice(), true).expand_as(x)));
            changed_copy(x, |part| {
                let size = largest.as_ref().map_or(part.size, |all| all[part.element] * unconverged);
                moved(part.value, draws.at(part.position) * distance * size)
            })
        };
        let disturbed = call.with(&operands).mapped(disturb);
        let disturbed = call.with(&disturbed);
        // Where PyTorch's kernel misses the right value, devices that follow it are right too.
        let values = if self.noise.is_odd() {
            disturbed.execute()
        } else {
            self.mended(disturbed, entry, Box::new(|| disturbed.execute()))
        }?;
        for (y, value) in outputs.iter().zip(tensors_of(&values)).filter(|(y, value)| y.size() == value.size()) {
            overwrite(y, &value);
        }
        for (position, y) in outputs.iter().enumerate().filter(|(_, y)| is_wide(y)) {
            let scale = |error: fn(&Scale) -> Tensor| {
                let (call, sizes) = (call.with(&operands), magnitudes(&y.detach()));
                let scale = Scale { call, position, sizes, dtype: self.dtype, roundoff: self.roundoff(), gathered };
                numbers(&error(&scale).expand(y.size(), false))
            };
            let (disturbing, normwise) = (self.disturbing(), entry.normwise_error.map(scale));
            let makes_nan = entry.blends && self.noise.spreads_nan();
            let is_finite = makes_nan.then(|| numbers(&y.detach().isfinite()));
            change_parts(y, |part| {
                let allowed = 2.0 * gathered * part.size + normwise.as_ref().map_or(0.0, |all| all[part.element]);
                let value = disturbing.with_either_zero(part, disturbing.by(part, allowed));
                if is_finite.as_ref().is_some_and(|all| all[part.element] == 0.0) { f64::NAN } else { value }
            });
            without_infinities.iter().for_each(|finite| self.give_infinities(y, &finite[position]));
        }
        Ok(results)
    }

    /// Among many terms, an infinity gives NaN by one method and stays infinite by another. So if there is one, this
    /// gives the results with a finite number in its place, which show the NaNs that have another cause.
    fn without_infinities(&self, call: Arguments, terms: Terms) -> Option<Vec<Tensor>> {
        if terms == Terms::One || !call.tensors().any(|x| x.isinf().any().int64_value(&[]) != 0) {
            return None;
        }
        let stand_in = if self.noise.quarter() == 3 { 1e30_f64 } else { 0.0 };
        let finite = |part: Part| if part.value.is_infinite() { stand_in.copysign(part.value) } else { part.value };
        let operands = call.mapped(|_, x| changed_copy(&x.detach(), finite));
        call.with(&operands).execute().ok().map(|results| tensors_of(&results))
    }

    /// In most replays, puts an infinity for each NaN that the result of such operands, `finite`, lacks.
    fn give_infinities(&self, y: &Tensor, finite: &Tensor) {
        let own = y.detach();
        let is_open = own.isnan().logical_and(&finite.isnan().logical_not());
        match self.noise.quarter() {
            1 => overwrite(y, &own.masked_fill(&is_open, f64::INFINITY)),
            2 => overwrite(y, &own.masked_fill(&is_open, f64::NEG_INFINITY)),
            3 if !y.is_complex() => overwrite(y, &(finite.sign() * f64::INFINITY).where_self(&is_open, &own)),
            _ => {}
        }
    }
}
