//! Reads expectations files, and finds the one for a device.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tensorcert_reports::{FileError, Outcome, Output, OutputKind};

use super::ExpectationsError;
use super::{Kind, Rule, ceilings};
use crate::backend::DeviceName;
use crate::case::{EXPECTATIONS_KEY, Suite, enclosing_suite, operator_name, yaml_files_in};
use crate::pattern::Pattern;
use crate::yaml::{self, Fields, Node, Read, Value, choice, dtype, require_version};

const FILE_KEYS: &[&str] = &["version", "device", EXPECTATIONS_KEY];
const RULE_KEYS: &[&str] =
    &["case", "op", "dtype", "expect", "outcome", "message", "symptom", "max_error", "max_share", "reason"];
const OUTCOMES: [Outcome; 8] = {
    use Outcome::*;
    [Mismatch, Expectation, Fallback, Compile, Run, Crash, Timeout, Memory]
};

/// One device's.
#[derive(Default)]
pub(crate) struct Expectations {
    /// Where they are, or where an update would put them.
    pub(super) path: Option<PathBuf>,
    pub(super) rules: Vec<Rule>,
    /// The file, while a run may update it.
    pub(super) output: Option<Output>,
}

/// Where to look.
pub(crate) enum Search {
    Nowhere,
    /// The `expectations` folder of the `cases` folders that these lie in.
    BesideTheSuite,
    /// If `may_be_new`, one that does not exist is empty.
    Named {
        files: Vec<PathBuf>,
        may_be_new: bool,
    },
}

/// One, or a list of them.
fn outcomes(node: &Node) -> Read<Vec<Outcome>> {
    match node.list().unwrap_or(std::slice::from_ref(node)) {
        [] => node.expected("an outcome"),
        listed => listed.iter().map(|own| choice(own, "outcome", &OUTCOMES.map(|one| (one.name(), one)))).collect(),
    }
}

fn rule(node: &Node) -> Read<Rule> {
    let fields = Fields::new(node, "an expectation", RULE_KEYS)?;
    let kind = fields.read("expect", |node| choice(node, "expectation", &Kind::NAMES))?.unwrap_or(Kind::Fail);
    match kind {
        Kind::Fail => fields.required("outcome").map(drop)?,
        Kind::Flake => {}
        Kind::Skip | Kind::Pass => {
            fields.forbid(&["outcome", "message", "symptom"], "describes a failure, which this is not")?
        }
    }
    let filled = |node: &Node| match node.text()?.trim() {
        "" => node.expected("some text"),
        text => Ok(text.to_owned()),
    };
    let op = fields.read("op", |node| operator_name(&node.text()?).or_else(|why| node.refuse(why)))?;
    let dtype = fields.read("dtype", dtype)?;
    let case = if op.is_some() || dtype.is_some() {
        fields.read("case", filled)?
    } else {
        Some(filled(fields.required("case")?)?)
    };
    Ok(Rule {
        case: Pattern::new(case.as_deref().unwrap_or("*")),
        op: op.map(|name| name.replace("::", ".")),
        dtype,
        ceiling: ceilings::read(&fields)?,
        kind,
        outcomes: fields.read("outcome", outcomes)?,
        message: fields.read("message", filled)?.map(|text| Pattern::new(&text)),
        reason: filled(fields.required("reason")?)?,
    })
}

/// The nodes of a file's rules. A key with nothing after it has none.
pub(super) fn rule_nodes(root: &Node) -> Read<&[Node]> {
    require_version(root, "expectations")?;
    let list = Fields::allowing(root, "an expectations file", FILE_KEYS, |key| key.starts_with("x-"))?
        .required(EXPECTATIONS_KEY)?;
    if matches!(list.value, Value::Null) { Ok(&[]) } else { list.list() }
}

pub(crate) fn read_rules(root: &Node) -> Read<Vec<Rule>> {
    rule_nodes(root)?.iter().map(rule).collect()
}

