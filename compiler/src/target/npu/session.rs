//! ONNX Runtime, which is loaded when first needed.

// `ort` gives the bytes of a tensor whose dtype is known only at run time as a raw pointer.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, OnceLock};

use ort::ErrorCode;
use ort::environment::Environment;
use ort::logging::LogLevel;
use ort::memory::{Allocator, DeviceType};
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::session::{Session as OrtSession, SessionInputValue};
use ort::value::{DynTensor, DynTensorValueType, TensorElementType};
use prost::Message;
use tensorcert_program::{Buffer, DType, Fault, FaultKind, HostTensor};

use super::onnx::proto::{Dimension, Graph, Model, Node, OperatorSet, ValueInfo};
use super::provider::Settings;

/// These change a sign of zero, a rounding or a NaN.
const INEXACT_OPTIMIZERS: &str = "NotWhereFusion;NoopElimination;DivMulFusion;ConvMulFusion";

/// How a provider's lack of an operator is told. No error code says that, and a compile with the fallback allowed cannot either:
/// a provider may then hide a real failure by falling back itself.
const DECLINING_WORDS: [&str; 3] = [
    "fallback to CPU EP has been explicitly disabled",
    // Newer plug-ins of Qualcomm's say so before ONNX Runtime can.
    "disabled CPU EP fallback but not all nodes are supported",
    // OpenVINO claims a node by its type, and looks at its attributes later.
    "Unsupported value of attribute",
];

/// Without it, ONNX Runtime reports its start to its makers before its interface can say no.
const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

static LIBRARY: OnceLock<PathBuf> = OnceLock::new();

/// Names ONNX Runtime's shared library. The first call, before any use of an NPU, counts.
pub fn use_onnx_runtime(library: PathBuf) {
    LIBRARY.get_or_init(|| library);
}

struct Runtime {
    environment: Environment,
    version: String,
}

static RUNTIME: LazyLock<Result<Runtime, Fault>> = LazyLock::new(|| {
    let path = LIBRARY.get_or_init(|| libloading::library_filename("onnxruntime").into());
    // It looks for its providers' libraries beside its own file.
    let path = path.canonicalize().unwrap_or_else(|_| path.clone());
    let missing = |error| {
        Fault::internal(format!(
            "cannot use ONNX Runtime (run `ci/setup` or `pip install onnxruntime`, or set TENSORCERT_ONNXRUNTIME): {error}"
        ))
    };
    if std::env::var_os(NO_TELEMETRY).is_none() {
        // SAFETY: Rust's readers take a lock. A program whose C threads read the environment sets the variable itself.
        unsafe { std::env::set_var(NO_TELEMETRY, "1") };
    }
    let environment = ort::init_from(&path).map_err(missing)?.with_telemetry(false).build().map_err(fault)?;
    // Its errors come back to us, and need not be printed too.
    environment.set_log_level(LogLevel::Fatal);
    // SAFETY: the library is loaded already, and the function returns a table that starts with these two functions.
    let version = unsafe {
        let library = libloading::Library::new(path.as_os_str()).ok();
        let base = library.as_ref().and_then(|library| {
            library.get::<unsafe extern "C" fn() -> *const ort::sys::OrtApiBase>("OrtGetApiBase").ok()
        });
        base.map(|base| std::ffi::CStr::from_ptr(((*base()).GetVersionString)()).to_string_lossy().into_owned())
    };
    Ok(Runtime { environment, version: version.unwrap_or_default() })
});

fn runtime() -> Result<&'static Runtime, Fault> {
    RUNTIME.as_ref().map_err(Clone::clone)
}

pub(super) fn version() -> Result<String, Fault> {
    runtime().map(|runtime| runtime.version.clone())
}

fn fault<R>(error: ort::Error<R>) -> Fault {
    let kind = match error.code() {
        ErrorCode::NotImplemented => FaultKind::Declined,
        ErrorCode::DeviceReset => FaultKind::DeviceLost,
        _ if DECLINING_WORDS.iter().any(|words| error.message().contains(words)) => FaultKind::Declined,
        _ if error.message().contains("Failed to allocate memory") => FaultKind::OutOfMemory,
        _ => FaultKind::Internal,
    };
    Fault::new(kind, format!("ONNX Runtime reports: {}", error.message().trim_end()))
}

