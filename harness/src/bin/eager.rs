//! The reference worker. `tensorcert` starts it; it is not for people to run.

use std::collections::HashMap;
use std::process::ExitCode;

use tensorcert::reference::{
    Chance, Control, Evaluation, Freedom, Key, Noise, Pair, Reply, Request, TORCH_VERSION, serve, timed,
};
use tensorcert_program::{Draws, Fault, HostTensor};
use tensorcert_reference::{Disturbance, Recording, Setting};

/// The most that is kept of one case's replays, for its other devices.
const KEPT_BYTES: usize = 256 << 20;

struct Evaluated {
    recording: Recording,
    /// Only if other devices will ask for it.
    shared: Option<Evaluation>,
    /// Those that follow eager's own choices.
    replays: Vec<(Noise, Pair)>,
    follows_a_device: bool,
}

/// The evaluations of the case in hand.
#[derive(Default)]
struct Session {
    evaluated: HashMap<Option<Key>, Result<Evaluated, Fault>>,
    last: Option<Key>,
    kept_bytes: usize,
}

fn evaluation(recording: &Recording, results: Vec<HostTensor>) -> Evaluation {
    let (draws, has_ties) = (recording.draws(), recording.has_ties());
    let chance = (!draws.is_empty()).then(|| Chance { is_drawn: recording.is_drawn.clone(), draws, has_ties });
    let freedom = match (&chance, has_ties) {
        (Some(_), _) => Freedom::Draws,
        (None, true) => Freedom::Ties,
        (None, false) => Freedom::None,
    };
    Evaluation {
        results,
        mutated: recording.mutated.clone(),
        mask_calls: recording.mask_calls.clone(),
        returned_choices: recording.returned_choices.clone(),
        freedom,
        notes: recording.findings.iter().cloned().collect(),
        footprint: Some(recording.footprint.clone()),
        chance,
        vectors: recording.open_vectors(),
    }
}

fn disturbance(noise: &Noise, is_negated: bool) -> Disturbance {
    let Noise { seed, number, relaxations } = noise.clone();
    Disturbance { seed, number, is_negated, is_gentle: false, relaxations }
}

impl Session {
    fn last(&mut self) -> Result<&mut Evaluated, Fault> {
        let last = self.evaluated.get_mut(&self.last).ok_or_else(|| Fault::internal("nothing has been evaluated"))?;
        last.as_mut().map_err(|fault| fault.clone())
    }

    fn answer(&mut self, request: Request) -> Result<Reply, Fault> {
        match request {
            Request::Describe => Ok(Reply::Version(TORCH_VERSION.to_owned())),
            Request::Evaluate { program, inputs, memory_limit, variation, seed, key } => {
                let case = |key: &Option<Key>| key.as_ref().map(|key| key.case);
                if key.is_none() || case(&key) != case(&self.last) {
                    *self = Session::default();
                }
                let mut reply = None;
                let setting = Setting { memory_limit, variation, draws: Draws::Seeded(seed) };
                let evaluated = Recording::new(*program, inputs, setting).map(|(recording, results)| {
                    let evaluation = reply.insert(evaluation(&recording, results));
                    let shared = key.is_some().then(|| evaluation.clone());
                    Evaluated { recording, shared, replays: Vec::new(), follows_a_device: false }
                });
                self.evaluated.insert(key.clone(), evaluated);
                self.last = key;
                self.last().map(|_| reply.map_or(Reply::Done, Reply::Evaluated))
            }
            Request::Recall(key) if self.evaluated.contains_key(&Some(key.clone())) => {
                self.last = Some(key);
                let last = self.last()?;
                let evaluation = last.shared.clone().expect("it has a key");
                if std::mem::take(&mut last.follows_a_device) {
                    let own = &evaluation.results[evaluation.results.len() - evaluation.mask_calls.len()..];
                    last.recording.select_by(own.to_vec())?;
                }
                Ok(Reply::Evaluated(evaluation))
            }
            Request::Time => {
                let recording = &self.last()?.recording;
                tensorcert_reference::on_every_core(|| timed(|| recording.time())).map(Reply::Timed)
            }
            Request::Recall(_) => Ok(Reply::Done),
            Request::Anatomy => Ok(Reply::Anatomy(self.last()?.recording.anatomy())),
            Request::Truth => {
                let recording = &self.last()?.recording;
                Ok(Reply::Truth(recording.replay(None)?.results.into_iter().zip(recording.standards.clone()).collect()))
            }
            Request::Disturbed(noise) if noise.number >= self.last()?.recording.disturbances(false) => Ok(Reply::Done),
            Request::Gentle(noise) if noise.number >= self.last()?.recording.disturbances(true) => Ok(Reply::Done),
            Request::Gentle(noise) => {
                let gentle = Disturbance { is_gentle: true, ..disturbance(&noise, false) };
                self.last()?.recording.replay(Some(gentle)).map(|replayed| Reply::Replayed(replayed.results))
            }
            Request::Disturbed(noise) => self.disturbed(noise).map(Reply::Disturbed),
            Request::SelectBy(masks) => {
                let last = self.last()?;
                last.follows_a_device = true;
                last.recording.select_by(masks).map(|()| Reply::Done)
            }
            Request::RequireRandom(runs) => {
                let last = self.last()?;
                last.follows_a_device = true;
                last.recording.require_random(runs).map(|()| Reply::Done)
            }
            Request::Redraw(draws, noise) => {
                let (recording, results) = self.last()?.recording.redrawn(draws)?;
                let replayed =
                    |noise| recording.replay(Some(disturbance(&noise, false))).map(|replayed| replayed.results);
                noise.map_or(Ok(results), replayed).map(Reply::Replayed)
            }
            Request::Outline { program, inputs, takes_apart, memory_limit } => {
                tensorcert_reference::outline(&program, &inputs, takes_apart, memory_limit).map(Reply::Outlined)
            }
            Request::Control { program, inputs, memory_limit } => {
                let found = tensorcert_reference::control(&program, &inputs, memory_limit);
                Ok(found.map_or(Reply::Done, |(model, inputs)| Reply::Control(Control { model, inputs })))
            }
        }
    }

    fn disturbed(&mut self, noise: Noise) -> Result<Pair, Fault> {
        let has_room = self.kept_bytes < KEPT_BYTES;
        let last = self.last()?;
        if let Some((_, pair)) = last.replays.iter().find(|(kept, _)| *kept == noise && !last.follows_a_device) {
            return Ok(pair.clone());
        }
        let replay = |is_negated| last.recording.replay(Some(disturbance(&noise, is_negated))).unwrap_or_default();
        let [first, negated] = [replay(false), replay(true)];
        let has_changed_integers = first.has_changed_integers || negated.has_changed_integers;
        let pair = Pair {
            stops_at_zero: first.stops_at_zero,
            results: [first.results, negated.results],
            has_changed_integers,
        };
        if has_room && last.shared.is_some() && !last.follows_a_device {
            last.replays.push((noise, pair.clone()));
            self.kept_bytes += pair.results.iter().flatten().map(|result| result.data.len()).sum::<usize>();
        }
        Ok(pair)
    }
}

fn main() -> ExitCode {
    // The test that each is caught asks for these.
    if std::env::args().any(|argument| argument == "--wrong-formulas") {
        tensorcert_reference::wrong_formulas().iter().for_each(|names| println!("{}", names.join(" ")));
        return ExitCode::SUCCESS;
    }
    tensorcert_reference::start();
    let mut session = Session::default();
    serve(move |request| session.answer(request))
}
