//! `--layers`: the error of a wrong model after each of its layers.

use tensorcert_program::{Line, Piece};
use tensorcert_reports::Layer;

use super::Engine;
use super::check::{self, Remarks};
use super::workers::Workers;
use crate::case::CaseRef;
use crate::draft::Draft;

/// More would take too much memory, and fill the report.
const MOST_LAYERS: usize = 300;

/// The model with a copy of each layer's result as its outputs, and their names.
/// A comment on a line of its own starts a layer. With none, each statement is one.
fn exposed(found: &CaseRef, engine: &Engine) -> Option<(Draft, Vec<String>)> {
    let case = found.read().with(&engine.config.overrides);
    let mut draft = Draft::of(found, &case).ok()?;
    let (text, numbers) = (case.model.lines().collect::<Vec<_>>(), draft.numbers());
    let heading = |origin: usize| {
        text[..origin].iter().enumerate().rev().find_map(|(at, line)| Some((at, line.trim().strip_prefix('#')?.trim())))
    };
    let is_tensor = |line: &Line| {
        let is_size = text[line.origin - 1].contains("sym_size");
        line.results.len() == 1 && !numbers.contains(&line.results[0]) && !is_size
    };
    let mut ends: Vec<(usize, usize, String)> = Vec::new();
    for (at, line) in draft.model.lines.iter().enumerate().filter(|(_, line)| is_tensor(line)) {
        let (layer, name) = match heading(line.origin) {
            Some((layer, name)) => (layer, format!("{name} ({})", line.results[0])),
            None => (text.len() + line.origin, format!("line {} ({})", line.origin, line.results[0])),
        };
        ends.pop_if(|(last, ..)| *last == layer);
        ends.push((layer, at, name));
    }
    let ends: Vec<_> = ends.iter().step_by(ends.len().div_ceil(MOST_LAYERS).max(1)).collect();
    draft.model.outputs = ends.iter().map(|(_, at, _)| format!("layer_{at}_")).collect();
    // A later line may write to the result.
    for (&&(_, at, _), copy) in ends.iter().zip(draft.model.outputs.clone()).rev() {
        let value = [Piece::Variable(draft.model.lines[at].results[0].clone()), Piece::Text(".clone()".to_owned())];
        draft.model.lines.insert(at + 1, Line::new(vec![copy], value.into()));
    }
    draft.tensors.iter_mut().for_each(|tensor| tensor.needs_gradient = false);
    Some((draft, ends.into_iter().map(|(.., name)| name.clone()).collect()))
}

impl Engine {
    /// There are none if the model is right once its layers are outputs.
    pub(super) fn layers(&self, workers: &mut Workers, case: &CaseRef, device: usize) -> Vec<Layer> {
        let Some((case, names)) = exposed(case, self).and_then(|(draft, names)| Some((draft.case().ok()?, names)))
        else {
            return Vec::new();
        };
        let (mut remarks, shared) = (Remarks::default(), workers.reference.shared_case.take());
        let _ = self.guarded(workers, |workers| check::run(self, workers, &case, device, &mut remarks));
        workers.reference.shared_case = shared;
        remarks.errors.into_iter().zip(names).map(|(layer, name)| Layer { name, ..layer }).collect()
    }
}
