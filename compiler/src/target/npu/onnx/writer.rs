//! Adds nodes and initializers to an ONNX graph. Every name is generated, and equal things are added once.

use std::collections::HashMap;

use tensorcert_program::{DType, HostTensor, Scalar};

use super::proto::{Attribute, Dimension, Graph, Initializer, Model, Node, OperatorSet, ValueInfo, data_type};
use crate::size::{Size, Symbol};

/// The oldest that has bitwise operators, since providers lag behind.
const OPSET: i64 = 18;
const IR_VERSION: i64 = 8;
const OPSET_OF_BITCAST: i64 = 26;
const IR_VERSION_OF_BITCAST: i64 = 13;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tensor {
    pub name: String,
    pub dtype: DType,
}

#[derive(Default)]
pub(crate) struct Writer {
    graph: Graph,
    nodes: HashMap<Node, String>,
    literals: HashMap<Initializer, String>,
    /// Each is int64 of shape `[1]`.
    pub symbols: HashMap<Symbol, Tensor>,
}

fn declared(tensor: &Tensor, shape: &[Size]) -> ValueInfo {
    let dim =
        |size: &Size| Dimension { value: size.constant(), name: size.constant().is_none().then(|| size.to_string()) };
    ValueInfo::new(&tensor.name, tensor.dtype, shape.iter().map(dim).collect())
}

impl Writer {
    pub(crate) fn input(&mut self, name: String, dtype: DType, shape: &[Size]) -> Tensor {
        let tensor = Tensor { name, dtype };
        self.graph.inputs.push(declared(&tensor, shape));
        tensor
    }

    pub(crate) fn output(&mut self, name: String, value: &Tensor, shape: &[Size]) {
        self.graph.outputs.push(declared(&Tensor { name: name.clone(), dtype: value.dtype }, shape));
        let (inputs, doc_string) = (vec![value.name.clone()], value.dtype.to_string());
        self.graph.nodes.push(Node {
            inputs,
            output: name.clone(),
            name,
            op_type: "Identity".to_owned(),
            doc_string,
            ..Node::default()
        });
    }

    fn literal(&mut self, HostTensor { dtype, sizes, data }: HostTensor) -> Tensor {
        let dims = sizes.iter().map(|&size| size as i64).collect();
        let literal = Initializer { dims, data_type: data_type(dtype), name: String::new(), raw_data: data.0 };
        let name = self.literals.entry(literal).or_insert_with_key(|literal| {
            let name = format!("k{}", self.graph.initializers.len());
            self.graph.initializers.push(Initializer { name: name.clone(), ..literal.clone() });
            name
        });
        Tensor { name: name.clone(), dtype }
    }

    pub(super) fn scalar(&mut self, dtype: DType, value: impl Into<Scalar>) -> Tensor {
        self.literal(HostTensor::from_values(dtype, Vec::new(), [value.into()]))
    }

    pub(super) fn ints(&mut self, values: &[i64]) -> Tensor {
        self.literal(HostTensor::from_values(
            DType::Int64,
            vec![values.len()],
            values.iter().map(|&value| value.into()),
        ))
    }

    pub(super) fn node(&mut self, op: &str, inputs: &[&Tensor], attributes: &[Attribute], dtype: DType) -> Tensor {
        let worked_on = inputs[usize::from(op == "Where")].dtype;
        let node = Node {
            inputs: inputs.iter().map(|input| input.name.clone()).collect(),
            op_type: op.to_owned(),
            attributes: attributes.to_vec(),
            doc_string: if op == "Cast" { format!("{worked_on} to {dtype}") } else { worked_on.to_string() },
            ..Node::default()
        };
        let name = self.nodes.entry(node).or_insert_with_key(|node| {
            let name = format!("t{}", self.graph.nodes.len());
            self.graph.nodes.push(Node { output: name.clone(), name: name.clone(), ..node.clone() });
            name
        });
        Tensor { name: name.clone(), dtype }
    }

    /// One without attributes, whose result has the dtype of its first operand.
    pub(super) fn op(&mut self, op: &str, inputs: &[&Tensor]) -> Tensor {
        self.node(op, inputs, &[], inputs[0].dtype)
    }

    pub(super) fn cast(&mut self, x: &Tensor, dtype: DType) -> Tensor {
        if x.dtype == dtype {
            x.clone()
        } else {
            self.node("Cast", &[x], &[Attribute::int("to", data_type(dtype).into())], dtype)
        }
    }

    pub(crate) fn finish(mut self) -> Model {
        self.graph.name = "model".to_owned();
        self.graph.prune();
        let has_bitcast = self.graph.nodes.iter().any(|node| node.op_type == "BitCast");
        let (version, ir_version) =
            if has_bitcast { (OPSET_OF_BITCAST, IR_VERSION_OF_BITCAST) } else { (OPSET, IR_VERSION) };
        Model {
            ir_version,
            producer_name: "tensorcert".to_owned(),
            graph: self.graph,
            opset_import: OperatorSet { version },
        }
    }
}
