//! What requests and replies hold. This is a public protocol: see `docs/plugins.md`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tensorcert_program::{
    Argument, Buffer, ConstantSet, HostTensor, InputType, Kind, MemoryFormat, Program, RunInputs, Scalar, TensorRef,
};
use tensorcert_program::{Operand, Produced, Trace};

use super::pipes::Message;
use crate::backend::Settings;

pub(super) const PROTOCOL_VERSION: u64 = 1;

impl Message {
    pub(super) fn of_type(name: &str) -> Message {
        Message { fields: Map::new(), buffers: Vec::new() }.with(json!({"type": name}))
    }

    pub(super) fn with(mut self, fields: Value) -> Message {
        let Value::Object(fields) = fields else { unreachable!("fields are an object") };
        self.fields.extend(fields);
        self
    }

    pub(super) fn type_name(&self) -> String {
        self.fields["type"].as_str().unwrap_or_default().to_owned()
    }

    fn with_constants(self, constants: Vec<(String, HostTensor)>) -> Message {
        let described = constants.iter().enumerate().map(|(buffer, (name, HostTensor { dtype, sizes, .. }))| {
            json!({"name": name, "tensor": TensorRef::contiguous(buffer, *dtype, sizes.clone())})
        });
        let described = self.with(json!({"constants": described.collect::<Value>()}));
        Message { buffers: constants.into_iter().map(|(_, tensor)| tensor.data).collect::<Vec<Buffer>>(), ..described }
    }
}

pub(super) fn describe(Settings { cache, require_hardware, compile_only, job, .. }: &Settings) -> Message {
    Message::of_type("describe").with(json!({
        "protocol": PROTOCOL_VERSION,
        "cache": cache.as_ref().and_then(|folder| folder.to_str()),
        "require_hardware": require_hardware,
        "compile_only": compile_only,
        "job": job,
    }))
}

/// `name` is `compile` or `package`.
pub(super) fn model(name: &str, program: &Program, trace: Option<&Trace>) -> Message {
    let calls = trace.map(|trace| {
        let calls = trace.calls.iter().map(|call| {
            let args: Value = call.args.iter().map(|(name, arg)| json!([name, operand(arg)])).collect();
            json!({"op": call.op, "args": args, "results": call.results.iter().map(produced).collect::<Value>()})
        });
        calls.collect::<Value>()
    });
    let inputs = program.inputs.iter().enumerate().map(|(position, (name, declared))| match declared {
        &InputType::Number(kind) => json!({"name": name, "number": kind_name(kind)}),
        InputType::Tensor { dtype, shape, layout } => {
            let offset = program.storage_offset(position);
            let mut input =
                json!({"name": name, "dtype": dtype, "shape": shape, "layout": layout, "storage_offset": offset});
            if let Some(arrangement) = program.arrangements.get(&position) {
                arrangement.strides.iter().for_each(|strides| input["strides"] = json!(strides));
                arrangement.view_of.iter().for_each(|base| input["view_of"] = json!(base));
            }
            input
        }
    });
    let fields = json!({
        "dims": program.dims,
        "inputs": inputs.collect::<Value>(),
        "calls": calls,
        "outputs": trace.map(|trace| &trace.outputs),
        "gradients": program.gradients,
        "masks": trace.map_or(&[][..], |trace| &trace.masks),
        "options": program.options,
    });
    Message::of_type(name).with(fields).with_constants(program.constants.clone())
}

pub(super) fn source(program: &Program) -> Value {
    let operators = program.operators.iter().map(|declaration| declaration.name.as_str());
    json!({"source": {"model": program.model, "operators": operators.collect::<Value>()}})
}

pub(super) fn run(RunInputs { dims, arguments, buffers, .. }: RunInputs) -> Message {
    let inputs = arguments.iter().map(|argument| match argument {
        Argument::Tensor(tensor) => json!({"tensor": tensor}),
        &Argument::Number(value) => literal(value),
    });
    Message { buffers, ..Message::of_type("run") }.with(json!({"dims": dims, "inputs": inputs.collect::<Value>()}))
}

