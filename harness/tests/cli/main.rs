//! The `tensorcert` command, as people use it.

mod arguments;
mod autotuning;
mod bad_files;
mod blessing;
mod cache;
mod code_patterns;
mod cuda;
mod expectations;
mod limits;
mod metal;
mod npu;
mod passes;
mod reports;
#[path = "../sandbox/mod.rs"]
mod sandbox;
mod schema;
mod selection;
mod spellings;
mod vendor_ops;

/// A file with one case, which passes.
const GOOD: &str = "cases:\n- {name: good, inputs: {x: {shape: [3]}}, model: return x + 1}\n";
