//! What the way that a result is made says about how it may differ from the truth.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standard {
    /// The replays are a sample of what right devices give.
    #[default]
    Sampled,
    /// Likewise, and it is made of whole numbers, as by `floor`.
    WholeNumbers,
    /// One elementary operator makes it of exact operands. The replays lie at that operator's limit.
    StatedLimit,
    /// As `Sampled`, and its columns are orthonormal, which is all that is known of some.
    Orthonormal,
}