/// The devices that it is for, and its rules.
fn read(path: &Path) -> Result<(Option<Pattern>, Vec<Rule>), FileError> {
    yaml::read_file(path, |root| {
        let rules = read_rules(root)?;
        let device = root.get("device").map(Node::text).transpose()?;
        Ok((device.map(|name| Pattern::new(&name)), rules))
    })
}

/// A device's name as that of a file.
fn file_name(device: &str) -> String {
    let words: Vec<&str> =
        device.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    words.join("-")
}

impl Expectations {
    /// One for each device, by the name of what really runs.
    pub(crate) fn find(
        search: &Search,
        suite: &Suite,
        devices: &[DeviceName],
    ) -> Result<Vec<Expectations>, ExpectationsError> {
        let (paths, folders) = match search {
            Search::Nowhere => Default::default(),
            Search::Named { files, .. } => (files.to_vec(), BTreeSet::new()),
            Search::BesideTheSuite => {
                let files: BTreeSet<&Path> = suite.cases.iter().map(|case| case.path()).collect();
                let folders: BTreeSet<_> =
                    files.into_iter().filter_map(enclosing_suite).map(|cases| cases.join(EXPECTATIONS_KEY)).collect();
                (folders.iter().flat_map(|folder| yaml_files_in(folder)).collect(), folders)
            }
        };
        let mut found: Vec<Expectations> = devices.iter().map(|_| Expectations::default()).collect();
        for path in paths {
            let is_new = matches!(search, Search::Named { may_be_new: true, .. }) && !path.exists();
            let (pattern, rules) = if is_new { Default::default() } else { read(&path)? };
            let is_named = matches!(search, Search::Named { .. });
            let is_for = |device: &DeviceName| {
                [&device.shown, &device.typed].into_iter().any(|name| match &pattern {
                    Some(pattern) => pattern.matches(name),
                    None => is_named || path.file_stem().is_some_and(|stem| *stem == *file_name(name)),
                })
            };
            if is_named && !devices.iter().any(is_for) {
                let devices = devices.iter().map(|device| device.shown.clone()).collect();
                return Err(ExpectationsError::ForAnotherDevice { path, devices });
            }
            for (device, own) in devices.iter().zip(&mut found).filter(|(device, _)| is_for(device)) {
                if let Some(other) = own.path.replace(path.clone()) {
                    return Err(ExpectationsError::TwoFiles {
                        first: other,
                        second: path,
                        device: device.shown.clone(),
                    });
                }
                own.rules = rules.clone();
            }
        }
        for (device, own) in devices.iter().zip(&mut found).filter(|(_, own)| own.path.is_none() && folders.len() == 1)
        {
            own.path = folders
                .first()
                .map(|folder| folder.join(format!("{}.yaml", file_name(&device.shown))))
                .filter(|path| !path.exists());
        }
        Ok(found)
    }

    /// The last rule that names a case is the one in force. `calls` has each `operator:dtype` of the case.
    pub(crate) fn rule_for(&self, id: &str, calls: &[String]) -> Option<&Rule> {
        self.rules.iter().rfind(|rule| rule.names(id, calls))
    }

    /// The file, if it has any rules.
    pub(crate) fn in_force(&self) -> Option<&Path> {
        self.path.as_deref().filter(|_| !self.rules.is_empty())
    }

    /// Finds out before a run that its updates have nowhere to go.
    pub(crate) fn claim_own_files(all: &mut [Expectations]) -> Result<(), ExpectationsError> {
        let paths: BTreeSet<&PathBuf> = all.iter().flat_map(|own| &own.path).collect();
        if paths.len() < all.len() {
            return Err(ExpectationsError::NoFile);
        }
        let kind = OutputKind { name: "an expectations file", recognizes: |path| read(path).is_ok() };
        for own in all {
            own.output = own.path.as_ref().map(|path| Output::claim(path, kind, &[])).transpose()?;
        }
        Ok(())
    }
}
