//! The vectors of a factorization, whose signs PyTorch leaves open.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OpenVectors {
    /// The position among a run's choices of the matrices that hold them.
    pub choice: usize,
    /// Or else they are columns.
    pub are_rows: bool,
    /// False if they may also mix, or turn by a phase.
    pub only_by_sign: bool,
}
