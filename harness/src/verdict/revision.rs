//! Which rules judge a run. Results and certificates record it, so that a looser verdict cannot go unseen.

/// Raise it with any change to what passes, here or in the reference's replays, and add a row to `docs/verdict.md`.
pub(crate) const REVISION: &str = "6";
