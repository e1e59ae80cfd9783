//! The tensors and numbers of one run of a model, by their handles.

use std::collections::hash_map::{Entry, HashMap};

use tch::Tensor;
use tensorcert_program::{
    Arg, Argument, DType, Fault, HostTensor, NumberId, Operator, Param, Program, RunInputs, Scalar, TensorId,
    evaluate_number_call,
};

use crate::shim::{self, Boxed};
use crate::{autograd, transfer};

#[derive(Default)]
pub(crate) struct Values {
    pub tensors: Vec<Tensor>,
    numbers: Vec<Scalar>,
}

impl Values {
    /// Loads the inputs and constants, each in the dtype that `held_as` gives for its own.
    pub(crate) fn load(
        program: &Program,
        inputs: &RunInputs,
        held_as: fn(DType) -> DType,
    ) -> Result<(Values, Vec<Arg>), Fault> {
        let (mut boxed, mut storages) = (Vec::new(), HashMap::new());
        for argument in &inputs.arguments {
            boxed.push(match argument {
                Argument::Number(value) => Boxed::Scalar(*value),
                Argument::Tensor(tensor) => {
                    if let Entry::Vacant(place) = storages.entry(tensor.buffer) {
                        let whole = transfer::from_buffer(&inputs.buffers[tensor.buffer], tensor.dtype)?;
                        place.insert(transfer::converted(&whole, held_as(tensor.dtype))?);
                    }
                    Boxed::Tensor(transfer::as_given(&storages[&tensor.buffer], tensor)?)
                }
            });
        }
        for (_, constant) in &program.constants {
            boxed.push(Boxed::Tensor(transfer::converted(&transfer::from_host(constant)?, held_as(constant.dtype))?));
        }
        let mut values = Values::default();
        let arguments = boxed.into_iter().map(|value| values.add(value)).collect();
        Ok((values, arguments))
    }

    /// Handles count up, so equal runs give equal handles.
    pub(crate) fn add(&mut self, value: Boxed) -> Arg {
        match value {
            Boxed::None => Arg::None,
            Boxed::Text(text) => Arg::Text(text),
            Boxed::Tensor(tensor) => {
                self.tensors.push(tensor);
                Arg::Tensor(TensorId(self.tensors.len() - 1))
            }
            Boxed::Scalar(value) => {
                self.numbers.push(value);
                Arg::Number(NumberId(self.numbers.len() - 1), value.kind())
            }
            Boxed::List(items) => Arg::List(items.into_iter().map(|item| self.add(item)).collect()),
        }
    }

    pub(crate) fn number(&self, id: NumberId) -> Scalar {
        self.numbers[id.0]
    }

    pub(crate) fn get(&self, arg: &Arg) -> Boxed {
        match arg {
            Arg::None => Boxed::None,
            Arg::Tensor(tensor) => Boxed::Tensor(self.tensors[tensor.0].shallow_clone()),
            Arg::Number(number, _) => Boxed::Scalar(self.numbers[number.0]),
            Arg::Literal(value) => Boxed::Scalar(*value),
            Arg::Text(text) => Boxed::Text(text.clone()),
            Arg::DType(dtype) => Boxed::Scalar(transfer::scalar_type(*dtype).into()),
            Arg::MemoryFormat(format) => Boxed::Scalar((*format as i64).into()),
            Arg::List(items) => Boxed::List(items.iter().map(|item| self.get(item)).collect()),
        }
    }
}

/// Whether a parameter holds positions or choices, and not values.
pub(crate) fn holds_positions(param: &Param) -> bool {
    matches!(
        param.name,
        "LU_pivots" | "condition" | "index" | "indices" | "mask" | "offsets" | "pivots" | "repeats" | "sorter"
    )
}

/// Whether an element that lies beyond it is replaced by it.
pub(crate) fn is_a_bound(param: &Param) -> bool {
    matches!(param.name, "min" | "max")
}

/// A normalization updates these, though its signature may not say so.
pub(crate) fn is_running_statistic(param: &Param) -> bool {
    param.name.starts_with("running_")
}

pub(crate) fn is_written(param: &Param) -> bool {
    param.mutated || is_running_statistic(param)
}

/// The elements of a call's result that it leaves as it finds them. `resize_` has `kept` some.
pub(crate) fn uninitialised_part(operator: &Operator, result: &Tensor, kept: usize) -> Tensor {
    let (result, count) = (result.data(), result.numel() as i64);
    let kept = (kept as i64).min(count);
    if operator.name == "resize_" {
        result.as_strided([count], [1], None).narrow(0, kept, count - kept)
    } else {
        // Eager refuses to write to a dim whose elements all lie in one place.
        let sizes = result
            .size()
            .into_iter()
            .zip(result.stride())
            .map(|(size, stride)| if stride == 0 { size.min(1) } else { size });
        result.as_strided(sizes.collect::<Vec<_>>(), result.stride(), None)
    }
}

/// A call's arguments, by the names in its signature.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub operator: &'static Operator,
    pub args: &'a [Boxed],
}

