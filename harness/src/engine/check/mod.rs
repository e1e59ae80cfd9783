//! Takes one case through the reference, a device and the verdict, step by step.

mod answers;
mod chance;
mod choices;
mod explanation;
mod observation;
mod pieces;
mod refusal;
mod weakness;

use tensorcert_program::{DType, Fault, Outline, Place, Program, Relaxations, RunInputs};
use tensorcert_reports::{Accuracy, Cause, CauseKind, Evidence, Layer, Measurement, Outcome, Severity, Timing};

use self::observation::Observed;
pub(super) use self::refusal::{control_of, placed_control};
use self::weakness::Watched;
use super::facts::Facts;
use super::link::{Link, Refusal, needs_its_own_model};
use super::operators::first_outline;
use super::oracle::Oracle;
use super::source::Source;
use super::timeline::{Inputs, Timeline, step_name};
use super::workers::Workers;
use super::{Config, Engine, RunData, Stop, ToleranceMode, second_run};
use crate::backend::protocol::{Released, Request};
use crate::backend::{Description, HostTensor, Listings, MemoryPromises, Placement};
use crate::case::{Case, CaseRef, Requires, Run, Step, Tolerance};
use crate::placed::{Placed, Value};
use crate::reference::Evaluation;
use crate::verdict::{Bound, Fingerprint, Mismatch, Verdict, worse};

const OLD_BUNDLE: &str = "not checked: a bundle of version 1 has no second run, and knows neither where results lie in \
    memory nor how random ones are spread; record it again";

/// What stands beside an outcome, whichever it is.
#[derive(Default)]
pub(super) struct Remarks {
    pub notes: Vec<String>,
    /// Those among them that are the backend's own.
    pub backends_notes: Vec<String>,
    /// `None` unless the case reached the device.
    pub placement: Option<Placement>,
    /// The worst of its runs.
    pub accuracy: Option<Accuracy>,
    pub evidence: Option<Box<Evidence>>,
    pub severity: Severity,
    pub cause: Option<Cause>,
    pub measurements: Vec<Measurement>,
    /// Of each result of the run that is wrong.
    pub errors: Vec<Layer>,
    pub timing: Option<Timing>,
    /// Whether many a wrong device would pass too. A note says why.
    pub proves_little: bool,
    pub was_unreached: bool,
    /// Whether the model is to be kept for other cases, if this one passes, or the backend turns it down.
    pub shares_its_model: bool,
    /// If it is `Some`, it gets the operators of the first output that is wrong, and no cause is searched for.
    pub first_wrong_step: Option<Vec<String>>,
    /// If it is `Some`, it gets the data of each run.
    pub runs: Option<Vec<RunData>>,
}

impl Remarks {
    pub(super) fn include(&mut self, released: &Released) {
        self.backends_notes = released.notes.clone();
        self.notes.extend(released.notes.clone());
        self.placement = Some(released.placement.clone());
    }

    /// Several runs may have the same to say.
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn note_weakness(&mut self, why: &str) {
        self.proves_little = true;
        self.note(format!("the case proves little: {why}"));
    }
}

