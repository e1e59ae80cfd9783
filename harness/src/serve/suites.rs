//! Case files as pytest takes them: listed one at a time, and then run a case at a time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use tensorcert_reports::CaseResult;

use crate::case::{Selection, Suite};
use crate::engine::Engine;
use crate::error::CommandError;
use crate::expectations::{Expectations, Search};

#[derive(Default)]
pub(super) struct Suites {
    files: HashMap<PathBuf, Suite>,
    /// For each file, those of the one device.
    expectations: HashMap<PathBuf, Expectations>,
}

fn loaded<'a>(files: &'a mut HashMap<PathBuf, Suite>, path: &Path) -> &'a Suite {
    files.entry(path.to_owned()).or_insert_with(|| Suite::load(&[path.to_owned()], &Selection::default()))
}

impl Suites {
    pub(super) fn list(&mut self, path: &Path) -> Json {
        let suite = loaded(&mut self.files, path);
        let cases =
            suite.cases.iter().map(|case| json!({"id": case.id, "tags": case.tags, "line": case.position().line}));
        json!({
            "cases": cases.collect::<Vec<_>>(),
            "errors": suite.errors.iter().map(ToString::to_string).collect::<Vec<_>>(),
        })
    }

    pub(super) fn check(&mut self, engine: &Engine, path: &Path, id: &str) -> Result<CaseResult, CommandError> {
        let suite = loaded(&mut self.files, path);
        let case = suite.cases.iter().find(|case| case.id == id).ok_or(CommandError::NothingSelected)?;
        if !self.expectations.contains_key(path) {
            let found = Expectations::find(&Search::BesideTheSuite, suite, engine.names())?;
            self.expectations.extend(found.into_iter().map(|own| (path.to_owned(), own)));
        }
        Ok(engine.check_one(case, &self.expectations[path]))
    }
}