impl<'a> Arguments<'a> {
    pub(crate) fn get(self, name: &str) -> &'a Boxed {
        self.operator.position(name).map_or(&Boxed::None, |position| &self.args[position])
    }

    pub(crate) fn has(self, name: &str) -> bool {
        !matches!(self.get(name), Boxed::None)
    }

    pub(crate) fn number(self, name: &str) -> Option<f64> {
        self.get(name).scalars().first().map(|number| number.real())
    }

    pub(crate) fn flag(self, name: &str) -> bool {
        self.number(name).is_some_and(|number| number != 0.0)
    }

    pub(crate) fn text(self, name: &str) -> Option<&'a str> {
        if let Boxed::Text(text) = self.get(name) { Some(text) } else { None }
    }

    pub(crate) fn tensor(self, name: &str) -> Option<&'a Tensor> {
        self.get(name).tensors().first().copied()
    }

    pub(crate) fn tensor_at(self, position: usize) -> Option<&'a Tensor> {
        self.args.get(position)?.tensors().first().copied()
    }

    pub(crate) fn tensors(self) -> impl Iterator<Item = &'a Tensor> {
        self.args.iter().flat_map(Boxed::tensors)
    }

    /// What the argument `dim` names.
    pub(crate) fn dims(self) -> Vec<i64> {
        self.get("dim").scalars().iter().map(|dim| dim.real() as i64).collect()
    }

    pub(crate) fn writes(self) -> bool {
        self.operator.params.iter().any(|param| param.mutated)
    }

    pub(crate) fn execute(self) -> Result<Vec<Boxed>, Fault> {
        execute(self.operator, self.args)
    }

    /// The same operator on other arguments.
    pub(crate) fn with(self, args: &[Boxed]) -> Arguments<'_> {
        Arguments { operator: self.operator, args }
    }

    /// Its arguments with no tie to autograd, and with copies of those that it writes to.
    pub(crate) fn set_apart(self) -> Vec<Boxed> {
        self.mapped(|param, x| if is_written(param) { x.detach().copy() } else { x.detach() })
    }

    pub(crate) fn mapped(self, change: impl Fn(&Param, &Tensor) -> Tensor) -> Vec<Boxed> {
        self.operator.params.iter().zip(self.args).map(|(param, arg)| arg.mapped(&|x| change(param, x))).collect()
    }
}

impl Boxed {
    /// With `change` applied to each tensor.
    pub(crate) fn mapped(&self, change: &dyn Fn(&Tensor) -> Tensor) -> Boxed {
        match self {
            Boxed::None => Boxed::None,
            Boxed::Tensor(tensor) => Boxed::Tensor(change(tensor)),
            Boxed::Scalar(value) => Boxed::Scalar(*value),
            Boxed::Text(text) => Boxed::Text(text.clone()),
            Boxed::List(items) => Boxed::List(items.iter().map(|item| item.mapped(change)).collect()),
        }
    }

    pub(crate) fn tensors(&self) -> Vec<&Tensor> {
        match self {
            Boxed::Tensor(tensor) => vec![tensor],
            Boxed::List(items) => items.iter().flat_map(Boxed::tensors).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn scalars(&self) -> Vec<Scalar> {
        match self {
            Boxed::Scalar(value) => vec![*value],
            Boxed::List(items) => items.iter().flat_map(Boxed::scalars).collect(),
            _ => Vec::new(),
        }
    }
}

pub(crate) fn tensors_of(results: &[Boxed]) -> Vec<Tensor> {
    results.iter().flat_map(Boxed::tensors).map(Tensor::shallow_clone).collect()
}

pub(crate) fn written_tensors(operator: &Operator, args: &[Boxed]) -> Vec<Boxed> {
    let written = operator.params.iter().zip(args).filter(|(param, _)| param.mutated);
    written.flat_map(|(_, arg)| arg.tensors()).map(|x| Boxed::Tensor(x.shallow_clone())).collect()
}

/// Runs any operator: ATen's by name, and Python's here. One that only writes, such as an optimizer's step, gives what it wrote to.
pub(crate) fn execute(operator: &Operator, args: &[Boxed]) -> Result<Vec<Boxed>, Fault> {
    if operator.namespace != "python" {
        let results = shim::call(operator, args)?;
        return Ok(if operator.results.is_empty() { written_tensors(operator, args) } else { results });
    }
    let numbers: Vec<Vec<Scalar>> = args.iter().map(Boxed::scalars).collect();
    Ok(match (operator.name, &numbers[..]) {
        ("set_grad_enabled", [enabled]) => {
            shim::enable_gradients(enabled[0].is_nonzero());
            Vec::new()
        }
        ("track" | "requires_grad", _) => {
            let mut untracked = args[0].tensors().into_iter().filter(|tensor| !tensor.requires_grad());
            untracked
                .try_for_each(|tensor| tensor.f_set_requires_grad(true).map(drop))
                .map_err(|error| Fault::invalid(transfer::fault(error).message))?;
            Vec::new()
        }
        ("gradients" | "grad", _) => {
            let gradients = autograd::gradients(args, &|_| ())?;
            vec![Boxed::List(gradients.into_iter().map(Boxed::Tensor).collect())]
        }
        ("tensor", [values, sizes, dtype]) => {
            let dtype = dtype[0].integer().and_then(transfer::dtype_numbered).expect("one of our dtypes");
            let sizes = sizes.iter().map(|size| size.real() as usize).collect();
            vec![Boxed::Tensor(transfer::from_host(&HostTensor::from_values(dtype, sizes, values.iter().copied()))?)]
        }
        (name, _) => vec![Boxed::Scalar(evaluate_number_call(name, &numbers.concat())?)],
    })
}
