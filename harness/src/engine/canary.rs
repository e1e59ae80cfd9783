//! Tells a case that takes a worker down from a card that no longer works at all.

use std::convert::Infallible;
use std::time::Duration;

use tensorcert_program::{AllowedError, DType, HostTensor, Outline, Relaxations, Scalar, Standard};
use tensorcert_reports::Outcome;

use super::link::{Link, Refusal};
use super::workers::DeviceWorkers;
use super::{Engine, Stop};
use crate::placed::on_dense_inputs;
use crate::verdict::{Allowances, Bound, Envelope, Trial, Verdict, judge};

/// Each has its model, its operator and what it multiplies by. There are two, so that one wrong or missing operator stops no device.
const CANARIES: [(&str, &str, f64); 2] = [("return x * 10", "mul", 10.0), ("return x + x", "add", 2.0)];
const LENGTH: usize = 8;

/// With an element for each number from 1.
fn tabulated(dtype: DType, of_count: impl Fn(f64) -> f64) -> HostTensor {
    HostTensor::from_values(dtype, vec![LENGTH], (1..=LENGTH).map(|n| Scalar::Float(of_count(n as f64))))
}

/// What one operation may be off by. Its truth is known, so it takes no reference, which a run from a bundle lacks.
struct OneOperation<'a> {
    operator: &'a str,
    factor: f64,
    relaxations: &'a Relaxations,
}

impl OneOperation<'_> {
    /// One ULP of the device's arithmetic, or a limit that it declares.
    fn allowed_at(&self, argument: f64) -> f64 {
        let truth = argument * self.factor;
        let limits =
            self.relaxations.limits.iter().filter(|limit| limit.op == self.operator && limit.dtype == DType::Float32);
        let declared = limits.filter(|limit| limit.holds_at(argument)).map(|limit| match limit.error {
            AllowedError::Ulp(ulps) => ulps * DType::Float32.ulp(truth),
            AllowedError::Absolute(error) => error,
        });
        declared.fold(self.relaxations.float32_as.unwrap_or(DType::Float32).ulp(truth), f64::max)
    }
}

impl Allowances for OneOperation<'_> {
    type Error = Infallible;

    fn start(&mut self, _: &[HostTensor]) -> Result<Result<Vec<Envelope>, String>, Infallible> {
        let moved = |sign: f64| tabulated(DType::Float64, |n| n * self.factor + sign * self.allowed_at(n));
        let mut envelope = Envelope::new(moved(0.0), DType::Float32, Standard::StatedLimit);
        envelope.include([Some(&moved(1.0)), Some(&moved(-1.0))]);
        Ok(Ok(vec![envelope]))
    }

    fn widen(&mut self, _: &mut [Envelope]) -> Result<bool, Infallible> {
        Ok(false)
    }

    fn widen_gently(&mut self, _: &mut [Envelope]) -> Result<bool, Infallible> {
        Ok(false)
    }
}

fn sing(link: &mut Link, model: &str, mut operation: OneOperation) -> Result<(), Stop> {
    let (mut program, inputs) = on_dense_inputs(model, vec![("x".to_owned(), tabulated(DType::Float32, |n| n))]);
    program.outline = Some(Outline::of_one_call(DType::Float32, 1));
    let returned =
        link.run_another(&program, &inputs.for_device)?.map_err(|Refusal(stage, why)| Stop(stage, why))?.0.returned;
    let output = returned.outputs.first().filter(|output| output.sizes == [LENGTH]).and_then(|output| {
        let buffer = returned.buffers.get(output.buffer)?;
        (output.required_bytes()? <= buffer.len()).then(|| output.gather(buffer))
    });
    let wrong = || Stop(Outcome::Mismatch, String::new());
    let (got, eager) = ([output.ok_or_else(wrong)?], [tabulated(DType::Float32, |n| n * operation.factor)]);
    let trial = Trial {
        labels: &[String::new()],
        got: &got,
        eager: &eager,
        bound: Bound::Derived,
        eager_applies: true,
        comparable_choices: 0..0,
    };
    if let Ok(Verdict::Pass { .. }) = judge(&trial, &mut operation) { Ok(()) } else { Err(wrong()) }
}

/// How the trivial cases fail, if the device runs none of them right.
pub(super) fn failure(engine: &Engine, workers: &mut DeviceWorkers, device: usize) -> Option<Outcome> {
    let time = engine.config.timeout.clamp(Duration::from_secs(5), Duration::from_secs(120));
    let mut failure = None;
    for (model, operator, factor) in CANARIES {
        let operation = OneOperation { operator, factor, relaxations: engine.relaxations(device) };
        match sing(&mut Link::new(engine, workers, device).within(time), model, operation) {
            Ok(()) | Err(Stop(Outcome::NotRun, _)) => return None,
            Err(Stop(Outcome::Skipped, _)) => {}
            Err(Stop(outcome, _)) => failure = Some(outcome),
        }
    }
    failure
}
