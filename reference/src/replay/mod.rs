//! Runs a recording's calls again in float64: plainly for the truth, and with noise for what right devices may give.
//!
//! Nothing here names an operator. What is particular to one stands in its entry.

mod backward;
mod cancelling;
mod chance;
mod coarse_sums;
mod drift;
mod grants;
mod limits;
mod lost_values;
mod noise;
mod operands;
mod parts;
mod primitives;
mod rivals;
mod rounding;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use backward::Stretches;
pub(crate) use cancelling::Cancelling;
pub use noise::Disturbance;
use noise::{DRAWS, Noise};
pub(crate) use rivals::Rivals;
use rounding::Rounding;
use tch::Tensor;
use tensorcert_program::{Arg, Argument, DType, Fault, Function, HostTensor, Kind};

use crate::Recording;
use crate::choice::{Choice, Law};
use crate::operators::{Accuracy, Entry};
use crate::recording::Recorded;
use crate::shim::{self, Boxed};
use crate::transfer::{as_given, converted, from_host, to_host};
use crate::values::{Arguments, Values, execute, tensors_of, written_tensors};

/// What one replay gave.
#[derive(Clone, Default)]
pub struct Replayed {
    /// In the order of eager's, with floats in float64.
    pub results: Vec<HostTensor>,
    /// Whether a relaxation has given an integer another value.
    pub has_changed_integers: bool,
    /// Whether it is one of the further replays, in which a result that cancels stops at zero.
    pub stops_at_zero: bool,
}

type Watch<'a> = &'a mut dyn FnMut(Law);

/// The dtype in which a replay holds a tensor of `dtype`.
fn widened(dtype: DType) -> DType {
    match dtype.kind() {
        Kind::Float => DType::Float64,
        Kind::Complex => DType::Complex128,
        Kind::Bool | Kind::Int => dtype,
    }
}

/// Rounds to `dtype`, and widens again.
fn rounded(tensor: &Tensor, dtype: DType) -> Tensor {
    held_as(&held_as(tensor, dtype), widened(dtype))
}

/// Like tch's operators, it panics on libtorch's errors.
fn held_as(tensor: &Tensor, dtype: DType) -> Tensor {
    converted(tensor, dtype).unwrap_or_else(|fault| panic!("{fault}"))
}

impl Recording {
    /// Without a disturbance it gives the truth.
    ///
    /// Each choice is the replay's own, though what follows it goes by the recorded one.
    pub fn replay(&self, disturbance: Option<Disturbance>) -> Result<Replayed, Fault> {
        let noise = disturbance.map(|named| {
            // If both of a pair stopped, the interval would reach as far on the other side.
            let stops_at_zero = !named.is_negated && named.number >= self.usual_disturbances(named.is_gentle);
            let mut noise = Noise::new(named);
            noise.stops_at_zero = stops_at_zero;
            noise
        });
        let results = self.replay_watching(noise.as_ref(), &mut |_| {});
        if noise.as_ref().is_some_and(|noise| noise.has_met_several_formulas.get()) {
            self.has_several_formulas.set(true);
        }
        let stops_at_zero = noise.as_ref().is_some_and(|noise| noise.stops_at_zero);
        let has_changed_integers = noise.is_some_and(|noise| noise.has_changed_integers.get());
        Ok(Replayed { results: results?, has_changed_integers, stops_at_zero })
    }

    /// Each call of a function, also as a step of another operator.
    pub(crate) fn functions(&self) -> Vec<Function> {
        let mut noise = Noise::new(Disturbance { is_gentle: true, ..Disturbance::default() });
        noise.functions = Some(RefCell::default());
        // A replay that is derailed has still met some.
        drop(self.replay_watching(Some(&noise), &mut |_| {}));
        noise.functions.unwrap_or_default().into_inner()
    }

    /// How many numbers a disturbance can have. That is known once the first has been replayed.
    pub fn disturbances(&self, are_gentle: bool) -> u64 {
        let may_cancel = !are_gentle && self.calls.iter().any(|call| call.is_intermediate && call.cancelling.is_some());
        self.usual_disturbances(are_gentle) + if may_cancel { DRAWS } else { 0 }
    }

    /// Those past them stop a result that cancels at zero.
    fn usual_disturbances(&self, are_gentle: bool) -> u64 {
        // Gentle ones have no margin, so it takes more of them.
        if are_gentle || self.has_several_formulas.get() { DRAWS * Entry::MOST_FORMULAS as u64 } else { DRAWS }
    }

    /// The law of each call that draws, under the choices that the replays follow. Those decide what later calls are given.
    pub(crate) fn replayed_laws(&self) -> Result<Vec<Law>, Fault> {
        let mut laws = Vec::new();
        self.replay_watching(None, &mut |law| laws.push(law)).map(|_| laws)
    }

    /// `watch` gets the law of each call that draws.
    fn replay_watching(&self, noise: Option<&Noise>, watch: Watch) -> Result<Vec<HostTensor>, Fault> {
        // tch's operators panic on libtorch's errors, which here are shapes that noise has changed.
        catch_unwind(AssertUnwindSafe(|| self.replay_or_panic(noise, watch))).unwrap_or_else(|panic| {
            Err(Fault::internal(
                panic.downcast_ref::<String>().and_then(|text| text.lines().next()).unwrap_or("a panic"),
            ))
        })
    }

