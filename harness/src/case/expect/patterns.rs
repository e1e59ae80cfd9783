//! Reads `expect.code`, whose patterns are spelt as for LLVM's FileCheck. The `filecheck` crate has Cranelift's
//! spelling, and no counts.

use std::fmt;

use regex_lite::{Regex, RegexBuilder};
use tensorcert_program::did_you_mean;

use crate::yaml::{Node, Read};

const TARGETS: [&str; 4] = ["cpu", "cuda", "mps", "npu"];
const DIRECTIVES: [(&str, Kind); 5] = [
    ("CHECK", Kind::Later),
    ("CHECK-NEXT", Kind::LinesBelow(1)),
    ("CHECK-SAME", Kind::LinesBelow(0)),
    ("CHECK-NOT", Kind::Count(0)),
    ("CHECK-DAG", Kind::AnyOrder),
];
/// Of one compiled pattern, in bytes. The time to match grows with it.
const MAX_REGEX_SIZE: usize = 1 << 18;

#[derive(Debug)]
pub(crate) struct Patterns(pub(super) Vec<Directive>);

#[derive(Debug)]
pub(super) struct Directive {
    pub kind: Kind,
    pub regex: Regex,
    written: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Later,
    LinesBelow(usize),
    AnyOrder,
    /// Exactly so many matches before the next directive's.
    Count(usize),
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.written)
    }
}

impl Patterns {
    pub(super) fn read_for_target((key, value): &(Node, Node)) -> Read<(String, Patterns)> {
        let target = key.text()?;
        if TARGETS.contains(&target.as_str()) {
            return Ok((target, Patterns::read(value)?));
        }
        key.refuse(format!("unknown target `{target}`{}", did_you_mean(&target, TARGETS)))
    }

    fn read(node: &Node) -> Read<Patterns> {
        let text = node.as_text().map_or_else(|| node.expected("lines such as `CHECK: text`, in a `|` block"), Ok)?;
        let (mut directives, mut offset) = (Vec::<Directive>::new(), 0);
        for line in text.split_inclusive('\n') {
            let start = offset + line.len() - line.trim_start().len();
            let refuse = |why: String| node.at.within(text, start).refuse(why);
            offset += line.len();
            let Some(directive) = Directive::parse(line.trim()).or_else(refuse)? else { continue };
            let is_first = || directives.iter().all(|earlier| earlier.kind == Kind::Count(0));
            if matches!(directive.kind, Kind::LinesBelow(_)) && is_first() {
                refuse(format!("{directive} has no earlier match to follow"))?;
            }
            directives.push(directive);
        }
        if directives.is_empty() { node.refuse("there is no `CHECK` line here") } else { Ok(Patterns(directives)) }
    }
}

impl Directive {
    /// `None` for a blank line or a comment. Other text is refused, lest a misspelt directive check nothing.
    fn parse(line: &str) -> Result<Option<Directive>, String> {
        let written = line.trim_start_matches(['/', '#', ';']).trim_start();
        let is_comment = written.len() < line.len() && !written.starts_with("CHECK") || written.starts_with("COM:");
        if line.is_empty() || is_comment {
            return Ok(None);
        }
        let (name, pattern) = written.split_once(':').ok_or("expected a line such as `CHECK: text`")?;
        let known = DIRECTIVES.iter().find(|(known, _)| *known == name);
        let kind = match (known, name.strip_prefix("CHECK-COUNT")) {
            (Some(&(_, kind)), _) => kind,
            (_, Some(count)) => {
                let count = count.strip_prefix('-').and_then(|count| count.parse().ok());
                Kind::Count(count.ok_or("expected a count, as in `CHECK-COUNT-2:`")?)
            }
            _ => {
                let hint = did_you_mean(name, DIRECTIVES.map(|(name, _)| name));
                return Err(format!("unknown directive `{name}`{hint}"));
            }
        };
        if pattern.trim().is_empty() {
            return Err(format!("`{name}` has an empty pattern"));
        }
        Ok(Some(Directive { kind, regex: regex(pattern.trim())?, written: written.to_owned() }))
    }
}

fn regex(mut pattern: &str) -> Result<Regex, String> {
    let compile = |source: &str| {
        let built = RegexBuilder::new(source).multi_line(true).size_limit(MAX_REGEX_SIZE).build();
        built.map_err(|error| format!("this is not a valid pattern: {error}"))
    };
    let mut source = String::new();
    while let Some((plain, rest)) = pattern.split_once("{{") {
        let close = rest.find("}}").ok_or("`{{` has no `}}`")?;
        // In `{{a{2}}}`, the first brace belongs to the expression.
        let end = rest.len() - rest[close..].trim_start_matches('}').len() - 2;
        if end == 0 {
            return Err("`{{}}` is an empty pattern".to_owned());
        }
        // Alone first, so that `a)(b` cannot pair with the brackets around it.
        compile(&rest[..end])?;
        source += &format!("{}(?:{})", literal(plain)?, &rest[..end]);
        pattern = &rest[end + 2..];
    }
    compile(&(source + &literal(pattern)?))
}

/// Any run of blanks matches any other.
fn literal(text: &str) -> Result<String, String> {
    if text.contains("[[") {
        return Err(r"`[[` starts a variable, which is not supported; `{{\[\[}}` matches the brackets".to_owned());
    }
    let pieces = text.as_bytes().chunk_by(|a, b| a.is_ascii_whitespace() == b.is_ascii_whitespace());
    let piece = |bytes: &[u8]| match bytes[0].is_ascii_whitespace() {
        true => "[ \t]+".to_owned(),
        false => regex_lite::escape(&String::from_utf8_lossy(bytes)),
    };
    Ok(pieces.map(piece).collect())
}
