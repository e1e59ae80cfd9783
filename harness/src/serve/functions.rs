//! Functions that Python has traced: judged as cases, or saved as such.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value as Json;
use tensorcert_program::{Buffer, Relaxations};
use tensorcert_reports::{CaseResult, OutputKind};

use crate::backend::deviations_in;
use crate::deviations::PRACTICAL;
use crate::draft::{Data, Draft, DraftFiles, cases_written_in};
use crate::engine::Engine;
use crate::error::CommandError;
use crate::import::Traced;
use crate::yaml::{self, Node};

const SAVED: &str = "Written by tensorcert.save_case.";

const SAVED_CASES: OutputKind = OutputKind {
    name: "a file of cases that `save_case` wrote",
    recognizes: |path| {
        let is_saved = |case: &Node| case.get("about").and_then(Node::as_text) == Some(SAVED);
        cases_written_in(path).is_some_and(|cases| !cases.is_empty() && cases.iter().all(is_saved))
    },
};

/// The device is the caller, and runs the candidate whatever the model says.
#[derive(Deserialize)]
pub(super) struct Judging {
    reference: Traced,
    /// The kind of data that replaces that of the floating inputs.
    fill: Option<Fill>,
    deviations: Deviations,
    is_practical: bool,
    seed: u64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fill {
    Specials,
    Scales,
    Ties,
    Offset,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Deviations {
    File(PathBuf),
    /// The keys of such a file.
    Given(Json),
}

impl Fill {
    fn key(self) -> &'static str {
        match self {
            Fill::Specials => "fill: specials",
            Fill::Scales => "fill: scales",
            Fill::Ties => "fill: ties",
            Fill::Offset => "fill: offset",
        }
    }
}

impl Judging {
    fn relaxations(&self) -> Result<Relaxations, CommandError> {
        let declared = match &self.deviations {
            Deviations::File(path) => yaml::read_file(path, deviations_in)?,
            Deviations::Given(keys) => deviations_in(&Node::of_json(keys))
                .map_err(|problem| CommandError::Usage(format!("in `deviations`: {}", problem.message)))?,
        };
        Ok(if self.is_practical { declared.with(&PRACTICAL) } else { declared })
    }

    pub(super) fn judge(&self, engine: &mut Engine, buffers: &[Buffer]) -> Result<CaseResult, CommandError> {
        let mut draft = self.reference.draft(buffers).map_err(CommandError::Usage)?;
        return_the_written_buffers(&mut draft);
        for tensor in &mut draft.tensors {
            let is_floating = tensor.dtype.is_float() || tensor.dtype.is_complex();
            if let (Some(fill), true) = (self.fill, is_floating && !tensor.is_constant) {
                tensor.data = Data::Drawn(fill.key().to_owned());
            }
        }
        engine.declare(0, self.relaxations()?);
        engine.reseed(self.seed);
        Ok(engine.try_case(&draft.case()?))
    }
}

/// A candidate keeps its state where the harness cannot put data. So each run starts from the same, and what it leaves in
/// a buffer is a further output. `candidate.py` knows such a buffer by the end of its name.
fn return_the_written_buffers(draft: &mut Draft<String>) {
    for tensor in draft.tensors.iter_mut().filter(|tensor| tensor.persists) {
        let before = format!("{}__before_the_call", tensor.name);
        let name = std::mem::replace(&mut tensor.name, before);
        (tensor.persists, tensor.is_constant) = (false, true);
        draft.model = format!("{name} = {}.clone()\n{}, {name}.detach().clone()", tensor.name, draft.model);
    }
}

pub(super) fn save(path: &Path, functions: &[Traced], buffers: &[Buffer]) -> Result<(), CommandError> {
    let files = DraftFiles::claim(path, SAVED_CASES, &[])?;
    let readable = |function: &Traced| {
        let draft = Draft { about: SAVED.to_owned(), ..function.draft(buffers).map_err(CommandError::Usage)? };
        draft.case()?;
        Ok(draft)
    };
    let drafts = functions.iter().map(readable).collect::<Result<Vec<_>, CommandError>>()?;
    Ok(Draft::save_all(&drafts, &files)?)
}