/// The provider's NPU, if it lists its devices. The fault is `Unsupported` if it, or its NPU, is not there.
pub(super) fn require_npu(settings: &Settings) -> Result<Option<ort::device::Device<'static>>, Fault> {
    static REGISTERED: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let (Runtime { environment, version }, Some(provider)) = (runtime()?, settings.provider) else { return Ok(None) };
    let mut registered = REGISTERED.lock().expect("registering does not panic");
    if let Some(library) = settings.library.as_ref().filter(|_| !registered.contains(&provider.id)) {
        environment
            .register_ep_library(provider.id, std::path::absolute(library).as_ref().unwrap_or(library))
            .map_err(fault)?;
        registered.push(provider.id);
    }
    // A name such as `OpenVINOExecutionProvider.AUTO` stands for a choice among devices, the CPU included.
    let mut devices = environment.devices().filter(|device| device.ep().is_ok_and(|id| id == provider.id)).peekable();
    let (id, is_listed) = (provider.id, devices.peek().is_some());
    let wanted = if settings.is_emulated { DeviceType::CPU } else { DeviceType::NPU };
    match devices.find(|device| device.hardware_device().ty() == wanted) {
        None if is_listed || settings.library.is_some() => {
            let advice = if provider.has_emulator() && !settings.is_emulated {
                "; `emulator=true` runs it on the CPU"
            } else {
                ""
            };
            Err(Fault::unsupported(format!("{id} finds no device of the type {wanted:?}{advice}")))
        }
        None if !(provider.is_built_in)().map_err(fault)? => Err(Fault::unsupported(format!(
            "ONNX Runtime {version} has no {id}: set TENSORCERT_ONNXRUNTIME to a build that has, or name its plug-in with `library=`"
        ))),
        found => Ok(found),
    }
}

fn smallest_model() -> Model {
    let value = |name| ValueInfo::new(name, DType::Float16, vec![Dimension { value: Some(8), name: None }]);
    let add =
        Node { inputs: vec!["x".to_owned(); 2], output: "y".to_owned(), op_type: "Add".to_owned(), ..Node::default() };
    let graph = Graph {
        nodes: vec![add],
        name: "probe".to_owned(),
        inputs: vec![value("x")],
        outputs: vec![value("y")],
        ..Graph::default()
    };
    Model { ir_version: 8, graph, opset_import: OperatorSet { version: 18 }, ..Model::default() }
}

/// Declines a model of a newer opset than this ONNX Runtime takes. It has no call that names its newest, so a small model asks.
pub(super) fn require_opset(model: &Model) -> Result<(), Fault> {
    static TAKES_NEWER: OnceLock<bool> = OnceLock::new();
    let usual = smallest_model();
    if model.opset_import == usual.opset_import {
        return Ok(());
    }
    let probe =
        Model { ir_version: model.ir_version, opset_import: model.opset_import.clone(), ..usual }.encode_to_vec();
    let mut builder = builder(&Settings::default())?;
    if *TAKES_NEWER.get_or_init(|| builder.commit_from_memory(&probe).is_ok()) {
        return Ok(());
    }
    let opset = model.opset_import.version;
    Err(Fault::new(
        FaultKind::Declined,
        format!("ONNX Runtime {} has no opset {opset}, which `BitCast` needs", version()?),
    ))
}

/// A provider whose driver is broken takes nothing, and must not pass for one that lacks every operator.
pub(super) fn try_smallest_model(settings: &Settings) -> Result<(), Fault> {
    let broken =
        |fault| Fault::internal(format!("the provider is present, but does not take the smallest model: {fault}"));
    Session::compile(settings, &smallest_model(), &[]).map(drop).map_err(broken)
}

fn builder(settings: &Settings) -> Result<SessionBuilder, Fault> {
    let builder = OrtSession::builder(&runtime()?.environment).map_err(fault)?;
    // Cases run side by side. And with several threads, `ScatterND` loses updates to a repeated index.
    let builder = builder.with_intra_threads(1).map_err(fault)?.with_log_level(LogLevel::Fatal).map_err(fault)?;
    // This level folds the arithmetic on shapes.
    let builder = builder.with_optimization_level(GraphOptimizationLevel::Level1).map_err(fault)?;
    let builder = builder.with_disabled_optimizers(INEXACT_OPTIMIZERS).map_err(fault)?;
    let Some(provider) = settings.provider else { return Ok(builder) };
    let builder = builder.with_disable_cpu_fallback().map_err(fault)?;
    match require_npu(settings)? {
        Some(device) => {
            // The device says what `device_type` would, and OpenVINO refuses to be told twice.
            let options = settings.options.iter().filter(|(key, _)| key != "device_type");
            let options: Vec<_> =
                options.map(|(key, value)| (format!("{}.{key}", provider.id), value.clone())).collect();
            builder.with_devices([device], Some(&options))
        }
        None => builder.with_execution_providers([(provider.with_options)(&settings.options).error_on_failure()]),
    }
    .map_err(fault)
}

