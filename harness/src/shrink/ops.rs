//! Fewer outputs and fewer operations.

use std::collections::HashSet;
use std::ops::Range;

use tensorcert_program::Line;

use super::Shrinker;
use crate::draft::{Draft, Tensor};

fn results(lines: &[Line]) -> impl Iterator<Item = &String> {
    lines.iter().flat_map(|line| &line.results)
}

impl Draft {
    /// The tensors that have a mark, and all that is computed from one of them.
    fn descendants(&self, has_mark: impl Fn(&Tensor) -> bool) -> HashSet<&String> {
        let mut found: HashSet<&String> =
            self.tensors.iter().filter(|tensor| has_mark(tensor)).map(|tensor| &tensor.name).collect();
        for line in &self.model.lines {
            if line.operands().any(|name| found.contains(name)) {
                found.extend(&line.results);
            }
        }
        found
    }
}

impl Shrinker<'_> {
    pub(super) fn drop_outputs(&mut self) {
        let mut width = self.best.model.outputs.len();
        while width > 1 {
            width = width.div_ceil(2);
            let mut start = 0;
            while start < self.best.model.outputs.len() {
                let end = self.best.model.outputs.len().min(start + width);
                if !self.edit(|draft| drop(draft.model.outputs.drain(start..end))) {
                    start = end;
                }
            }
        }
    }

    /// The variables as tensors that hold what eager has computed for them by the end of this line.
    fn recorded(&self, names: Vec<String>, end: usize) -> Option<Vec<Tensor>> {
        if names.is_empty() {
            return Some(Vec::new());
        }
        let mut prefix = Draft { others: Vec::new(), ..self.best.clone() };
        prefix.model.lines.truncate(end);
        prefix.model.outputs = names.clone();
        prefix.tensors.iter_mut().for_each(|tensor| tensor.needs_gradient = false);
        let [values] = <[_; 1]>::try_from(self.engine.evaluate(&prefix.pruned().case().ok()?)?).ok()?;
        let (variable, tracked) = (
            self.best.descendants(|tensor| !tensor.is_constant),
            self.best.descendants(|tensor| tensor.needs_gradient),
        );
        let is_one_each = values.len() == names.len();
        let tensors = names.into_iter().zip(values).map(|(name, values)| {
            let (is_constant, needs_gradient) =
                (!variable.contains(&name), tracked.contains(&name) && values.dtype.is_inexact());
            let (extents, tensor) = (self.best.extents(&values.sizes), Tensor::given(name, values));
            Tensor {
                is_constant,
                needs_gradient,
                shape: if is_constant { tensor.shape.clone() } else { extents },
                ..tensor
            }
        });
        is_one_each.then(|| tensors.collect())
    }

    /// What later lines need of these becomes an input. What only these needed may become an output.
    fn drop_range(&mut self, range: Range<usize>) -> bool {
        let (mut draft, numbers) = (self.best.clone(), self.best.numbers());
        let holds_numbers =
            |line: &Line| !line.results.is_empty() && line.results.iter().all(|name| numbers.contains(name));
        let (kept, dropped): (Vec<Line>, Vec<Line>) =
            draft.model.lines[range.clone()].iter().cloned().partition(holds_numbers);
        draft.model.lines.splice(range.clone(), kept);
        draft.model.outputs.retain(|name| !results(&dropped).any(|result| result == name));
        let read: HashSet<&String> = dropped.iter().flat_map(Line::operands).collect();
        let exposed = results(&self.best.model.lines[..range.start])
            .filter(|name| read.contains(name) && !numbers.contains(*name));
        let exposed: Vec<String> = exposed.filter(|name| !draft.model.outputs.contains(name)).cloned().collect();
        let mut with_exposed = draft.clone();
        with_exposed.model.outputs.extend(exposed.iter().cloned());
        // A model that only writes to an input must still return something.
        if with_exposed.model.outputs.is_empty() {
            with_exposed.model.outputs.extend(draft.tensors.first().map(|tensor| tensor.name.clone()));
        }
        let has_two = with_exposed.model.outputs != draft.model.outputs;
        [Some(draft), has_two.then_some(with_exposed)].into_iter().flatten().any(|draft| {
            let mut draft = Draft { dims: draft.dims.clone(), ..draft.pruned() };
            let used: HashSet<&String> = draft.model.lines.iter().flat_map(Line::operands).collect();
            let needed = results(&dropped).filter(|name| used.contains(name)).cloned().collect();
            let tensors =
                (!draft.model.outputs.is_empty() && !self.must_stop()).then(|| self.recorded(needed, range.end));
            tensors.flatten().is_some_and(|tensors| {
                draft.tensors.extend(tensors);
                self.offer(draft)
            })
        })
    }

    /// In runs that halve, each from the end back.
    pub(super) fn drop_lines(&mut self) {
        let mut width = self.best.model.lines.len().max(2);
        while width > 1 && !self.must_stop() {
            width = width.min(self.best.model.lines.len().max(2)).div_ceil(2);
            let mut end = self.best.model.lines.len();
            while end > 0 {
                let start = end.saturating_sub(width);
                self.drop_range(start..end);
                end = start.min(self.best.model.lines.len());
            }
        }
    }

    /// Puts an operand in the place of a result.
    pub(super) fn bypass_lines(&mut self) {
        for line in self.best.model.lines.clone().into_iter().rev() {
            let [result] = &line.results[..] else { continue };
            let Some(now) = self.best.model.lines.iter().find(|own| own.results == line.results).cloned() else {
                continue;
            };
            let _ = now.operands().any(|operand| {
                self.edit(|draft| {
                    draft.model.lines.retain(|own| own.results != line.results);
                    draft.rename(result, operand);
                })
            });
        }
    }
}
