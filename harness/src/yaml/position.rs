//! Places in a file, down to a character within a scalar.

use super::{Problem, Read};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// From 1.
    pub line: u32,
    pub column: u32,
    inner: Option<Inner>,
}

/// A place within a scalar. Indenting and folding change only white space, so it counts the other characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Inner {
    visible_before: u32,
    /// Whether it is the end of a line, which follows the last of those characters.
    is_line_end: bool,
}

impl Position {
    pub(crate) const START: Position = Position::new(1, 1);

    pub(super) const fn new(line: usize, column: usize) -> Position {
        Position { line: line as u32, column: column as u32, inner: None }
    }

    pub(crate) fn refuse<T>(self, message: impl Into<String>) -> Read<T> {
        Err(Problem { at: self, message: message.into() })
    }

    /// A byte of the scalar `text` that starts here. Its line and column are the scalar's until it is resolved.
    pub(crate) fn within(self, text: &str, offset: usize) -> Position {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let visible_before = before.chars().filter(|c| !c.is_ascii_whitespace()).count() as u32;
        let is_line_end = after.starts_with('\n') || after.trim_ascii().is_empty();
        Position { inner: Some(Inner { visible_before, is_line_end }), ..self }
    }

    /// Finds a place within a scalar in the lines of the file.
    pub(super) fn resolved(self, lines: &[&str]) -> Position {
        let Some(Inner { visible_before, is_line_end }) = self.inner else { return self };
        let mut visible = self.visible_characters(lines);
        let found = match is_line_end {
            true => visible.take(visible_before as usize).last().map(|[_, end]| end),
            false => visible.nth(visible_before as usize).map(|[start, _]| start),
        };
        found.unwrap_or(self)
    }

    /// Where the text of the scalar that starts here begins, past its anchor, tag and header; and its quote.
    fn content_start(self, lines: &[&str]) -> (Position, Option<char>) {
        for (text, line) in lines.iter().zip(1..).skip((self.line as usize).saturating_sub(1)) {
            let skipped = if line == self.line as usize { (self.column as usize).saturating_sub(1) } else { 0 };
            let mut rest = text.chars().zip(1..).skip(skipped);
            while let Some((c, column)) = rest.find(|(c, _)| !c.is_ascii_whitespace()) {
                match c {
                    '&' | '!' => drop(rest.find(|(c, _)| c.is_ascii_whitespace())),
                    '#' => break,
                    '|' | '>' => return (Position::new(line + 1, 1), None),
                    '\'' | '"' => return (Position::new(line, column + 1), Some(c)),
                    _ => return (Position::new(line, column), None),
                }
            }
        }
        (self, None)
    }

    /// The start and end of each character from this scalar on that is no white space.
    fn visible_characters(self, lines: &[&str]) -> impl Iterator<Item = [Position; 2]> {
        let (start, quote) = self.content_start(lines);
        lines.iter().zip(1..).skip((start.line as usize).saturating_sub(1)).flat_map(move |(text, line)| {
            let mut passed = if line == start.line as usize { (start.column as usize).saturating_sub(1) } else { 0 };
            let mut rest = text.chars().skip(passed);
            let characters = std::iter::from_fn(move || {
                let (width, is_visible) = read_character(&mut rest, quote)?;
                passed += width;
                Some(is_visible.then_some([Position::new(line, passed - width + 1), Position::new(line, passed + 1)]))
            });
            characters.flatten()
        })
    }
}

/// How many columns the next character takes as written, and whether it is visible.
fn read_character(rest: &mut impl Iterator<Item = char>, quote: Option<char>) -> Option<(usize, bool)> {
    let hexadecimal = |digits: String| u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32);
    Some(match (rest.next()?, quote) {
        ('\'', Some('\'')) => (1 + rest.take(1).count(), true),
        ('\\', Some('"')) => {
            let digits = match rest.next()? {
                'x' => 2,
                'u' => 4,
                'U' => 8,
                escape => return Some((2, !"\t tnfr".contains(escape))),
            };
            (2 + digits, !hexadecimal(rest.take(digits).collect()).is_some_and(|c| c.is_ascii_whitespace()))
        }
        (c, _) => (1, !c.is_ascii_whitespace()),
    })
}
