//! The data of a case as its steps go by: its constants in both sets, and the inputs that persist.

use std::collections::HashMap;

use tensorcert_program::{ConstantSet, HostTensor, Program};

use super::{Stop, second_run};
use crate::case::{Case, Input, Run, TensorSpec, cotangent_pattern};
use crate::placed::{Placed, Value, fill_in_views};
use crate::reference::Evaluation;

/// Gives the tensor by a name, given what makes it. A bundle holds it instead.
pub(super) type Tensors<'a> = &'a mut dyn FnMut(String, &dyn Fn() -> HostTensor) -> Result<HostTensor, Stop>;

type Changed = HashMap<usize, HostTensor>;

pub(super) struct Timeline<'a> {
    case: &'a Case,
    seed: u64,
    tensors: Tensors<'a>,
    /// With the constants that the case starts with.
    pub program: Program,
    active: Changed,
    inactive: Option<Changed>,
    /// As eager left them. Both sides go on from there, so that each run is judged by itself.
    persisted: Changed,
}

/// Those of one run.
pub(super) struct Inputs {
    pub values: Vec<Value>,
    pub placed: Placed,
}

/// What the tensors of a step, which counts from 0, are named after.
pub(super) fn step_name(step: usize) -> String {
    format!("step{}", step + 1)
}

impl<'a> Timeline<'a> {
    pub(super) fn start(case: &'a Case, seed: u64, tensors: Tensors<'a>) -> Result<Self, Stop> {
        let constants = case
            .constants
            .iter()
            .map(|(name, spec)| tensors(format!("constant/{name}"), &|| spec.generate(name, seed, &[])));
        let program = case.program_with(constants.collect::<Result<_, _>>()?);
        Ok(Timeline { case, seed, tensors, program, active: Changed::new(), inactive: None, persisted: Changed::new() })
    }

    /// With the constants that runs use by now.
    pub(super) fn current_program(&self) -> Program {
        let mut program = self.program.clone();
        self.active.iter().for_each(|(&at, value)| program.constants[at].1 = value.clone());
        program
    }

    /// The values that runs use by now.
    pub(super) fn constants(&self) -> Vec<&HostTensor> {
        self.program
            .constants
            .iter()
            .enumerate()
            .map(|(at, (_, first))| self.active.get(&at).unwrap_or(first))
            .collect()
    }

    /// Written steps each draw anew, or two runs of one size would be the same.
    fn drawn_as(&self, name: &str, step: usize) -> String {
        if self.case.has_steps { format!("{name} at {}", step_name(step)) } else { name.to_owned() }
    }

    /// Gives the new values by name.
    pub(super) fn update(
        &mut self,
        step: usize,
        set: ConstantSet,
        changes: &[(usize, TensorSpec)],
    ) -> Result<Vec<(String, HostTensor)>, Stop> {
        let mut named = Vec::new();
        for (at, spec) in changes {
            let (name, seed) = (&self.case.constants[*at].0, self.seed);
            let drawn_as = self.drawn_as(name, step);
            let value = (self.tensors)(format!("{}/constant/{name}", step_name(step)), &|| {
                spec.generate(&drawn_as, seed, &[])
            })?;
            match set {
                ConstantSet::Active => &mut self.active,
                ConstantSet::Inactive => self.inactive.get_or_insert_with(|| self.active.clone()),
            }
            .insert(*at, value.clone());
            named.push((name.clone(), value));
        }
        Ok(named)
    }

    pub(super) fn swap(&mut self) {
        std::mem::swap(&mut self.active, self.inactive.as_mut().expect("the reader demands a `stage` first"));
    }

