//! Keeps JUnit within GitLab's limits of 30 MB a file and 100 MB a job.

use super::{attribute, body};
use crate::text::{shortened, summary};
use crate::{CaseResult, Outcome};

/// These leave room for the suites' own text.
const FILE_BYTES: usize = 27_000_000;
const JOB_BYTES: usize = 88_000_000;
const SUMMARY_BYTES: usize = 400;
const DETAIL_BYTES: usize = 4000;

/// One result, with as much text as there is room for.
pub(super) struct Entry<'a> {
    pub case: &'a CaseResult,
    pub summary: String,
    pub details: String,
}

fn attribute_bytes(text: &str) -> usize {
    let text = attribute(text);
    text.len() + 5 * text.matches(['<', '>', '&', '"', '\'']).count()
}

impl Entry<'_> {
    /// No less than it takes.
    fn bytes(&self) -> usize {
        let case = self.case;
        let markup = if case.outcome == Outcome::Pass { 80 } else { 160 };
        let attributes = [&case.id, &case.device, case.family(), &case.path, &self.summary].map(attribute_bytes);
        markup + attributes.iter().sum::<usize>() + self.details.len()
    }
}

/// The entries of each file. Every result keeps its entry; later failures lose their details, and then all their summaries.
pub(super) fn files<'a>(cases: &'a [CaseResult]) -> Vec<Vec<Entry<'a>>> {
    let entry = |case: &'a CaseResult| Entry {
        case,
        summary: attribute(&summary(&case.message, SUMMARY_BYTES)),
        details: String::new(),
    };
    let mut entries: Vec<Entry> = cases.iter().map(entry).collect();
    let total = |entries: &[Entry]| entries.iter().map(Entry::bytes).sum::<usize>();
    if total(&entries) > JOB_BYTES {
        entries.iter_mut().for_each(|entry| entry.summary.clear());
    }
    // One file is what most pipelines name, so details alone do not make a second.
    let bare = total(&entries);
    let mut room = if bare < FILE_BYTES - 1_000_000 { FILE_BYTES } else { JOB_BYTES }.saturating_sub(bare);
    for entry in entries.iter_mut().filter(|entry| entry.case.outcome.is_failure()) {
        let details = body(&shortened(&entry.case.details(), DETAIL_BYTES));
        if let Some(left) = room.checked_sub(details.len()) {
            (entry.details, room) = (details, left);
        }
    }
    let (mut files, mut bytes) = (vec![Vec::new()], 0);
    for entry in entries {
        bytes += entry.bytes();
        if bytes > FILE_BYTES {
            files.push(Vec::new());
            bytes = entry.bytes();
        }
        files.last_mut().expect("there is a first").push(entry);
    }
    files
}
