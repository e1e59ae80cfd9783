//! NPUs, which take a whole graph: it goes to ONNX, and from there to an execution provider of ONNX Runtime.

mod exported;
mod legalize;
mod onnx;
mod provider;
mod runner;
mod session;

pub(crate) use exported::Exported;
pub use provider::Npu;
pub use session::use_onnx_runtime;
use tensorcert_program::Fault;

use super::Executable;

impl Npu {
    /// Has the provider compile the model, with the dims at sizes that are not special.
    pub(crate) fn check(self, exported: &Exported) -> Result<(), Fault> {
        runner::Runner::new(self.settings()?, exported.clone())?.compile_for_typical_sizes()
    }

    pub(crate) fn load(self, exported: Exported) -> Result<Box<dyn Executable>, Fault> {
        Ok(Box::new(runner::Runner::new(self.settings()?, exported)?))
    }
}