pub(super) fn update(set: ConstantSet, constants: Vec<(String, HostTensor)>) -> Message {
    let set = if set == ConstantSet::Active { "active" } else { "inactive" };
    Message::of_type("update").with(json!({"set": set})).with_constants(constants)
}

fn kind_name(kind: Kind) -> String {
    format!("{kind:?}").to_lowercase()
}

/// Not every reader of JSON tells `1.0` from `1`, and it has no infinity.
fn literal(value: Scalar) -> Value {
    let float = |value: f64| if value.is_finite() { json!(value) } else { json!(value.to_string().to_lowercase()) };
    match value {
        Scalar::Bool(value) => json!(value),
        Scalar::Int(value) => json!(value),
        Scalar::Float(value) => json!({"float": float(value)}),
        Scalar::Complex(real, imaginary) => json!({"complex": [float(real), float(imaginary)]}),
    }
}

fn operand(arg: &Operand) -> Value {
    match arg {
        Operand::None => Value::Null,
        Operand::Value(value) => json!({"value": value}),
        &Operand::Literal(value) => literal(value),
        Operand::Text(text) => json!(text),
        Operand::DType(dtype) => json!({"dtype": dtype}),
        Operand::MemoryFormat(format) => json!({"memory_format": match format {
            MemoryFormat::Contiguous => "contiguous_format",
            MemoryFormat::Preserve => "preserve_format",
            MemoryFormat::ChannelsLast => "channels_last",
            MemoryFormat::ChannelsLast3d => "channels_last_3d",
        }}),
        Operand::List(items) => items.iter().map(operand).collect(),
        other => unreachable!("the protocol has no form for {other:?}"),
    }
}

fn produced(result: &Produced) -> Value {
    match result {
        Produced::Tensor { value, dtype, rank } => json!({"value": value, "dtype": dtype, "rank": rank}),
        &Produced::Number { value, kind } => json!({"value": value, "number": kind_name(kind)}),
        Produced::List(items) => items.iter().map(produced).collect(),
        other => unreachable!("the protocol has no form for {other:?}"),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Done {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Described {
    pub device: String,
    pub family: Option<String>,
    pub chip: Option<String>,
    #[serde(default)]
    pub simulator: bool,
    #[serde(default)]
    pub versions: BTreeMap<String, String>,
    #[serde(default)]
    pub capabilities: Value,
    #[serde(default)]
    pub files: Vec<std::path::PathBuf>,
    pub free_bytes: Option<u64>,
    #[serde(default)]
    pub exclusive: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ran {
    pub outputs: Vec<TensorRef>,
    pub ran_on: Option<String>,
    pub fallback: Option<String>,
    pub constants: Option<Vec<NamedTensor>>,
    pub earlier_outputs: Option<Vec<TensorRef>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NamedTensor {
    pub name: String,
    pub tensor: TensorRef,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Released {
    pub counters: BTreeMap<String, u64>,
    pub notes: Vec<String>,
    pub fallback_ops: Vec<String>,
    pub all_fell_back: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Refused {
    pub kind: Refusal,
    pub message: String,
    /// From the adapter: each class of each Python error behind it, with its message.
    #[serde(default)]
    pub causes: Vec<String>,
    /// Whether the error has cost the device, whatever its kind.
    #[serde(default)]
    pub lost: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Refusal {
    Invalid,
    Unsupported,
    Memory,
    Compile,
    Failed,
    DeviceLost,
    /// This and the rest are the adapter's alone. Its `unsupported` is for its own limits, and this for the backend's.
    Declined,
    Unreached,
    Adapter,
    /// The last error holds again.
    AsBefore,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Timed {
    pub seconds: Vec<f64>,
}
