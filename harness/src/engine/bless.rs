//! `--bless`: rewrites the snapshots that differ, before the run proper checks the files as they then are.
//!
//! A matrix or an alias makes several cases share one written snapshot. It is rewritten only if all of them,
//! selected or not, have the right numbers and give the same text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::Ordering;

use tensorcert_reports::{CaseResult, Outcome};

use super::{Engine, Stop, check};
use crate::case::{CaseRef, Selection, Suite};

/// What became of the snapshots that differed.
#[derive(Default)]
pub(crate) struct Blessing {
    /// A line for each snapshot that was rewritten.
    pub rewritten: Vec<String>,
    /// By the case's id.
    refusals: HashMap<String, Vec<String>>,
}

/// A case's listings by stage, or why they must not be blessed.
type Stages = Result<BTreeMap<String, String>, String>;

impl Blessing {
    /// Afterwards `selected` holds the cases as they are now written.
    pub(crate) fn of(engine: &Engine, selected: &mut [CaseRef]) -> Blessing {
        let mut blessing = Blessing::default();
        selected.chunk_by_mut(|a, b| a.path() == b.path()).for_each(|cases| blessing.bless_file(engine, cases));
        blessing
    }

    /// Tells a failed case why its snapshots were left.
    pub(crate) fn annotate(&self, mut result: CaseResult) -> CaseResult {
        let refusals = self.refusals.get(&result.id).filter(|_| result.outcome.is_failure());
        refusals.into_iter().flatten().for_each(|refusal| result.message += &format!("\n{refusal}"));
        result
    }

    fn bless_file(&mut self, engine: &Engine, selected: &mut [CaseRef]) {
        if selected.iter().all(|case| case.read().expect.graph.is_empty()) {
            return;
        }
        let (path, mut editor) = (selected[0].path().to_owned(), selected[0].file_editor());
        let all = cases_of(&path);
        let ids: HashSet<&str> = selected.iter().map(|case| case.id.as_str()).collect();
        // By where a snapshot is written: each case that has it, with its place among that case's snapshots.
        let mut sharers: BTreeMap<_, Vec<(usize, usize)>> = BTreeMap::new();
        for (at, case) in all.iter().enumerate() {
            for (place, snapshot) in case.read().expect.graph.iter().enumerate() {
                sharers.entry((snapshot.key.line, snapshot.key.column)).or_default().push((at, place));
            }
        }
        sharers.retain(|_, sharers| sharers.iter().any(|&(at, _)| ids.contains(all[at].id.as_str())));

        let mut stages: HashMap<usize, Stages> = HashMap::new();
        let mut edited = Vec::new();
        // From the end, so that no edit moves a snapshot that is still to come.
        for sharers in sharers.values().rev() {
            let (mut texts, mut stale, mut obstacle) = (Vec::new(), None, None);
            for &(at, place) in sharers {
                let (id, mut case) = (&all[at].id, all[at].read());
                let listed = stages.entry(at).or_insert_with(|| trusted_stages(engine, &all[at]));
                let snapshot = case.expect.graph.swap_remove(place);
                match listed.as_ref().map(|listed| listed.get(&snapshot.stage)) {
                    Ok(None) => {}
                    Ok(Some(text)) => {
                        texts.push((id, text.clone()));
                        stale = stale.or(snapshot.difference(text).map(|_| snapshot));
                    }
                    Err(why) => obstacle = Some(format!("{id} shares it, and {why}")),
                }
            }
            let Some(snapshot) = stale else { continue };
            let (first, text) = &texts[0];
            let other = texts.iter().find(|(_, other)| other != text);
            let disagreement = other.map(|(id, _)| format!("{first} and {id} share it, and give different texts"));
            let mut rewrite = || editor.as_mut().map_err(|error| error.clone())?.set_block(snapshot.key, text);
            let edit = obstacle.or(disagreement).map_or_else(|| rewrite().map_err(|error| error.to_string()), Err);
            edited.push((snapshot.stage, first.to_owned(), sharers, edit));
        }

        let is_changed = edited.iter().any(|(.., edit)| edit.is_ok());
        let saved = if is_changed { editor.and_then(|editor| editor.save()) } else { Ok(()) };
        for (stage, id, sharers, edit) in edited.into_iter().rev() {
            match edit.and(saved.clone().map_err(|error| error.to_string())) {
                Ok(()) => self.rewritten.push(format!("blessed the snapshot `{stage}` of {id} in {}", path.display())),
                Err(why) => sharers.iter().for_each(|&(at, _)| {
                    let refusal = format!("--bless cannot rewrite the snapshot `{stage}`: {why}");
                    self.refusals.entry(all[at].id.clone()).or_default().push(refusal);
                }),
            }
        }
        if is_changed {
            // By order, because the id of a case that takes its snapshot from the matrix changes with it.
            let now: HashMap<&String, CaseRef> = all.iter().map(|case| &case.id).zip(cases_of(&path)).collect();
            selected.iter_mut().for_each(|case| *case = now.get(&case.id).unwrap_or(case).clone());
        }
    }
}

fn cases_of(path: &Path) -> Vec<CaseRef> {
    Suite::load(&[path.to_owned()], &Selection::default()).cases
}

/// Runs the case on every device. One that skips it has no say.
fn trusted_stages(engine: &Engine, case: &CaseRef) -> Stages {
    let mut stages = BTreeMap::new();
    for device in 0..engine.devices().len() {
        let facts = match engine.interrupted.load(Ordering::Relaxed) {
            true => Err(Stop::interrupted()),
            false => engine.with_workers(case, |workers| {
                check::run(engine, workers, case, device, &mut check::Remarks::default())
            }),
        };
        match facts {
            Ok(facts) => stages.extend(facts.listings.graph),
            Err(Stop(Outcome::Skipped, _)) => {}
            Err(Stop(outcome, _)) => return Err(format!("its outcome is `{}`", outcome.name())),
        }
    }
    Ok(stages)
}
