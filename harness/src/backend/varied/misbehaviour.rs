//! The faults of `mutate` that belong to a whole model, and not to one operator. Each is named `rule/model`.

use tensorcert_program::{HostTensor, Program, Scalar, Variation};

use crate::backend::BackendError;
use crate::reference::{Evaluation, Reply};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Misbehaviour {
    /// At the same sizes, it gives the outputs of the run before.
    StaleAnswer,
    ZeroedConstants,
    OverwrittenOutputs,
    /// What it makes of random numbers is wrong, unless it has to return those too.
    FusedDrawsAreNan,
    FusedDrawsAreHalved,
    RefusesEverything,
}

const NAMES: [(&str, Misbehaviour); 6] = [
    ("stale-answer/model", Misbehaviour::StaleAnswer),
    ("zeroed-constants/model", Misbehaviour::ZeroedConstants),
    ("overwritten-outputs/model", Misbehaviour::OverwrittenOutputs),
    ("fused-draws-are-nan/model", Misbehaviour::FusedDrawsAreNan),
    ("fused-draws-are-halved/model", Misbehaviour::FusedDrawsAreHalved),
    ("refuses-everything/model", Misbehaviour::RefusesEverything),
];

impl Misbehaviour {
    pub(super) fn named_by(variation: &Variation) -> Option<Misbehaviour> {
        let (Variation::Flawed(name) | Variation::Trial(name)) = variation else { return None };
        NAMES.iter().find(|(own, _)| own == name).map(|&(_, misbehaviour)| misbehaviour)
    }

    pub(super) fn name(self) -> String {
        NAMES[self as usize].0.to_owned()
    }

    /// Those that a run with this result could show.
    pub(super) fn possible(
        program: &Program,
        reply: &Result<Reply, BackendError>,
    ) -> impl Iterator<Item = Misbehaviour> {
        let eager = if let Ok(Reply::Evaluated(eager)) = reply { Some(eager) } else { None };
        NAMES.into_iter().map(|(_, misbehaviour)| misbehaviour).filter(move |misbehaviour| match misbehaviour {
            Misbehaviour::StaleAnswer | Misbehaviour::OverwrittenOutputs => eager.is_some(),
            Misbehaviour::ZeroedConstants => eager.is_some() && !program.constants.is_empty(),
            Misbehaviour::FusedDrawsAreNan | Misbehaviour::FusedDrawsAreHalved => {
                eager.is_some_and(|eager| eager.chance.is_some())
            }
            // Any valid case would show it, so only the refusals are asked to.
            Misbehaviour::RefusesEverything => matches!(reply, Err(BackendError::Invalid(_))),
        })
    }

    /// After a run that eager accepts. `earlier` are the outputs of the run before.
    pub(super) fn commit(
        self,
        program: &mut Program,
        eager: &mut Evaluation,
        earlier: &mut [HostTensor],
    ) -> Result<(), BackendError> {
        let count = eager.outputs();
        let outputs = &mut eager.results[..count];
        match self {
            Misbehaviour::StaleAnswer => {
                let pairs = outputs.iter_mut().zip(earlier).filter(|(now, then)| now.sizes == then.sizes);
                pairs.for_each(|(now, then)| now.clone_from(then));
            }
            Misbehaviour::ZeroedConstants => program.constants.iter_mut().for_each(|(_, value)| value.data.fill(0)),
            Misbehaviour::OverwrittenOutputs => earlier.iter_mut().for_each(|value| value.data.fill(0)),
            Misbehaviour::FusedDrawsAreNan | Misbehaviour::FusedDrawsAreHalved => {
                let factor = if self == Misbehaviour::FusedDrawsAreNan { f64::NAN } else { 0.5 };
                let is_drawn = eager.chance.iter().flat_map(|chance| &chance.is_drawn);
                for (output, &is_drawn) in outputs.iter_mut().zip(is_drawn) {
                    if is_drawn && output.dtype.is_float() && program.probes.is_empty() {
                        let values = output.values().map(|value| Scalar::Float(value.real() * factor));
                        *output = HostTensor::from_values(output.dtype, output.sizes.clone(), values);
                    }
                }
            }
            Misbehaviour::RefusesEverything => return Err(BackendError::Invalid("unknown operator".to_owned())),
        }
        Ok(())
    }
}
