//! Judges a large run some rows at a time, so that replays and intervals never exist for all of it at once.
//!
//! Nothing is assumed of the model. Eager must show that the rows are independent, by giving for each piece of the
//! inputs the very bits that it gave for the whole. A piece can only pass a run: any doubt goes to the whole verdict.

use std::ops::Range;

use tensorcert_program::{Argument, HostTensor, RunInputs, TensorRef};

use super::Check;
use crate::engine::Stop;
use crate::placed::Placed;
use crate::reference::Evaluation;
use crate::verdict::{Bound, Verdict, worse};

/// Each result has so many in a piece, which is more than its trend is measured on.
const FEWEST_ELEMENTS: usize = 1 << 16;
const FEWEST_PIECES: usize = 4;
/// Each piece is sent with all the constants.
const MOST_CONSTANT_BYTES: usize = 1 << 20;

/// Where tensors are cut.
struct Cut {
    /// Of the results, up to their first dim that is longer than 1, which holds the rows.
    leading_sizes: Vec<usize>,
    pieces: Vec<Range<usize>>,
}

impl Cut {
    fn of(results: &[HostTensor]) -> Option<Cut> {
        let first = &results.first()?.sizes;
        let dim = first.iter().position(|&size| size > 1)?;
        let (leading_sizes, rows) = (first[..=dim].to_vec(), first[dim]);
        let shortest_row = results.iter().map(|result| result.element_count() / rows).min()?;
        // With a power of two, eager's vector loops meet the same elements in a piece as in the whole.
        let step = FEWEST_ELEMENTS.div_ceil(shortest_row.max(1)).next_power_of_two();
        // The rows that are left over join the last piece, unless they are enough for one of their own.
        let count = rows / step + usize::from(rows % step * shortest_row >= FEWEST_ELEMENTS);
        let piece = |at: usize| at * step..if at + 1 == count { rows } else { (at + 1) * step };
        let is_possible =
            count >= FEWEST_PIECES && results.iter().all(|result| result.sizes.starts_with(&leading_sizes));
        is_possible.then(|| Cut { pieces: (0..count).map(piece).collect(), leading_sizes })
    }

    /// A tensor without the rows, such as a bias, stays whole.
    fn rows_of(&self, tensor: &TensorRef, buffer: &[u8], rows: &Range<usize>) -> HostTensor {
        let (mut piece, dim) = (tensor.clone(), self.leading_sizes.len() - 1);
        if tensor.sizes.starts_with(&self.leading_sizes) {
            piece.offset += rows.start * tensor.strides[dim];
            piece.sizes[dim] = rows.len();
        }
        piece.gather(buffer)
    }

    fn results(&self, whole: &[HostTensor], rows: &Range<usize>) -> Vec<HostTensor> {
        let piece = |result: &HostTensor| {
            self.rows_of(&TensorRef::contiguous(0, result.dtype, result.sizes.clone()), &result.data, rows)
        };
        whole.iter().map(piece).collect()
    }

    fn inputs(&self, whole: &RunInputs, rows: &Range<usize>) -> RunInputs {
        let mut piece = RunInputs::new(whole.dims.clone(), whole.arguments.clone(), Vec::new());
        for argument in &mut piece.arguments {
            if let Argument::Tensor(tensor) = argument {
                let HostTensor { dtype, sizes, data } = self.rows_of(tensor, &whole.buffers[tensor.buffer], rows);
                *tensor = TensorRef::contiguous(piece.buffers.len(), dtype, sizes);
                piece.buffers.push(data);
            }
        }
        piece
    }
}

fn has_outputs_alone(eager: &Evaluation) -> bool {
    eager.outputs() == eager.results.len()
}

impl Check<'_> {
    /// `None` leaves the verdict open, and the oracle at the whole run.
    pub(super) fn pass_in_pieces(
        &mut self,
        got: &[HostTensor],
        inputs: &Placed,
        eager: &Evaluation,
    ) -> Result<Option<Verdict>, Stop> {
        let Some(cut) = Cut::of(&eager.results).filter(|_| self.may_cut(got, eager)) else { return Ok(None) };
        let mut worst = None;
        for rows in &cut.pieces {
            let own =
                self.oracle.evaluate_aside(self.timeline.current_program(), cut.inputs(&inputs.for_device, rows))?;
            let verdict = own
                .filter(|own| has_outputs_alone(own) && own.results == cut.results(&eager.results, rows))
                .map(|own| self.judge(&cut.results(got, rows), &own, true));
            let Some(Verdict::Pass { warning: None, accuracy }) = verdict.transpose()? else {
                self.oracle.evaluate_aside(self.timeline.current_program(), inputs.for_reference())?;
                return Ok(None);
            };
            worst = worst.into_iter().chain(accuracy).reduce(worse);
        }
        Ok(Some(Verdict::Pass { warning: None, accuracy: worst }))
    }

    fn may_cut(&self, got: &[HostTensor], eager: &Evaluation) -> bool {
        let constant_bytes: usize = self.timeline.constants().iter().map(|constant| constant.data.len()).sum();
        // Known answers are held against the replays of the whole.
        let has_answers = self.case.expect.outputs.is_some() || self.case.has_steps;
        let is_alike = got.iter().zip(&eager.results).all(|(got, eager)| got.sizes == eager.sizes);
        self.oracle.is_live()
            && matches!(self.bound, Bound::Derived)
            && has_outputs_alone(eager)
            && self.case.tracked.is_empty()
            && !has_answers
            && constant_bytes <= MOST_CONSTANT_BYTES
            && is_alike
            && got != eager.results
    }
}
