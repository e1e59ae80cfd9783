//! Case files: reading them, expanding their matrices, and making their data.

mod arrangement;
mod cover;
mod data;
mod digest;
mod dims;
mod expect;
mod file;
mod folder;
mod matrix;
mod operators;
mod options;
mod reader;
mod shard;
mod steps;
mod substitution;
mod suite;
mod tensor;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub(crate) use cover::{Topics, covering};
pub(crate) use data::cotangent_pattern;
pub(crate) use expect::Expect;
pub(crate) use file::{CaseRef, Companion, EXPECTATIONS_KEY, PROFILE_KEY, enclosing_suite, in_memory};
pub(crate) use operators::is_shipped;
pub(crate) use options::Override;
pub(crate) use reader::may_stand_in_a_name;
pub(crate) use steps::{Run, Step};
pub(crate) use suite::{Selection, Suite, mentioned_operators, operator_name, yaml_files_in};
pub(crate) use tensor::TensorSpec;
use tensorcert_program::{
    Arrangement, COTANGENT_PATTERN, CompileOptions, DType, Declaration, Dim, Extent, Gradients, HostTensor, InputType,
    Layout, Program, Scalar,
};

/// One combination of a case's matrix.
#[derive(Debug)]
pub(crate) struct Case {
    pub name: String,
    pub tags: Vec<String>,
    pub dims: Vec<Dim>,
    /// The values of the dims in each run.
    pub runs: Vec<Vec<usize>>,
    /// A run for each of `runs`, and whatever the case does between them.
    pub steps: Vec<Step>,
    /// Whether those are written out.
    pub has_steps: bool,
    pub inputs: Vec<(String, Input)>,
    pub constants: Vec<(String, TensorSpec)>,
    pub model: String,
    /// The declared operators that the model needs.
    pub operators: Vec<Declaration>,
    pub options: CompileOptions,
    /// The tensors with `grad`, by name and by position among the inputs and then the constants.
    pub tracked: Vec<(String, usize)>,
    pub tolerance: Option<Tolerance>,
    pub requires: Requires,
    pub expect: Expect,
}

#[derive(Debug)]
pub(crate) enum Input {
    Tensor(TensorSpec),
    Number(Scalar),
}

#[derive(Clone, Debug)]
pub(crate) struct Tolerance {
    pub rtol: f64,
    pub atol: f64,
    pub reason: String,
}

/// An empty list allows any.
#[derive(Debug, Default)]
pub(crate) struct Requires {
    pub devices: Vec<String>,
    pub chips: Vec<String>,
}

impl Case {
    pub(crate) fn with(mut self, overrides: &[Override]) -> Case {
        overrides.iter().for_each(|change| change.apply(&mut self.options));
        self
    }

    pub(crate) fn has_tag(&self, name: &str) -> bool {
        self.tags.iter().any(|tag| tag == name)
    }

    /// Each with its position among the steps.
    pub(crate) fn run_steps(&self) -> impl DoubleEndedIterator<Item = (usize, &Run)> {
        let steps = self.steps.iter().enumerate();
        steps.filter_map(|(at, step)| if let Step::Run(run) = step { Some((at, run)) } else { None })
    }

    pub(crate) fn input_tensors(&self) -> impl Iterator<Item = &TensorSpec> {
        self.inputs.iter().filter_map(|(_, input)| if let Input::Tensor(spec) = input { Some(spec) } else { None })
    }

    /// Its inputs, constants and dims for a reader, a line each.
    pub(crate) fn signature(&self) -> Vec<String> {
        let size = |extent: &Extent| {
            let named = extent.terms.iter().map(|&(times, dim)| {
                if times == 1 { self.dims[dim].name.clone() } else { format!("{times}*{}", self.dims[dim].name) }
            });
            let constant = (extent.constant != 0 || extent.terms.is_empty()).then(|| extent.constant.to_string());
            named.chain(constant).collect::<Vec<_>>().join(" + ")
        };
        let tensor = |name: &str, spec: &TensorSpec| {
            let shape: Vec<String> = spec.shape.iter().map(size).collect();
            let unusual =
                Layout::NAMES.iter().find(|(_, layout)| *layout == spec.layout && *layout != Layout::Contiguous);
            let layout = unusual.map(|(name, _)| format!(", {name}")).unwrap_or_default();
            let gradient = if spec.needs_gradient { ", with a gradient" } else { "" };
            format!("{name}: {}[{}]{layout}{gradient}", spec.dtype(), shape.join(", "))
        };
        let inputs = self.inputs.iter().map(|(name, input)| match input {
            Input::Tensor(spec) => tensor(name, spec),
            Input::Number(value) => format!("{name} = {value}"),
        });
        let constants = self.constants.iter().map(|(name, spec)| tensor(name, spec) + ", a constant");
        let dims = self.dims.iter().map(|dim| format!("{}: from {} to {}", dim.name, dim.min, dim.max));
        inputs.chain(constants).chain(dims).collect()
    }

