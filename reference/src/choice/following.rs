//! Holds a device's choices against what PyTorch allows, and has a recording's replays follow them.

use tensorcert_program::{Fault, HostTensor, OpenVectors};

use super::Choice;
use super::randomness::{Sample, require_random};
use crate::Recording;
use crate::transfer::from_host;

impl Recording {
    /// Whether a choice other than a draw is open even where nothing rounds.
    pub fn has_ties(&self) -> bool {
        self.choices.iter().any(Choice::is_tie)
    }

    /// The positions of the draws among its choices.
    pub fn draws(&self) -> Vec<usize> {
        (0..self.choices.len()).filter(|&at| matches!(self.choices[at], Choice::Draw(_))).collect()
    }

    pub fn open_vectors(&self) -> Vec<OpenVectors> {
        let open = |(choice, own): (usize, &Choice)| match *own {
            Choice::Signs(vectors, only_by_sign) => {
                Some(OpenVectors { choice, are_rows: vectors.are_rows(), only_by_sign })
            }
            _ => None,
        };
        self.choices.iter().enumerate().filter_map(open).collect()
    }

    fn refusal(&self, choice: usize, why: String) -> Fault {
        Fault::invalid(format!("in `{}`, {why}", self.calls[self.mask_calls[choice]].operator.name))
    }

    /// From now on, replays follow these choices in place of eager's. It refuses those that PyTorch rules out.
    pub fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<(), Fault> {
        for (at, choice) in self.choices.iter().enumerate().filter(|&(at, _)| masks[at] != self.masks[at]) {
            let has_its_shape = match choice {
                // An earlier choice may have changed the shape of a later one.
                Choice::Mask(_) => continue,
                Choice::Draw(_) if self.has_dependent_draws => masks[at].sizes.len() == self.masks[at].sizes.len(),
                _ => masks[at].sizes == self.masks[at].sizes,
            };
            if !has_its_shape || masks[at].dtype != self.masks[at].dtype {
                return Err(self.refusal(at, "the result has another dtype or shape".to_owned()));
            }
            choice.require_allowed(&from_host(&masks[at])?).map_err(|why| self.refusal(at, why))?;
        }
        self.masks = masks;
        Ok(())
    }

    /// Tests the draws among the choices of several runs. Afterwards the replays follow the last run's.
    pub fn require_random(&mut self, runs: Vec<Vec<HostTensor>>) -> Result<(), Fault> {
        let draws = self.draws();
        let mut samples: Vec<Vec<Sample>> = draws.iter().map(|_| Vec::new()).collect();
        for masks in runs {
            self.select_by(masks)?;
            let replayed = match self.has_dependent_draws {
                true => {
                    self.replayed_laws().map_err(|fault| Fault::invalid(format!("no replay can follow it: {fault}")))?
                }
                false => Vec::new(),
            };
            for (number, &at) in draws.iter().enumerate() {
                let Choice::Draw(eagers) = &self.choices[at] else { unreachable!("it is a draw") };
                let sample = replayed.get(number).unwrap_or(eagers).sample(&from_host(&self.masks[at])?);
                samples[number].push(sample.map_err(|why| self.refusal(at, why))?);
            }
        }
        for (runs, &at) in samples.iter().zip(&draws) {
            require_random(runs).map_err(|why| self.refusal(at, why))?;
        }
        let pooled: Vec<Sample> = samples.iter().map(|runs| Sample::pooled(runs)).collect();
        let mut pairs = pooled.iter().enumerate().flat_map(|(at, a)| pooled[..at].iter().map(move |b| (a, b)));
        match pairs.any(|(a, b)| a.depends_on(b)) {
            true => Err(Fault::invalid("two calls drew numbers that depend on each other")),
            false => Ok(()),
        }
    }
}
