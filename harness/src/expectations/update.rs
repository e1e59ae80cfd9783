//! `--update-expectations`: makes a file agree with a run. It removes and appends rules, and keeps all other text.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use serde_json::Value as Json;
use tensorcert_reports::{CaseResult, Outcome, write_atomically};

use super::file::{FILE_KEY, read_rules, rule_nodes};
use super::{Expectations, Kind, Rule, is_the_devices};
use crate::pattern::Pattern;
use crate::yaml::{self, Editor, Node};

const UNEXAMINED: &str = "Not examined yet.";
const MAX_MESSAGE_WORDS: usize = 16;

/// What a case did, whatever was expected of it.
struct Observation<'a> {
    id: &'a str,
    kind: Kind,
    outcome: Outcome,
    cause: &'a str,
}

impl<'a> Observation<'a> {
    fn of(result: &'a CaseResult) -> Option<Self> {
        let outcome = result.observed.unwrap_or(result.outcome);
        let (kind, cause) = match result.outcome {
            Outcome::Pass | Outcome::UnexpectedPass => (Kind::Pass, ""),
            Outcome::Flaky => (Kind::Flake, result.message.split_once('\n')?.1),
            failure if is_the_devices(failure) => (Kind::Fail, result.message.as_str()),
            _ => return None,
        };
        Some(Observation { id: &result.id, kind, outcome, cause })
    }

    fn agrees_with(&self, rule: Option<&Rule>) -> bool {
        match (self.kind, rule) {
            (Kind::Pass, rule) => rule.is_none_or(|rule| rule.kind != Kind::Fail),
            (kind, rule) => rule.is_some_and(|rule| rule.kind == kind && rule.describes(self.outcome, self.cause)),
        }
    }

    /// `replaced` is the rule that was wrong about it.
    fn text(&self, replaced: Option<&Rule>) -> Vec<String> {
        let quoted = |text: &str| Json::from(text).to_string();
        let earlier = replaced
            .filter(|rule| rule.kind != Kind::Pass)
            .map(|rule| rule.reason.trim_start_matches(UNEXAMINED).trim());
        let reason = match earlier {
            _ if self.kind == Kind::Pass => "It passes, unlike others that an earlier pattern names.".to_owned(),
            Some(reason) if !reason.is_empty() => {
                format!("{UNEXAMINED} Before: {}", reason.trim_start_matches("Before: "))
            }
            _ => UNEXAMINED.to_owned(),
        };
        let failure =
            [format!("  outcome: {}", self.outcome.name()), format!("  message: {}", quoted(&gist(self.cause)))];
        [format!("- case: {}", quoted(&Pattern::escape(self.id))), format!("  expect: {}", self.kind.name())]
            .into_iter()
            .chain(failure.into_iter().filter(|_| self.kind != Kind::Pass))
            .chain([format!("  reason: {}", quoted(&reason))])
            .collect()
    }
}

/// A pattern for a message's first line, less the numbers and paths that differ from run to run.
fn gist(message: &str) -> String {
    let (mut words, mut previous) = (Vec::<String>::new(), "");
    // The sizes at which a failure shows first may depend on the data.
    let line = message.lines().next().unwrap_or_default();
    let line = line.strip_prefix("at ").and_then(|rest| rest.split_once(": ")).map_or(line, |(_, cause)| cause);
    for word in line.split(' ').take(MAX_MESSAGE_WORDS) {
        let is_number = word.trim_start_matches(['(', '[', '-', '+']).starts_with(|c: char| c.is_ascii_digit());
        let varies = word.contains(|c: char| c == '/' || c.is_control()) || (is_number && previous != "output");
        if !varies || words.last().is_none_or(|last| last != "*") {
            words.push(if varies { "*".to_owned() } else { Pattern::escape(word) });
        }
        previous = word;
    }
    Some(words.join(" ").trim().to_owned()).filter(|gist| !gist.is_empty()).unwrap_or_else(|| "*".to_owned())
}

