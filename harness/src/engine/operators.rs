//! The operators that a case calls, which every result lists, and by which expectations can name it.

use std::collections::BTreeSet;

use tensorcert_program::{DType, Outline, Program, Relaxations, trace};

use super::oracle::Oracle;
use super::source::Source;
use super::timeline::{Timeline, step_name};
use super::workers::Workers;
use super::{Engine, Stop, check};
use crate::calls::family;
use crate::case::{Case, CaseRef, mentioned_operators};

/// Of a case's first run, whatever steps come before that.
pub(super) fn first_outline(
    case: &Case,
    timeline: &mut Timeline,
    oracle: &mut dyn Oracle,
    takes_apart: bool,
) -> Result<Option<Outline>, Stop> {
    let Some((step, run)) = case.run_steps().next() else { return Ok(None) };
    let inputs = timeline.inputs(step, run)?.placed.for_reference();
    oracle.outline(&step_name(step), timeline.program.clone(), inputs, takes_apart)
}

impl Engine {
    /// As the reports name them: `mul:float32`.
    pub(super) fn operators(&self, workers: &mut Workers, found: &CaseRef) -> Vec<String> {
        let case = found.read();
        let outlined = self.guarded(workers, |workers| self.outlined_program(workers, found, &case));
        let Some(trace) = outlined.ok().and_then(|program| trace(&program, &()).ok()) else {
            return Engine::operators_by_text(found);
        };
        let named = trace.overloads().map(|(overload, dtype)| format!("{}:{dtype}", family(&overload)));
        named.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// For a case that is not run: those that its text may call, with the dtype of its first input.
    pub(super) fn operators_by_text(found: &CaseRef) -> Vec<String> {
        let dtype = found.read().input_tensors().next().map_or(DType::Float32, |spec| spec.dtype());
        mentioned_operators(found).iter().map(|name| format!("{name}:{dtype}")).collect()
    }

    fn outlined_program(&self, workers: &mut Workers, found: &CaseRef, case: &Case) -> Result<Program, Stop> {
        check::require_memory(self, case)?;
        let source = Source::of(found)?;
        let mut tensors = |name, make: &dyn Fn() -> _| source.tensor(name, make);
        let mut timeline = Timeline::start(case, self.config.seed, &mut tensors)?;
        let mut oracle = source.oracle(self, &mut workers.reference, Relaxations::default());
        timeline.program.outline = first_outline(case, &mut timeline, &mut *oracle, false)?;
        Ok(timeline.program)
    }
}
