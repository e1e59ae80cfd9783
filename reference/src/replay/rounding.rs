//! Makes a call as a right device might. A primitive gets its error, and any other call is taken apart into primitives.

use std::cell::{Cell, RefCell};

use tch::Tensor;
use tensorcert_program::{DType, Fault, Scalar};

use super::limits::Limits;
use super::noise::Noise;
use super::parts::{change_parts, moved_on_its_side, numbers};
use super::primitives::MARGIN;
use crate::autograd::{is_inexact, laid_out_like, overwrite};
use crate::operators::{Accuracy, Entry, Formula, Known, Terms, replace_values};
use crate::shim::{self, Boxed, Proceed};
use crate::values::{Arguments, is_a_bound, is_running_statistic, tensors_of};

/// The steps of one operator are few, so their roundings to a half type need less of a margin than a model's.
pub(super) const STAGED: f64 = 0.5;

/// Makes the calls that one operator consists of.
pub(super) struct Rounding<'a> {
    pub noise: &'a Noise,
    /// Eager's, of the operator's result.
    pub dtype: DType,
    /// Whether the operator is held to its stated limit.
    pub stands_alone: bool,
    /// Whether the calls are the steps of a formula.
    pub is_in_formula: bool,
    /// Whether a call's results may be rounded to a half `dtype` before the next call reads them.
    is_staged: bool,
    /// Whether the next call is one of the model's, and not a step of one.
    pub is_at_the_top: Cell<bool>,
    /// Whether nothing computes with the operator's results.
    pub is_output: bool,
    /// The results of the last call that computed.
    unstored: RefCell<Vec<Tensor>>,
}

