//! A model whose dtypes depend on the values of its Python numbers. It is compiled when it runs, for those values.

use tensorcert_program::{Argument, ConstantSet, Fault, HostTensor, Program, RunInputs, RunOutputs};

use crate::lowering::has_open_dtypes;
use crate::{Cache, Compiled, Target, compile_for};

/// The dims and the arguments of a run.
type Specialisation = (Vec<usize>, Vec<Argument>);

pub struct Specialising {
    /// With the active constants.
    program: Program,
    inactive: Option<Vec<(String, HostTensor)>>,
    target: Target,
    cache: Cache,
    /// With the dims and the arguments that it was compiled for.
    last: Option<(Specialisation, Compiled)>,
    compiles: u64,
}

impl Specialising {
    /// `None` for any other model.
    pub fn new(program: &Program, target: Target, cache: &Cache) -> Option<Specialising> {
        has_open_dtypes(program, &[]).then(|| Specialising {
            program: program.clone(),
            inactive: None,
            target,
            cache: cache.clone(),
            last: None,
            compiles: 0,
        })
    }

    pub fn run(&mut self, inputs: RunInputs) -> Result<RunOutputs, Fault> {
        let key = (inputs.dims.clone(), inputs.arguments.clone());
        if self.last.as_ref().is_none_or(|(last, _)| *last != key) {
            let mut program = self.program.clone();
            program.dims.iter_mut().zip(&inputs.dims).for_each(|(dim, &size)| (dim.min, dim.max) = (size, size));
            self.last = Some((key, compile_for(&program, &inputs.arguments, self.target, &self.cache)?));
            self.compiles += 1;
        }
        self.last().expect("it has just been compiled").run(inputs)
    }

    pub fn last(&self) -> Option<&Compiled> {
        self.last.as_ref().map(|(_, compiled)| compiled)
    }

    pub fn compiles(&self) -> u64 {
        self.compiles
    }

    pub fn update(&mut self, set: ConstantSet, values: Vec<(String, HostTensor)>) {
        self.program.update_constants(&mut self.inactive, set, values);
        self.last = None;
    }

    pub fn swap(&mut self) {
        self.inactive.iter_mut().for_each(|inactive| std::mem::swap(inactive, &mut self.program.constants));
        self.last = None;
    }
}
