//! The built-in compiler as a backend.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use tensorcert_compiler::{Cache, Compiled, Npu, Specialising, Target, use_cuda_toolkit, use_onnx_runtime};
use tensorcert_program::{ConstantSet, Fault, FaultKind, HostTensor, Mode, Program, RunInputs, RunOutputs};

use super::{Backend, BackendError, CompiledModel, Description, Device, Listings, Opener, Settings};
use super::{MemoryPromises, Placement};
use crate::installation::{named_by, project_root};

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
    match Target::parse(name) {
        Ok(target @ Target::Cuda(number)) => Some(Ok(builtin(format!("cuda:{number}").leak(), target))),
        parsed => name.starts_with("npu").then(|| parsed.map(|target| builtin(name.to_owned().leak(), target))),
    }
}

struct Builtin {
    target: Target,
    cache: Cache,
    description: Description,
}

/// Each is where its variable says, or else where `ci/setup` installed it.
pub(crate) fn use_installed_tools() {
    let (named, installed) = (named_by, |name| project_root().join(".deps").join(name));
    let tool = |variable, name| named(variable).unwrap_or_else(|| installed(name));
    use_cuda_toolkit(tool("TENSORCERT_CUDA_HOME", "cuda"), tool("TENSORCERT_CUTLASS", "cutlass"));
    // Away from its checkout, the binary leaves the search to the system's loader.
    if let Some(library) =
        named("TENSORCERT_ONNXRUNTIME").or(Some(installed("onnxruntime")).filter(|path| path.exists()))
    {
        use_onnx_runtime(library);
    }
}

pub(super) fn open(target: Target, settings: &Settings) -> Result<Box<dyn Backend>, BackendError> {
    Builtin::new(target, settings).map(|backend| Box::new(backend) as _)
}

impl Builtin {
    fn new(target: Target, settings: &Settings) -> Result<Builtin, BackendError> {
        use_installed_tools();
        if target.is_simulator() && settings.require_hardware {
            return Err(BackendError::simulator());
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
        let card = about.versions.iter().find(|(name, _)| *name == "card").map(|(_, card)| card.clone());
        let host = || format!("the host's {} CPU", std::env::consts::ARCH);
        let description = Description {
            hardware: match target {
                Target::Cpu => Some(host()),
                _ if target.is_simulator() => Some(format!("a simulator on {}", host())),
                _ => card,
            },
            is_simulator: target.is_simulator(),
            family: target.family().to_owned(),
            chip: about.chip,
            versions: about.versions.into_iter().map(|(name, version)| (name.to_owned(), version)).collect(),
            stand_in: None,
            files: Vec::new(),
            relaxations: about.relaxations,
            memory: MemoryPromises::default(),
            caveat: about.caveat.map(str::to_owned),
        };
        Ok(Builtin { target, cache: Cache::new(settings.cache.clone()), description })
    }
}

pub(super) fn error(fault: Fault) -> BackendError {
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
        match tensorcert_compiler::compile(program, self.target, &self.cache) {
            Ok(compiled) => Ok(Box::new(compiled)),
            Err(fault) => Ok(Box::new(Specialising::new(program, self.target, &self.cache).ok_or(error(fault))?)),
        }
    }

    fn compile_only(&mut self, program: &Program) -> Result<Vec<String>, BackendError> {
        let mut notes = tensorcert_compiler::compile_only(program, self.target, &self.cache).map_err(error)?;
        if program.options.mode == Mode::Aot {
            tensorcert_compiler::package(program, self.target, &[], &self.cache, &mut std::io::sink())
                .map_err(error)?;
            notes.push("it was built as a package".to_owned());
        }
        Ok(notes)
    }

    fn package(&mut self, program: &Program, path: &Path) -> Result<(), BackendError> {
        let mut file =
            File::create(path).map_err(|error| BackendError::Failed(format!("cannot write the package: {error}")))?;
        tensorcert_compiler::package(program, self.target, &[], &self.cache, &mut file).map_err(error)
    }

    fn load(&mut self, path: &Path) -> Result<Box<dyn CompiledModel>, BackendError> {
        Ok(Box::new(Compiled::load(path, Some(self.target)).map_err(error)?))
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

    fn placement(&self) -> Placement {
        Placement {
            codegen: self.description().codegen.map(|codegen| codegen.name().to_owned()),
            ..Placement::default()
        }
    }

    fn counters(&self) -> BTreeMap<String, u64> {
        self.description().counters.clone()
    }

    fn update(&mut self, set: ConstantSet, constants: Vec<(String, HostTensor)>) -> Result<(), BackendError> {
        Compiled::update(self, set, constants.into_iter().map(|(name, value)| (name, value.into())).collect())
            .map_err(error)
    }

    fn swap(&mut self) -> Result<(), BackendError> {
        Compiled::swap(self).map_err(error)
    }

    fn notes(&self) -> Vec<String> {
        Compiled::notes(self)
    }
}

impl CompiledModel for Specialising {
    fn run(&mut self, inputs: RunInputs) -> Result<RunOutputs, BackendError> {
        Specialising::run(self, inputs).map_err(|fault| match fault.kind {
            FaultKind::Unsupported => BackendError::CompileFailed(fault.to_string()),
            _ => error(fault),
        })
    }

    fn placement(&self) -> Placement {
        self.last().map(CompiledModel::placement).unwrap_or_default()
    }

    fn counters(&self) -> BTreeMap<String, u64> {
        let mut counters = self.last().map(CompiledModel::counters).unwrap_or_default();
        counters.entry("compiles".to_owned()).and_modify(|count| *count = self.compiles());
        counters
    }

    fn update(&mut self, set: ConstantSet, constants: Vec<(String, HostTensor)>) -> Result<(), BackendError> {
        Specialising::update(self, set, constants);
        Ok(())
    }

    fn swap(&mut self) -> Result<(), BackendError> {
        Specialising::swap(self);
        Ok(())
    }

    fn notes(&self) -> Vec<String> {
        let own = "a dtype depends on the values of its Python numbers, so it was compiled for each".to_owned();
        [own].into_iter().chain(self.last().into_iter().flat_map(Compiled::notes)).collect()
    }
}
