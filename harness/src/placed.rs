//! Lays a run's inputs out in memory, for a device with marked memory around each.

use tensorcert_program::{
    Argument, Buffer, COTANGENT_PATTERN, DType, HostTensor, InputType, Layout, Program, RunInputs, Scalar, TensorRef,
};

/// The length of the marked memory on each side of a device's input. It keeps a vector's alignment.
const GUARD_BYTES: usize = 256;

#[derive(Clone, PartialEq)]
pub(crate) enum Value {
    Tensor(HostTensor, Position),
    Number(Scalar),
}

/// Where a tensor lies in its storage.
#[derive(Clone, PartialEq)]
pub(crate) struct Position {
    strides: Vec<usize>,
    offset: usize,
    /// The earlier value whose storage that is.
    view_of: Option<usize>,
}

impl Value {
    pub(crate) fn laid_out(tensor: HostTensor, layout: Layout) -> Value {
        let strides = layout.strides(&tensor.sizes.iter().map(|&size| size.max(1)).collect::<Vec<_>>());
        Value::Tensor(tensor, Position { strides, offset: layout.storage_offset(), view_of: None })
    }

    /// `place` is within its own storage, or within that of the value that it is a view of.
    pub(crate) fn at(tensor: HostTensor, place: TensorRef, view_of: Option<usize>) -> Value {
        Value::Tensor(tensor, Position { strides: place.strides, offset: place.offset, view_of })
    }

    pub(crate) fn is_view(&self) -> bool {
        matches!(self, Value::Tensor(_, Position { view_of: Some(_), .. }))
    }
}

/// Gives each view the elements that it shows of the values before it.
pub(crate) fn fill_in_views(values: &mut [Value]) {
    if values.iter().any(Value::is_view) {
        let run = Placed::new(values, &[]).for_reference();
        for (value, argument) in values.iter_mut().zip(&run.arguments) {
            if let (Value::Tensor(tensor, _), Argument::Tensor(place)) = (value, argument) {
                *tensor = place.gather(&run.buffers[place.buffer]);
            }
        }
    }
}

/// A run's inputs, for the reference and for a device.
#[derive(Clone)]
pub(crate) struct Placed {
    /// With guard memory around each tensor.
    pub for_device: RunInputs,
    /// Where the arguments lie without that.
    pub in_reference: Vec<Argument>,
    /// The length of each buffer's guards.
    guards: Vec<usize>,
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
    pub(crate) fn new(values: &[Value], dims: &[usize]) -> Placed {
        let for_device = RunInputs::new(dims.to_vec(), Vec::new(), Vec::new());
        let mut placed = Placed { for_device, in_reference: Vec::new(), guards: Vec::new() };
        for value in values {
            match value {
                Value::Tensor(tensor, position) => placed.add_tensor(tensor, position),
                &Value::Number(value) => placed.add_argument(Argument::Number(value), Argument::Number(value)),
            }
        }
        placed
    }

    fn add_argument(&mut self, in_reference: Argument, on_device: Argument) {
        self.in_reference.push(in_reference);
        self.for_device.arguments.push(on_device);
    }

    fn add_buffer(&mut self, buffer: Buffer, guard: usize) {
        self.for_device.buffers.push(buffer);
        self.guards.push(guard);
    }

    fn add_tensor(&mut self, tensor: &HostTensor, position: &Position) {
        let (dtype, Position { strides, offset, view_of }) = (tensor.dtype, position.clone());
        let shared = view_of.and_then(|base| match &self.in_reference[base] {
            Argument::Tensor(base) => Some(base.buffer),
            Argument::Number(_) => None,
        });
        let buffer = shared.unwrap_or(self.guards.len());
        let bare = TensorRef { buffer, dtype, offset, sizes: tensor.sizes.clone(), strides };
        let guarded = TensorRef { offset: offset + GUARD_BYTES / dtype.bytes(), ..bare.clone() };
        if shared.is_some() {
            // Its own buffer stays empty, so that buffers and tensors keep one numbering.
            self.add_buffer(Buffer::default(), 0);
        } else {
            let length = bare.required_bytes().expect("within the memory limit").max(offset * dtype.bytes());
            let mut buffer = marked(dtype, (length + 2 * GUARD_BYTES) / dtype.bytes());
            guarded.scatter(&tensor.data, &mut buffer);
            self.add_buffer(Buffer(buffer), GUARD_BYTES);
        }
        self.add_argument(Argument::Tensor(bare), Argument::Tensor(guarded));
    }

    pub(crate) fn for_reference(&self) -> RunInputs {
        let RunInputs { dims, buffers, .. } = &self.for_device;
        let bare = |(buffer, &guard): (&Buffer, &usize)| Buffer(buffer[guard..buffer.len() - guard].to_vec());
        RunInputs::new(dims.clone(), self.in_reference.clone(), buffers.iter().zip(&self.guards).map(bare).collect())
    }

    pub(crate) fn with_cotangents(mut self, HostTensor { dtype, sizes, data }: HostTensor) -> Placed {
        let pattern = Argument::Tensor(TensorRef::contiguous(self.guards.len(), dtype, sizes));
        self.add_argument(pattern.clone(), pattern);
        self.add_buffer(data, 0);
        self
    }

    /// For a case with gradients, whose last buffer is the cotangents' pattern.
    pub(crate) fn with_cotangents_of_ones(mut self) -> Placed {
        if let Some(pattern) = self.for_device.buffers.last_mut() {
            *pattern = Buffer(1_f32.to_le_bytes().repeat(COTANGENT_PATTERN));
        }
        self
    }
}

/// A model that is no case's, and the inputs of its one run.
pub(crate) fn on_dense_inputs(model: &str, inputs: Vec<(String, HostTensor)>) -> (Program, Placed) {
    let declared = inputs.iter().map(|(name, HostTensor { dtype, sizes, .. })| {
        let shape = sizes.iter().map(|&size| size.into()).collect();
        (name.clone(), InputType::Tensor { dtype: *dtype, shape, layout: Layout::Contiguous })
    });
    let program = Program::new(model, declared.collect());
    let values = inputs.into_iter().map(|(_, tensor)| Value::laid_out(tensor, Layout::Contiguous));
    (program, Placed::new(&values.collect::<Vec<_>>(), &[]))
}
