//! Picks from `maths.h` what a source needs.

const HEADER: &str = include_str!("maths.h");
pub(super) const VECTORIZED: [&str; 6] = ["exp", "log", "tanh", "erf", "sin", "cos"];

pub(super) fn definitions_for(source: &str) -> String {
    let mut needed: Vec<&str> =
        VECTORIZED.into_iter().filter(|name| source.contains(&format!("vector_{name}f("))).collect();
    let mut parts = Vec::new();
    // A part stands after those that it needs.
    for (heading, text) in HEADER.rsplit("// part: ").filter_map(|part| part.split_once('\n')) {
        let mut names = heading.split(' ');
        if names.next().is_some_and(|name| needed.contains(&name)) {
            needed.extend(names);
            parts.push(text);
        }
    }
    parts.into_iter().rev().collect()
}
