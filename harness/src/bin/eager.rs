//! The reference worker. `tensorcert` starts it; it is not for people to run.

use std::process::ExitCode;

use tensorcert::reference::{Evaluation, Freedom, Reply, Request, serve};
use tensorcert_eager::{Recording, TORCH_VERSION};
use tensorcert_program::Fault;

fn main() -> ExitCode {
    tensorcert_eager::start();
    let mut last: Option<Recording> = None;
    serve(move |request| match (request, &mut last) {
        (Request::Describe, _) => Ok(Reply::Version(TORCH_VERSION.to_owned())),
        (Request::Evaluate { program, inputs, memory_limit, variation }, last) => {
            let (recording, results) = Recording::new(*program, inputs, memory_limit, variation)?;
            let freedom = match () {
                () if recording.draws() => Freedom::Draws,
                () if recording.has_free_choices() => Freedom::Ties,
                () => Freedom::None,
            };
            let Recording { mutated, mask_calls, findings, .. } = last.insert(recording);
            let (mutated, mask_calls, notes) =
                (mutated.clone(), mask_calls.clone(), findings.iter().cloned().collect());
            Ok(Reply::Evaluated(Evaluation { results, mutated, mask_calls, freedom, notes }))
        }
        (Request::Replay(noise, relaxations), Some(recording)) => {
            recording.replay(noise, relaxations).map(Reply::Replayed)
        }
        (Request::SelectBy(masks), Some(recording)) => recording.select_by(masks).map(|()| Reply::Done),
        (_, None) => Err(Fault::internal("nothing has been evaluated")),
    })
}