impl Expectations {
    /// `has_whole_files` says that no case of a file that ran was left out. Gives a line for people.
    pub(crate) fn update(
        &self,
        device: &str,
        results: &[&CaseResult],
        has_whole_files: bool,
    ) -> Result<String, String> {
        let path = self.path.as_deref().expect("checked before the run");
        let observations: Vec<Observation> = results.iter().filter_map(|result| Observation::of(result)).collect();
        let is_wrong_about: Vec<&Observation> =
            observations.iter().filter(|seen| !seen.agrees_with(self.rule_for(seen.id))).collect();
        let wrong_ids: HashSet<&str> = is_wrong_about.iter().map(|seen| seen.id).collect();
        let files: HashSet<&str> = results.iter().filter_map(|result| Some(result.id.split_once("::")?.0)).collect();
        let is_outdated = |rule: &Rule| {
            let mut governed = results
                .iter()
                .filter(|result| self.rule_for(&result.id).is_some_and(|own| std::ptr::eq(own, rule)))
                .peekable();
            let has_seen_all = match governed.peek() {
                Some(only) if rule.case.is_just(&only.id) => true,
                Some(_) => {
                    has_whole_files && rule.case.prefix().split_once("::").is_some_and(|(file, _)| files.contains(file))
                }
                None => false,
            };
            has_seen_all && governed.all(|result| wrong_ids.contains(result.id.as_str()))
        };
        let removed: BTreeSet<usize> = (0..self.rules.len()).filter(|&at| is_outdated(&self.rules[at])).collect();
        let kept: Vec<Rule> = self
            .rules
            .iter()
            .enumerate()
            .filter(|(at, _)| !removed.contains(at))
            .map(|(_, rule)| rule.clone())
            .collect();
        let kept = Expectations { path: None, rules: kept };
        let unexplained = is_wrong_about.iter().filter(|seen| !seen.agrees_with(kept.rule_for(seen.id)));
        let added: Vec<Vec<String>> = unexplained.map(|seen| seen.text(self.rule_for(seen.id))).collect();
        if removed.is_empty() && added.is_empty() {
            return Ok(format!("the expectations of `{device}` need no update"));
        }
        write(path, device, &removed, &added.concat(), &kept.rules)
            .map_err(|why| format!("cannot update {}: {why}", path.display()))?;
        Ok(format!("updated {}: {} added, {} removed", path.display(), added.len(), removed.len()))
    }
}

fn write(path: &Path, device: &str, removed: &BTreeSet<usize>, added: &[String], kept: &[Rule]) -> Result<(), String> {
    let edit = |text: &str| {
        let edited = edited(text, removed, added)?;
        let rules = yaml::parse(&edited).and_then(|root| read_rules(&root)).ok()?;
        let new = added.iter().filter(|line| line.starts_with('-')).count();
        (rules.len() == kept.len() + new && rules.starts_with(kept)).then_some(edited)
    };
    let unfit = || "it has changed meanwhile, or its rules are not a block list, or share anchors".to_owned();
    if !path.exists() {
        let device = Json::from(Pattern::escape(device));
        let text = edit(&format!("version: 1\ndevice: {device}\n{FILE_KEY}:\n")).ok_or_else(unfit)?;
        return write_atomically(path, |file| file.write_all(text.as_bytes())).map_err(|error| error.to_string());
    }
    let mut editor = Editor::open(path)?;
    editor.rewrite(edit).ok_or_else(unfit)?;
    editor.save()
}

fn edited(text: &str, removed: &BTreeSet<usize>, added: &[String]) -> Option<String> {
    let root = yaml::parse(text).ok()?;
    let (entries, nodes) = (root.entries().ok()?, rule_nodes(&root).ok()?);
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let line_of = |node: &Node| node.at.line as usize - 1;
    let key = entries.iter().position(|(key, _)| key.as_text() == Some(FILE_KEY))?;
    let end = entries.get(key + 1).map_or(lines.len(), |(next, _)| line_of(next));
    let is_dash = |line: &String| line.trim_start().starts_with('-');
    let starts: Vec<usize> =
        nodes.iter().map(|node| lines.get(..=line_of(node))?.iter().rposition(is_dash)).collect::<Option<_>>()?;
    let indent = starts.first().map_or("  ".to_owned(), |&first| " ".repeat(lines[first].find('-').unwrap_or(0)));
    if nodes.is_empty() {
        lines[line_of(&entries[key].0)] = lines[line_of(&entries[key].0)].replacen(" []", "", 1);
    }
    // From the end, so that the lines before keep their numbers.
    lines.splice(end..end, added.iter().map(|line| format!("{indent}{line}")));
    for &at in removed.iter().rev() {
        let range = *starts.get(at)?..starts.get(at + 1).copied().unwrap_or(end);
        let own = lines.get(range.clone())?;
        let comments: Vec<String> = (0..own.len())
            .filter_map(|line| comment_in(own, line))
            .map(|comment| format!("{indent}{comment}"))
            .collect();
        lines.splice(range, comments);
    }
    Some(lines.join("\n") + "\n")
}

/// The comment on one of a rule's lines: the longest ending from a `#` on that the rule can do without.
fn comment_in(rule: &[String], at: usize) -> Option<&str> {
    let meaning = |lines: &[String]| yaml::parse(&lines.join("\n")).ok().map(|node| node.to_string());
    let (line, whole) = (&rule[at], meaning(rule));
    line.match_indices('#').map(|(start, _)| line.split_at(start)).find_map(|(before, comment)| {
        let without = [&rule[..at], &[before.to_owned()], &rule[at + 1..]].concat();
        (meaning(&without) == whole).then_some(comment)
    })
}
