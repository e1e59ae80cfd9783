//! Says why a run is wrong: by the least deviation under which it would pass, or else by what its wrong elements share.

use tensorcert_program::{Anatomy, Argument, DType, HostTensor, Maker, Relaxations, Scope};
use tensorcert_reports::{Cause, CauseKind, Harm};

use super::Check;
use crate::deviations::Search;
use crate::engine::Stop;
use crate::placed::Placed;
use crate::reference::Evaluation;
use crate::verdict::{Bound, Mismatch, Verdict, Wrong, before_conversion, measure, wholly_in};

/// One run of the device, beside eager's.
#[derive(Clone, Copy)]
struct Judged<'a> {
    got: &'a [HostTensor],
    inputs: &'a Placed,
    eager: &'a Evaluation,
}

/// Each input as it was given. A Python number has none.
fn given(inputs: &Placed) -> Vec<Option<HostTensor>> {
    let run = &inputs.for_device;
    let tensor = |argument: &Argument| match argument {
        Argument::Tensor(tensor) => Some(tensor.gather(&run.buffers[tensor.buffer])),
        Argument::Number(_) => None,
    };
    run.arguments.iter().map(tensor).collect()
}

/// A half type that holds all of the device's float32 results, and not eager's.
fn half_that_holds(run: Judged) -> Option<DType> {
    let holds = |half: DType, results: &[HostTensor]| {
        let mut values = results.iter().filter(|result| result.dtype == DType::Float32).flat_map(HostTensor::values);
        values.all(|value| !value.real().is_finite() || before_conversion(value.real(), half).is_some())
    };
    [DType::BFloat16, DType::Float16].into_iter().find(|&half| holds(half, run.got) && !holds(half, &run.eager.results))
}

fn blaming(mut cause: Cause, maker: Option<&Maker>) -> Cause {
    cause.operator = maker.map(|maker| maker.operator.clone());
    cause.dtype = maker.map(|maker| maker.dtype);
    cause
}

/// `maker` is that of the first wrong result.
fn of_deviations(needed: Relaxations, anatomy: &Anatomy, maker: Option<&Maker>) -> Cause {
    let mut conditions = Vec::new();
    conditions.extend(needed.float32_as.map(|half| format!("float32 is computed in {half}")));
    conditions.extend(needed.scoped.iter().map(|(relaxation, scope)| format!("{}{scope}", relaxation.condition())));
    conditions.extend(needed.flushes_subnormals.then(|| "subnormals are flushed".to_owned()));
    let is_measured = conditions.is_empty() && anatomy.has_one_operator && needed.limits.len() == 1;
    let explanation = match &needed.limits[..] {
        [limit] if is_measured && maker.is_some_and(|maker| maker.operator == limit.op) => {
            format!("{} in {} is up to {} off{}", limit.op, limit.dtype, limit.error, limit.described_range())
        }
        limits => {
            let of_limits = limits.iter().map(|limit| {
                format!("{} in {} may be {} off{}", limit.op, limit.dtype, limit.error, limit.described_range())
            });
            format!("passes if {}", conditions.into_iter().chain(of_limits).collect::<Vec<_>>().join("; and if "))
        }
    };
    let mut cause = blaming(Cause::new(CauseKind::Deviation, explanation), maker);
    let named: Vec<&String> = needed
        .scoped
        .values()
        .flat_map(|scope| if let Scope::Only(names) = scope { Some(names) } else { None })
        .flatten()
        .collect();
    if let Some(limit) = needed.limits.first() {
        (cause.operator, cause.dtype) = (Some(limit.op.clone()), Some(limit.dtype));
    } else if !named.is_empty() && !cause.operator.as_ref().is_some_and(|operator| named.contains(&operator)) {
        cause.operator = Some(named[0].clone());
    }
    cause.is_certain = anatomy.has_one_operator;
    cause.deviations = Some(needed);
    cause
}