/// Gives the facts of a case whose numbers are right.
pub(super) fn run(
    engine: &Engine,
    workers: &mut Workers,
    found: &CaseRef,
    device: usize,
    remarks: &mut Remarks,
) -> Result<Facts, Stop> {
    let (config, case) = (&engine.config, &found.read().with(&engine.config.overrides));
    require(&case.requires, config.devices[device].name, &engine.descriptions[device])?;
    let bound = match (&case.tolerance, config.tolerance) {
        (&Some(Tolerance { rtol, atol, ref reason }), _) => {
            remarks.note(format!("judged by its own tolerance, rtol {rtol} and atol {atol}: {reason}"));
            Bound::Fixed { rtol, atol }
        }
        (None, ToleranceMode::Derived) => Bound::Derived,
        (None, ToleranceMode::Torch) => Bound::Torch,
    };
    require_memory(engine, case)?;
    let source = Source::of(found)?;
    let mut tensors = |name, make: &dyn Fn() -> _| source.tensor(name, make);
    let mut timeline = Timeline::start(case, config.seed, &mut tensors)?;
    let mut oracle = source.oracle(engine, &mut workers.reference, engine.descriptions[device].relaxations.clone());
    let needs_outlines = config.devices[device].may_trace();
    let mut link = Link::new(engine, &mut workers.devices[device], device);
    if config.settings.compile_only {
        if needs_outlines {
            timeline.program.outline = first_outline(case, &mut timeline, &mut *oracle, true)?;
        }
        return Err(match link.compile_only(timeline.program)?.map(|found| remarks.notes.extend(found)) {
            Ok(()) => Stop(Outcome::Skipped, "compiled, but not run, under --compile-only".to_owned()),
            Err(_) if case.expect.error.is_some() => {
                Stop(Outcome::Skipped, "refused as invalid, and not run, under --compile-only".to_owned())
            }
            Err(Refusal(stage, why)) => Stop(stage, why),
        });
    }
    let mut check = Check {
        link,
        oracle,
        needs_outlines,
        case,
        timeline,
        found,
        config,
        relaxations: &engine.descriptions[device].relaxations,
        known_choices: None,
        bound,
        promises: engine.descriptions[device].memory,
        remarks,
        unmet: None,
        watched: None,
        last_run: None,
        has_noted_strides: false,
        control: None,
        has_state: false,
    };
    let verdict = (0..case.steps.len()).try_for_each(|step| check.step(step));
    let verdict = verdict.and_then(|()| if config.is_timing { check.time() } else { Ok(()) });
    let is_reusable = verdict.is_ok() && check.unmet.is_none() && !check.has_state;
    let is_turned_down = matches!(verdict, Err(Stop(Outcome::Skipped | Outcome::Compile, _)))
        && check.link.holds_a_model_that_never_ran();
    if check.link.is_borrowed || (check.remarks.shares_its_model && (is_reusable || is_turned_down)) {
        check.link.keep();
        check.note_weak_results();
        return verdict.and_then(|()| is_reusable.then(Facts::default).ok_or_else(needs_its_own_model));
    }
    let released = check.link.release();
    if check.link.was_asked {
        check.remarks.include(released.as_ref().unwrap_or(&Released::default()));
    }
    let released = verdict.and(released).and_then(|released| check.require_control().map(|()| released));
    check.remarks.was_unreached = check.link.was_unreached;
    let released = released?;
    check.note_weak_results();
    // A mismatch at any size comes before an unmet expectation.
    if let Some(why) = check.unmet {
        return Err(Stop(Outcome::Expectation, why));
    }
    let expects_text = !case.expect.graph.is_empty() || !case.expect.code.is_empty();
    let listings = if expects_text { check.link.list(&check.timeline.program)? } else { Listings::default() };
    let facts = Facts { counters: released.counters, listings };
    let is_builtin = config.devices[device].is_builtin();
    check.remarks.notes.extend(facts.unchecked(case, &released.placement, is_builtin));
    Ok(facts)
}

pub(super) fn require_memory(engine: &Engine, case: &Case) -> Result<(), Stop> {
    let (bytes, limit) = (case.bytes(), engine.config.memory_limit);
    let too_large =
        || Stop(Outcome::Memory, format!("the case's tensors take {bytes} bytes, past the memory limit of {limit}"));
    if bytes > limit as u128 { Err(too_large()) } else { engine.room.require_for(case) }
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
    /// Whether the device may take the model as calls.
    needs_outlines: bool,
    timeline: Timeline<'a>,
    found: &'a CaseRef,
    config: &'a Config,
    /// Those that the device declares.
    relaxations: &'a Relaxations,
    /// What the device chose in the run in hand, once it has been asked.
    known_choices: Option<Result<Vec<HostTensor>, String>>,
    bound: Bound,
    promises: MemoryPromises,
    remarks: &'a mut Remarks,
    /// The first expectation that did not hold.
    unmet: Option<String>,
    /// `None` before the first run.
    watched: Option<Vec<Watched>>,
    /// What the device last returned, and where eager had that.
    last_run: Option<(Vec<Fingerprint>, Vec<Place>)>,
    has_noted_strides: bool,
    /// What the device must accept, for its refusal of the case to count.
    control: Option<(Program, RunInputs)>,
    /// Whether a run may leave a trace in the model, by drawing or by writing to a constant.
    has_state: bool,
}

