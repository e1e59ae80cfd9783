//! A backend that interprets elementwise float32 models.

use tensorcert::backend::{
    Argument, Backend, BackendError, CompiledModel, DType, Description, Device, HostTensor, Operand, Produced, Program,
    RunInputs, RunOutputs, Scalar, TensorRef, Trace, TracedCall, trace,
};

pub const DEVICE: Device = Device::new("interpreter", |_| Ok(Box::new(Interpreter)));

struct Interpreter;

struct Model {
    trace: Trace,
    constants: Vec<HostTensor>,
}

/// A function of one element of each argument, in the order of the operator's schema.
fn kernel(op: &str) -> Result<fn(&[f32]) -> f32, BackendError> {
    Ok(match op {
        "aten.add.Tensor" | "aten.add.Scalar" => |args| args[0] + args[2] * args[1],
        "aten.mul.Tensor" | "aten.mul.Scalar" => |args| args[0] * args[1],
        "aten.sin.default" => |args| args[0].sin(),
        "aten.tanh.default" => |args| args[0].tanh(),
        _ => return Err(BackendError::Unsupported(format!("it has no `{op}`"))),
    })
}

impl Backend for Interpreter {
    fn describe(&self) -> Description {
        let mut description = Description::default();
        description.hardware = Some("a loop on the CPU".to_owned());
        description
    }

    fn compile(&mut self, program: &Program) -> Result<Box<dyn CompiledModel>, BackendError> {
        let trace = trace(program)?;
        trace.calls.iter().try_for_each(|call| kernel(&call.op).map(drop))?;
        let is_float32 = |value: &Produced| matches!(value, Produced::Tensor { dtype: DType::Float32, .. });
        if program.gradients.is_some() || !trace.arguments.iter().all(is_float32) {
            return Err(BackendError::Unsupported("it takes float32 tensors only, and has no gradients".to_owned()));
        }
        Ok(Box::new(Model { trace, constants: program.constants.iter().map(|(_, value)| value.clone()).collect() }))
    }
}

fn apply(call: &TracedCall, values: &[HostTensor]) -> Result<HostTensor, BackendError> {
    let tensor = |arg: &Operand| if let Operand::Value(at) = *arg { Some(&values[at]) } else { None };
    let mut shapes = call.args.iter().filter_map(|(_, arg)| tensor(arg)).map(|tensor| &tensor.sizes);
    let sizes = shapes.next().filter(|&first| shapes.all(|other| other == first));
    let sizes = sizes.ok_or_else(|| BackendError::Unsupported("it does not broadcast".to_owned()))?;
    let kernel = kernel(&call.op)?;
    let element = |at| {
        let args = call.args.iter().map(|(_, arg)| match *arg {
            Operand::Literal(value) => value.real() as f32,
            _ => tensor(arg).map_or(f32::NAN, |tensor| tensor.get(at).real() as f32),
        });
        Scalar::Float(kernel(&args.collect::<Vec<_>>()).into())
    };
    Ok(HostTensor::from_values(DType::Float32, sizes.clone(), (0..sizes.iter().product()).map(element)))
}

impl CompiledModel for Model {
    fn run(&mut self, RunInputs { arguments, mut buffers, .. }: RunInputs) -> Result<RunOutputs, BackendError> {
        let inputs = arguments.iter().filter_map(|argument| match argument {
            Argument::Tensor(tensor) => Some(tensor.gather(&buffers[tensor.buffer])),
            Argument::Number(_) => None,
        });
        // Each of these calls has one result, so a value's number is its position.
        let mut values: Vec<HostTensor> = inputs.chain(self.constants.iter().cloned()).collect();
        for call in &self.trace.calls {
            values.push(apply(call, &values)?);
        }
        let mut outputs = Vec::new();
        for HostTensor { dtype, sizes, data } in self.trace.outputs.iter().map(|&at| values[at].clone()) {
            outputs.push(TensorRef::contiguous(buffers.len(), dtype, sizes));
            buffers.push(data);
        }
        Ok(RunOutputs { buffers, outputs })
    }
}