impl<'a> Rounding<'a> {
    pub(super) fn new(noise: &'a Noise, dtype: DType, stands_alone: bool) -> Rounding<'a> {
        Rounding {
            noise,
            dtype,
            stands_alone,
            is_in_formula: false,
            is_staged: true,
            is_at_the_top: Cell::new(false),
            is_output: false,
            unstored: RefCell::default(),
        }
    }

    /// Leaves the last results unrounded, in case they are outputs: see [`Rounding::store`].
    pub(super) fn run(&self, call: Arguments, known: Known, proceed: Proceed) -> Result<Vec<Boxed>, Fault> {
        let is_at_the_top = self.is_at_the_top.take();
        let function = self.function_of(call, known, !is_at_the_top);
        let earlier_sums = self.noise.sums.get();
        if matches!(known.accuracy, Accuracy::Sum(terms) | Accuracy::Stable(terms) if terms != Terms::One) {
            self.noise.sums.set(earlier_sums + 1);
        }
        self.noise.within(call.operator, known, || {
            let limits = self.limits(call, known);
            let results = self.by_its_class(call, known, &limits, proceed)?;
            let tensors = tensors_of(&results);
            // An elementary operator that stands alone has been moved to its very limit.
            if known.accuracy.rounds() && !self.stands_alone {
                tensors.iter().for_each(|y| self.move_to_limits(y, &limits, is_at_the_top && self.is_output));
            }
            if let (Some(function), Some(y)) = (function, tensors.first())
                && self.noise.sums.get() == earlier_sums
            {
                self.note_function(function, call, y);
            }
            Ok(results)
        })
    }

    fn by_its_class(
        &self,
        call: Arguments,
        known: Known,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Vec<Boxed>, Fault> {
        if self.is_staged && !call.operator.gives_views() && known.accuracy != Accuracy::Inherited {
            self.store(STAGED);
        }
        let results = match known.accuracy {
            Accuracy::Inherited => return self.by_its_kernels(proceed),
            Accuracy::Extreme => return self.extreme(call, known.entry, proceed),
            Accuracy::Elementary(ulps) => self.elementary(call, known.entry, ulps, limits, proceed)?,
            Accuracy::Sum(terms) => self.sum(call, known.entry, terms, proceed)?,
            Accuracy::Stable(terms) => self.stable(call, known.entry, terms, proceed)?,
            Accuracy::Composite => self.by_a_formula(call, known.entry, proceed)?,
            _ => return proceed(),
        };
        if self.dtype.is_narrow_float() {
            self.unstored.replace(tensors_of(&results));
        }
        Ok(results)
    }

    /// Rounds the last results to a half `dtype`, with this share of the margin.
    pub(super) fn store(&self, share: f64) {
        self.store_these(self.unstored.take(), share);
    }

    pub(super) fn store_these(&self, tensors: Vec<Tensor>, share: f64) {
        let (dtype, margin) = (self.dtype, MARGIN * share);
        let (roundoff, underflow) = (dtype.epsilon() / 2.0, dtype.smallest_subnormal() / 2.0);
        for y in tensors.into_iter().filter(|_| dtype.is_narrow_float()) {
            let draws = self.noise.sequence();
            change_parts(&y, |part| {
                if dtype.round(part.value) == part.value {
                    return part.value;
                }
                let step = margin * draws.at(part.position) * (roundoff * part.size).max(underflow);
                match moved_on_its_side(part.value, step) {
                    // The margin takes a tiny value to zero at once. Half of the replays show what lies on the way.
                    0.0 if self.noise.quarter() < 2 => part.value * part.value / (part.value - step),
                    stored => stored,
                }
            });
        }
    }

    fn by_its_kernels(&self, proceed: Proceed) -> Result<Vec<Boxed>, Fault> {
        let kernel = |operator, args: &[Boxed], proceed: Proceed| {
            let call = Arguments { operator, args };
            // An error of the kernel's own is raised by the shim.
            drop(self.run(call, Known::of_kernel(call), proceed));
        };
        shim::intercepting(&kernel, proceed)
    }

    /// What one of its formulas gives for a call.
    pub(super) fn steps_of_a_formula(&self, call: Arguments, entry: &Entry) -> Result<Vec<Tensor>, Fault> {
        let steps = Rounding {
            is_in_formula: true,
            is_staged: entry.is_staged,
            ..Rounding::new(self.noise, self.dtype, false)
        };
        let step = |call: Arguments| steps.run(call, Known::of(call), Box::new(|| call.execute()));
        entry.formula_numbered(self.noise.formula_number(entry)).evaluate(entry, call, &step)
    }

    fn by_a_formula(&self, call: Arguments, entry: &Entry, proceed: Proceed) -> Result<Vec<Boxed>, Fault> {
        if call.tensors().next().is_some_and(|x| x.numel() == 0) {
            return proceed();
        }
        let operands = if entry.is_differentiated_as_written { call.args.to_vec() } else { call.set_apart() };
        // A function of integers computes in floats, where nothing wraps around.
        let operands = call.with(&operands).mapped(|param, x| match param.name {
            "self" if !is_inexact(x) => x.to_kind(tch::Kind::Double),
            _ => x.shallow_clone(),
        });
        let Ok(values) = self.steps_of_a_formula(call.with(&operands), entry) else {
            return self.stable(call, entry, Terms::Reduced, proceed);
        };
        let mut results = proceed()?;
        if entry.is_differentiated_as_written {
            results[0] = Boxed::Tensor(laid_out_like(results[0].tensors()[0], &values[0]));
        } else {
            replace_values(&results, &values);
        }
        let statistics = call.operator.params.iter().zip(call.args.iter().zip(&operands));
        for (_, (own, updated)) in statistics.filter(|(param, _)| is_running_statistic(param)) {
            own.tensors().into_iter().zip(updated.tensors()).for_each(|(own, updated)| overwrite(own, updated));
        }
        // Formulas that are as good differ in the sign of a zero. Long chains of random signs would miss the usual ones.
        if !self.noise.has_usual_zeros() && !entry.gives_whole_numbers {
            tensors_of(&results).iter().for_each(|y| self.give_zeros_either_sign(y));
        }
        Ok(results)
    }

    fn extreme(&self, call: Arguments, entry: &Entry, proceed: Proceed) -> Result<Vec<Boxed>, Fault> {
        // It is asked before the call, which may overwrite an operand.
        let is_sign_open = !entry.only_selects || self.may_hold_both_zeros(call);
        let results = self.mended(call, entry, proceed)?;
        tensors_of(&results).iter().filter(|_| is_sign_open).for_each(|y| self.give_zeros_either_sign(y));
        Ok(results)
    }

    /// A device may have a zero for what is merely tiny here.
    fn may_hold_both_zeros(&self, call: Arguments) -> bool {
        let tiny = self.dtype.smallest_normal().max(self.noise.arithmetic(self.dtype).smallest_normal());
        let named = call.operator.params.iter().zip(call.args);
        let bounds = named.filter(|(param, _)| is_a_bound(param));
        let bounds = bounds.flat_map(|(_, arg)| arg.scalars()).map(Scalar::real);
        let mut has_sign = [false; 2];
        for value in call.tensors().flat_map(numbers).chain(bounds).filter(|value| value.abs() < tiny) {
            has_sign[usize::from(value.is_sign_negative())] = true;
        }
        has_sign == [true; 2]
    }

    /// Makes the call, and gives it the right values where PyTorch's kernel misses them.
    pub(super) fn mended(&self, call: Arguments, entry: &Entry, proceed: Proceed) -> Result<Vec<Boxed>, Fault> {
        let evaluate =
            |formula: &Formula| formula.evaluate(entry, call.with(&call.set_apart()), &|step| step.execute());
        let values = entry.mended.as_ref().filter(|_| self.dtype.is_float()).map(evaluate);
        let results = proceed()?;
        values.into_iter().flatten().for_each(|values| replace_values(&results, &values));
        Ok(results)
    }

    pub(super) fn give_zeros_either_sign(&self, y: &Tensor) {
        let draws = self.noise.sequence();
        change_parts(y, |part| if part.value == 0.0 { draws.zero_at(part.position) } else { part.value });
    }
}
