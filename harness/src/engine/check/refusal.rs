//! Cases that eager refuses. A device must refuse them too, and must show that it is these inputs that it refuses.

use tensorcert_program::{
    Argument, DType, Fault, HostTensor, Program, Relaxation, Relaxations, Scalar, Scope, canonical_operator_name,
};
use tensorcert_reports::{Cause, CauseKind, Outcome};

use super::Check;
use crate::case::mentioned_operators;
use crate::engine::Stop;
use crate::engine::link::Refusal;
use crate::placed::{Placed, on_dense_inputs};
use crate::reference::Control;

/// The name of the valid call that goes with the run by this name.
pub(in crate::engine) fn control_of(name: &str) -> String {
    format!("{name} control")
}

/// Without a control, as for an error that no operator raises or that no other arguments mend, it gives a trivial one.
pub(in crate::engine) fn placed_control(found: Option<Control>) -> (Program, Placed) {
    let ones = HostTensor::from_values(DType::Float32, vec![2], [Scalar::Float(1.0); 2]);
    let Control { model, inputs } = found.unwrap_or(Control { model: "return x0 + x0".to_owned(), inputs: vec![ones] });
    let named = inputs.into_iter().enumerate().map(|(at, input)| (format!("x{at}"), input));
    on_dense_inputs(&model, named.collect())
}

impl Check<'_> {
    /// `raised` is what eager made of these inputs, and `text` what the case expects in that.
    pub(super) fn require_refusal(
        &mut self,
        name: &str,
        inputs: &Placed,
        text: &str,
        raised: Option<Fault>,
    ) -> Result<(), Stop> {
        let unmet = |why| Err(Stop(Outcome::Expectation, why));
        let Some(raised) = raised else {
            return unmet(format!("an error with {text:?} is expected, but eager raised none"));
        };
        if !raised.message.contains(text) {
            return unmet(format!("an error with {text:?} is expected, but eager raised: {raised}"));
        }
        if self.link.run(&self.timeline.program, &inputs.for_device)?.is_ok() {
            return Err(self.accepted(&raised));
        }
        if self.control.is_none() {
            let found = self.oracle.control(name, self.timeline.current_program(), inputs.for_reference())?;
            let (mut program, inputs) = placed_control(found);
            program.options.mode = self.case.options.mode;
            program.outline = self.outline(&control_of(name), &program, &inputs)?;
            self.control = Some((program, inputs.for_device));
        }
        Ok(())
    }

    /// The outcome for a device that has run what eager refuses.
    fn accepted(&mut self, raised: &Fault) -> Stop {
        let (relaxation, operators) = (Relaxation::AcceptsInvalidInput, mentioned_operators(self.found));
        let operators: Vec<&str> = operators.iter().map(|name| canonical_operator_name(name)).collect();
        let scope = self.relaxations.scoped.get(&relaxation);
        if scope.is_some_and(|scope| *scope == Scope::All || operators.iter().any(|name| scope.has(name))) {
            return Stop(Outcome::Skipped, "it declares that it does not refuse invalid input".to_owned());
        }
        let mut needed = Relaxations::default();
        needed.grant(relaxation, if operators.is_empty() { Scope::All } else { Scope::of(operators.iter().copied()) });
        let mut cause = Cause::new(CauseKind::Deviation, format!("passes if {}", relaxation.condition()));
        cause.operator = operators.first().filter(|_| operators.len() == 1).map(|&name| name.to_owned());
        cause.dtype = self.case.input_tensors().next().map(|spec| spec.dtype());
        cause.is_certain = true;
        cause.deviations = Some(needed);
        let message = format!("the device accepted what eager refuses: {raised}\ncause: {}", cause.explanation);
        self.remarks.cause = Some(cause);
        Stop(Outcome::Expectation, message)
    }

    /// Once the case's own model has been released.
    pub(super) fn require_control(&mut self) -> Result<(), Stop> {
        let Some((program, inputs)) = self.control.take() else { return Ok(()) };
        let types = inputs.arguments.iter().filter_map(|argument| match argument {
            Argument::Tensor(tensor) => Some(format!("{}{:?}", tensor.dtype, tensor.sizes)),
            Argument::Number(_) => None,
        });
        let call =
            format!("`{}` on ({})", program.model.trim_start_matches("return "), types.collect::<Vec<_>>().join(", "));
        match self.link.run_another(&program, &inputs) {
            Ok(Ok((_, placement))) => {
                // Whoever ran the valid call has refused the other.
                self.remarks.placement = Some(placement);
                Ok(())
            }
            Ok(Err(Refusal(_, why))) | Err(Stop(Outcome::Compile | Outcome::Run, why)) => Err(Stop(
                Outcome::Expectation,
                format!("the device's refusal does not count, because it does not take the valid {call} either\n{why}"),
            )),
            Err(Stop(Outcome::Skipped, why)) => {
                Err(Stop(Outcome::Skipped, format!("its refusal proves nothing, because the valid {call} is {why}")))
            }
            Err(Stop(outcome, why)) => Err(Stop(outcome, format!("in the valid {call}: {why}"))),
        }
    }
}