pub(super) struct Session(OrtSession);

const ELEMENT_TYPES: [(DType, TensorElementType); 10] = [
    (DType::Bool, TensorElementType::Bool),
    (DType::UInt8, TensorElementType::Uint8),
    (DType::Int8, TensorElementType::Int8),
    (DType::Int16, TensorElementType::Int16),
    (DType::Int32, TensorElementType::Int32),
    (DType::Int64, TensorElementType::Int64),
    (DType::Float16, TensorElementType::Float16),
    (DType::BFloat16, TensorElementType::Bfloat16),
    (DType::Float32, TensorElementType::Float32),
    (DType::Float64, TensorElementType::Float64),
];

impl Session {
    /// `dims` fixes the dims by these names.
    pub(super) fn compile(settings: &Settings, model: &Model, dims: &[(String, i64)]) -> Result<Session, Fault> {
        if settings.provider.is_some_and(|provider| provider.refuses_float64) && model.has_float64() {
            return Err(Fault::new(FaultKind::Declined, "the provider has no float64"));
        }
        let mut fixed = dims.iter().try_fold(builder(settings)?, |builder, (name, size)| {
            builder.with_dimension_override(name, *size).map_err(fault)
        })?;
        fixed.commit_from_memory(&model.encode_to_vec()).map(Session).map_err(fault)
    }

    /// Takes the model's inputs from among these, and gives its outputs in order.
    pub(super) fn run(&mut self, inputs: &[(&str, HostTensor)]) -> Result<Vec<HostTensor>, Fault> {
        let wanted = inputs.iter().filter(|(name, _)| self.0.inputs().iter().any(|input| input.name() == *name));
        let values = wanted.map(|(name, tensor)| Ok((Cow::from(*name), SessionInputValue::from(to_value(tensor)?))));
        let outputs = self.0.run(values.collect::<Result<Vec<_>, Fault>>()?).map_err(fault)?;
        outputs.into_iter().map(|(_, value)| to_host(&value.downcast::<DynTensorValueType>().map_err(fault)?)).collect()
    }
}

fn to_value(tensor: &HostTensor) -> Result<DynTensor, Fault> {
    let (_, element) = ELEMENT_TYPES.into_iter().find(|&(dtype, _)| dtype == tensor.dtype).expect("a real dtype");
    let mut value = DynTensor::new(&Allocator::default(), element, tensor.sizes.clone()).map_err(fault)?;
    if !tensor.data.is_empty() {
        // SAFETY: it was just allocated on the host, with this dtype and shape.
        unsafe { std::ptr::copy_nonoverlapping(tensor.data.as_ptr(), value.data_ptr_mut().cast(), tensor.data.len()) };
    }
    Ok(value)
}

fn to_host(value: &DynTensor) -> Result<HostTensor, Fault> {
    let found = ELEMENT_TYPES.into_iter().find(|(_, element)| element == value.data_type());
    let (dtype, _) = found.ok_or_else(|| Fault::internal(format!("the provider returned {}", value.data_type())))?;
    let sizes: Vec<usize> = value.shape().iter().map(|&size| size as usize).collect();
    let data = match sizes.iter().product::<usize>() * dtype.bytes() {
        0 => Vec::new(),
        // SAFETY: a run's outputs are dense, and on the host unless they are bound elsewhere.
        bytes => unsafe { std::slice::from_raw_parts(value.data_ptr().cast(), bytes) }.to_vec(),
    };
    Ok(HostTensor { dtype, sizes, data: Buffer(data) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With no provider but the CPU's, every node would fall back.
    #[test]
    fn a_node_that_would_fall_back_to_the_cpu_is_declined() {
        use_onnx_runtime(concat!(env!("CARGO_MANIFEST_DIR"), "/../.deps/onnxruntime").into());
        let compile = |mut builder: SessionBuilder| {
            builder.commit_from_memory(&smallest_model().encode_to_vec()).map(drop).map_err(fault)
        };
        let plain = || builder(&Settings::default()).unwrap();
        assert_eq!(compile(plain()), Ok(()));
        assert_eq!(compile(plain().with_disable_cpu_fallback().unwrap()).unwrap_err().kind, FaultKind::Declined);
    }
}
