//! Takes one case through the reference, a device and the verdict, step by step.

use tensorcert_program::{DType, Fault, HostTensor, RunInputs, TensorRef};
use tensorcert_reports::{Accuracy, Evidence, Layer, Outcome, Timing};

use super::facts::Facts;
use super::link::{Link, Refusal};
use super::oracle::{Live, Oracle, Playback, bundle_error};
use super::timeline::{Timeline, step_name};
use super::workers::Workers;
use super::{Config, Engine, Stop, ToleranceMode, answers};
use crate::backend::protocol::Request;
use crate::backend::{Description, Listings, Placement};
use crate::case::{Case, CaseRef, Requires, Run, Step, Tolerance};
use crate::reference::{Evaluation, Freedom};
use crate::verdict::{Bound, Mismatch, Placed, Signal, Trial, Unusable, Verdict, judge, observe, worse};

const CHOICE: &str = "the model's choice";

/// What stands beside an outcome, whichever it is.
#[derive(Default)]
pub(super) struct Remarks {
    pub notes: Vec<String>,
    /// `None` unless the case reached the device.
    pub placement: Option<Placement>,
    /// The worst of its runs.
    pub accuracy: Option<Accuracy>,
    pub evidence: Option<Box<Evidence>>,
    /// Of each result of the run that is wrong.
    pub errors: Vec<Layer>,
    pub timing: Option<Timing>,
}

/// Gives the facts of a case whose numbers are right.
pub(super) fn run(
    engine: &Engine,
    workers: &mut Workers,
    found: &CaseRef,
    device: usize,
    Remarks { notes, placement, accuracy, evidence, errors, timing }: &mut Remarks,
) -> Result<Facts, Stop> {
    let (config, case) = (&engine.config, &found.read().with(&engine.config.overrides));
    require(&case.requires, config.devices[device].name, &engine.descriptions[device])?;
    let bound = match (&case.tolerance, config.tolerance) {
        (&Some(Tolerance { rtol, atol, ref reason }), _) => {
            notes.push(format!("judged by its own tolerance, rtol {rtol} and atol {atol}: {reason}"));
            Bound::Fixed { rtol, atol }
        }
        (None, ToleranceMode::Derived) => Bound::Derived,
        (None, ToleranceMode::Torch) => Bound::Torch,
    };
    require_memory(config, case)?;
    let recording =
        found.file().folder.bundle().map(|bundle| bundle.recording(&found.id)).transpose().map_err(bundle_error)?;
    let mut tensors = |name: String, make: &dyn Fn() -> HostTensor| {
        recording.as_ref().map_or_else(|| Ok(make()), |recording| recording.tensor(&name).map_err(bundle_error))
    };
    let timeline = Timeline::start(case, config.seed, &mut tensors)?;
    let mut link = Link::new(engine, &mut workers.devices[device], device);
    if config.settings.compile_only {
        return Err(match link.compile_only(timeline.program)?.map(|found| notes.extend(found)) {
            Ok(()) => Stop(Outcome::Skipped, "compiled, but not run, under --compile-only".to_owned()),
            Err(_) if case.expect.error.is_some() => {
                Stop(Outcome::Skipped, "refused as invalid, and not run, under --compile-only".to_owned())
            }
            Err(Refusal(stage, why)) => Stop(stage, why),
        });
    }
    let relaxations = engine.descriptions[device].relaxations;
    let oracle: Box<dyn Oracle> = match &recording {
        Some(recording) => Box::new(Playback::new(recording, relaxations)),
        None => Box::new(Live::new(engine, &mut workers.reference, relaxations)),
    };
    let mut check = Check {
        link,
        oracle,
        case,
        timeline,
        memory_limit: config.memory_limit,
        bound,
        notes,
        accuracy,
        evidence,
        errors,
        unmet: None,
        signal: Signal::default(),
    };
    let verdict = (0..case.steps.len()).try_for_each(|step| check.step(step));
    let verdict =
        verdict.and_then(|()| if config.is_timing { check.time().map(|found| *timing = found) } else { Ok(()) });
    let released = check.link.release();
    check.notes.extend(released.iter().flat_map(|released| released.notes.clone()));
    *placement =
        check.link.was_asked.then(|| released.as_ref().map(|released| released.placement.clone()).unwrap_or_default());
    verdict?;
    check.notes.extend(check.signal.warning().filter(|_| case.relies_on_the_radius()));
    // A mismatch at any size comes before an unmet expectation.
    let counters = released?.counters;
    if let Some(why) = check.unmet {
        return Err(Stop(Outcome::Expectation, why));
    }
    let expects_text = !case.expect.graph.is_empty() || !case.expect.code.is_empty();
    let listings = if expects_text { check.link.list(&check.timeline.program)? } else { Listings::default() };
    Ok(Facts { counters, listings })
}