/// Which of a step's two runs is meant.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    First,
    Second,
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

    fn outline(&mut self, name: &str, program: &Program, inputs: &Placed) -> Result<Option<Outline>, Stop> {
        if self.needs_outlines {
            self.oracle.outline(name, program.clone(), inputs.for_reference(), true)
        } else {
            Ok(None)
        }
    }

    /// The inner error is one that eager raised.
    fn evaluate(&mut self, name: &str, inputs: &Placed) -> Result<Result<Evaluation, Fault>, Stop> {
        let program = self.timeline.current_program();
        self.timeline.program.outline = self.outline(name, &program, inputs)?;
        let evaluated = self.oracle.evaluate(name, program, inputs.for_reference())?;
        if let (Some(runs), true) = (&mut self.remarks.runs, evaluated.is_ok() || self.case.expect.error.is_some()) {
            let outputs = evaluated.iter().flat_map(|eager| &eager.results[..eager.returned_by(self.case)]);
            runs.push(RunData {
                inputs: inputs.for_reference(),
                constants: self.timeline.constants().into_iter().cloned().collect(),
                output_counts: outputs.map(HostTensor::element_count).collect(),
            });
        }
        Ok(evaluated)
    }

    fn run(&mut self, step: usize, run: &Run) -> Result<(), Stop> {
        let (name, inputs) = (step_name(step), self.timeline.inputs(step, run)?);
        let evaluated = self.evaluate(&name, &inputs.placed)?;
        if let Some(text) = &self.case.expect.error {
            return self.require_refusal(&name, &inputs.placed, text, evaluated.err());
        }
        let eager = evaluated.map_err(raised_by_eager)?;
        let observed = self.judged_run(&inputs.placed, &eager, Turn::First)?;
        let unmet = self.unmet_answer(&name, run, &inputs.placed, &eager, &observed)?;
        self.unmet = self.unmet.take().or(unmet.map(|why| self.placed(step, run, why)));
        self.timeline.follow(&eager);
        if eager.footprint.is_none() {
            self.remarks.note(OLD_BUNDLE.to_owned());
        } else if second_run::step_of(self.case) == Some(step) {
            drop((eager, observed, inputs.placed));
            let second = self.run_again(step, run, inputs.values);
            second.map_err(|Stop(outcome, why)| Stop(outcome, format!("in a second run: {why}")))?;
        }
        Ok(())
    }

    fn run_again(&mut self, step: usize, run: &Run, first: Vec<Value>) -> Result<(), Stop> {
        let Inputs { values, placed } = self.timeline.other_inputs(step, run, &first)?;
        let differs = values != first;
        drop(values);
        let (inputs, eager, is_other) = match self.evaluate(&second_run::name(step), &placed)? {
            Ok(eager) => (placed, eager, differs),
            // The model asks more of its data than the case can say.
            Err(_) => {
                let placed = self.timeline.placed(&first, run)?;
                let eager = self.evaluate(&step_name(step), &placed)?.map_err(raised_by_eager)?;
                (placed, eager, false)
            }
        };
        let has_data =
            first.into_iter().any(|value| matches!(value, Value::Tensor(tensor, _) if !tensor.data.is_empty()));
        if !is_other && has_data {
            self.remarks
                .note("its second run had the same data, because no other was found that eager takes".to_owned());
        }
        self.judged_run(&inputs, &eager, Turn::Second).map(drop)
    }

    /// Runs the device on the inputs of the last evaluation, and fails unless its numbers and its memory are right.
    fn judged_run(&mut self, inputs: &Placed, eager: &Evaluation, turn: Turn) -> Result<Observed, Stop> {
        let observed = self.observe(inputs, eager)?;
        self.known_choices = None;
        self.has_state |=
            eager.chance.is_some() || eager.footprint.as_ref().is_none_or(|own| !own.written_constants.is_empty());
        if self.config.measures {
            self.measure(&observed.results, inputs, eager)?;
        }
        let verdict = match &eager.chance {
            Some(chance) => self.judge_random(&observed.results, inputs, eager, chance, turn)?,
            None => match self.pass_in_pieces(&observed.results, inputs, eager)? {
                Some(pass) => pass,
                None => self.judge_following_choices(&observed.results, inputs, eager)?,
            },
        };
        match verdict {
            Verdict::Mismatch(mismatch) => {
                let Mismatch { message, evidence, errors, severity, .. } =
                    self.explained(mismatch, &observed.results, inputs, eager);
                self.remarks.severity = severity;
                (self.remarks.evidence, self.remarks.errors) = (evidence, errors);
                return Err(Stop(Outcome::Mismatch, message));
            }
            Verdict::Pass { warning, accuracy } => {
                self.remarks.accuracy = self.remarks.accuracy.into_iter().chain(accuracy).reduce(worse);
                let relies_on_the_intervals =
                    turn == Turn::First && !self.case.has_tag("degenerate") && !self.has_known_values();
                warning.iter().filter(|_| relies_on_the_intervals).for_each(|why| self.remarks.note_weakness(why));
            }
        }
        if let Some(how) = observed.misbehaviour {
            self.remarks.cause = Some(Cause::new(CauseKind::Memory, &how));
            return Err(Stop(Outcome::Mismatch, how));
        }
        eager.notes.iter().for_each(|note| self.remarks.note(note.clone()));
        self.watch_results(eager);
        Ok(observed)
    }

    /// At the largest sizes that the case runs at.
    fn time(&mut self) -> Result<(), Stop> {
        let size = |run: &Run| run.dims.iter().fold(1_usize, |product, &size| product.saturating_mul(size));
        let largest = self.case.run_steps().max_by_key(|(_, run)| size(run));
        let (Some((step, run)), None) = (largest, &self.case.expect.error) else { return Ok(()) };
        let inputs = self.timeline.inputs(step, run)?.placed;
        let runs = self.link.time(inputs.for_device.clone())?;
        self.evaluate("timed", &inputs)?.map_err(raised_by_eager)?;
        let until_first_result = self.link.until_first_result.unwrap_or_default().as_secs_f64();
        self.remarks.timing = Timing::of(until_first_result, runs, self.oracle.time()?);
        Ok(())
    }

    fn labels(&self, eager: &Evaluation) -> Vec<String> {
        let outputs = (0..eager.returned_by(self.case)).map(|at| format!("output {at}"));
        let outputs = outputs.chain(self.case.tracked.iter().map(|(name, _)| format!("the gradient of `{name}`")));
        let inputs = eager.mutated.iter().map(|&at| format!("the mutated input `{}`", self.case.inputs[at].0));
        let choices = eager.results[eager.visible()..].iter().enumerate().map(|(at, choice)| match choice.dtype {
            DType::Bool => format!("the model's mask {at}"),
            _ => format!("the model's choice {at}"),
        });
        outputs.chain(inputs).chain(choices).collect()
    }
}

impl Evaluation {
    /// How many outputs the model itself returns. The gradients follow them.
    fn returned_by(&self, case: &Case) -> usize {
        self.outputs() - case.tracked.len()
    }
}

fn raised_by_eager(raised: Fault) -> Stop {
    Stop(Outcome::Reference, format!("eager raised an error: {raised}"))
}