    fn replay_or_panic(&self, noise: Option<&Noise>, watch: Watch) -> Result<Vec<HostTensor>, Fault> {
        shim::enable_gradients(true);
        let (mut values, arguments) = Values::load(&self.program, &self.inputs, widened)?;
        if let Some(noise) = noise {
            values.tensors.iter().zip(&self.dtypes).for_each(|(x, &dtype)| noise.hold(x, dtype));
        }
        let mut own_masks = Vec::new();
        let stretches = Stretches::default();
        for (position, call) in self.calls.iter().enumerate() {
            let step = Step { call, dtypes: &self.dtypes, noise, stretches: &stretches };
            if step.accuracy() == Accuracy::Random {
                let args: Vec<Boxed> = call.args.iter().map(|arg| values.get(arg)).collect();
                Law::of(Arguments { operator: call.operator, args: &args }, call.known)
                    .into_iter()
                    .for_each(&mut *watch);
            }
            let at = own_masks.len();
            let chosen =
                (self.mask_calls.get(at) == Some(&position)).then(|| from_host(&self.masks[at])).transpose()?;
            let run = || step.run(&values, self.choices.get(at).zip(chosen.as_ref()));
            let (results, own) = match noise {
                Some(noise) => noise.within(call.operator, call.known, run)?,
                None => run()?,
            };
            own_masks.extend(own.as_ref().map(to_host).transpose()?);
            results.into_iter().for_each(|result| drop(values.add(result)));
        }
        let outputs = self.outputs.iter().map(|id| to_host(&values.tensors[id.0]));
        let inputs =
            self.mutated.iter().map(|&position| match (&self.inputs.arguments[position], &arguments[position]) {
                (Argument::Tensor(given), Arg::Tensor(id)) => to_host(&as_given(&values.tensors[id.0], given)?),
                _ => unreachable!("only tensors are mutated"),
            });
        outputs.chain(inputs).chain(own_masks.into_iter().map(Ok)).collect()
    }
}

/// One call of a replay.
struct Step<'a> {
    call: &'a Recorded,
    /// Eager's, for each tensor.
    dtypes: &'a [DType],
    noise: Option<&'a Noise>,
    stretches: &'a Stretches,
}