pub(super) fn require_memory(config: &Config, case: &Case) -> Result<(), Stop> {
    let (bytes, limit) = (case.bytes(), config.memory_limit);
    let too_large =
        || Stop(Outcome::Memory, format!("the case's tensors take {bytes} bytes, past the memory limit of {limit}"));
    if bytes > limit as u128 { Err(too_large()) } else { Ok(()) }
}

/// The name of the evaluation under cotangents of ones.
pub(super) fn with_ones(name: &str) -> String {
    format!("{name} with ones")
}

fn require(requires: &Requires, name: &str, device: &Description) -> Result<(), Stop> {
    let names = |list: &[String], own: &[&str]| {
        list.is_empty() || list.iter().any(|item| own.iter().any(|own| own.eq_ignore_ascii_case(item)))
    };
    let skip =
        |what: &str, list: &[String]| Err(Stop(Outcome::Skipped, format!("requires the {what} {}", list.join(" or "))));
    match (names(&requires.devices, &[name, &device.family]), names(&requires.chips, device.chip.as_deref().as_slice()))
    {
        (false, _) => skip("device", &requires.devices),
        (_, false) => skip("chip", &requires.chips),
        _ => Ok(()),
    }
}

struct Check<'a> {
    link: Link<'a>,
    case: &'a Case,
    oracle: Box<dyn Oracle + 'a>,
    timeline: Timeline<'a>,
    memory_limit: usize,
    bound: Bound,
    notes: &'a mut Vec<String>,
    accuracy: &'a mut Option<Accuracy>,
    evidence: &'a mut Option<Box<Evidence>>,
    errors: &'a mut Vec<Layer>,
    /// The first expectation that did not hold.
    unmet: Option<String>,
    signal: Signal,
}

