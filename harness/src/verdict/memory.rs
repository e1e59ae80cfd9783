//! Lays inputs out in memory, and checks afterwards that a device wrote only where it should.

use tensorcert_program::{
    Argument, Buffer, COTANGENT_PATTERN, DType, HostTensor, InputType, Layout, Program, RunInputs, RunOutputs, Scalar,
    TensorRef,
};

use crate::case::Case;

/// The length of the marked memory on each side of a device's input. It keeps a vector's alignment.
const GUARD_BYTES: usize = 256;

#[derive(Clone, PartialEq)]
pub(crate) enum Value {
    Tensor(HostTensor, Layout),
    Number(Scalar),
}

/// A run's inputs, for the reference and for a device.
#[derive(Clone)]
pub(crate) struct Placed {
    pub for_reference: RunInputs,
    /// With guard memory around each tensor.
    pub for_device: RunInputs,
}

/// Ordinary values, which most stray writes change and any stray read shows. NaN would hide `x + 1`.
fn marked(dtype: DType, elements: usize) -> Vec<u8> {
    let marks = [37.25, -41.5, 0.0, 43.75, -47.0, 53.5, -59.25].map(|mark| match dtype.is_complex() {
        true => Scalar::Complex(mark, 3.0 - mark),
        false => Scalar::Float(mark),
    });
    let mut bytes =
        HostTensor::from_values(dtype, vec![marks.len()], marks).data.repeat(elements.div_ceil(marks.len()));
    bytes.truncate(elements * dtype.bytes());
    bytes
}

impl Placed {
    pub(crate) fn new(values: Vec<Value>, dims: &[usize]) -> Placed {
        let empty = RunInputs { dims: dims.to_vec(), arguments: Vec::new(), buffers: Vec::new() };
        let (mut for_reference, mut for_device) = (empty.clone(), empty);
        for value in values {
            let (HostTensor { dtype, sizes, data }, layout) = match value {
                Value::Tensor(tensor, layout) => (tensor, layout),
                Value::Number(value) => {
                    [&mut for_reference, &mut for_device]
                        .into_iter()
                        .for_each(|run| run.arguments.push(Argument::Number(value)));
                    continue;
                }
            };
            let strides = layout.strides(&sizes.iter().map(|&size| size.max(1)).collect::<Vec<_>>());
            let bare =
                TensorRef { buffer: for_device.buffers.len(), dtype, offset: layout.storage_offset(), sizes, strides };
            let guarded = TensorRef { offset: bare.offset + GUARD_BYTES / dtype.bytes(), ..bare.clone() };
            let length = bare.required_bytes().expect("within the memory limit").max(bare.offset * dtype.bytes());
            let mut buffer = marked(dtype, (length + 2 * GUARD_BYTES) / dtype.bytes());
            guarded.scatter(&data, &mut buffer);
            for_reference.buffers.push(Buffer(buffer[GUARD_BYTES..][..length].to_vec()));
            for_reference.arguments.push(Argument::Tensor(bare));
            for_device.buffers.push(Buffer(buffer));
            for_device.arguments.push(Argument::Tensor(guarded));
        }
        Placed { for_reference, for_device }
    }

    pub(crate) fn with_cotangents(mut self, HostTensor { dtype, sizes, data }: HostTensor) -> Placed {
        for run in [&mut self.for_reference, &mut self.for_device] {
            run.arguments.push(Argument::Tensor(TensorRef::contiguous(run.buffers.len(), dtype, sizes.clone())));
            run.buffers.push(data.clone());
        }
        self
    }

    /// For a case with gradients, whose last buffer is the cotangents' pattern.
    pub(crate) fn with_cotangents_of_ones(mut self) -> Placed {
        for pattern in
            [&mut self.for_reference, &mut self.for_device].into_iter().filter_map(|run| run.buffers.last_mut())
        {
            *pattern = Buffer(1_f32.to_le_bytes().repeat(COTANGENT_PATTERN));
        }
        self
    }
}

/// A model that is no case's, and the inputs of its one run.
pub(crate) fn on_dense_inputs(model: &str, inputs: Vec<(String, HostTensor)>) -> (Program, RunInputs) {
    let declared = inputs.iter().map(|(name, HostTensor { dtype, sizes, .. })| {
        let shape = sizes.iter().map(|&size| size.into()).collect();
        (name.clone(), InputType::Tensor { dtype: *dtype, shape, layout: Layout::Contiguous })
    });
    let program = Program { model: model.to_owned(), inputs: declared.collect(), ..Program::default() };
    let values = inputs.into_iter().map(|(_, tensor)| Value::Tensor(tensor, Layout::Contiguous));
    (program, Placed::new(values.collect(), &[]).for_device)
}

/// Why a device's answer cannot be judged by its numbers.
pub(crate) enum Unusable {
    /// It breaks the backend interface.
    Malformed(String),
    StrayWrite(String),
}

/// A device's outputs, and the final values of the inputs at the positions `mutated`. All other input memory must be as it was.
pub(crate) fn observe(
    case: &Case,
    given: &RunInputs,
    returned: &RunOutputs,
    mutated: &[usize],
) -> Result<[Vec<HostTensor>; 2], Unusable> {
    if !returned
        .buffers
        .iter()
        .map(|buffer| buffer.len())
        .take(given.buffers.len())
        .eq(given.buffers.iter().map(|buffer| buffer.len()))
    {
        return Err(Unusable::Malformed("the backend did not return the input buffers whole".to_owned()));
    }
    if let Some(at) = returned.outputs.iter().position(|output| !output.fits(&returned.buffers)) {
        return Err(Unusable::Malformed(format!("output {at} does not lie within the buffer that the backend named")));
    }
    let mut inputs = Vec::new();
    for (position, ((name, _), argument)) in case.inputs.iter().zip(&given.arguments).enumerate() {
        let Argument::Tensor(tensor) = argument else { continue };
        let (before, after) = (&given.buffers[tensor.buffer], &returned.buffers[tensor.buffer]);
        if before != after {
            let mut allowed = before.clone();
            tensor.scatter(&tensor.gather(after).data, &mut allowed);
            if let Some(byte) = allowed.iter().zip(after.iter()).position(|(a, b)| a != b) {
                let place = match byte {
                    _ if byte < tensor.offset * tensor.dtype.bytes() => "before the start",
                    _ if Some(byte) >= tensor.required_bytes() => "past the end",
                    _ => "between the elements",
                };
                return Err(Unusable::StrayWrite(format!(
                    "the device wrote outside a tensor: {place} of the input `{name}`"
                )));
            }
            if !mutated.contains(&position) {
                return Err(Unusable::StrayWrite(format!(
                    "the device changed the input `{name}`, which the model does not write to"
                )));
            }
        }
        inputs.extend(mutated.contains(&position).then(|| tensor.gather(after)));
    }
    Ok([returned.outputs.iter().map(|output| output.gather(&returned.buffers[output.buffer])).collect(), inputs])
}
