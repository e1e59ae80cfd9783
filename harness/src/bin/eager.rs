//! The reference worker. `tensorcert` starts it; it is not for people to run.

use std::process::ExitCode;

use tensorcert::reference::{Evaluation, Reply, Request, serve};
use tensorcert_eager::{Recording, TORCH_VERSION};
use tensorcert_program::Fault;

fn main() -> ExitCode {
    tensorcert_eager::start();
    let mut last: Option<Recording> = None;
    serve(move |request| match (request, &mut last) {
        (Request::Describe, _) => Ok(Reply::Version(TORCH_VERSION.to_owned())),
        (Request::Evaluate { program, inputs, memory_limit }, last) => {
            let (recording, results) = Recording::new(*program, inputs, memory_limit)?;
            let (mutated, mask_calls) = (recording.mutated.clone(), recording.mask_calls.clone());
            *last = Some(recording);
            Ok(Reply::Evaluated(Evaluation { results, mutated, mask_calls }))
        }
        (Request::Replay(noise, relaxations), Some(recording)) => {
            recording.replay(noise, relaxations).map(Reply::Replayed)
        }
        (Request::SelectBy(masks), Some(recording)) => {
            recording.select_by(masks);
            Ok(Reply::Done)
        }
        (_, None) => Err(Fault::internal("nothing has been evaluated")),
    })
}
