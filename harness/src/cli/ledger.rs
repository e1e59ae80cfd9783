//! The results of a run so far, in memory and in its journal.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use tensorcert_reports::{CaseResult, Outcome};

use super::print;
use crate::case::Suite;
use crate::engine::Engine;
use crate::journal::{Header, Journal, blames_a_full_disk};

/// Later failures keep their symptom, and not their elements. That bounds the memory and the reports of a hopeless run.
const FAILURES_WITH_ELEMENTS: usize = 5000;

/// One case's results, by device.
pub(super) type Row = Vec<Option<CaseResult>>;

pub(super) struct Ledger {
    rows: Vec<Mutex<Row>>,
    journal: Journal,
    with_elements: AtomicUsize,
    /// Why results can no longer be kept.
    pub trouble: OnceLock<String>,
}

/// Another build may judge otherwise, whatever its version says.
pub(super) fn build_hash() -> String {
    let hash = || {
        blake3::Hasher::new()
            .update_reader(std::fs::File::open(std::env::current_exe()?)?)
            .map(|hasher| hasher.finalize())
    };
    hash().map_or_else(|_| env!("CARGO_PKG_VERSION").to_owned(), |hash| hash.to_string())
}

impl Ledger {
    pub(super) fn open(
        suite: &Suite,
        engine: &Engine,
        path: &Path,
        header: &Header,
        resumes: bool,
    ) -> Result<Ledger, String> {
        let mut rows: Vec<Row> = vec![vec![None; engine.devices().len()]; suite.cases.len()];
        let mut journal = None;
        if resumes {
            let places: HashMap<&str, usize> = suite.cases.iter().map(|case| case.id.as_str()).zip(0..).collect();
            journal = Journal::resume(path, header, |result| {
                let device = engine.devices().iter().position(|device| device.name == result.device);
                if let Some((&case, device)) = places.get(result.id.as_str()).zip(device) {
                    rows[case][device] = Some(result);
                }
            })?;
            let kept = || rows.iter().flatten().flatten();
            kept().for_each(|result| engine.brakes.count(result.outcome));
            print(&match journal {
                Some(_) => format!(
                    "resumed from {}: {} of {} results",
                    path.display(),
                    kept().count(),
                    rows.iter().flatten().count()
                ),
                None => format!("notice: there is nothing to resume in {}, so every case runs", path.display()),
            });
        }
        let with_elements = rows.iter().flatten().flatten().filter(|result| result.evidence.is_some()).count();
        Ok(Ledger {
            rows: rows.into_iter().map(Mutex::new).collect(),
            journal: journal.map_or_else(|| Journal::start(path, header), Ok)?,
            with_elements: with_elements.into(),
            trouble: OnceLock::new(),
        })
    }

    pub(super) fn row(&self, case: usize) -> MutexGuard<'_, Row> {
        self.rows[case].lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Writes it to the journal. If the disk is full, the run stops, so that it can be resumed.
    pub(super) fn admit(&self, engine: &Engine, mut result: CaseResult) -> CaseResult {
        let is_one_too_many = || self.with_elements.fetch_add(1, Ordering::Relaxed) >= FAILURES_WITH_ELEMENTS;
        if let Some(evidence) = result.evidence.as_mut().filter(|_| is_one_too_many()) {
            (evidence.worst, evidence.map, evidence.histogram) = Default::default();
        }
        let mut trouble = None;
        if blames_a_full_disk(&result) {
            trouble = Some("a disk is full".to_owned());
            (result.outcome, result.message) = (Outcome::NotRun, format!("a disk is full: {}", result.message));
        }
        if let Some(why) = trouble.or(self.journal.add(&result).err()) {
            let why = self.trouble.get_or_init(|| format!("{why}; make room, and run again with --resume"));
            engine.brakes.halt(why.clone());
        }
        result
    }

    pub(super) fn take_all(&self) -> Vec<CaseResult> {
        (0..self.rows.len()).flat_map(|case| std::mem::take(&mut *self.row(case))).flatten().collect()
    }
}
