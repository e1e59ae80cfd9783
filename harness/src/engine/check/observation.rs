//! Runs the device once, and looks at all that it gave back: results, and the memory around them.

use tensorcert_program::{HostTensor, TensorRef};
use tensorcert_reports::Outcome;

use super::Check;
use crate::engine::Stop;
use crate::engine::link::{Ran, Refusal};
use crate::placed::Placed;
use crate::reference::Evaluation;
use crate::verdict::{Fingerprint, Memories, Unusable, as_held, observe};

pub(super) struct Observed {
    /// In the order of eager's.
    pub results: Vec<HostTensor>,
    /// Where its outputs lay.
    pub places: Vec<TensorRef>,
    /// What is wrong with its memory. Wrong numbers say more, so they are reported first.
    pub misbehaviour: Option<String>,
}

impl Check<'_> {
    pub(super) fn observe(&mut self, inputs: &Placed, eager: &Evaluation) -> Result<Observed, Stop> {
        let ran = self.link.run(&self.timeline.program, &inputs.for_device)?;
        let ran = ran.map_err(|Refusal(stage, why)| Stop(stage, why))?;
        let (given, wanted) = (ran.returned.outputs.len(), eager.outputs() + self.timeline.program.probes.len());
        if given != wanted {
            return Err(Stop(Outcome::Mismatch, format!("the device gave {given} outputs, but eager gave {wanted}")));
        }
        self.require_copyable(&ran.returned.outputs, eager)?;
        let [mut results, mutated] =
            observe(self.case, &inputs.for_device, &ran.returned, &eager.mutated).map_err(|problem| match problem {
                Unusable::Malformed(why) => Stop(Outcome::Run, why),
                Unusable::StrayWrite(why) => Stop(Outcome::Mismatch, why),
            })?;
        let fingerprints = results.iter().map(Fingerprint::of).collect();
        results.splice(eager.outputs()..eager.outputs(), mutated);
        let results = self.relaxations.float32_as.map(|half| as_held(&results, half)).unwrap_or(results);
        let places = ran.returned.outputs.clone();
        Ok(Observed { results, places, misbehaviour: self.misbehaviour(ran, fingerprints, inputs, eager)? })
    }

    /// With strides of 0, an output that fits in its buffer can still be too large to copy out of it.
    fn require_copyable(&self, outputs: &[TensorRef], eager: &Evaluation) -> Result<(), Stop> {
        let largest = eager.results.iter().map(|result| result.data.len()).fold(self.config.memory_limit, usize::max);
        let bytes = |output: &TensorRef| {
            output.sizes.iter().fold(output.dtype.bytes(), |bytes, &size| bytes.saturating_mul(size))
        };
        outputs.iter().position(|output| bytes(output) > largest).map_or(Ok(()), |at| {
            let why = format!("output {at} has shape {:?}, far larger than eager's", outputs[at].sizes);
            Err(Stop(Outcome::Mismatch, why))
        })
    }

    /// Only the case's own program is held to this, and not one that returns its choices too.
    fn misbehaviour(
        &mut self,
        ran: Ran,
        outputs: Vec<Fingerprint>,
        inputs: &Placed,
        eager: &Evaluation,
    ) -> Result<Option<String>, Stop> {
        let Ran { returned, retained, is_first } = ran;
        let before = if is_first { None } else { self.last_run.take() };
        let (Some(footprint), true) = (&eager.footprint, self.timeline.program.probes.is_empty()) else {
            return Ok(None);
        };
        let mut shown = retained.constants.iter().map(|(_, tensor)| tensor).chain(&retained.earlier_outputs);
        if !shown.all(|tensor| tensor.fits(&returned.buffers)) {
            let why = "a constant or an earlier output does not lie within the buffer that the backend named";
            return Err(Stop(Outcome::Run, why.to_owned()));
        }
        let memories = Memories {
            case: self.case,
            labels: &self.labels(eager),
            inputs,
            constants: &self.timeline.constants(),
            eager: footprint,
            returned: &returned,
            retained: &retained,
            promises: self.promises,
        };
        let (wrong_layouts, other_strides): (Vec<_>, Vec<_>) =
            memories.other_strides().partition(|&(_, is_spelled_out)| is_spelled_out);
        let misbehaviour = (memories.damaged_constant())
            .or_else(|| memories.wrong_sharing())
            .or_else(|| before.and_then(|(before, places)| memories.damaged_earlier_output(&before, &places)))
            .or_else(|| wrong_layouts.into_iter().next().map(|(difference, _)| difference));
        // One note says enough, and each size would add another.
        if let (Some((difference, _)), false) = (other_strides.into_iter().next(), self.has_noted_strides) {
            self.has_noted_strides = true;
            self.remarks.note(difference);
        }
        self.last_run = Some((outputs, footprint.places.clone()));
        Ok(misbehaviour)
    }
}
