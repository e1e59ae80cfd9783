//! What the tools that make cases ask of the engine.

use std::sync::atomic::Ordering;

use tensorcert_program::{HostTensor, Relaxations, RunInputs};
use tensorcert_reports::{CaseResult, Outcome};

use super::oracle::{Live, Oracle};
use super::timeline::{Timeline, step_name};
use super::{Engine, Stop, check};
use crate::case::CaseRef;

/// All that one run of a case was given.
pub(crate) struct RunData {
    pub inputs: RunInputs,
    pub constants: Vec<HostTensor>,
    /// How many elements each output has.
    pub output_counts: Vec<usize>,
}

impl Engine {
    /// On the first device, up to the one that fails.
    pub(crate) fn runs_of(&self, case: &CaseRef) -> Vec<RunData> {
        let mut remarks = check::Remarks { runs: Some(Vec::new()), ..Default::default() };
        let _ = self.with_workers(case, |workers| check::run(self, workers, case, 0, &mut remarks));
        remarks.runs.unwrap_or_default()
    }

    pub(crate) fn seed(&self) -> u64 {
        self.config.seed
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// One attempt on the first device.
    pub(crate) fn try_case(&self, case: &CaseRef) -> CaseResult {
        self.with_room(case, |workers| {
            let attempt = self.attempt(workers, case, 0, None, false);
            self.result_of(workers, case, 0, attempt)
        })
    }

    /// Eager's outputs, gradients included, in each run. `None` if it raises an error.
    pub(crate) fn evaluate(&self, found: &CaseRef) -> Option<Vec<Vec<HostTensor>>> {
        let case = found.read();
        let evaluated = self.with_workers(found, |workers| {
            check::require_memory(self, &case)?;
            let mut live = Live::new(self, &mut workers.reference, Relaxations::default());
            let mut draw = |_, make: &dyn Fn() -> HostTensor| Ok(make());
            let mut timeline = Timeline::start(&case, self.config.seed, &mut draw)?;
            let outputs = case.run_steps().map(|(at, run)| {
                let inputs = timeline.inputs(at, run)?.placed.for_reference();
                let eager = live.evaluate(&step_name(at), timeline.current_program(), inputs)?;
                let mut eager = eager.map_err(|raised| Stop(Outcome::Reference, raised.message))?;
                eager.results.truncate(eager.outputs());
                Ok(eager.results)
            });
            outputs.collect()
        });
        evaluated.ok()
    }
}
