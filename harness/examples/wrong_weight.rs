//! The `tensorcert` command with one more device, `wrong-weight`: the CPU, with the constant that `WRONG_WEIGHT` names 1% too large.

use std::process::ExitCode;

use tensorcert::backend::{Backend, BackendError, CPU, CompiledModel, Description, Device, HostTensor, Program};

struct WrongWeight(Box<dyn Backend>);

impl Backend for WrongWeight {
    fn describe(&self) -> Description {
        self.0.describe()
    }

    fn compile(&mut self, program: &Program) -> Result<Box<dyn CompiledModel>, BackendError> {
        let (mut program, wrong) = (program.clone(), std::env::var("WRONG_WEIGHT").unwrap_or_default());
        for (_, weight) in program.constants.iter_mut().filter(|(name, _)| *name == wrong) {
            let values = weight.values().map(|value| (value.real() * 1.01).into());
            *weight = HostTensor::from_values(weight.dtype, weight.sizes.clone(), values);
        }
        self.0.compile(&program)
    }
}

fn main() -> ExitCode {
    tensorcert::main(&[Device::new("wrong-weight", |settings| Ok(Box::new(WrongWeight(CPU.open(settings)?))))])
}