impl Check<'_> {
    /// Notes the cause, and puts it into the message. The outcome stands whatever goes wrong here.
    pub(super) fn explained(
        &mut self,
        mismatch: Mismatch,
        got: &[HostTensor],
        inputs: &Placed,
        eager: &Evaluation,
    ) -> Mismatch {
        // A case that fails on a borrowed model runs again on its own.
        if !self.config.explains || self.link.is_borrowed {
            return mismatch;
        }
        if self.remarks.first_wrong_step.is_some() {
            let first = mismatch.errors.iter().position(|layer| layer.off > 0).or(mismatch.result);
            let steps = self.oracle.anatomy().ok().flatten().unwrap_or_default().steps;
            self.remarks.first_wrong_step = first.and_then(|at| steps.into_iter().nth(at)).or(Some(Vec::new()));
            return mismatch;
        }
        let sources = self.oracle.anatomy().ok().flatten().unwrap_or_default().sources;
        let suspects = mismatch.result.and_then(|at| sources.into_iter().nth(at)).unwrap_or_default();
        let found = self.cause_of(&mismatch, Judged { got, inputs, eager });
        self.oracle.relax(self.relaxations.clone());
        let Ok((cause, example)) = found else { return mismatch };
        let repeats_the_message = mismatch.message.contains(&cause.explanation);
        let line = format!("cause: {}{example}", cause.explanation);
        self.remarks.cause.insert(cause).suspects = suspects;
        if repeats_the_message {
            return mismatch;
        }
        let mut lines: Vec<&str> = mismatch.message.lines().collect();
        lines.insert(1.min(lines.len()), &line);
        Mismatch { message: lines.join("\n"), ..mismatch }
    }

    fn judged_under(&mut self, more: &Relaxations, run: Judged) -> Result<Verdict, Stop> {
        self.oracle.relax(self.relaxations.with(more));
        // The last verdict may have left the replays following the device.
        if self.known_choices.is_some() {
            drop(self.oracle.select_by(run.eager.results[run.eager.visible()..].to_vec())?);
        }
        let in_half = more.float32_as.map(|half| wholly_in(run.got, half));
        self.judge_following_choices(in_half.as_deref().unwrap_or(run.got), run.inputs, run.eager)
    }

    /// With the end of a sentence that names an element.
    fn cause_of(&mut self, mismatch: &Mismatch, run: Judged) -> Result<(Cause, String), Stop> {
        let anatomy = self.oracle.anatomy()?;
        let is_about_values = mismatch.severity.symptom != Harm::Dtype && run.eager.chance.is_none();
        let Some(anatomy) = anatomy.as_ref().filter(|_| is_about_values && matches!(self.bound, Bound::Derived)) else {
            return Ok(self.structure_of(mismatch, run, &anatomy.unwrap_or_default()));
        };
        let search = Search::new(anatomy, half_that_holds(run));
        match self.judged_under(&search.loosest(), run)? {
            Verdict::Mismatch(rest) => Ok(self.structure_of(&rest, run, anatomy)),
            Verdict::Pass { .. } => {
                let needed = search
                    .least(&mut |more| Ok::<_, Stop>(matches!(self.judged_under(more, run)?, Verdict::Pass { .. })))?;
                let maker = mismatch.result.and_then(|at| anatomy.makers.get(at)?.as_ref());
                Ok((of_deviations(needed, anatomy, maker), String::new()))
            }
        }
    }

    fn structure_of(&self, mismatch: &Mismatch, run: Judged, anatomy: &Anatomy) -> (Cause, String) {
        let maker = mismatch.result.and_then(|at| anatomy.makers.get(at)?.as_ref());
        let pair = mismatch.result.and_then(|at| Some((at, run.got.get(at)?, &run.eager.results[at])));
        let Some((at, got, eager)) = pair.filter(|(_, got, eager)| {
            got.sizes == eager.sizes && !mismatch.off.is_empty() && run.eager.chance.is_none()
        }) else {
            let first_line = mismatch.message.lines().next().unwrap_or_default();
            let kind = match mismatch.severity.symptom {
                Harm::Dtype => CauseKind::WrongDtype,
                Harm::Shape => CauseKind::WrongShape,
                _ if run.eager.chance.is_some() => CauseKind::Randomness,
                Harm::Other => CauseKind::Other,
                _ => CauseKind::WrongValues,
            };
            return (blaming(Cause::new(kind, first_line), maker), String::new());
        };
        let writes = anatomy.writer.is_some() || !run.eager.mutated.is_empty();
        let before_writes: Vec<HostTensor> =
            if writes { given(run.inputs).into_iter().flatten().collect() } else { Vec::new() };
        let symptom = mismatch.evidence.as_ref().map(|evidence| evidence.symptom);
        let wrong = Wrong { got, eager, off: &mismatch.off, symptom, before_writes: &before_writes };
        let (kind, explanation) = wrong.structure();
        let maker = if kind == CauseKind::LostWrite { anatomy.writer.as_ref().or(maker) } else { maker };
        let mut cause = blaming(Cause::new(kind, explanation), maker);
        cause.is_certain = maker.is_some_and(|maker| maker.is_alone);
        (cause, format!("; in {}, {}", self.labels(run.eager)[at], wrong.example()))
    }

    /// Notes how exact each result is that one operator has computed by itself.
    pub(super) fn measure(&mut self, got: &[HostTensor], inputs: &Placed, eager: &Evaluation) -> Result<(), Stop> {
        let (Some(anatomy), None) = (self.oracle.anatomy()?, &eager.chance) else { return Ok(()) };
        let (envelopes, given) = (self.oracle.start(&eager.results)?.unwrap_or_default(), given(inputs));
        for (((maker, got), eager), envelope) in anatomy.makers.iter().zip(got).zip(&eager.results).zip(&envelopes) {
            let is_comparable =
                got.dtype == eager.dtype && got.sizes == eager.sizes && envelope.truths().sizes == got.sizes;
            let Some(maker) = maker.as_ref().filter(|maker| maker.is_alone && is_comparable) else { continue };
            let is_a_function = anatomy.functions.iter().any(|own| own.operator == maker.operator && !own.is_a_step);
            let argument = maker.argument.filter(|_| is_a_function).and_then(|at| given.get(at)?.as_ref());
            let argument = argument.filter(|argument| argument.sizes == got.sizes && !argument.dtype.is_complex());
            measure(maker, got, eager, envelope, argument).merge_into(&mut self.remarks.measurements);
        }
        Ok(())
    }
}
