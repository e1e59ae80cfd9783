//! Takes a case through the reference alone, and keeps all that a verdict may later ask for.

use std::collections::BTreeMap;
use std::io;

use rayon::prelude::*;
use tensorcert_program::{DType, HostTensor, Program, Relaxations, RunInputs};
use tensorcert_reports::Outcome;
use tensorcert_reports::{Output, StorageError};

use super::oracle::{Live, Oracle};
use super::timeline::{Inputs, Timeline, step_name};
use super::{Engine, Stop, check, second_run};
use crate::case::{Case, CaseRef, Step};
use crate::recording::{BundleWriter, Packing, Recording, Signs};
use crate::reference::{Evaluation, Freedom};
use crate::verdict::{Allowances, Envelope};

/// Of the elements of masks that rounding can tip, so many are each recorded the other way.
const MAX_TIPPED: usize = 8;

/// So many recordings are in memory at once.
const BATCH: usize = 32;

#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordingError {
    #[error("cannot record {id}: {why}")]
    Case { id: String, why: String },
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl Engine {
    /// Writes a bundle. `relaxations` are the sets that a device may declare, besides none.
    pub(crate) fn record_all(
        &self,
        cases: &[CaseRef],
        relaxations: &[Relaxations],
        packing: Packing,
        output: &Output,
    ) -> Result<(), RecordingError> {
        let mut failure = None;
        let written = output.write(|file| {
            let mut bundle = BundleWriter::new(file, self.torch_version.clone(), self.config.seed, packing);
            for batch in cases.chunks(BATCH) {
                let recordings = batch.par_iter().with_max_len(1).map(|case| self.record(case, relaxations));
                let recordings: Result<Vec<_>, _> = recordings.collect();
                let recordings = recordings.map_err(|error| io::Error::other(failure.insert(error).to_string()))?;
                batch.iter().zip(&recordings).try_for_each(|(case, recording)| bundle.add(case, recording))?;
            }
            bundle.finish()
        });
        failure.map_or(written.map_err(Into::into), Err)
    }

    fn record(&self, case: &CaseRef, relaxations: &[Relaxations]) -> Result<Recording, RecordingError> {
        let recorded = self.with_workers(case, |workers| {
            record(
                self,
                &mut Live::new(self, &mut workers.reference, Relaxations::default()),
                &case.read(),
                relaxations,
            )
        });
        recorded.map_err(|Stop(_, why)| RecordingError::Case { id: case.id.clone(), why })
    }
}

fn record(engine: &Engine, live: &mut Live, case: &Case, relaxations: &[Relaxations]) -> Result<Recording, Stop> {
    check::require_memory(engine, case)?;
    let (mut recording, mut drawn) = (Recording::new(relaxations), BTreeMap::new());
    let mut keep = |name, make: &dyn Fn() -> HostTensor| Ok(drawn.entry(name).or_insert_with(make).clone());
    let mut timeline = Timeline::start(case, engine.config.seed, &mut keep)?;
    for (at, step) in case.steps.iter().enumerate() {
        let run = match step {
            Step::Run(run) => run,
            Step::Update(set, changes) => {
                timeline.update(at, *set, changes)?;
                continue;
            }
            Step::Swap => {
                timeline.swap();
                continue;
            }
        };
        let (name, Inputs { values, placed }) = (step_name(at), timeline.inputs(at, run)?);
        let mut recorder = Recorder { live, recording: &mut recording, relaxations, dims: &run.dims };
        if !case.expect.gradients.is_empty() {
            let inputs = placed.clone().with_cotangents_of_ones().for_reference();
            recorder.record(&check::with_ones(&name), timeline.current_program(), inputs)?;
        }
        match recorder.record(&name, timeline.current_program(), placed.for_reference())? {
            Some(eager) if second_run::step_of(case) == Some(at) => {
                timeline.follow(&eager);
                let other = timeline.other_inputs(at, run, &values)?.placed.for_reference();
                recorder.record(&second_run::name(at), timeline.current_program(), other)?;
            }
            Some(eager) => timeline.follow(&eager),
            None => {
                let control = recorder.live.control(&name, timeline.current_program(), placed.for_reference())?;
                let (program, inputs) = check::placed_control(control.clone());
                recorder.record_outline(&check::control_of(&name), program, inputs.for_reference())?;
                control.into_iter().for_each(|control| recording.add_control(&name, control));
            }
        }
    }
    recording.add_tensors(drawn);
    Ok(recording)
}

