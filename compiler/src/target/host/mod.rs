//! What the CPU target and the simulators share: this machine's compilers, libraries and memory.

mod gemm;
mod library;
mod memory;
mod tool;
mod toolchain;

pub(crate) use library::open_library;
pub(super) use memory::{Host, Launcher, Memory, Pointer};
pub(super) use tool::{built_from, output_of};
pub(crate) use toolchain::{C, CXX};