    /// The most memory that its inputs and constants take in any run.
    pub(crate) fn bytes(&self) -> u128 {
        let tensors = || self.input_tensors().chain(self.constants.iter().map(|(_, spec)| spec));
        let in_run = |dims: &Vec<usize>| tensors().fold(0_u128, |sum, spec| sum.saturating_add(spec.bytes(dims)));
        self.runs.iter().map(in_run).max().unwrap_or(0)
    }

    /// Of all that a backend gets, but for the elements of the inputs. `None` if the constants are too large to compare.
    pub(crate) fn hash_without_data(&self) -> Option<blake3::Hash> {
        const MOST_CONSTANT_BYTES: u128 = 1 << 20;
        let is_small = self.constants.iter().all(|(_, spec)| spec.bytes(&[]) <= MOST_CONSTANT_BYTES);
        let numbers: Vec<_> = self.inputs.iter().filter(|(_, input)| matches!(input, Input::Number(_))).collect();
        let described = || format!("{:?}", (self.program_with(Vec::new()), &self.constants, &self.runs, numbers));
        is_small.then(described).map(|text| blake3::hash(text.as_bytes()))
    }

    pub(crate) fn dtypes(&self) -> BTreeSet<DType> {
        self.input_tensors().chain(self.constants.iter().map(|(_, spec)| spec)).map(TensorSpec::dtype).collect()
    }

    /// A case that must be refused, or that is for some devices only, shows less than others.
    pub(crate) fn is_partial(&self) -> bool {
        self.expect.error.is_some() || !self.requires.devices.is_empty()
    }

    /// What a backend compiles. This makes the constants' data.
    pub(crate) fn program(&self, seed: u64) -> Program {
        self.program_with(self.constants.iter().map(|(name, spec)| spec.generate(name, seed, &[])).collect())
    }

    pub(crate) fn program_with(&self, constants: Vec<HostTensor>) -> Program {
        let input_type = |input: &Input| match input {
            Input::Number(value) => InputType::Number(value.kind()),
            Input::Tensor(spec) => {
                InputType::Tensor { dtype: spec.dtype(), shape: spec.shape.clone(), layout: spec.layout }
            }
        };
        let mut inputs: Vec<_> = self.inputs.iter().map(|(name, input)| (name.clone(), input_type(input))).collect();
        // The cotangents' pattern is one more input, under a name that no model can use.
        let pattern = inputs.len();
        let of: Vec<usize> = self.tracked.iter().map(|&(_, at)| at + usize::from(at >= pattern)).collect();
        let pattern_type = InputType::Tensor {
            dtype: DType::Float32,
            shape: vec![COTANGENT_PATTERN.into()],
            layout: Layout::Contiguous,
        };
        inputs.extend((!of.is_empty()).then(|| ("cotangent pattern".to_owned(), pattern_type)));
        let mut program = Program::new(&self.model, inputs);
        for (position, (_, input)) in self.inputs.iter().enumerate() {
            if let Input::Tensor(TensorSpec { arrangement: Some(arrangement), .. }) = input {
                program.arrangements.insert(position, arrangement.clone());
            }
        }
        // The storage that a view lies in is that of its base, whose own arrangement may be the usual one.
        for base in self.input_tensors().filter_map(TensorSpec::view_of) {
            let usual = Arrangement::new(None, program.storage_offset(base), None);
            program.arrangements.entry(base).or_insert(usual);
        }
        program.options = self.options.clone();
        program.gradients = (!of.is_empty()).then(|| Gradients::new(of, pattern));
        program.operators = self.operators.clone();
        program.dims = self.dims.clone();
        program.constants = self.constants.iter().map(|(name, _)| name.clone()).zip(constants).collect();
        program
    }
}
