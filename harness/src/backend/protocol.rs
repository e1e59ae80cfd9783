//! The backend interface as messages, and the worker that answers them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use tensorcert_program::Variation;

use super::{
    Backend, BackendError, CompiledModel, ConstantSet, Description, Device, HostTensor, Listings, Placement, Program,
    Retained, RunInputs, RunOutputs, Settings,
};

/// Makes an executable serve the device named after it.
pub(crate) const WORKER_FLAG: &str = "--serve-device";

/// A worker holds one compiled model at a time.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Request {
    Describe(Settings),
    Compile(Program),
    Run(RunInputs),
    Time(RunInputs),
    Release,
    List(Program),
    CompileOnly(Program),
    Package(Program, PathBuf),
    Load(PathBuf),
    Update(ConstantSet, Vec<(String, HostTensor)>),
    Swap,
    Vary(Variation),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Described(Description),
    Done,
    Ran(RunOutputs, Retained),
    Timed(Vec<f64>),
    Released(Released),
    Listed(Listings),
    /// With notes.
    CompiledOnly(Vec<String>),
}

/// What a model has to say after its last run.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Released {
    pub counters: BTreeMap<String, u64>,
    pub notes: Vec<String>,
    pub placement: Placement,
}

pub(crate) fn serve(device: Device) -> ExitCode {
    let mut backend: Option<Box<dyn Backend>> = None;
    let mut model: Option<Box<dyn CompiledModel>> = None;
    let out_of_order = || BackendError::Failed("a request came out of order".to_owned());
    crate::worker::serve(|request| -> Result<Reply, BackendError> {
        Ok(match request {
            Request::Describe(settings) => Reply::Described(backend.insert(device.open(&settings)?).describe()),
            Request::Compile(program) => {
                model = None;
                model = Some(backend.as_mut().ok_or_else(out_of_order)?.compile(&program)?);
                Reply::Done
            }
            Request::CompileOnly(program) => {
                Reply::CompiledOnly(backend.as_mut().ok_or_else(out_of_order)?.compile_only(&program)?)
            }
            Request::Package(program, path) => {
                backend.as_mut().ok_or_else(out_of_order)?.package(&program, &path).map(|()| Reply::Done)?
            }
            Request::Load(path) => {
                model = None;
                model = Some(backend.as_mut().ok_or_else(out_of_order)?.load(&path)?);
                Reply::Done
            }
            Request::Update(set, constants) => {
                model.as_mut().ok_or_else(out_of_order)?.update(set, constants).map(|()| Reply::Done)?
            }
            Request::Vary(variation) => {
                backend.as_mut().ok_or_else(out_of_order)?.vary(variation);
                Reply::Done
            }
            Request::Swap => model.as_mut().ok_or_else(out_of_order)?.swap().map(|()| Reply::Done)?,
            Request::Run(inputs) => {
                let model = model.as_mut().ok_or_else(out_of_order)?;
                Reply::Ran(model.run(inputs)?, model.retained())
            }
            Request::Time(inputs) => Reply::Timed(model.as_mut().ok_or_else(out_of_order)?.time(inputs)?),
            Request::List(program) => Reply::Listed(backend.as_mut().ok_or_else(out_of_order)?.list(&program)?),
            Request::Release => {
                let mut model = model.take().ok_or_else(out_of_order)?;
                model.finish()?;
                Reply::Released(Released {
                    counters: model.counters(),
                    notes: model.notes(),
                    placement: model.placement(),
                })
            }
        })
    })
}