/// Records the runs of one step.
struct Recorder<'a, 'b> {
    live: &'a mut Live<'b>,
    recording: &'a mut Recording,
    relaxations: &'a [Relaxations],
    dims: &'a [usize],
}

impl Recorder<'_, '_> {
    fn record_outline(&mut self, name: &str, program: Program, inputs: RunInputs) -> Result<(), Stop> {
        let outline = self.live.outline(name, program, inputs, true)?;
        outline.into_iter().for_each(|outline| self.recording.add_outline(name, outline));
        Ok(())
    }

    /// `None` if eager raises an error.
    fn record(&mut self, name: &str, program: Program, inputs: RunInputs) -> Result<Option<Evaluation>, Stop> {
        self.record_outline(name, program.clone(), inputs.clone())?;
        let evaluation = self.live.evaluate(name, program, inputs)?;
        self.recording.add_evaluation(name, self.dims, &evaluation);
        let Ok(eager) = evaluation else { return Ok(None) };
        if eager.chance.is_some() {
            self.live.relaxations = Relaxations::default();
            self.live.spreads(&eager)?.iter().for_each(|spreads| self.recording.add_spreads(name, spreads));
        }
        if eager.chance.is_none() {
            self.record_signs(name, &eager)?;
        }
        record_envelopes(self.live, self.recording, name, &eager, self.relaxations).map(|()| Some(eager))
    }

    fn record_signs(&mut self, name: &str, eager: &Evaluation) -> Result<(), Stop> {
        let signs = Signs::of(eager, |choices| -> Result<_, Stop> {
            let Ok(()) = self.live.select_by(choices)? else { return Ok(None) };
            let envelopes = self.live.start(&eager.results)?.ok();
            Ok(envelopes.map(|envelopes| envelopes.iter().map(|envelope| envelope.truths().clone()).collect()))
        })?;
        signs.into_iter().for_each(|signs| self.recording.add_signs(name, signs));
        Ok(())
    }
}

fn record_envelopes(
    live: &mut Live,
    recording: &mut Recording,
    name: &str,
    eager: &Evaluation,
    relaxations: &[Relaxations],
) -> Result<(), Stop> {
    let own = &eager.results[eager.visible()..];
    let (mut selections, mut done) = (vec![own.to_vec()], 0);
    while let Some(masks) = selections.get(done).cloned() {
        live.select_by(masks.clone())?.map_err(|why| Stop(Outcome::Reference, why.unwrap_or_default()))?;
        for relaxations in [Relaxations::default()].iter().chain(relaxations) {
            live.relaxations = relaxations.clone();
            let mut envelopes = live.widest(&eager.results)?;
            // No device draws eager's numbers, so what rounding does to those is of no use.
            if let (Freedom::Draws, Ok(envelopes)) = (eager.freedom, &mut envelopes) {
                envelopes.truncate(eager.visible());
            }
            let is_first = done == 0 && relaxations.are_none();
            if let (true, false, Ok(envelopes)) = (is_first, matches!(eager.freedom, Freedom::Draws), &envelopes) {
                selections.extend(likely_masks(own, &envelopes[eager.visible()..]));
            }
            recording.add_envelopes(name, relaxations.clone(), (done, &masks), &envelopes, &eager.results);
        }
        done += 1;
    }
    Ok(())
}

/// What a right device may have in place of eager's masks: the truth's, or one element the other way.
fn likely_masks(own: &[HostTensor], envelopes: &[Envelope]) -> Vec<Vec<HostTensor>> {
    let open = envelopes
        .iter()
        .zip(own)
        .enumerate()
        .filter(|(_, (_, eager))| eager.dtype == DType::Bool)
        .flat_map(|(mask, (envelope, eager))| envelope.open_elements(eager).map(move |at| (mask, at)));
    let tipped = open.take(MAX_TIPPED).map(|(mask, at)| {
        let mut masks = own.to_vec();
        masks[mask].data[at] ^= 1;
        masks
    });
    let mut likely: Vec<Vec<HostTensor>> = tipped.collect();
    let truth = |(envelope, eager): (&Envelope, &HostTensor)| {
        if eager.dtype == DType::Bool { envelope.truths() } else { eager }.clone()
    };
    let truths: Vec<HostTensor> = envelopes.iter().zip(own).map(truth).collect();
    likely.extend((truths != own && !likely.contains(&truths)).then_some(truths));
    likely
}
