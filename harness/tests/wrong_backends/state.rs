//! Devices that mishandle packages and constants.

use std::path::Path;

use tensorcert::backend::{
    Backend, BackendError, CPU, CompiledModel, ConstantSet, Description, Device, HostTensor, Program, RunInputs,
    RunOutputs,
};

use crate::sandbox::{Finished, in_project};
use crate::sandbox_of;

/// It never swaps, and refuses a package that its own process made.
pub(crate) const DEVICE: Device = Device::new("forgetful", |settings| Ok(Box::new(Forgetful(CPU.open(settings)?))));

struct Forgetful<T>(T);

impl Backend for Forgetful<Box<dyn Backend>> {
    fn describe(&self) -> Description {
        self.0.describe()
    }

    fn compile(&mut self, program: &Program) -> Result<Box<dyn CompiledModel>, BackendError> {
        Ok(Box::new(Forgetful(self.0.compile(program)?)))
    }

    fn package(&mut self, program: &Program, path: &Path) -> Result<(), BackendError> {
        std::fs::write(path.with_extension("maker"), std::process::id().to_string()).unwrap();
        self.0.package(program, path)
    }

    fn load(&mut self, path: &Path) -> Result<Box<dyn CompiledModel>, BackendError> {
        assert_ne!(std::fs::read_to_string(path.with_extension("maker")).unwrap(), std::process::id().to_string());
        std::fs::write("loaded", "").unwrap();
        Ok(Box::new(Forgetful(self.0.load(path)?)))
    }
}

impl CompiledModel for Forgetful<Box<dyn CompiledModel>> {
    fn run(&mut self, inputs: RunInputs) -> Result<RunOutputs, BackendError> {
        self.0.run(inputs)
    }

    fn update(&mut self, set: ConstantSet, constants: Vec<(String, HostTensor)>) -> Result<(), BackendError> {
        self.0.update(set, constants)
    }

    fn swap(&mut self) -> Result<(), BackendError> {
        Ok(())
    }
}

pub(crate) fn a_package_is_loaded_by_another_process_and_every_run_is_judged() {
    let sandbox = sandbox_of(&[]);
    let run = |device| {
        Finished::of(
            sandbox.command(&format!("run --device {device}")).arg(in_project("harness/tests/samples/model.yaml")),
        )
    };
    run("forgetful").exits(1);
    sandbox.junit()[0].cases[0].assert_is("failure:mismatch", "at step 7, batch=7: output 0");
    assert!(sandbox.path("loaded").exists());
    run("wrong").exits(2);
    sandbox.junit()[0].cases[0].assert_is("skipped", "it makes no packages");
}
