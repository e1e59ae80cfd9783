//! The start of a large file as a document of its own, so that a limit can be checked before the rest is read.

use super::{Node, parse};

/// The first items of a text that has several times as many. `None` also where a cut by brackets alone gives no YAML.
pub(crate) fn beginning(text: &str, items: usize) -> Option<Node> {
    let mut separators = text.match_indices([',', '\n']).map(|(at, _)| at);
    let start = &text[..separators.nth(items)?];
    separators.nth(2 * items)?;
    let mut closing = Vec::new();
    for bracket in start.matches(['[', '{', ']', '}']) {
        match bracket {
            "[" => closing.push(']'),
            "{" => closing.push('}'),
            _ => drop(closing.pop()),
        }
    }
    parse(&start.chars().chain(closing.into_iter().rev()).collect::<String>()).ok()
}
