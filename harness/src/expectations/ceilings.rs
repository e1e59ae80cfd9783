//! An entry's ceiling in YAML: reading one, writing one, and adding one to an entry that has none.

use tensorcert_reports::{Ceiling, Harm};

use super::file::rule_nodes;
use crate::yaml::{self, Fields, Node, Read, choice};

pub(super) const KEYS: [&str; 3] = ["symptom", "max_error", "max_share"];

fn up_to(most: f64, what: &'static str) -> impl Fn(&Node) -> Read<f64> {
    move |node| node.float().ok().filter(|value| (0.0..=most).contains(value)).map_or_else(|| node.expected(what), Ok)
}

pub(super) fn read(fields: &Fields) -> Read<Option<Ceiling>> {
    let Some(symptom) =
        fields.read("symptom", |node| choice(node, "symptom", &Harm::ALL.map(|one| (one.name(), one))))?
    else {
        return fields.forbid(&KEYS, "needs a `symptom` beside it").map(|()| None);
    };
    if symptom == Harm::WrongValues {
        fields.required("max_error")?;
    }
    let max_error = fields.read("max_error", up_to(f64::INFINITY, "a number from 0 on, or `.inf`"))?;
    let max_share = fields.read("max_share", up_to(1.0, "a number from 0 to 1"))?;
    Ok(Some(Ceiling { symptom, max_error: max_error.unwrap_or(0.0), max_share: max_share.unwrap_or(1.0) }))
}

/// Each as `key: value`, without those that have their defaults.
pub(super) fn entries(ceiling: Ceiling) -> Vec<String> {
    let mut entries = vec![format!("symptom: {}", ceiling.symptom.name())];
    if ceiling.max_error.is_infinite() {
        entries.push("max_error: .inf".to_owned());
    } else if ceiling.max_error > 0.0 || ceiling.symptom == Harm::WrongValues {
        entries.push(format!("max_error: {:.1e}", ceiling.max_error));
    }
    if ceiling.symptom.is_of_elements() && ceiling.max_share < 1.0 {
        entries.push(format!("max_share: {}", ceiling.max_share));
    }
    entries
}

/// Puts each ceiling before the `reason` of the rule at its position. They come in the order of the file.
pub(super) fn added(text: &str, ceilings: &[(usize, Ceiling)]) -> Option<String> {
    let root = yaml::parse(text).ok()?;
    let rules = rule_nodes(&root).ok()?;
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for &(at, ceiling) in ceilings.iter().rev() {
        let rule = rules.get(at)?;
        let is_in_braces = lines.get(rule.at.line as usize - 1)?.chars().nth(rule.at.column as usize - 1) == Some('{');
        let (key, _) = rule.entries().ok()?.iter().find(|(key, _)| key.as_text() == Some("reason"))?;
        let column = key.at.column as usize - 1;
        let separator = if is_in_braces { ", ".to_owned() } else { format!("\n{}", " ".repeat(column)) };
        let line = lines.get_mut(key.at.line as usize - 1)?;
        let (offset, _) = line.char_indices().nth(column)?;
        line.insert_str(offset, &(entries(ceiling).join(&separator) + &separator));
    }
    Some(lines.join("\n") + "\n")
}
