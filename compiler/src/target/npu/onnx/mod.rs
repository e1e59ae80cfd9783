//! A legal graph as an ONNX model.

mod operators;
pub(super) mod proto;
mod sizes;
mod writer;

pub(super) use operators::Translator;
pub(super) use writer::Tensor;
