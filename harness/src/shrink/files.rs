//! What is written of a shrunk case: the case, its tensors and its script.

use std::path::Path;

use tensorcert_reports::{CaseResult, Output, OutputKind, shortened, start_of};

use crate::draft::{DraftFiles, only_case_in};
use crate::pattern::Pattern;
use crate::yaml::Node;

const CASE: OutputKind = OutputKind {
    name: "a shrunk case",
    recognizes: |path| {
        let is_ours = |about: &str| Pattern::new("On * at seed *, *").matches(about);
        only_case_in(path).is_some_and(|case| case.get("about").and_then(Node::as_text).is_some_and(is_ours))
    },
};
const SCRIPT: OutputKind = OutputKind {
    name: "a shrunk case's script",
    recognizes: |path| Pattern::new("# On *\nDYNAMIC = *\ndef model(*").matches(&start_of(path)),
};

pub(crate) struct ShrunkFiles {
    pub case: DraftFiles,
    pub script: Output,
}

impl ShrunkFiles {
    pub(crate) fn claim(path: &Path, inputs: &[&Path]) -> Result<ShrunkFiles, String> {
        Ok(ShrunkFiles {
            case: DraftFiles::claim(path, CASE, inputs)?,
            script: Output::claim(&path.with_extension("py"), SCRIPT, inputs)?,
        })
    }
}

/// The `about` of a shrunk case, by which its file is known again.
pub(crate) fn about(result: &CaseResult, seed: u64) -> String {
    let cause = result.message.lines().next().unwrap_or_default();
    format!("On {} at seed {seed}, {}: {}", result.device, result.outcome.name(), shortened(cause, 240))
}
