//! Loads and runs packages: [`Compiled`] in Rust, and `tensorcert.h` in C. It needs neither libtorch nor a compiler.

mod abi;
mod tensors;

pub use tensorcert_compiler::{
    Compiled, ConstantInfo, ConstantSet, Description, InputInfo, Origin, OutputInfo, SharedTensor, Target,
};
pub use tensorcert_program::{Buffer, DType, Fault, FaultKind, HostTensor, Scalar};
