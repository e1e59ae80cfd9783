//! Holds what a backend says about its compilation against what a case expects.

use std::collections::BTreeMap;

use tensorcert_reports::Outcome;

use super::Stop;
use crate::backend::{Listings, Placement};
use crate::case::{Case, Expect};

#[derive(Default)]
pub(super) struct Facts {
    pub counters: BTreeMap<String, u64>,
    pub listings: Listings,
}

impl Facts {
    /// A note for all that the case asks of the compilation and the device does not report.
    pub(super) fn unchecked(&self, case: &Case, placement: &Placement, is_builtin: bool) -> Option<String> {
        let Case { expect, options, .. } = case;
        let counters = expect.counters.iter().filter(|(name, _)| !self.counters.contains_key(name));
        let snapshots = expect.graph.iter().filter(|snapshot| !self.listings.graph.contains_key(&snapshot.stage));
        let patterns = expect.code.iter().filter(|(target, _)| !self.listings.code.contains_key(target));
        let codegen = options.codegen.filter(|forced| placement.codegen.as_deref() != Some(forced.name()));
        // The built-in compiler says by itself where another kernel ran.
        let matmul = options.matmul.filter(|_| !is_builtin);
        let unchecked: Vec<String> = (counters.map(|(name, _)| format!("the counter `{name}`")))
            .chain(snapshots.map(|snapshot| format!("the snapshot `{}`", snapshot.stage)))
            .chain(patterns.map(|(target, _)| format!("the patterns for `{target}`")))
            .chain(codegen.map(|forced| format!("the forced codegen `{}`", forced.name())))
            .chain(matmul.map(|forced| format!("the forced kernel `{}`", forced.name())))
            .collect();
        (!unchecked.is_empty())
            .then(|| format!("not checked, as the device does not report it: {}", unchecked.join(", ")))
    }

    /// Names every expectation that does not hold, since one change to a pass tends to break several.
    pub(super) fn require(&self, expect: &Expect) -> Result<(), Stop> {
        let counters = expect.counters.iter().filter_map(|(name, expected)| {
            let count = self.counters.get(name).filter(|&count| count != expected)?;
            Some(format!("the counter `{name}` is {count}, but {expected} is expected"))
        });
        let graph =
            expect.graph.iter().filter_map(|snapshot| snapshot.difference(self.listings.graph.get(&snapshot.stage)?));
        let code = expect.code.iter().filter_map(|(target, patterns)| {
            let why = patterns.check(self.listings.code.get(target)?).err()?;
            Some(format!("the `{target}` source fails {why}"))
        });
        let unmet: Vec<String> = counters.chain(graph).chain(code).collect();
        if unmet.is_empty() { Ok(()) } else { Err(Stop(Outcome::Expectation, unmet.join("\n"))) }
    }
}