impl Check<'_> {
    /// Says in which step, and at which sizes, something happened.
    fn placed(&self, step: usize, run: &Run, what: String) -> String {
        let sizes = self.case.dims.iter().zip(&run.dims).map(|(dim, size)| format!("{}={size}", dim.name));
        let place: Vec<String> =
            self.case.has_steps.then(|| format!("step {}", step + 1)).into_iter().chain(sizes).collect();
        if place.is_empty() { what } else { format!("at {}: {what}", place.join(", ")) }
    }

    fn step(&mut self, step: usize) -> Result<(), Stop> {
        let change = match &self.case.steps[step] {
            Step::Run(run) => {
                return self.run(step, run).map_err(|Stop(outcome, why)| Stop(outcome, self.placed(step, run, why)));
            }
            Step::Update(set, changes) => Request::Update(*set, self.timeline.update(step, *set, changes)?),
            Step::Swap => {
                self.timeline.swap();
                Request::Swap
            }
        };
        self.link.change_constants(change);
        Ok(())
    }

    fn run(&mut self, step: usize, run: &Run) -> Result<(), Stop> {
        let (name, placed) = (step_name(step), self.timeline.inputs(step, run)?);
        let with_ones = (!self.case.expect.gradients.is_empty()).then(|| placed.clone().with_cotangents_of_ones());
        let Placed { for_reference, for_device } = placed;
        let unmet = |why| Err(Stop(Outcome::Expectation, why));
        let eager = match (
            self.oracle.evaluate(&name, self.timeline.current_program(), for_reference)?,
            &self.case.expect.error,
        ) {
            (Ok(eager), None) => eager,
            (Err(raised), None) => return Err(raised_by_eager(raised)),
            (Ok(_), Some(text)) => return unmet(format!("an error with {text:?} is expected, but eager raised none")),
            (Err(raised), Some(text)) if !raised.message.contains(text) => {
                return unmet(format!("an error with {text:?} is expected, but eager raised: {raised}"));
            }
            (Err(raised), Some(_)) => {
                let accepted = |_| unmet(format!("the device accepted what eager refuses: {raised}"));
                return self.link.run(&self.timeline.program, &for_device)?.map_or(Ok(()), accepted);
            }
        };
        let got = self.results(&for_device, &eager)?;
        let labels = self.labels(&eager);
        let trial = Trial { labels: &labels, got: &got, eager: &eager.results, bound: self.bound, eager_applies: true };
        let verdict = match judge(&trial, &mut *self.oracle)? {
            Verdict::Mismatch(first) if first.has_open_masks || eager.freedom != Freedom::None => {
                self.judge_by_own_masks(&trial, &for_device, &eager, first)?
            }
            verdict => verdict,
        };
        match verdict {
            Verdict::Mismatch(Mismatch { message, evidence, errors, .. }) => {
                (*self.evidence, *self.errors) = (evidence, errors);
                return Err(Stop(Outcome::Mismatch, message));
            }
            Verdict::Pass { warning, accuracy } => {
                *self.accuracy = self.accuracy.iter().copied().chain(accuracy).reduce(worse);
                for note in warning.filter(|_| self.case.relies_on_the_radius()).into_iter().chain(eager.notes.clone())
                {
                    self.notes.extend((!self.notes.contains(&note)).then_some(note));
                }
            }
        }
        self.signal.include(&eager.results[..eager.visible()]);
        let unmet = on_both_sides(&eager, &got, |side, results| {
            answers::unmet(self.case, run, side, results, &eager, &for_device)
        });
        let unmet = unmet.or(with_ones.map_or(Ok(None), |placed| self.unmet_gradient(&name, placed))?);
        self.unmet = self.unmet.take().or(unmet.map(|why| self.placed(step, run, why)));
        self.timeline.follow(&eager);
        Ok(())
    }

    /// At the largest sizes that the case runs at.
    fn time(&mut self) -> Result<Option<Timing>, Stop> {
        let runs = self
            .case
            .steps
            .iter()
            .enumerate()
            .filter_map(|(at, step)| if let Step::Run(run) = step { Some((at, run)) } else { None });
        let largest =
            runs.max_by_key(|(_, run)| run.dims.iter().fold(1_usize, |product, &size| product.saturating_mul(size)));
        let Some((step, run)) = largest.filter(|_| self.case.expect.error.is_none()) else { return Ok(None) };
        let Placed { for_reference, for_device } = self.timeline.inputs(step, run)?;
        let runs = self.link.time(for_device)?;
        self.oracle.evaluate("timed", self.timeline.current_program(), for_reference)?.map_err(raised_by_eager)?;
        Ok(Timing::of(self.link.until_first_result.unwrap_or_default().as_secs_f64(), runs, self.oracle.time()?))
    }

    fn labels(&self, eager: &Evaluation) -> Vec<String> {
        let outputs = (0..eager.outputs() - self.case.tracked.len()).map(|at| format!("output {at}"));
        let outputs = outputs.chain(self.case.tracked.iter().map(|(name, _)| format!("the gradient of `{name}`")));
        let inputs = eager.mutated.iter().map(|&at| format!("the mutated input `{}`", self.case.inputs[at].0));
        let choices = eager.results[eager.visible()..].iter().enumerate().map(|(at, choice)| match choice.dtype {
            DType::Bool => format!("the model's mask {at}"),
            _ => format!("{CHOICE} {at}"),
        });
        outputs.chain(inputs).chain(choices).collect()
    }

    /// Runs the device. Its results come in the order of eager's.
    fn results(&mut self, inputs: &RunInputs, eager: &Evaluation) -> Result<Vec<HostTensor>, Stop> {
        let returned =
            self.link.run(&self.timeline.program, inputs)?.map_err(|Refusal(stage, why)| Stop(stage, why))?;
        let wanted = eager.outputs() + self.timeline.program.probes.len();
        if returned.outputs.len() != wanted {
            return Err(Stop(
                Outcome::Mismatch,
                format!("the device gave {} outputs, but eager gave {wanted}", returned.outputs.len()),
            ));
        }
        self.require_copyable(&returned.outputs, eager)?;
        let [mut results, mutated] =
            observe(self.case, inputs, &returned, &eager.mutated).map_err(|problem| match problem {
                Unusable::Malformed(why) => Stop(Outcome::Run, why),
                Unusable::StrayWrite(why) => Stop(Outcome::Mismatch, why),
            })?;
        results.splice(eager.outputs()..eager.outputs(), mutated);
        Ok(results)
    }

    /// With strides of 0, an output that fits in its buffer can still be too large to copy out of it.
    fn require_copyable(&self, outputs: &[TensorRef], eager: &Evaluation) -> Result<(), Stop> {
        let largest = eager.results.iter().map(|result| result.data.len()).fold(self.memory_limit, usize::max);
        let bytes = |output: &TensorRef| {
            output.sizes.iter().fold(output.dtype.bytes(), |bytes, &size| bytes.saturating_mul(size))
        };
        outputs.iter().position(|output| bytes(output) > largest).map_or(Ok(()), |at| {
            let why = format!("output {at} has shape {:?}, far larger than eager's", outputs[at].sizes);
            Err(Stop(Outcome::Mismatch, why))
        })
    }

    /// Rounding may have tipped a mask the other way on the device, or PyTorch leaves a choice open. So ask for the device's
    /// choices, judge them like any result, and judge the results of the first run against replays that follow them.
    fn judge_by_own_masks(
        &mut self,
        first: &Trial,
        inputs: &RunInputs,
        eager: &Evaluation,
        mismatch: Mismatch,
    ) -> Result<Verdict, Stop> {
        let message = mismatch.message.clone();
        let stands = |message| Verdict::Mismatch(Mismatch { message, ..mismatch });
        self.timeline.program.probes = eager.mask_calls.clone();
        let probed = self.results(inputs, eager);
        self.timeline.program.probes.clear();
        // A mismatch must not turn into a skip.
        if let Err(Stop(Outcome::Skipped, why)) = probed {
            let message = format!("{message}\nrounding may have tipped a mask, but asking for the masks is {why}");
            return Ok(stands(message));
        }
        let mut probed = probed?;
        let masks = probed.split_off(eager.visible());
        // The counters must be those of the case's own program.
        self.results(inputs, eager)?;
        let is_eagers = masks == eager.results[eager.visible()..] && eager.freedom != Freedom::Draws;
        if let Err(why) = if is_eagers { Err(None) } else { self.oracle.select_by(masks.clone())? } {
            let message = why.map_or(message, |why| format!("the device made a choice that PyTorch rules out: {why}"));
            return Ok(stands(message));
        }
        // Random numbers belong to the run that drew them.
        let got = [if eager.freedom == Freedom::Draws { &probed } else { first.got }, &masks].concat();
        Ok(match judge(&Trial { got: &got, eager_applies: false, ..*first }, &mut *self.oracle)? {
            Verdict::Mismatch(second) if second.message.starts_with(CHOICE) => {
                stands(format!("{message}\nno tie explains the device's indices"))
            }
            verdict => verdict,
        })
    }

    /// The known answers for gradients hold for cotangents of ones, so they take a run of their own.
    fn unmet_gradient(
        &mut self,
        name: &str,
        Placed { for_reference, for_device }: Placed,
    ) -> Result<Option<String>, Stop> {
        let eager = self.oracle.evaluate(&with_ones(name), self.timeline.current_program(), for_reference)?;
        let (eager, dims) = (eager.map_err(raised_by_eager)?, &for_device.dims);
        let got = self.results(&for_device, &eager)?;
        Ok(on_both_sides(&eager, &got, |side, results| answers::unmet_gradient(self.case, side, results, &eager, dims)))
    }
}

fn raised_by_eager(raised: Fault) -> Stop {
    Stop(Outcome::Reference, format!("eager raised an error: {raised}"))
}

fn on_both_sides(
    eager: &Evaluation,
    got: &[HostTensor],
    check: impl Fn(&str, &[HostTensor]) -> Option<String>,
) -> Option<String> {
    check("eager", &eager.results).or_else(|| check("the device", got))
}
