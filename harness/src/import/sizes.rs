//! Dynamic sizes, which the export writes as SymPy's `srepr`.

use std::collections::HashMap;

use serde_json::Value as Json;
use tensorcert_program::{Dim, Extent};

use super::schema::{Range, example_size};

/// For a dim that the export leaves without a maximum.
const USUAL_MOST: usize = 1024;

/// A constant, and a factor for each symbol.
type Sum = (i64, Vec<(i64, String)>);

/// Reads one term from the start of the text. `None` for all but linear ones.
fn linear(text: &mut &str, depth: usize) -> Option<Sum> {
    let (function, rest) = text.trim_start().split_once('(').filter(|_| depth < 20)?;
    if let "Integer" | "Symbol" = function {
        let (inside, after) = rest.split_once(')')?;
        *text = after;
        return if function == "Integer" {
            Some((inside.parse().ok()?, Vec::new()))
        } else {
            Some((0, vec![(1, inside.split('\'').nth(1)?.to_owned())]))
        };
    }
    *text = rest;
    let mut whole = linear(text, depth + 1)?;
    while let Some(rest) = text.strip_prefix(',') {
        *text = rest;
        whole = match (function, whole, linear(text, depth + 1)?) {
            ("Add", a, b) => (a.0.checked_add(b.0)?, [a.1, b.1].concat()),
            ("Mul", (factor, none), (constant, terms)) if none.is_empty() => {
                let terms = terms.into_iter().map(|(own, name)| Some((own.checked_mul(factor)?, name)));
                (constant.checked_mul(factor)?, terms.collect::<Option<_>>()?)
            }
            _ => return None,
        };
    }
    *text = text.strip_prefix(')')?;
    matches!(function, "Add" | "Mul").then_some(whole)
}

pub(super) struct Dims<'a> {
    pub ranges: &'a HashMap<String, Range>,
    /// Each with its symbol, and the sizes to run at.
    pub found: Vec<(String, Dim, Vec<usize>)>,
}

impl Dims<'_> {
    /// `name` is what to call a dim that first shows here.
    pub(super) fn extent(&mut self, size: &Json, name: String) -> Result<Extent, String> {
        let Some(text) = size.pointer("/as_expr/expr_str").and_then(Json::as_str) else {
            return example_size(size).map(Extent::from);
        };
        let unsupported = || format!("its size `{text}` is not a sum of multiples of dims");
        let (constant, terms) = linear(&mut &*text, 0).ok_or_else(unsupported)?;
        if let [(factor @ 1.., symbol)] = &terms[..]
            && !self.found.iter().any(|(known, ..)| known == symbol)
        {
            let example = ((example_size(size)? as i64).saturating_sub(constant) / factor).max(0) as usize;
            let range = self.ranges.get(symbol);
            // An export may take a dim for 2 or more even where its range starts lower.
            let min = range.and_then(|range| range.min_val).unwrap_or(2).max(1) as usize;
            let max = range.and_then(|range| range.max_val).map_or(USUAL_MOST.max(example), |max| max.max(0) as usize);
            let mut sizes = vec![example, min, max.min(example.saturating_add(example.div_ceil(2)))];
            sizes.sort_unstable();
            sizes.dedup();
            self.found.push((symbol.clone(), Dim { name, min, max }, sizes));
        }
        let term = |(factor, symbol): &(i64, String)| {
            Some((*factor, self.found.iter().position(|(known, ..)| known == symbol)?))
        };
        Ok(Extent { constant, terms: terms.iter().map(term).collect::<Option<_>>().ok_or_else(unsupported)? })
    }
}
