//! The order in which a run's cases start, in batches that share a compile.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::case::{CaseRef, Topics, mentioned_operators};
use crate::engine::Engine;

/// A longer batch would keep one job busy while others idle, and its results from the journal.
const LONGEST_BATCH: usize = 16;

pub(super) struct Schedule {
    /// The positions of each batch's cases, and whether it is done.
    batches: Vec<(Vec<usize>, OnceLock<()>)>,
    /// Of each case.
    batch_of: Vec<usize>,
    next: AtomicUsize,
}

/// In the order of their first cases.
fn batches(cases: &[CaseRef], engine: &Engine) -> Vec<Vec<usize>> {
    let keys: Vec<_> = cases.par_iter().map(|case| engine.batch_key(case.read())).collect();
    let (mut batches, mut open): (Vec<Vec<usize>>, HashMap<_, usize>) = Default::default();
    for (at, key) in keys.into_iter().enumerate() {
        match key.and_then(|key| open.get(&key)).filter(|&&batch| batches[batch].len() < LONGEST_BATCH) {
            Some(&batch) => batches[batch].push(at),
            None => {
                open.extend(key.map(|key| (key, batches.len())));
                batches.push(vec![at]);
            }
        }
    }
    batches
}

/// First come the batches that bring a new operator or dtype, then those with a new pairing of the two, then those with
/// a pairing that has been met once, and so on. Small cases that run everywhere are preferred.
fn by_coverage(batches: Vec<Vec<usize>>, cases: &[CaseRef]) -> Vec<Vec<usize>> {
    let describe = |batch: Vec<usize>| {
        let (found, case) = (&cases[batch[0]], cases[batch[0]].read());
        ((case.is_partial(), case.bytes()), mentioned_operators(found), case.dtypes(), batch)
    };
    let mut described: Vec<_> = batches.into_par_iter().map(describe).collect();
    described.sort_by_key(|&(cost, ..)| cost);
    let mut times_met = HashMap::new();
    let mut meet = |item| {
        let times: &mut usize = times_met.entry(item).or_default();
        std::mem::replace(times, *times + 1)
    };
    let mut ranked = Vec::new();
    for (_, operators, dtypes, batch) in described {
        let Topics { alone, pairs } = Topics::of(&operators, &dtypes);
        let [alone, paired] = [alone, pairs].map(|topics| topics.into_iter().map(&mut meet).min());
        ranked.push((if alone == Some(0) { 0 } else { 1 + paired.or(alone).unwrap_or(0) }, batch));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, batch)| batch).collect()
}

impl Schedule {
    pub(super) fn of(cases: &[CaseRef], engine: &Engine) -> Schedule {
        let batches = batches(cases, engine);
        let batches = if engine.is_short_of_time() { by_coverage(batches, cases) } else { batches };
        let mut batch_of = vec![0; cases.len()];
        batches.iter().enumerate().for_each(|(batch, cases)| cases.iter().for_each(|&at| batch_of[at] = batch));
        let batches = batches.into_iter().map(|batch| (batch, OnceLock::new())).collect();
        Schedule { batches, batch_of, next: AtomicUsize::new(0) }
    }

    /// Does the next batch that no thread has taken. False if there is none.
    pub(super) fn do_next(&self, work: impl FnOnce(&[usize])) -> bool {
        let next = self.batches.get(self.next.fetch_add(1, Ordering::Relaxed));
        next.map(|(batch, done)| done.get_or_init(|| work(batch))).is_some()
    }

    /// Does batches until that of the case at this position is done, by this thread or another.
    pub(super) fn work_until(&self, case: usize, work: impl Fn(&[usize])) {
        let (batch, done) = &self.batches[self.batch_of[case]];
        while done.get().is_none() && self.do_next(&work) {}
        done.get_or_init(|| work(batch));
    }
}
