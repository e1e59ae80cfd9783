//! Turns a model's ATen calls into a pure graph.
//!
//! This module keeps track of which tensors share memory, so that `ops/` can be written on plain values.

mod assertions;
mod call;
mod gradients;
mod machine;
mod memory;
mod numbers;
pub(crate) mod promotion;
pub(crate) mod strides;
mod tracer;
mod vendor_call;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use call::{Call, Lowered, Output, require, wrap_dim};
use machine::Lowering;
pub(crate) use memory::{Lens, Tensor};
pub(crate) use numbers::Number;
use tensorcert_program::{Arg, Extent, Fault, InputType, Program};
pub(crate) use tracer::trace;

use crate::graph::{self, Builder, Graph, Input, Primitive};
use crate::size::{Size, Symbol};

/// The graph, and the names of the operators that the model called.
pub(crate) fn lower(program: &Program) -> Result<(Graph, BTreeSet<&'static str>), Fault> {
    let signature = signature(program)?;
    let builder = Builder::with_signature(&signature);
    let mut lowering = Lowering::new(&builder, program.options.copy_views);
    let arguments = arguments(program, &signature, &mut lowering);
    let returned = program.interpret(&mut lowering, arguments)?;
    let values = returned.into_iter().map(|id| lowering.memory.read(&lowering.memory.tensor(id)));
    let outputs = values.map(|value| graph::Output { node: value.id, dtype: value.dtype() }).collect();
    let mutations = lowering.memory.mutations();
    Ok((Graph { outputs, mutations, ..builder.finish()? }, lowering.called))
}

/// The handles of the inputs, and then of the constants.
fn arguments(program: &Program, signature: &Graph, lowering: &mut Lowering) -> Vec<Arg> {
    let (builder, mut arguments) = (lowering.memory.builder, Vec::new());
    for (position, (input, (_, declared))) in signature.inputs.iter().zip(&program.inputs).enumerate() {
        arguments.push(match declared {
            InputType::Tensor { layout, .. } => Arg::Tensor(lowering.memory.add_input(position, input, *layout)),
            InputType::Number(_) => {
                let value = builder.add(Primitive::Input(position), &[], input.dtype, Vec::new());
                lowering.memory.add_number(Number::Value(value))
            }
        });
    }
    for (name, tensor) in &program.constants {
        let value = builder.constant(Some(name.clone()), Arc::new(tensor.clone()));
        arguments.push(Arg::Tensor(lowering.memory.add_fresh(value, None)));
    }
    arguments
}

fn signature(program: &Program) -> Result<Graph, Fault> {
    let symbol = |id: usize| Symbol { id, min: program.dims[id].min as i64, max: program.dims[id].max as i64 };
    let size = |extent: &Extent| {
        extent.terms.iter().try_fold(Size::of(extent.constant), |size, &(coefficient, dim)| {
            (dim < program.dims.len()).then(|| size + Size::from(symbol(dim)) * coefficient)
        })
    };
    let input = |(name, declared): &(String, InputType)| {
        let (dtype, shape, strides) = match declared {
            InputType::Number(kind) => (kind.widest_dtype(), Vec::new(), Vec::new()),
            InputType::Tensor { dtype, shape, layout } => {
                let shape: Option<Vec<Size>> = shape.iter().map(size).collect();
                let shape = (shape.filter(|shape| shape.len() >= layout.minimum_rank()))
                    .ok_or_else(|| Fault::internal(format!("the type of the input `{name}` is malformed")))?;
                (*dtype, shape.clone(), layout.strides(&shape))
            }
        };
        Ok(Input { name: name.clone(), dtype, shape, strides })
    };
    Ok(Graph {
        symbols: program.dims.iter().enumerate().map(|(id, dim)| (symbol(id), dim.to_string())).collect(),
        inputs: program.inputs.iter().map(input).collect::<Result<_, Fault>>()?,
        ..Graph::default()
    })
}
