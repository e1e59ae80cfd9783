//! The built-in compiler as a backend.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tensorcert_compiler::{Cache, Compiled, Npu, Target, use_cuda_toolkit, use_onnx_runtime};
use tensorcert_program::{Fault, FaultKind, Program, RunInputs, RunOutputs};

use super::{Backend, BackendError, CompiledModel, Description, Device, Listings, Opener, Settings};

/// The built-in compiler's native code.
pub const CPU: Device = builtin("cpu", Target::Cpu);

const fn builtin(name: &'static str, target: Target) -> Device {
    Device { name, opener: Opener::Builtin(target) }
}

pub(super) const DEVICES: [Device; 7] = [
    CPU,
    builtin("cuda", Target::Cuda(0)),
    builtin("cuda-sim", Target::CudaSimulator),
    builtin("mps", Target::Metal),
    builtin("mps-sim", Target::MetalSimulator),
    builtin("npu", Target::Npu(Npu::PRESENT)),
    builtin("npu-sim", Target::Npu(Npu::SIMULATOR)),
];

/// `cuda:N`, or an NPU with a provider or options. `None` for any other name.
pub(super) fn with_details(name: &str) -> Option<Result<Device, String>> {
    // A process names a few devices, once.
    if name.starts_with("npu") {
        let name = name.to_owned().leak();
        return Some(Npu::parse(name).map(|npu| builtin(name, Target::Npu(npu))));
    }
    let number = name.strip_prefix("cuda:")?.parse().ok()?;
    Some(Ok(builtin(format!("cuda:{number}").leak(), Target::Cuda(number))))
}

struct Builtin {
    target: Target,
    cache: Cache,
    description: Description,
}

/// The path that `variable` names, else the one that `ci/setup` installed.
fn tool(variable: &str, installed: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    named.map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../.deps").join(installed), PathBuf::from)
}

pub(super) fn open(target: Target, settings: &Settings) -> Result<Box<dyn Backend>, BackendError> {
    Builtin::new(target, settings).map(|backend| Box::new(backend) as _)
}

impl Builtin {
    fn new(target: Target, settings: &Settings) -> Result<Builtin, BackendError> {
        use_cuda_toolkit(tool("TENSORCERT_CUDA_HOME", "cuda"), tool("TENSORCERT_CUTLASS", "cutlass"));
        use_onnx_runtime(tool("TENSORCERT_ONNXRUNTIME", "onnxruntime"));
        if target.is_simulator() && settings.require_hardware {
            return Err(BackendError::Failed("it is a simulator, and hardware is required".to_owned()));
        }
        let about = if settings.compile_only { target.about_compiler() } else { target.about() };
        let about = match (about, target.simulator().filter(|_| !settings.require_hardware)) {
            (Err(absent), Some(simulator)) if absent.kind == FaultKind::Unsupported => {
                let mut simulator = Builtin::new(simulator, settings)?;
                simulator.description.stand_in = Some((format!("{}-sim", target.family()), absent.message));
                return Ok(simulator);
            }
            (about, _) => about.map_err(error)?,
        };
        let description = Description {
            family: target.family().to_owned(),
            chip: about.chip,
            versions: about.versions.into_iter().map(|(name, version)| (name.to_owned(), version)).collect(),
            stand_in: None,
            relaxations: about.relaxations,
            caveat: about.caveat.map(str::to_owned),
        };
        Ok(Builtin { target, cache: Cache::new(settings.cache.clone()), description })
    }
}

fn error(fault: Fault) -> BackendError {
    match fault.kind {
        FaultKind::Invalid => BackendError::Invalid(fault.to_string()),
        FaultKind::Declined => BackendError::Unsupported(fault.to_string()),
        FaultKind::OutOfMemory => BackendError::OutOfMemory(fault.to_string()),
        FaultKind::DeviceLost => BackendError::DeviceLost(fault.to_string()),
        // What the compiler has not learnt is an error, not a skip.
        FaultKind::Unsupported | FaultKind::Internal => BackendError::Failed(fault.to_string()),
    }
}

impl Backend for Builtin {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn compile(&mut self, program: &Program) -> Result<Box<dyn CompiledModel>, BackendError> {
        Ok(Box::new(tensorcert_compiler::compile(program, self.target, &self.cache).map_err(error)?))
    }

    fn compile_only(&mut self, program: &Program) -> Result<Vec<String>, BackendError> {
        tensorcert_compiler::compile_only(program, self.target, &self.cache).map_err(error)
    }

    fn list(&mut self, program: &Program) -> Result<Listings, BackendError> {
        let mut listings = Listings::default();
        tensorcert_compiler::explain(program, self.target, &mut |stage, text| {
            match stage {
                "source" => listings.code.insert(self.description.family.clone(), text.to_string()),
                _ => listings.graph.insert(stage.to_owned(), text.to_string()),
            };
        })
        .map_err(error)?;
        Ok(listings)
    }
}

impl CompiledModel for Compiled {
    fn run(&mut self, inputs: RunInputs) -> Result<RunOutputs, BackendError> {
        Compiled::run(self, inputs).map_err(error)
    }

    fn counters(&self) -> BTreeMap<String, u64> {
        Compiled::counters(self).iter().map(|(&name, &count)| (name.to_owned(), count)).collect()
    }

    fn notes(&self) -> Vec<String> {
        Compiled::notes(self)
    }
}
