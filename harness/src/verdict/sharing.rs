//! Holds where a device's outputs lie in memory against where eager's do.
//!
//! A caller may write to any output. So one that shares memory where eager's does not is as wrong as a wrong number.

use tensorcert_program::{Argument, DType, Footprint, HostTensor, Place, RunOutputs, TensorRef};

use crate::backend::{MemoryPromises, Retained};
use crate::case::Case;
use crate::placed::Placed;

/// The memory of one run on both sides. The device has given as many outputs as eager, each within its buffer.
pub(crate) struct Memories<'a> {
    pub case: &'a Case,
    /// What to call each output and gradient.
    pub labels: &'a [String],
    pub inputs: &'a Placed,
    /// The values of the active set.
    pub constants: &'a [&'a HostTensor],
    pub eager: &'a Footprint,
    pub returned: &'a RunOutputs,
    pub retained: &'a Retained,
    pub promises: MemoryPromises,
}

/// A tensor that an output may share memory with.
struct Neighbour<'a> {
    label: String,
    in_eager: TensorRef,
    on_device: &'a TensorRef,
    /// Whether a device that promises views must share with it wherever eager does.
    is_binding: bool,
}

/// Enough of an output to tell later whether it has changed.
pub(crate) struct Fingerprint {
    dtype: DType,
    sizes: Vec<usize>,
    hash: blake3::Hash,
}

impl Fingerprint {
    pub(crate) fn of(tensor: &HostTensor) -> Fingerprint {
        Fingerprint { dtype: tensor.dtype, sizes: tensor.sizes.clone(), hash: blake3::hash(&tensor.data) }
    }
}

fn tensor_at(arguments: &[Argument], position: usize) -> Option<&TensorRef> {
    if let Argument::Tensor(tensor) = &arguments[position] { Some(tensor) } else { None }
}

impl<'a> Memories<'a> {
    /// The model's own, without the gradients.
    fn outputs(&self) -> usize {
        self.eager.places.len() - self.case.tracked.len()
    }

    /// Whether an output's place can be compared with eager's. Random numbers may have given it another shape.
    fn is_comparable(&self, at: usize) -> bool {
        let Place { tensor, is_lazy, .. } = &self.eager.places[at];
        at < self.outputs() && !is_lazy && tensor.sizes == self.returned.outputs[at].sizes
    }

    fn constant_position(&self, name: &str) -> Option<usize> {
        self.case.constants.iter().position(|(own, _)| own == name)
    }

    /// The inputs, and the constants that the device shows.
    fn arguments(&self) -> Vec<Neighbour<'a>> {
        let inputs = self.case.inputs.iter().enumerate().filter_map(|(position, (name, _))| {
            Some(Neighbour {
                label: format!("the input `{name}`"),
                in_eager: tensor_at(&self.inputs.in_reference, position)?.clone(),
                on_device: tensor_at(&self.inputs.for_device.arguments, position)?,
                is_binding: true,
            })
        });
        let constants = self.retained.constants.iter().filter_map(|(name, on_device)| {
            let at = self.constant_position(name)?;
            let HostTensor { dtype, sizes, .. } = self.constants[at];
            let in_eager = TensorRef::contiguous(self.inputs.for_device.buffers.len() + at, *dtype, sizes.clone());
            Some(Neighbour { label: format!("the constant `{name}`"), in_eager, on_device, is_binding: true })
        });
        inputs.chain(constants).collect()
    }

    /// The first output that shares memory where eager's does not, or breaks the promise of views.
    pub(crate) fn wrong_sharing(&self) -> Option<String> {
        let mut neighbours = self.arguments();
        for (at, (place, own)) in self.eager.places.iter().zip(&self.returned.outputs).enumerate() {
            let label = &self.labels[at];
            for other in &neighbours {
                let (is_shared, is_shared_in_eager) =
                    (own.overlaps(other.on_device), place.tensor.overlaps(&other.in_eager));
                let is_promised = self.promises.views && other.is_binding && self.is_comparable(at);
                if is_shared && !is_shared_in_eager {
                    return Some(format!("{label} shares memory with {}, and eager's does not", other.label));
                }
                if is_shared_in_eager && !is_shared && is_promised {
                    return Some(format!("{label} is a copy, where eager's shares memory with {}", other.label));
                }
            }
            // Autograd may give two tensors one gradient.
            if at < self.outputs() {
                let (in_eager, is_binding) = (place.tensor.clone(), self.is_comparable(at));
                neighbours.push(Neighbour { label: label.clone(), in_eager, on_device: own, is_binding });
            }
        }
        None
    }

    /// On a device that promises views, each output with other strides than eager's, and whether the model spells those out.
    pub(crate) fn other_strides(&self) -> impl Iterator<Item = (String, bool)> {
        let judged = (0..self.outputs()).filter(|&at| self.promises.views && self.is_comparable(at));
        judged.filter_map(|at| {
            let (own, Place { tensor, is_spelled_out, .. }) = (&self.returned.outputs[at], &self.eager.places[at]);
            let whose = if *is_spelled_out { "the model spells out" } else { "eager's has" };
            let difference =
                format!("{} has the strides {:?}, and {whose} {:?}", self.labels[at], own.strides, tensor.strides);
            (!own.has_strides(&tensor.strides)).then_some((difference, *is_spelled_out))
        })
    }

    /// The values of a tensor that the device has retained, if it is of this type.
    fn values_like(&self, tensor: &TensorRef, dtype: DType, sizes: &[usize]) -> Option<HostTensor> {
        let is_alike = tensor.dtype == dtype && tensor.sizes == sizes;
        is_alike.then(|| tensor.gather(&self.returned.buffers[tensor.buffer]))
    }

    pub(crate) fn damaged_constant(&self) -> Option<String> {
        self.retained.constants.iter().find_map(|(name, tensor)| {
            let at = self.constant_position(name).filter(|at| !self.eager.written_constants.contains(at))?;
            let given = self.constants[at];
            (self.values_like(tensor, given.dtype, &given.sizes).as_ref() != Some(given))
                .then(|| format!("the device changed the constant `{name}`, which the model does not write to"))
        })
    }

    /// `before` is what the run before returned, and `places` are eager's for that run.
    pub(crate) fn damaged_earlier_output(&self, before: &[Fingerprint], places: &[Place]) -> Option<String> {
        if self.promises.reuses_outputs {
            return None;
        }
        let first_constant = self.inputs.for_device.buffers.len();
        let constants = first_constant..first_constant + self.constants.len();
        let earlier = self.retained.earlier_outputs.iter().zip(before).zip(places).zip(self.labels);
        // A view of a constant rightly follows it.
        let mut earlier = earlier.filter(|((_, place), _)| !constants.contains(&place.tensor.buffer));
        earlier.find_map(|(((now, then), _), label)| {
            if self.values_like(now, then.dtype, &then.sizes).is_none_or(|now| blake3::hash(&now.data) != then.hash) {
                return Some(format!("the device overwrote {label} of the run before"));
            }
            let sharer = self.returned.outputs.iter().zip(self.labels).find(|(own, _)| own.overlaps(now));
            sharer.map(|(_, own)| format!("{own} shares memory with {label} of the run before"))
        })
    }
}
