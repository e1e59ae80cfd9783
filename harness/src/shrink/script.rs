//! A case as a script that needs only PyTorch, for a bug report.

use serde_json::json;
use tensorcert_program::{DType, HostTensor, Layout};

use crate::case::{Case, Input, TensorSpec, cotangent_pattern};
use crate::draft::number;

const TEMPLATE: &str = include_str!("repro.py");

fn literal(tensor: &HostTensor) -> String {
    let numbers: Vec<String> = tensor.values().map(|value| number(value, tensor.dtype)).collect();
    let special = |text: &String| if tensor.dtype.is_complex() { format!("complex('{text}')") } else { text.clone() };
    format!("[{}]", numbers.iter().map(special).collect::<Vec<_>>().join(", "))
}

fn tensor(name: &str, spec: &TensorSpec, seed: u64, dims: &[usize]) -> String {
    let values = spec.generate(name, seed, dims);
    let mut call = format!("tensor({}, torch.{}, {:?}", literal(&values), values.dtype, values.sizes);
    if spec.layout != Layout::Contiguous {
        let strides = spec.layout.strides(&values.sizes.iter().map(|&size| size.max(1)).collect::<Vec<_>>());
        call += &format!(", {strides:?}, {}", spec.layout.storage_offset());
    }
    call + if spec.needs_gradient { ").requires_grad_()" } else { ")" }
}

/// For a `torch:` device it uses that backend. Any other is out of PyTorch's reach, so the script shows what is right.
pub(crate) fn script(case: &Case, seed: u64, device: &str, message: &str) -> String {
    let dims = &case.runs[case.runs.len() - 1];
    let inputs = case.inputs.iter().map(|(name, input)| match input {
        Input::Tensor(spec) => (name, tensor(name, spec, seed, dims)),
        Input::Number(value) => (name, value.to_string()),
    });
    let arguments: Vec<_> =
        inputs.chain(case.constants.iter().map(|(name, spec)| (name, tensor(name, spec, seed, dims)))).collect();
    let mut parts = device.strip_prefix("torch:").unwrap_or_default().split(',').map(str::trim);
    let backend = parts.next().unwrap_or_default();
    let option = |key: &'static str| parts.clone().filter_map(move |part| part.strip_prefix(key));
    let settings = [
        format!("BACKEND = {}", json!(if backend == "aoti" { "inductor" } else { backend })),
        format!("DEVICE = {}", json!(option("device=").next().unwrap_or("cpu"))),
        format!("IMPORTS: list[str] = {}", json!(option("import=").collect::<Vec<_>>())),
        format!("DYNAMIC = {}", if case.dims.is_empty() { "None" } else { "True" }),
        format!("COTANGENTS: list[float] = {}", cotangents(case, seed)),
    ];
    let comment: String = format!("On {device}:\n{message}")
        .split(['\n', '\r'])
        .map(|line| format!("# {}\n", line.replace('\0', "")))
        .collect();
    let own = format!(
        "{}\n\n\ndef model({}):\n{}\n\ndef arguments():\n    return [\n{}    ]\n",
        settings.join("\n"),
        arguments.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", "),
        case.model.lines().map(|line| format!("    {line}\n")).collect::<String>(),
        arguments.iter().map(|(name, value)| format!("        {value},  # {name}\n")).collect::<String>(),
    );
    let (start, rest) = TEMPLATE.split_once("# The case begins.\n").expect("the template has a place for it");
    comment + start + &own + rest.split_once("# The case ends.\n").expect("that place ends").1
}

/// A few of the run's own weights for the outputs are as good as all.
fn cotangents(case: &Case, seed: u64) -> String {
    let weights = cotangent_pattern(seed);
    literal(&HostTensor::from_values(
        DType::Float32,
        vec![if case.tracked.is_empty() { 0 } else { 7 }],
        weights.values().take(7),
    ))
}
