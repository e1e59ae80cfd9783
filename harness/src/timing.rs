//! How `tensorcert bench` times a model, on a device and in eager alike.

use std::time::{Duration, Instant};

const WARM_UP: Duration = Duration::from_millis(150);
const MEASURING: Duration = Duration::from_millis(500);

/// The seconds of each run after the warm-up. `run` gives its own time, so that it can leave its preparations out.
pub fn timed<E>(mut run: impl FnMut() -> Result<Duration, E>) -> Result<Vec<f64>, E> {
    let mut repeat = |least: usize, time: Duration| {
        let (started, mut seconds) = (Instant::now(), Vec::new());
        while seconds.len() < least || (started.elapsed() < time && seconds.len() < 2000) {
            seconds.push(run()?.as_secs_f64());
        }
        Ok(seconds)
    };
    repeat(2, WARM_UP).and_then(|_| repeat(7, MEASURING))
}
