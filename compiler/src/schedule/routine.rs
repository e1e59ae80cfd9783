//! A plan without its kernels' code: all that a runtime needs. In a package, this is a stored format.

use serde::{Deserialize, Serialize};

use super::plan::PlannedOutput;
use super::{BufferKind, Plan, Step};
use crate::graph::Input;
use crate::kernel::{Kernel, KernelShape};
use crate::size::Symbol;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Routine {
    pub symbols: Vec<(Symbol, String)>,
    pub inputs: Vec<Input>,
    pub buffers: Vec<BufferKind>,
    pub kernels: Vec<KernelShape>,
    pub steps: Vec<Step>,
    pub outputs: Vec<PlannedOutput>,
}

impl Plan {
    /// An estimate of the scalar steps that its kernels take in one run, at the largest sizes.
    pub(crate) fn launched_steps(&self) -> f64 {
        let of_step =
            |step: &Step| if let Step::Launch(launch) = step { self.kernels[launch.kernel].steps() } else { 0.0 };
        self.steps.iter().map(of_step).sum()
    }

    pub(crate) fn routine(&self) -> Routine {
        Routine {
            symbols: self.symbols.clone(),
            inputs: self.inputs.clone(),
            buffers: self.buffers.clone(),
            kernels: self.kernels.iter().map(Kernel::shape).collect(),
            steps: self.steps.clone(),
            outputs: self.outputs.clone(),
        }
    }
}
