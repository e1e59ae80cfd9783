//! What `tensorcert bench` measured for a case.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// All in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// From the model's text to its first result, less a usual run.
    pub compile: f64,
    /// The three quartiles.
    pub run: [f64; 3],
    pub eager: [f64; 3],
}

fn quartiles(mut seconds: Vec<f64>) -> Option<[f64; 3]> {
    seconds.retain(|seconds| (0.0..1e9).contains(seconds));
    seconds.sort_by(f64::total_cmp);
    (!seconds.is_empty()).then(|| [1, 2, 3].map(|quartile| seconds[seconds.len() * quartile / 4]))
}

impl Timing {
    /// `None` if a side has no time.
    pub fn of(until_first_result: f64, runs: Vec<f64>, eager: Vec<f64>) -> Option<Timing> {
        let run = quartiles(runs)?;
        Some(Timing { compile: (until_first_result - run[1]).max(0.0), run, eager: quartiles(eager)? })
    }

    /// The device's time over eager's: the least that the quartiles allow, that of the medians, and the greatest.
    pub(crate) fn relative(&self) -> [f64; 3] {
        [0, 1, 2].map(|quartile| self.run[quartile] / self.eager[2 - quartile])
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |seconds: f64| format!("{:.2?}", Duration::try_from_secs_f64(seconds).unwrap_or_default());
        let spread = |[low, middle, high]: [f64; 3]| format!("{} ({} to {})", time(middle), time(low), time(high));
        let (run, eager, speed) = (spread(self.run), spread(self.eager), self.relative()[1].recip());
        write!(f, "compiles in {}, runs in {run}; eager {eager}; {speed:.2} times eager's speed", time(self.compile))
    }
}