    pub(super) fn inputs(&mut self, step: usize, run: &Run) -> Result<Inputs, Stop> {
        let (seed, mut values) = (self.seed, Vec::new());
        for (at, (name, _)) in self.case.inputs.iter().enumerate() {
            let (key, drawn_as) = (format!("{}/input/{name}", step_name(step)), self.drawn_as(name, step));
            values.push(match run.input(self.case, at) {
                &Input::Number(value) => {
                    // Only a vendor's reader of the bundle needs it.
                    (self.tensors)(key, &|| HostTensor::from_values(value.kind().widest_dtype(), Vec::new(), [value]))?;
                    Value::Number(value)
                }
                Input::Tensor(spec) if spec.view_of().is_some() => {
                    let unfilled = HostTensor::from_values(spec.dtype(), spec.sizes(&run.dims), []);
                    Value::at(unfilled, spec.place(&run.dims), spec.view_of())
                }
                Input::Tensor(spec) => {
                    let has_its_own = run.inputs.iter().any(|(position, _)| *position == at);
                    let kept = if has_its_own { None } else { self.persisted.get(&at) };
                    let value = (self.tensors)(key, &|| {
                        kept.cloned().unwrap_or_else(|| spec.generate(&drawn_as, seed, &run.dims))
                    })?;
                    self.persisted.extend(spec.persists.then(|| (at, value.clone())));
                    Value::at(value, spec.place(&run.dims), None)
                }
            });
        }
        self.show_views(&step_name(step), &mut values)?;
        Ok(Inputs { placed: self.placed(&values, run)?, values })
    }

    pub(super) fn placed(&mut self, values: &[Value], run: &Run) -> Result<Placed, Stop> {
        Ok(self.cotangent_pattern()?.into_iter().fold(Placed::new(values, &run.dims), Placed::with_cotangents))
    }

    /// For a second run of this step, after one on `first`. They leave no trace in the inputs that persist.
    pub(super) fn other_inputs(&mut self, step: usize, run: &Run, first: &[Value]) -> Result<Inputs, Stop> {
        let seed = self.seed;
        let drawn_anew = |at: usize| match run.input(self.case, at) {
            Input::Tensor(spec) if !spec.is_fixed() && spec.view_of().is_none() => {
                Some(spec.generate(&format!("{} again", self.case.inputs[at].0), seed, &run.dims))
            }
            _ => None,
        };
        let mut values = second_run::other_values(first, drawn_anew);
        for ((name, _), value) in self.case.inputs.iter().zip(&mut values) {
            if !value.is_view()
                && let Value::Tensor(tensor, _) = value
            {
                *tensor = (self.tensors)(format!("{}/input/{name}", second_run::name(step)), &|| tensor.clone())?;
            }
        }
        self.show_views(&second_run::name(step), &mut values)?;
        let pattern = self.cotangent_pattern()?.map(|pattern| second_run::reversed(&pattern));
        let placed = pattern.into_iter().fold(Placed::new(&values, &run.dims), Placed::with_cotangents);
        Ok(Inputs { values, placed })
    }

    /// A bundle holds what each view shows too, for a vendor's reader.
    fn show_views(&mut self, run_name: &str, values: &mut [Value]) -> Result<(), Stop> {
        fill_in_views(values);
        for ((name, _), value) in self.case.inputs.iter().zip(values).filter(|(_, value)| value.is_view()) {
            if let Value::Tensor(tensor, _) = value {
                (self.tensors)(format!("{run_name}/input/{name}"), &|| tensor.clone())?;
            }
        }
        Ok(())
    }

    fn cotangent_pattern(&mut self) -> Result<Option<HostTensor>, Stop> {
        let seed = self.seed;
        let pattern = (!self.case.tracked.is_empty())
            .then(|| (self.tensors)("cotangent pattern".to_owned(), &|| cotangent_pattern(seed)));
        pattern.transpose()
    }

    pub(super) fn follow(&mut self, eager: &Evaluation) {
        for (at, value) in eager.mutated.iter().zip(&eager.results[eager.outputs()..]) {
            self.persisted.entry(*at).and_modify(|kept| *kept = value.clone());
        }
    }
}
