//! A few small cases that stand for a whole suite.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;
use tensorcert_program::{DType, Mode};

use super::suite::operators;
use super::{CaseRef, Step};

/// A pairing of an operator and a dtype is not worth a larger case than this.
const SMALL_BYTES: u128 = 32 << 10;

type Topic = (Option<&'static str>, Option<DType>);

/// What a case shows.
pub(crate) struct Topics {
    /// Each operator, and each dtype.
    pub alone: Vec<Topic>,
    /// Each operator with each dtype.
    pub pairs: Vec<Topic>,
}

impl Topics {
    pub(crate) fn of(operators: &BTreeSet<&'static str>, dtypes: &BTreeSet<DType>) -> Topics {
        let (operators, dtypes) = (operators.iter().copied().map(Some), dtypes.iter().copied().map(Some));
        Topics {
            alone: operators
                .clone()
                .map(|name| (name, None))
                .chain(dtypes.clone().map(|dtype| (None, dtype)))
                .collect(),
            pairs: operators.flat_map(|name| dtypes.clone().map(move |dtype| (name, dtype))).collect(),
        }
    }
}

/// Smallest first, it keeps each case that brings a new operator or dtype, or if it is small a new pairing of the two.
/// Then, largest first, it drops those that the others make redundant.
/// Cases under `mode: aot` need a C compiler, so they are left out.
pub(crate) fn covering(cases: &[CaseRef]) -> Vec<CaseRef> {
    let describe = |(at, found): (usize, &CaseRef)| {
        let case = found.read();
        let runs = case.steps.iter().filter(|step| matches!(step, Step::Run(_))).count() as u128;
        (case.options.mode == Mode::Jit)
            .then(|| (case.is_partial(), case.bytes().saturating_mul(runs), at, case.dtypes(), operators(found)))
    };
    let mut described: Vec<_> = cases.par_iter().enumerate().filter_map(describe).collect();
    described.sort();
    let (mut holders, mut kept) = (HashMap::<_, usize>::new(), Vec::new());
    for (is_partial, bytes, at, dtypes, operators) in described {
        let Topics { alone, pairs } = Topics::of(&operators, &dtypes);
        let held: Vec<_> = alone
            .into_iter()
            .chain(pairs.into_iter().filter(|_| !is_partial && bytes <= SMALL_BYTES))
            .filter(|item| !is_partial || !holders.contains_key(item))
            .collect();
        if held.iter().any(|item| !holders.contains_key(item)) {
            held.iter().for_each(|&item| *holders.entry(item).or_default() += 1);
            kept.push((at, held));
        }
    }
    let mut needed = BTreeSet::new();
    for (at, held) in kept.into_iter().rev() {
        if held.iter().any(|item| holders[item] == 1) {
            needed.insert(at);
        } else {
            held.into_iter().for_each(|item| *holders.entry(item).or_default() -= 1);
        }
    }
    needed.into_iter().map(|at| cases[at].clone()).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::case::{Selection, Suite};

    #[test]
    fn the_cover_of_the_stock_suite_has_all_its_operators_and_dtypes() {
        let all = Suite::load(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("../cases")], &Selection::default()).cases;
        // As `ci/device-kit` selects them.
        let shallow: Vec<CaseRef> = all
            .iter()
            .filter(|case| !case.tags.iter().any(|tag| ["depth", "large", "needs-libtorch"].contains(&tag.as_str())))
            .cloned()
            .collect();
        let (kept, called) = (covering(&shallow), |cases: &[CaseRef]| {
            cases.par_iter().flat_map_iter(operators).collect::<BTreeSet<_>>()
        });
        assert_eq!(called(&kept), called(&all));
        let dtypes =
            kept.iter().flat_map(|case| case.read().input_tensors().map(|spec| spec.dtype()).collect::<Vec<_>>());
        assert_eq!(dtypes.collect::<BTreeSet<_>>(), DType::every().collect());
        assert!(kept.len() < shallow.len() / 2);
    }
}
