//! The messages between the harness and its reference worker. Both come from one build, so this is no public interface.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use tensorcert_program::{
    Anatomy, Draws, Fault, Footprint, HostTensor, OpenVectors, Outline, Program, Relaxations, RunInputs, Standard,
    Variation,
};

pub use crate::timing::timed;

/// The version that tch insists on.
pub const TORCH_VERSION: &str = "2.15.0";

/// Names an evaluation that several devices will need.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub case: u64,
    pub step: String,
}

/// Names the noise of a replay.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    pub seed: u64,
    /// Counts the replays of one seed from 0.
    pub number: u64,
    pub relaxations: Relaxations,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Describe,
    Evaluate {
        program: Box<Program>,
        inputs: RunInputs,
        memory_limit: usize,
        variation: Variation,
        /// Of the model's random numbers.
        seed: u64,
        /// With one, the evaluation is kept until that of another case.
        key: Option<Key>,
    },
    /// Replays the last evaluation in float64.
    Truth,
    /// What the last evaluation consists of.
    Anatomy,
    /// Replays it with noise, and then with the same noise negated. The reply is `Done` past the last number.
    Disturbed(Noise),
    /// Likewise, once, with noise that has no margin.
    Gentle(Noise),
    /// Later replays follow these choices, unless they are refused as invalid.
    SelectBy(Vec<HostTensor>),
    /// Tests the draws among the choices of several runs. Later replays follow the last run's.
    RequireRandom(Vec<Vec<HostTensor>>),
    /// Evaluates the last model again, with other random numbers. With noise, it gives a noisy replay of that.
    Redraw(Draws, Option<Noise>),
    /// Looks for a valid call of the operator that eager refuses in this run. The reply is `Done` if there is none.
    Control {
        program: Box<Program>,
        inputs: RunInputs,
        memory_limit: usize,
    },
    /// Runs a model for the ranks and dtypes of its results. It leaves the last evaluation as it is.
    Outline {
        program: Box<Program>,
        inputs: RunInputs,
        takes_apart: bool,
        memory_limit: usize,
    },
    /// Makes a kept evaluation the last one, and gives it. The reply is `Done` if there is none.
    Recall(Key),
    /// Times the last evaluation on every core.
    Time,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Version(String),
    Evaluated(Evaluation),
    Truth(Vec<(HostTensor, Standard)>),
    Anatomy(Anatomy),
    Disturbed(Pair),
    Replayed(Vec<HostTensor>),
    Control(Control),
    Outlined(Outline),
    Done,
    Timed(Vec<f64>),
}

/// A noisy replay and its negation. One that noise has derailed, such as by an index out of range, has no results.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pair {
    pub results: [Vec<HostTensor>; 2],
    /// Whether a relaxation has given an integer another value.
    pub has_changed_integers: bool,
    /// Whether the first has stopped results at zero. It then says nothing of a result as a whole.
    pub stops_at_zero: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Evaluation {
    /// The outputs, then the mutated inputs, then the masks.
    pub results: Vec<HostTensor>,
    /// The positions of the mutated inputs.
    pub mutated: Vec<usize>,
    /// The calls that make masks from floats, or other choices.
    pub mask_calls: Vec<usize>,
    /// For each of those, the position of an output that is the choice itself. A bundle of version 1 has none.
    pub returned_choices: Vec<Option<usize>>,
    pub freedom: Freedom,
    /// For the reports.
    pub notes: Vec<String>,
    /// A bundle of version 1 has none.
    pub footprint: Option<Footprint>,
    /// Of a model that draws. A bundle of version 1 has none.
    pub chance: Option<Chance>,
    /// The choices that are vectors of a factorization. A bundle keeps what follows from them instead.
    pub vectors: Vec<OpenVectors>,
}

/// What a model's random numbers reach.
#[derive(Clone, Serialize, Deserialize)]
pub struct Chance {
    /// For each output and mutated input, whether one reaches it.
    pub is_drawn: Vec<bool>,
    /// The positions of the draws among the masks.
    pub draws: Vec<usize>,
    /// Whether it leaves ties open too, so that right devices need not agree on any distribution.
    pub has_ties: bool,
}

/// A valid model that calls the operator which eager refuses in a case. Its inputs are `x0`, `x1` and so on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Control {
    pub model: String,
    pub inputs: Vec<HostTensor>,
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
