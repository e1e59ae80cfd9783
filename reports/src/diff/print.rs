//! A diff as plain text, and as Markdown.

use std::fmt::{self, Write};

use super::{Change, Diff};
use crate::text::summary;

/// With the limit on each cell, this keeps a summary under GitHub's limit of 1 MiB.
const MARKDOWN_ROWS: usize = 50;

/// Text that Markdown shows as it is.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        _ if "\\`*_[]()!|~$#@:".contains(c) => format!("\\{c}"),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    summary(text, 240).chars().map(escape).collect()
}

impl Diff {
    fn headline(&self) -> String {
        match self.regressions() {
            0 => "no regression".to_owned(),
            1 => "1 regression".to_owned(),
            count => format!("{count} regressions"),
        }
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("## tensorcert: {}\n\n", self.headline());
        text.extend(self.remarks.iter().take(MARKDOWN_ROWS).map(|remark| format!("- {}\n", escaped(remark))));
        for (kind, changes) in &self.changes {
            let _ = write!(
                text,
                "\n### {} ({})\n\n| Device | Case | Change |\n|---|---|---|\n",
                kind.title(),
                changes.len()
            );
            for Change { device, id, what } in changes.iter().take(MARKDOWN_ROWS) {
                let _ = writeln!(text, "| {} | {} | {} |", escaped(device), escaped(id), escaped(what));
            }
            if changes.len() > MARKDOWN_ROWS {
                let _ = writeln!(text, "\n… and {} more.", changes.len() - MARKDOWN_ROWS);
            }
        }
        text
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, changes) in &self.changes {
            writeln!(f, "{} ({})", kind.title(), changes.len())?;
            changes.iter().try_for_each(|Change { device, id, what }| match id.is_empty() {
                true => writeln!(f, "    {what}"),
                false => writeln!(f, "    {device} {id}: {what}"),
            })?;
        }
        self.remarks.iter().try_for_each(|remark| writeln!(f, "{remark}"))?;
        f.write_str(&self.headline())
    }
}
