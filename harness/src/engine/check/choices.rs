//! Rounding may tip a mask the other way on the device, and PyTorch leaves some choices open. Then the device is asked
//! for its choices, those are judged like any result, and its results are judged against replays that follow them.

use tensorcert_program::DType;
use tensorcert_program::HostTensor;
use tensorcert_reports::Outcome;

use super::Check;
use crate::engine::Stop;
use crate::placed::Placed;
use crate::recording::Turned;
use crate::reference::{Evaluation, Freedom};
use crate::verdict::{Mismatch, Trial, Verdict, judge, wholly_in};

pub(super) const RULED_OUT: &str = "the device made a choice that PyTorch rules out";

impl Check<'_> {
    /// `eager_applies` is false once the replays follow other choices than eager's.
    pub(super) fn judge(
        &mut self,
        got: &[HostTensor],
        eager: &Evaluation,
        eager_applies: bool,
    ) -> Result<Verdict, Stop> {
        let labels = self.labels(eager);
        let half = self.relaxations.float32_as.filter(|_| !eager.results.starts_with(got));
        // The replays follow its choices as they are.
        let (visible, choices) = got.split_at(eager.visible().min(got.len()));
        let in_half = half.map(|half| [wholly_in(visible, half), choices.to_vec()].concat());
        let got = in_half.as_deref().unwrap_or(got);
        let alike =
            choices.iter().zip(&eager.results[eager.visible()..]).take_while(|(own, eagers)| own == eagers).count();
        let comparable_choices = eager.visible()..eager.visible() + alike + 1;
        judge(
            &Trial {
                labels: &labels,
                got,
                eager: &eager.results,
                bound: self.bound,
                eager_applies,
                comparable_choices,
            },
            &mut *self.oracle,
        )
    }

    /// So many runs of the model with its choices as further results. The inner error says why the device cannot give those.
    pub(super) fn probe(
        &mut self,
        inputs: &Placed,
        eager: &Evaluation,
        runs: usize,
    ) -> Result<Result<Vec<Vec<HostTensor>>, String>, Stop> {
        self.timeline.program.probes = eager.mask_calls.clone();
        let probed: Result<Vec<_>, Stop> = (0..runs).map(|_| Ok(self.observe(inputs, eager)?.results)).collect();
        self.timeline.program.probes.clear();
        let probed = match probed {
            Err(Stop(Outcome::Skipped, why)) => Err(why),
            probed => Ok(probed?),
        };
        // The counters, and the run before the next, must be those of the case's own program.
        self.observe(inputs, eager).map(|_| probed)
    }

    /// What the device chose. It is asked only for what `got` does not show. The inner error says why it cannot tell.
    fn choices(
        &mut self,
        got: &[HostTensor],
        inputs: &Placed,
        eager: &Evaluation,
    ) -> Result<Result<Vec<HostTensor>, String>, Stop> {
        let shown = |choice: usize| got.get((*eager.returned_choices.get(choice)?)?).cloned();
        if let Some(all) = (0..eager.mask_calls.len()).map(shown).collect() {
            return Ok(Ok(all));
        }
        Ok(self.probe(inputs, eager, 1)?.map(|mut runs| {
            let probed = runs.remove(0).into_iter().skip(eager.visible());
            probed.enumerate().map(|(choice, probed)| shown(choice).unwrap_or(probed)).collect()
        }))
    }

    pub(super) fn judge_following_choices(
        &mut self,
        got: &[HostTensor],
        inputs: &Placed,
        eager: &Evaluation,
    ) -> Result<Verdict, Stop> {
        let first = match self.judge(got, eager, true)? {
            Verdict::Mismatch(first) if first.has_open_masks || eager.freedom != Freedom::None => first,
            verdict => return Ok(verdict),
        };
        let message = first.message.clone();
        let stands = |message| Verdict::Mismatch(Mismatch { message, ..first });
        // Explaining a mismatch judges one run many times, and asking may take a compile.
        let choices = self.known_choices.take().map_or_else(|| self.choices(got, inputs, eager), Ok)?;
        let masks = match self.known_choices.insert(choices).clone() {
            Ok(masks) => masks,
            // A mismatch must not turn into a skip.
            Err(why) => {
                return Ok(stands(format!(
                    "{message}\nrounding may have tipped a mask, but asking for the masks is {why}"
                )));
            }
        };
        if let Some(Turned { results, is_decisive }) = self.oracle.with_eagers_signs(&[got, &masks].concat(), eager) {
            match self.judge(&results, eager, false)? {
                Verdict::Mismatch(second) if is_decisive => {
                    let message = format!("with the signs of eager's vectors, {}", second.message);
                    return Ok(Verdict::Mismatch(Mismatch { message, ..second }));
                }
                Verdict::Mismatch(_) => {}
                pass => return Ok(pass),
            }
        }
        let is_eagers = masks == eager.results[eager.visible()..];
        if let Err(why) = if is_eagers { Err(None) } else { self.oracle.select_by(masks.clone())? } {
            return Ok(stands(why.map_or(message, |why| format!("{RULED_OUT}: {why}"))));
        }
        let is_an_index = |at: usize| at >= eager.visible() && eager.results[at].dtype != DType::Bool;
        Ok(match self.judge(&[got, &masks].concat(), eager, false)? {
            Verdict::Mismatch(second) if second.result.is_some_and(is_an_index) => {
                stands(format!("{message}\nno tie explains what the device chose"))
            }
            verdict => verdict,
        })
    }
}
