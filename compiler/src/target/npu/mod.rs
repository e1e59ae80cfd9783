//! NPUs, which take a whole graph: it goes to ONNX, and from there to an execution provider of ONNX Runtime.

mod exported;
mod legalize;
mod onnx;
mod provider;
mod runner;
mod session;

use std::sync::Arc;

pub(crate) use exported::{Exported, Interface};
use prost::Message;
pub use provider::Npu;
pub use session::use_onnx_runtime;
use tensorcert_program::Fault;

use super::{Constants, Executable, Files, file};

const MODEL: &str = "model.onnx";

impl Exported {
    pub(crate) fn files(&self) -> Files {
        Files::from([(MODEL.to_owned(), self.model.encode_to_vec())])
    }
}

impl Npu {
    fn prepare(self, interface: Interface, files: &Files) -> Result<Arc<runner::Prepared>, Fault> {
        let model = Message::decode(file(files, MODEL)?)
            .map_err(|error| Fault::internal(format!("its graph is malformed: {error}")))?;
        Ok(Arc::new(runner::Prepared { settings: self.settings()?, interface, model }))
    }

    /// Has the provider compile the model, with the dims at sizes that are not special.
    pub(crate) fn check(self, exported: &Exported, constants: &Constants) -> Result<(), Fault> {
        runner::Runner::new(self.prepare(exported.interface.clone(), &exported.files())?, constants)?
            .compile_for_typical_sizes()
    }

    pub(crate) fn load(self, interface: Interface, files: &Files) -> Result<Arc<dyn Executable>, Fault> {
        self.prepare(interface, files).map(|prepared| prepared as _)
    }
}