impl Step<'_> {
    fn accuracy(&self) -> Accuracy {
        self.call.known.accuracy
    }

    fn result_dtypes(&self) -> impl Iterator<Item = DType> {
        self.call.results.iter().flat_map(Arg::tensors).map(|id| self.dtypes[id.0])
    }

    /// Eager's dtype for the first result, if that is a tensor.
    fn dtype(&self) -> Option<DType> {
        self.result_dtypes().next()
    }

    /// With a choice, the results follow it, and come with what it is to be judged against.
    fn run(&self, values: &Values, choice: Option<(&Choice, &Tensor)>) -> Result<(Vec<Boxed>, Option<Tensor>), Fault> {
        let (operator, accuracy) = (self.call.operator, self.accuracy());
        shim::default_to_double(accuracy != Accuracy::Native);
        self.stretches.continue_with(self.dtype(), self.noise);
        let mut args = if accuracy == Accuracy::Native { self.native_operands(values) } else { self.operands(values) };
        choice.iter().for_each(|(choice, chosen)| choice.steer(operator, &mut args, chosen));
        let call = Arguments { operator, args: &args };
        // Both are found before the call, which may overwrite an operand.
        let computes =
            !matches!(accuracy, Accuracy::Movement | Accuracy::Random | Accuracy::Uninitialised | Accuracy::Backward);
        let relaxed = self.noise.zip(self.dtype()).filter(|_| computes && operator.namespace != "python");
        let unwrapped =
            relaxed.filter(|_| accuracy != Accuracy::Native).and_then(|(noise, dtype)| noise.unwrapped(call, dtype));
        let reached = relaxed.map(|(noise, dtype)| noise.reached_by_non_finite(call, dtype)).unwrap_or_default();
        let mut results = match (accuracy, self.noise, choice) {
            _ if self.call.known.entry.lacks_float64 => self.run_by_formula(call)?,
            (Accuracy::Native, ..) => self.run_natively(values, &args)?,
            (Accuracy::Uninitialised, ..) => self.run_uninitialised(&args)?,
            (Accuracy::Random, _, Some((_, drawn))) => self.run_as_drawn(&args, drawn)?,
            (Accuracy::Backward, Some(noise), _) => {
                let of_outputs: Vec<DType> = self.call.args[0].tensors().iter().map(|id| self.dtypes[id.0]).collect();
                backward::run(call, &of_outputs, self.stretches, noise)?
            }
            (_, Some(noise), _) => self.run_with_rounding(call, noise)?,
            _ => call.execute()?,
        };
        let own = choice.map(|(choice, chosen)| choice.follow(call, &mut results, chosen));
        let at_the_points = match (choice, self.noise) {
            (Some((Choice::Mask(sides), _)), Some(noise)) => {
                let args: Vec<Boxed> = self.call.args.iter().map(|arg| values.get(arg)).collect();
                sides.mask_at_the_points(call.with(&args), noise.quarter())
            }
            _ => None,
        };
        let gives_new_halves =
            self.dtype().is_some_and(DType::is_half) && !operator.params.iter().any(|param| param.aliased);
        if accuracy.rounds() && gives_new_halves {
            results = results.iter().map(|result| result.mapped(&operands::apart)).collect();
        }
        let own = at_the_points.or(own);
        if let Some(noise) = self.noise {
            self.relax(noise, &tensors_of(&results), own.as_ref(), unwrapped, &reached);
        }
        Ok((results, own))
    }

    /// Makes the results what a device gives that uses its relaxations. `own` is what a choice is judged against.
    fn relax(
        &self,
        noise: &Noise,
        results: &[Tensor],
        own: Option<&Tensor>,
        unwrapped: Option<Tensor>,
        reached: &[Tensor],
    ) {
        for (position, (y, dtype)) in results.iter().zip(self.result_dtypes()).enumerate() {
            if let (0, Some(unwrapped)) = (position, &unwrapped) {
                noise.saturate(y, unwrapped, dtype);
            }
            noise.hold(y, dtype);
            // Later calls must go by the choice that was made.
            let open = own.filter(|_| position + 1 == results.len()).unwrap_or(y);
            reached.get(position).into_iter().for_each(|reached| noise.leave_open(open, reached, dtype));
        }
    }

    fn run_with_rounding(&self, call: Arguments, noise: &Noise) -> Result<Vec<Boxed>, Fault> {
        let inexact = self.result_dtypes().filter(|dtype| dtype.is_inexact());
        let coarsest = inexact.reduce(|first, other| if other.epsilon() > first.epsilon() { other } else { first });
        let Some(dtype) = coarsest else { return call.execute() };
        let mut rounding = Rounding::new(noise, dtype, self.call.stands_alone);
        rounding.is_at_the_top.set(true);
        rounding.is_output = !self.call.is_intermediate;
        let mut results = rounding.run(call, self.call.known, Box::new(|| call.execute()))?;
        // The verdict allows for the rounding of an output by itself.
        if self.call.is_intermediate {
            rounding.store(1.0);
        }
        if let (true, Some(cancelling), [Boxed::Tensor(result), ..]) =
            (noise.stops_at_zero, &self.call.cancelling, &results[..])
        {
            cancelling.stop_at_zero(result, noise);
        }
        for &(position, stored_as) in &self.call.intermediate_statistics {
            Rounding::new(noise, stored_as, false).store_these(tensors_of(&call.args[position..=position]), 1.0);
        }
        if let (Some(rivals), [Boxed::Tensor(y)]) = (&self.call.rivals, &mut results[..])
            && let Some(open) = rivals.with_shares_open(y, call, noise)
        {
            *y = open;
        }
        Ok(results)
    }

    /// For an operator whose kernel takes no float64. Its formula gives the truth too.
    fn run_by_formula(&self, call: Arguments) -> Result<Vec<Boxed>, Fault> {
        let entry = self.call.known.entry;
        let values = match self.noise.zip(self.dtype()) {
            Some((noise, dtype)) => {
                let values = Rounding::new(noise, dtype, false).steps_of_a_formula(call, entry)?;
                let stored = values.iter().filter(|_| self.call.is_intermediate).map(Tensor::shallow_clone);
                Rounding::new(noise, dtype, false).store_these(stored.collect(), 1.0);
                values
            }
            None => entry.formula_numbered(0).evaluate(entry, call, &|step| step.execute())?,
        };
        if call.operator.results.is_empty() {
            return Ok(written_tensors(call.operator, call.args));
        }
        Ok(values.into_iter().map(Boxed::Tensor).collect())
    }

    /// In eager's own dtypes.
    fn native_operands(&self, values: &Values) -> Vec<Boxed> {
        let narrowed = |(param, arg): (&_, &Arg)| match arg {
            Arg::Tensor(id) => {
                let own = self.dtypes[id.0];
                Boxed::Tensor(held_as(&self.taken(values.tensors[id.0].shallow_clone(), own, param), own))
            }
            other => values.get(other),
        };
        self.call.operator.params.iter().zip(&self.call.args).map(narrowed).collect()
    }

    fn run_natively(&self, values: &Values, args: &[Boxed]) -> Result<Vec<Boxed>, Fault> {
        let results = execute(self.call.operator, args)?;
        let written = self.call.operator.params.iter().position(|param| param.mutated);
        let widen = |result| match (result, self.dtype(), written.map(|position| values.get(&self.call.args[position])))
        {
            (Boxed::Tensor(result), _, Some(Boxed::Tensor(mut destination))) => {
                destination.copy_(&result);
                Boxed::Tensor(destination)
            }
            (Boxed::Tensor(result), Some(dtype), _) => Boxed::Tensor(held_as(&result, widened(dtype))),
            (other, ..) => other,
        };
        Ok(results.into_iter().map(widen).collect())
    }
}
