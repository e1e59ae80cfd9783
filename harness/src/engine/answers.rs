//! Holds one side's results against a case's known answers.

use tensorcert_program::{Argument, HostTensor, RunInputs};

use crate::case::{Case, Run};
use crate::reference::Evaluation;
use crate::verdict::check_answer;

/// The first answer for an output or input that does not hold. `results` are in the order of eager's.
pub(super) fn unmet(
    case: &Case,
    run: &Run,
    side: &str,
    results: &[HostTensor],
    eager: &Evaluation,
    inputs: &RunInputs,
) -> Option<String> {
    let (expect, dims, returned) = (&case.expect, &inputs.dims, eager.outputs() - case.tracked.len());
    let known = || expect.outputs.iter().chain(&run.outputs);
    if let Some(answers) = known().find(|answers| answers.len() != returned) {
        return Some(format!("{} outputs are expected, but the model gives {returned}", answers.len()));
    }
    let mut outputs = known().flat_map(|answers| answers.iter().zip(results).enumerate());
    let of_outputs = outputs
        .find_map(|(at, (answer, got))| Some(format!("output {at} of {side} {}", check_answer(got, answer, dims)?)));
    of_outputs.or_else(|| {
        expect.inputs.iter().find_map(|(position, answer)| {
            let problem = match (eager.mutated.iter().position(|at| at == position), &inputs.arguments[*position]) {
                (Some(at), _) => check_answer(&results[eager.outputs() + at], answer, dims),
                (None, Argument::Tensor(given)) => {
                    check_answer(&given.gather(&inputs.buffers[given.buffer]), answer, dims)
                }
                (None, Argument::Number(_)) => None,
            };
            Some(format!("after {side} ran, the input `{}` {}", case.inputs[*position].0, problem?))
        })
    })
}

pub(super) fn unmet_gradient(
    case: &Case,
    side: &str,
    results: &[HostTensor],
    eager: &Evaluation,
    dims: &[usize],
) -> Option<String> {
    let gradients = &results[eager.outputs() - case.tracked.len()..];
    case.expect.gradients.iter().find_map(|(at, answer)| {
        Some(format!(
            "the gradient of `{}` by {side} {}",
            case.tracked[*at].0,
            check_answer(&gradients[*at], answer, dims)?
        ))
    })
}
