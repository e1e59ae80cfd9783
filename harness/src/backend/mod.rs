//! The one interface between the harness and whatever compiles and runs models.
//!
//! A backend lives in a worker process, so it may crash or hang without harm to other cases. The
//! built-in compiler is a backend like any other.

pub(crate) mod builtin;
mod capabilities;
mod declared;
mod name;
pub(crate) mod plugin;
pub(crate) mod protocol;
mod python;
mod varied;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use builtin::CPU;
pub(crate) use capabilities::deviations_in;
use declared::{CAPABILITIES, Declared};
pub(crate) use name::{BadDeviceName, DeviceName};
pub(crate) use python::PythonDevice;
use serde::{Deserialize, Serialize};
pub use tensorcert_program::{
    AllowedError, Argument, Arrangement, Buffer, Codegen, CompileOptions, ConstantSet, ConstantsIn, DType, Declaration,
    DeclaredBody, Dim, Extent, Fold, Gradients, HostTensor, InputType, Kind, Layout, Limit, MatmulKernel, MemoryFormat,
    Mode, Operand, Outline, Produced, Program, Relaxation, Relaxations, RunInputs, RunOutputs, Scalar, Scope,
    TensorRef, Trace, TracedCall,
};
use tensorcert_program::{Fault, FaultKind, Variation, Wishes};

use crate::deviations;

/// A backend under the name that `--device` takes.
#[derive(Clone, Copy)]
pub struct Device {
    pub(crate) name: &'static str,
    opener: Opener,
}

/// PyTorch eager on the CPU, which `--device reference:plain` names.
pub const EAGER: Device = Device { name: "reference:plain", opener: Opener::Varied("plain") };

