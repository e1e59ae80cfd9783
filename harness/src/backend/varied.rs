//! `reference:VARIATION`: eager as a device, in a worker of its own. It is for testing the suite and the verdict.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tensorcert_program::{Fault, InputType, Variation};

use super::builtin::error;
use super::{
    Argument, Backend, BackendError, Buffer, CompiledModel, ConstantSet, Description, HostTensor, Program, RunInputs,
    RunOutputs, Settings, TensorRef,
};
use crate::installation::reference_command;
use crate::reference::{Reply, Request};
use crate::worker::{Budget, Worker};

/// What follows `reference:` in a device's name.
pub(super) fn parse(details: &str) -> Result<Variation, String> {
    match (details, details.strip_prefix("fault=")) {
        ("plain", _) => Ok(Variation::Plain),
        ("float64", _) => Ok(Variation::Float64),
        ("reordered", _) => Ok(Variation::Reordered),
        (_, Some(name)) if name.contains('/') => Ok(Variation::Flawed(name.to_owned())),
        _ => Err(format!("`{details}` is not one of `plain`, `float64`, `reordered` and `fault=RULE/OPERATOR/…`")),
    }
}

#[derive(Clone)]
struct Varied {
    worker: Rc<RefCell<Worker>>,
    variation: Variation,
    memory_limit: usize,
}

struct Model {
    backend: Varied,
    program: Program,
    inactive: Option<Vec<(String, HostTensor)>>,
    findings: BTreeSet<String>,
}

pub(super) fn open(variation: Variation, settings: &Settings) -> Result<Box<dyn Backend>, BackendError> {
    let worker = reference_command().and_then(Worker::start);
    let worker = worker.map_err(|error| BackendError::Failed(format!("cannot start the reference worker: {error}")))?;
    let memory_limit = settings.memory_limit.unwrap_or(usize::MAX);
    Ok(Box::new(Varied { worker: Rc::new(RefCell::new(worker)), variation, memory_limit }))
}

impl Backend for Varied {
    fn describe(&self) -> Description {
        let hardware = Some("PyTorch eager on the CPU".to_owned());
        Description { family: "cpu".to_owned(), hardware, is_simulator: true, ..Description::default() }
    }

    fn compile(&mut self, program: &Program) -> Result<Box<dyn CompiledModel>, BackendError> {
        Ok(Box::new(Model {
            backend: self.clone(),
            program: program.clone(),
            inactive: None,
            findings: BTreeSet::new(),
        }))
    }

    fn vary(&mut self, variation: Variation) {
        self.variation = variation;
    }
}

impl CompiledModel for Model {
    fn run(&mut self, given: RunInputs) -> Result<RunOutputs, BackendError> {
        // As the reference does, it sees no guard memory, or a storage offset would differ.
        let mut inputs = given.clone();
        for (argument, (_, declared)) in inputs.arguments.iter_mut().zip(&self.program.inputs) {
            if let (Argument::Tensor(tensor), InputType::Tensor { layout, .. }) = (argument, declared) {
                let (guard, buffer) = (tensor.offset - layout.storage_offset(), &mut inputs.buffers[tensor.buffer]);
                let bytes = guard * tensor.dtype.bytes();
                (tensor.offset, *buffer) =
                    (tensor.offset - guard, Buffer(buffer[bytes..buffer.len() - bytes].to_vec()));
            }
        }
        let Varied { worker, variation, memory_limit } = self.backend.clone();
        let request =
            Request::Evaluate { program: Box::new(self.program.clone()), inputs, memory_limit, variation, key: None };
        // The supervisor keeps the time.
        let mut budget = Budget { remaining: Duration::MAX, interrupted: &AtomicBool::new(false) };
        let reply = worker.borrow_mut().ask::<Result<Reply, Fault>>(&request, &mut budget);
        let Reply::Evaluated(eager) = reply.map_err(|how| BackendError::Crashed(format!("{how:?}")))?.map_err(error)?
        else {
            return Err(BackendError::Crashed("its worker answered another question".to_owned()));
        };
        let mut returned = RunOutputs { buffers: given.buffers, outputs: Vec::new() };
        for (&at, value) in eager.mutated.iter().zip(&eager.results[eager.outputs()..]) {
            if let Argument::Tensor(tensor) = &given.arguments[at] {
                tensor.scatter(&value.data, &mut returned.buffers[tensor.buffer]);
            }
        }
        for HostTensor { dtype, sizes, data } in eager.results[..eager.outputs()].iter().cloned() {
            returned.outputs.push(TensorRef::contiguous(returned.buffers.len(), dtype, sizes));
            returned.buffers.push(data);
        }
        self.findings.extend(eager.notes);
        Ok(returned)
    }

    fn update(&mut self, set: ConstantSet, constants: Vec<(String, HostTensor)>) -> Result<(), BackendError> {
        let own = match set {
            ConstantSet::Active => &mut self.program.constants,
            ConstantSet::Inactive => self.inactive.get_or_insert_with(|| self.program.constants.clone()),
        };
        for (name, value) in constants {
            own.iter_mut().filter(|(own, _)| *own == name).for_each(|(_, old)| *old = value.clone());
        }
        Ok(())
    }

    fn swap(&mut self) -> Result<(), BackendError> {
        self.inactive.iter_mut().for_each(|inactive| std::mem::swap(inactive, &mut self.program.constants));
        Ok(())
    }

    fn notes(&self) -> Vec<String> {
        let is_searching = matches!(self.backend.variation, Variation::Survey | Variation::Trial(_));
        self.findings.iter().filter(|_| is_searching).cloned().collect()
    }
}
