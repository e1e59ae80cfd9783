//! The messages between the harness and its reference worker. Both come from one build, so this is no public interface.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use tensorcert_program::{Fault, HostTensor, Program, Relaxations, RunInputs, Variation};

pub use crate::timing::timed;

/// The version that tch insists on.
pub const TORCH_VERSION: &str = "2.15.0";

/// Names an evaluation that several devices will need.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub case: u64,
    pub step: String,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Describe,
    Evaluate {
        program: Box<Program>,
        inputs: RunInputs,
        memory_limit: usize,
        variation: Variation,
        /// With one, the evaluation is kept until that of another case.
        key: Option<Key>,
    },
    /// Replays the last evaluation in float64. With a seed and whether to negate its draws, it adds noise.
    Replay(Option<(u64, bool)>, Relaxations),
    /// Later replays follow these choices, unless they are refused as invalid.
    SelectBy(Vec<HostTensor>),
    /// Makes a kept evaluation the last one, and gives it. The reply is `Done` if there is none.
    Recall(Key),
    /// Times the last evaluation on every core.
    Time,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Version(String),
    Evaluated(Evaluation),
    Replayed(Vec<HostTensor>),
    Done,
    Timed(Vec<f64>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Evaluation {
    /// The outputs, then the mutated inputs, then the masks.
    pub results: Vec<HostTensor>,
    /// The positions of the mutated inputs.
    pub mutated: Vec<usize>,
    /// The calls that make masks from floats, or other choices.
    pub mask_calls: Vec<usize>,
    pub freedom: Freedom,
    /// For the reports.
    pub notes: Vec<String>,
}

/// What a right device's choices may differ in, besides rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Freedom {
    #[default]
    None,
    Ties,
    /// Random numbers, which differ from run to run too.
    Draws,
}

impl Evaluation {
    /// How many results the model itself gives: all but the masks.
    pub(crate) fn visible(&self) -> usize {
        self.results.len() - self.mask_calls.len()
    }

    pub(crate) fn outputs(&self) -> usize {
        self.visible() - self.mutated.len()
    }
}

pub fn serve(answer: impl FnMut(Request) -> Result<Reply, Fault>) -> ExitCode {
    crate::worker::serve(answer)
}