#[derive(Clone, Copy)]
enum Opener {
    /// With the name of a target.
    Builtin(&'static str),
    Custom(Open),
    /// With what follows `plugin:`.
    Plugin(&'static str),
    /// With the whole name.
    Python(&'static str),
    /// With the socket of the Python process that has started `tensorcert serve`.
    Caller(&'static str),
    /// With what follows `reference:`.
    Varied(&'static str),
}

type Open = fn(&Settings) -> Result<Box<dyn Backend>, BackendError>;

impl Device {
    /// `open` is called in each worker. An error from it means that the device is missing.
    pub const fn new(name: &'static str, open: Open) -> Device {
        Device { name, opener: Opener::Custom(open) }
    }

    pub fn open(&self, settings: &Settings) -> Result<Box<dyn Backend>, BackendError> {
        let backend = match self.opener {
            Opener::Builtin(target) => builtin::open(target, settings)?,
            Opener::Varied(details) => varied::open(varied::parse(details)?, settings)?,
            Opener::Custom(open) => open(settings)?,
            Opener::Plugin(details) => Box::new(plugin::Plugin::open(plugin::launch(details)?, settings)?),
            Opener::Caller(socket) => Box::new(plugin::Plugin::open(plugin::caller(socket), settings)?),
            Opener::Python(name) => PythonDevice::parse(name).expect("it has been found")?.open(settings)?,
        };
        let backend = match self.capabilities_file().filter(|_| !self.is_a_plugin()) {
            Some(file) => Box::new(Declared::open(backend, file)?),
            None => backend,
        };
        if settings.require_hardware && backend.describe().is_simulator {
            Err(BackendError::simulator())
        } else {
            Ok(backend)
        }
    }

    fn is_a_plugin(&self) -> bool {
        matches!(self.opener, Opener::Plugin(_) | Opener::Python(_) | Opener::Caller(_))
    }

    pub(crate) fn capabilities_file(&self) -> Option<&'static Path> {
        let (_, rest) = self.name.split_once(CAPABILITIES)?;
        // Only a device in Python may have further options after it.
        let file = if matches!(self.opener, Opener::Python(_)) { rest.split(',').next()? } else { rest };
        Some(Path::new(file))
    }

    pub(crate) fn is_builtin(&self) -> bool {
        matches!(self.opener, Opener::Builtin(_))
    }

    pub(crate) fn compiles(&self) -> bool {
        !matches!(self.opener, Opener::Varied(_))
    }

    /// Whether it may take a model as calls, for which a program needs its outline.
    pub(crate) fn may_trace(&self) -> bool {
        !matches!(self.opener, Opener::Builtin(_) | Opener::Varied(_)) || self.capabilities_file().is_some()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// Where compiled code may be kept between runs. `None` under `--no-cache`.
    pub cache: Option<PathBuf>,
    /// Whether a backend that would simulate its device must fail to open instead.
    pub require_hardware: bool,
    /// Whether nothing will be run, so that the device itself need not be there.
    pub compile_only: bool,
    /// The most bytes that a case's tensors may take.
    pub memory_limit: Option<usize>,
    /// Counts the jobs of a run from 0, so that a backend can spread them over its cards.
    pub job: usize,
}

pub trait Backend {
    fn describe(&self) -> Description;

    /// Compiles once, for every size within the ranges of the program's dims.
    fn compile(&mut self, program: &Program) -> Result<Box<dyn CompiledModel>, BackendError>;

    /// Sends a model through the device's real compiler, for `--compile-only`. Gives notes for the report.
    fn compile_only(&mut self, program: &Program) -> Result<Vec<String>, BackendError> {
        let mut model = self.compile(program)?;
        model.finish().map(|()| model.notes())
    }

    /// Compiles into a file, for `mode: aot`. Another process loads it.
    fn package(&mut self, _program: &Program, _path: &Path) -> Result<(), BackendError> {
        Err(BackendError::Unsupported("it makes no packages".to_owned()))
    }

    fn load(&mut self, _path: &Path) -> Result<Box<dyn CompiledModel>, BackendError> {
        Err(BackendError::Failed("it cannot load the package that it made".to_owned()))
    }

    /// The texts that `expect.graph` and `expect.code` check. One that is left out is not checked.
    fn list(&mut self, _program: &Program) -> Result<Listings, BackendError> {
        Ok(Listings::default())
    }

    /// For `reference:` devices only.
    #[doc(hidden)]
    fn vary(&mut self, _variation: Variation) {}
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listings {
    /// By the name of the stage.
    pub graph: BTreeMap<String, String>,
    /// The source, by the name of the target.
    pub code: BTreeMap<String, String>,
}

/// Each run gets the buffers that the last one gave back, so nothing is copied between them.
fn time_runs(model: &mut (impl CompiledModel + ?Sized), mut inputs: RunInputs) -> Result<Vec<f64>, BackendError> {
    let count = inputs.buffers.len();
    crate::timing::timed(|| {
        let lent = RunInputs::new(inputs.dims.clone(), inputs.arguments.clone(), std::mem::take(&mut inputs.buffers));
        let started = std::time::Instant::now();
        inputs.buffers = model.run(lent)?.buffers;
        inputs.buffers.truncate(count);
        Ok(started.elapsed())
    })
}

/// Dropping it releases it.
pub trait CompiledModel {
    fn run(&mut self, inputs: RunInputs) -> Result<RunOutputs, BackendError>;

    /// Called after each run, so that memory which outlasts a run can be judged too.
    fn retained(&mut self) -> Retained {
        Retained::default()
    }

    /// For `tensorcert bench`: the seconds of each of many runs on these inputs, after a warm-up.
    fn time(&mut self, inputs: RunInputs) -> Result<Vec<f64>, BackendError> {
        time_runs(self, inputs)
    }

    /// The inactive set starts as a copy of the active one.
    fn update(&mut self, _set: ConstantSet, _constants: Vec<(String, HostTensor)>) -> Result<(), BackendError> {
        Err(BackendError::Unsupported("it cannot update constants".to_owned()))
    }

    /// Exchanges the sets of constants.
    fn swap(&mut self) -> Result<(), BackendError> {
        Err(BackendError::Unsupported("it has one set of constants".to_owned()))
    }

    /// Called after the last run, so that a fault in cleaning up counts against this case.
    fn finish(&mut self) -> Result<(), BackendError> {
        Ok(())
    }

    /// Where its runs took place.
    fn placement(&self) -> Placement {
        Placement::default()
    }

    /// The facts that `expect.counters` checks. One that is left out is not checked.
    fn counters(&self) -> BTreeMap<String, u64> {
        BTreeMap::new()
    }

    /// What every report should say beside the case's outcome.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What a model still holds after a run. Each tensor lies in one of the buffers that the run returned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Retained {
    /// Those of the active set that it holds as they were given, by name.
    pub constants: Vec<(String, TensorRef)>,
    /// The outputs of the run before, as they are now. There are none after the first run.
    pub earlier_outputs: Vec<TensorRef>,
}

/// What a device declares about the memory of its outputs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemoryPromises {
    /// An output is a view wherever eager's is, and has the layout that the model spells out.
    pub views: bool,
    /// A run may overwrite the outputs of the run before.
    pub reuses_outputs: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placement {
    /// `None` for the hardware that the backend described.
    pub ran_on: Option<String>,
    /// What ran on the CPU instead.
    pub fallback: Option<String>,
    /// The operators that PyTorch or the CPU computed in its place, as under `torch.ops`.
    pub fallback_ops: BTreeSet<String>,
    /// Whether the backend itself computed nothing.
    pub all_fell_back: bool,
    /// The operators that it left to PyTorch on purpose, as it declares.
    pub library_calls: BTreeSet<String>,
    /// What made the machine code, where a backend has several ways.
    pub codegen: Option<String>,
}

impl Placement {
    /// All that did not run on the device, and should have.
    pub(crate) fn described_fallback(&self) -> Option<String> {
        let operators = self.fallback_ops.iter().cloned().collect::<Vec<_>>().join(", ");
        let parts: Vec<String> =
            [operators].into_iter().chain(self.fallback.clone()).filter(|part| !part.is_empty()).collect();
        if parts.is_empty() { self.all_fell_back.then(|| "the whole model".to_owned()) } else { Some(parts.join("; ")) }
    }

    /// Takes one more run in. Nothing that an earlier one said is lost.
    fn include(&mut self, run: Placement) {
        for (known, new) in
            [(&mut self.ran_on, run.ran_on), (&mut self.fallback, run.fallback), (&mut self.codegen, run.codegen)]
        {
            match (known, new) {
                (Some(known), Some(new)) if !known.contains(&new) => *known += &format!("; {new}"),
                (known, new) => *known = known.take().or(new),
            }
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// What `requires.devices` calls it: `cpu`, `cuda`, `mps` or `npu`.
    pub family: String,
    /// What `requires.chips` calls it.
    pub chip: Option<String>,
    /// What it runs on, for people. The default is its chip, or else its family.
    pub hardware: Option<String>,
    pub is_simulator: bool,
    /// Of its compiler, driver and so on.
    pub versions: BTreeMap<String, String>,
    /// The name of the simulator that was opened in place of the device, and why.
    pub stand_in: Option<(String, String)>,
    pub relaxations: Relaxations,
    pub memory: MemoryPromises,
    /// Whether it reads `Program::model`. Otherwise a model is compiled again for a run that makes other calls.
    pub reads_source: bool,
    /// Whether it follows `Program::arrangements`. Otherwise a case that has any is skipped.
    pub any_strides: bool,
    /// What a pass on it does not prove.
    pub caveat: Option<String>,
    /// Its code and settings outside this executable. A run is not resumed once one has changed.
    pub files: Vec<std::path::PathBuf>,
    pub capacity: Capacity,
}

/// What bounds the number of jobs on a device.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Capacity {
    /// How many it spreads the jobs over.
    pub cards: usize,
    /// On each card. `None` if it uses the host's memory.
    pub free_bytes: Option<u64>,
    /// Whether a card serves one process at a time.
    pub is_exclusive: bool,
}

impl Default for Capacity {
    fn default() -> Self {
        Capacity { cards: 1, free_bytes: None, is_exclusive: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum BackendError {
    /// PyTorch refuses this model or these inputs too. Only this satisfies `expect.error`.
    #[error("refused as invalid: {0}")]
    Invalid(String),
    /// The same, where refusing has cost the device, as an assertion in a kernel does. The next request gets a new worker.
    #[error("refused as invalid: {0}")]
    InvalidAndLost(String),
    /// The device declares that it cannot do this, so the case is skipped.
    #[error("{0}")]
    Unsupported(String),
    /// The model did not get as far as the backend, so the case is skipped, and left out of its count.
    #[error("{0}")]
    Unreached(String),
    /// A fault of tensorcert's own.
    #[error("{0}")]
    Harness(String),
    #[error("{0}")]
    OutOfMemory(String),
    #[error("{0}")]
    Failed(String),
    /// The device is of no more use to this worker, so the next case gets a new one.
    #[error("{0}")]
    DeviceLost(String),
    /// For a backend that compiles only when it first runs.
    #[error("{0}")]
    CompileFailed(String),
    /// A process of the backend's died or broke its protocol. The next case gets a new worker.
    #[error("{0}")]
    Crashed(String),
}

impl From<Fault> for BackendError {
    fn from(fault: Fault) -> BackendError {
        match fault.kind {
            FaultKind::Invalid => BackendError::Invalid(fault.to_string()),
            FaultKind::Declined => BackendError::Unsupported(fault.to_string()),
            FaultKind::OutOfMemory => BackendError::OutOfMemory(fault.to_string()),
            FaultKind::DeviceLost => BackendError::DeviceLost(fault.to_string()),
            // What the compiler has not learnt is an error, not a skip.
            FaultKind::Unsupported | FaultKind::Internal => BackendError::Failed(fault.to_string()),
        }
    }
}

impl From<BadDeviceName> for BackendError {
    fn from(error: BadDeviceName) -> BackendError {
        BackendError::Failed(error.to_string())
    }
}

impl BackendError {
    fn simulator() -> BackendError {
        BackendError::Failed("it is a simulator, and hardware is required".to_owned())
    }
}

impl Description {
    /// Where it declares less than PyTorch promises, each as a predicate.
    pub(crate) fn declared(&self) -> Vec<String> {
        let reuse = self.memory.reuses_outputs.then(|| "reuses the memory of its outputs".to_owned());
        deviations::summary(&self.relaxations).into_iter().chain(reuse).collect()
    }

    pub(crate) fn hardware_name(&self) -> String {
        self.hardware.as_ref().or(self.chip.as_ref()).unwrap_or(&self.family).clone()
    }
}

/// A model as ATen calls, with the rank and dtype of each result.
pub fn trace(program: &Program) -> Result<Trace, BackendError> {
    trace_for(program, &())
}

fn trace_for(program: &Program, wishes: &dyn Wishes) -> Result<Trace, BackendError> {
    // None of this is the backend's doing, so it is neither a pass nor a failure.
    tensorcert_program::trace(program, wishes).map_err(|fault| {
        BackendError::Unreached(match fault.kind {
            FaultKind::Invalid => format!("the model is refused before a backend could refuse it: {fault}"),
            _ if program.outline.is_none() => "the ranks and dtypes of its results are not known".to_owned(),
            _ => format!("tensorcert cannot turn the model into calls: {fault}"),
        })
    })
}

/// The built-in devices, and then `extra`.
pub(crate) fn known_devices(extra: &[Device]) -> impl Iterator<Item = Device> {
    builtin::DEVICES.iter().chain(extra).copied()
}

/// Finds a device among the built-in ones and `extra`.
pub(crate) fn find_device(name: &str, extra: &[Device]) -> Result<Device, BadDeviceName> {
    // A plugin reads its capabilities by itself.
    if let Some((plain, _)) = name.split_once(CAPABILITIES)
        && let device = find_device(plain, extra)?
        && !device.is_a_plugin()
    {
        return Ok(Device { name: name.to_owned().leak(), ..device });
    }
    let known = || known_devices(extra);
    let found = known().find(|device| device.name == name).map(Ok);
    found.or_else(|| builtin::with_details(name)).or_else(|| with_a_prefix(name)).unwrap_or_else(|| {
        Err(BadDeviceName::Unknown { name: name.to_owned(), known: known().map(|device| device.name).collect() })
    })
}

/// `None` unless the name starts with `plugin:`, `caller:`, `reference:` or the prefix of a device in Python.
fn with_a_prefix(name: &str) -> Option<Result<Device, BadDeviceName>> {
    // A process names a few devices, once.
    let name: &'static str = name.to_owned().leak();
    let opener = match name.split_once(':')? {
        ("plugin", details) => plugin::launch(details).map(|_| Opener::Plugin(details)),
        ("caller", socket) => Ok(Opener::Caller(socket)),
        ("reference", details) => varied::parse(details).map(|_| Opener::Varied(details)),
        _ => PythonDevice::parse(name)?.map(|_| Opener::Python(name)),
    };
    Some(opener.map(|opener| Device { name, opener }))
}
