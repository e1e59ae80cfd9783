//! A hash of all that decides what a case demands of any backend. Profiles store it, so it must never change.

use serde_json::{Value as Json, json};

use super::Case;
use super::folder::Folder;
use crate::yaml::{Node, Value};

/// Words for people, and facts about the built-in compiler's passes.
const IGNORED: [&str; 3] = ["name", "about", "tags"];
const IGNORED_IN_EXPECT: [&str; 2] = ["graph", "code"];

/// `node` is the case with its matrix's values put in, less the model.
pub(super) fn digest(node: &Node, case: &Case, folder: &Folder) -> String {
    let mut keys: Vec<(String, Json)> = Vec::new();
    for (key, value) in node.entries().unwrap_or_default() {
        let own = match key.to_string().as_str() {
            "expect" => {
                value.entries().unwrap_or_default().iter().map(|(key, value)| (key.to_string(), value)).collect()
            }
            name if IGNORED.contains(&name) => Vec::new(),
            _ => vec![(String::new(), value)],
        };
        for (inner, value) in own.into_iter().filter(|(inner, _)| !IGNORED_IN_EXPECT.contains(&inner.as_str())) {
            let value = if inner == "counters" { value.get("compiles") } else { Some(value) };
            keys.extend(value.map(|value| (format!("{key}.{inner}"), canonical(value, folder))));
        }
    }
    keys.sort_by(|(a, _), (b, _)| a.cmp(b));
    let operators = case.operators.iter().map(|op| {
        let bodies: Json = op.bodies.iter().map(|body| json!([body.when, body.model])).collect();
        json!([op.name, op.schema, op.mutates, op.checks, bodies])
    });
    let whole = json!([keys, case.model.trim_end(), operators.collect::<Json>()]);
    blake3::hash(whole.to_string().as_bytes()).to_hex()[..32].to_owned()
}

/// The order of a mapping counts: it is that of the inputs.
fn canonical(node: &Node, folder: &Folder) -> Json {
    match &node.value {
        Value::List(items) => items.iter().map(|item| canonical(item, folder)).collect(),
        Value::Map(entries) => {
            let entry = |(key, value): &(Node, Node)| {
                let file = value.as_text().filter(|_| key.as_text() == Some("file"));
                let bytes = file.and_then(|path| folder.read(path, usize::MAX).ok());
                json!([
                    key.to_string(),
                    bytes.map_or_else(|| canonical(value, folder), |bytes| json!(blake3::hash(&bytes).to_string()))
                ])
            };
            json!({"map": entries.iter().map(entry).collect::<Json>()})
        }
        Value::Text(text) => json!({"text": text}),
        _ => json!(node.to_string()),
    }
}
