//! Judges a model that draws random numbers, in two ways.
//!
//! The real run cannot be replayed, because its draws are not known. So what no draw reaches is judged as usual, and the
//! rest by its spread. Then the model is compiled with its draws as results, which are tested, and followed exactly.

use tensorcert_program::HostTensor;
use tensorcert_reports::Outcome;

use super::choices::RULED_OUT;
use super::{Check, Turn};
use crate::engine::Stop;
use crate::placed::Placed;
use crate::reference::{Chance, Evaluation};
use crate::verdict::{RUNS_FOR_A_STRAY, STRAY_RUNS, Suspicion, Verdict};

/// A small model runs again until each call has drawn so many numbers, within the two limits below.
const ENOUGH_DRAWS: usize = 4096;
const MOST_RUNS: usize = 256;
const MOST_BYTES: usize = 16 << 20;
/// Fewer numbers show only gross faults.
const FEW_DRAWS: usize = 1000;

/// `own` where no draw reaches, and elsewhere the results of a run whose draws are known.
fn spliced(own: &[HostTensor], known: &[HostTensor], chance: &Chance) -> Vec<HostTensor> {
    let is_own = |at: usize| chance.is_drawn.get(at) == Some(&false);
    known.iter().enumerate().map(|(at, known)| if is_own(at) { &own[at] } else { known }.clone()).collect()
}

impl Check<'_> {
    pub(super) fn judge_random(
        &mut self,
        got: &[HostTensor],
        inputs: &Placed,
        eager: &Evaluation,
        chance: &Chance,
        turn: Turn,
    ) -> Result<Verdict, Stop> {
        if let Some(why) = self.wrong_spread(got, inputs, eager, chance)? {
            return self.oracle.require_relaxed_spreads().map(|()| Verdict::Mismatch(why.into()));
        }
        let usual = self.judge(&spliced(got, &eager.results[..eager.visible()], chance), eager, true)?;
        let needs_its_choices = match &usual {
            Verdict::Mismatch(first) if !first.has_open_masks && !chance.has_ties => return Ok(usual),
            Verdict::Mismatch(_) => true,
            Verdict::Pass { .. } => false,
        };
        if !needs_its_choices && !self.oracle.is_live() {
            self.remarks.note(
                "not checked: a bundle can test what is made of random numbers, but not those themselves".to_owned(),
            );
            return Ok(usual);
        }
        if !needs_its_choices && turn == Turn::Second {
            return Ok(usual);
        }
        let runs = self.runs_for_enough_draws(eager, chance);
        let mut probed = match self.probe(inputs, eager, runs)? {
            Ok(probed) => probed,
            Err(why) => {
                self.remarks.note(format!("not checked: its random numbers themselves, as asking for them is {why}"));
                return Ok(usual);
            }
        };
        let choices = probed.iter().map(|run| run[eager.visible()..].to_vec()).collect();
        if let Err(why) = self.oracle.require_random(choices)? {
            return Ok(Verdict::Mismatch(format!("{RULED_OUT}: {why}").into()));
        }
        self.judge(&spliced(got, &probed.remove(runs - 1), chance), eager, false)
    }

    fn runs_for_enough_draws(&mut self, eager: &Evaluation, chance: &Chance) -> usize {
        let counts = chance.draws.iter().map(|at| eager.results[eager.visible() + at].element_count());
        let Some(fewest) = counts.filter(|&count| count > 0).min() else { return 1 };
        let bytes = eager.results.iter().map(|result| result.data.len()).sum::<usize>() + self.case.bytes() as usize;
        let runs = ENOUGH_DRAWS.div_ceil(fewest).min(MOST_RUNS).min(MOST_BYTES / bytes).max(2);
        if runs * fewest < FEW_DRAWS && self.case.dims.is_empty() {
            let count = runs * fewest;
            self.remarks.note(format!("a call drew {count} numbers in {runs} runs, which show only gross faults"));
        }
        runs
    }

    /// Runs the device again on the same inputs, until each result has been like eager's or is certain not to be.
    fn wrong_spread(
        &mut self,
        got: &[HostTensor],
        inputs: &Placed,
        eager: &Evaluation,
        chance: &Chance,
    ) -> Result<Option<String>, Stop> {
        let mut next = self.run_once_more(inputs, eager)?;
        // Only results that hardly depend on the draws are eager's own twice.
        if [got, &next].iter().all(|run| *run == &eager.results[..eager.visible()]) {
            return Ok(None);
        }
        let Some(spreads) = self.oracle.spreads(eager)? else {
            self.remarks.note("not checked: the spread of its results, as eager refuses most draws".to_owned());
            return Ok(None);
        };
        if chance.has_ties {
            self.remarks
                .note("not checked: the distribution of its results, as it depends on how ties are broken".to_owned());
        }
        let labels = self.labels(eager);
        let drawn = || spreads.iter().enumerate().filter_map(|(at, spread)| Some((at, spread.as_ref()?)));
        let impossibility = |run: &[HostTensor]| {
            drawn().find_map(|(at, spread)| Some(format!("{} {}", labels[at], spread.impossibility(&run[at])?)))
        };
        if let Some(why) = impossibility(got) {
            return Ok(Some(why));
        }
        let mut suspicions: Vec<(usize, Suspicion)> =
            drawn().map(|(at, spread)| (at, spread.suspicion(got[at].clone(), self.bound, chance.has_ties))).collect();
        let bound = self.bound;
        let stray_in =
            |run: &[HostTensor]| drawn().find(|(at, spread)| spread.has_a_stray(&run[*at], bound, chance.has_ties));
        let mut stray = stray_in(got);
        loop {
            stray = stray.or_else(|| stray_in(&next));
            let certainty = impossibility(&next).or_else(|| {
                let mut each = suspicions.iter_mut();
                each.find_map(|(at, suspicion)| {
                    Some(format!("{} {}", labels[*at], suspicion.include(next[*at].clone())?))
                })
            });
            suspicions.retain(|(_, suspicion)| suspicion.remains());
            if certainty.is_some() {
                return Ok(certainty);
            }
            if suspicions.is_empty() {
                break;
            }
            next = self.run_once_more(inputs, eager)?;
        }
        let Some((at, spread)) = stray else { return Ok(None) };
        let mut count = 0;
        for _ in 0..RUNS_FOR_A_STRAY {
            count += usize::from(spread.has_a_stray(&self.run_once_more(inputs, eager)?[at], bound, chance.has_ties));
        }
        let is_certain = count >= STRAY_RUNS && self.oracle.never_strays(spread, at)?;
        Ok(is_certain.then(|| {
            format!("{} has a value that no draw gives it, in {count} of {RUNS_FOR_A_STRAY} runs", labels[at])
        }))
    }

    fn run_once_more(&mut self, inputs: &Placed, eager: &Evaluation) -> Result<Vec<HostTensor>, Stop> {
        let observed = self.observe(inputs, eager)?;
        observed.misbehaviour.map_or(Ok(observed.results), |how| Err(Stop(Outcome::Mismatch, how)))
    }
}
