//! The reference: PyTorch eager on the CPU, and replays of its calls in float64.
//!
//! This is the only crate that links libtorch. It calls ATen by name, so running an operator takes no code.

mod anatomy;
mod autograd;
mod choice;
mod control;
mod dependence;
mod operators;
mod origins;
mod outline;
mod provenance;
mod reach;
mod recording;
mod replay;
mod shim;
mod transfer;
mod undefined;
mod values;
mod variation;

pub use control::control;
pub use operators::wrong_formulas;
pub use outline::outline;
pub use recording::{Recording, Setting};
pub use replay::{Disturbance, Replayed};

/// Call once, first. One thread keeps the order of eager's sums the same on every machine.
pub fn start() {
    tch::set_num_threads(1);
    shim::omit_backtraces();
}

/// For timing only. As in PyTorch, `OMP_NUM_THREADS` can name another number of threads.
pub fn on_every_core<T>(work: impl FnOnce() -> T) -> T {
    let named = std::env::var("OMP_NUM_THREADS").ok().and_then(|threads| threads.parse().ok());
    tch::set_num_threads(named.or(std::thread::available_parallelism().ok()).map_or(1, |threads| threads.get() as i32));
    let result = work();
    tch::set_num_threads(1);
    result
}
