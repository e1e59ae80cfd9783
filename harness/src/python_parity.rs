//! The reference and every device share one interpreter, so comparing them cannot show a fault in it.
//! These tests compare it with real Python.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tensorcert_program::{
    Argument, Buffer, DType, Fault, FaultKind, HostTensor, Program, RunInputs, Scalar, TensorRef, Variation,
};

use crate::case::{Case, Input, Selection, Suite, cotangent_pattern};
use crate::placed::{Placed, Value};
use crate::reference::{Evaluation, Reply, Request};
use crate::worker::{Budget, Worker};

const SEED: u64 = 0;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn python_script(path: &str) -> Command {
    let mut command = Command::new(in_repository(".deps/python/bin/python"));
    command.arg(in_repository(path));
    command
}

/// A tensor in memory of its own. A Python number travels as a 0-d tensor.
fn stored(argument: &Argument, buffers: &[Buffer]) -> (TensorRef, Buffer) {
    match argument {
        Argument::Tensor(tensor) => (tensor.clone(), buffers[tensor.buffer].clone()),
        Argument::Number(number) => {
            row_major(&HostTensor::from_values(number.kind().widest_dtype(), Vec::new(), [*number]))
        }
    }
}

fn row_major(tensor: &HostTensor) -> (TensorRef, Buffer) {
    (TensorRef::contiguous(0, tensor.dtype, tensor.sizes.clone()), tensor.data.clone())
}

struct Python {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Python {
    fn start() -> Python {
        let mut command = python_script("harness/tests/python/parity.py");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("`ci/setup` has run");
        Python { replies: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn send(&mut self, program: &Program, run: &RunInputs) {
        let inputs = program.inputs.iter().zip(&run.arguments).map(|((name, _), argument)| {
            (name, matches!(argument, Argument::Number(_)), stored(argument, &run.buffers))
        });
        let constants = program.constants.iter().map(|(name, tensor)| (name, false, row_major(tensor)));
        let (mut parameters, mut buffers) = (Vec::new(), Vec::new());
        for (name, is_number, (TensorRef { dtype, offset, sizes, strides, .. }, buffer)) in inputs.chain(constants) {
            parameters.push(json!({
                "name": name.replace(' ', "_"), "is_number": is_number, "bytes": buffer.len(),
                "view_of": program.arrangements.get(&parameters.len()).and_then(|own| own.view_of),
                "dtype": dtype, "offset": offset, "sizes": sizes, "strides": strides,
            }));
            buffers.push(buffer);
        }
        let line = json!({
            "model": program.model, "operators": program.operators,
            "inputs": program.inputs.len(), "parameters": parameters,
        });
        let requests = self.child.stdin.as_mut().unwrap();
        requests.write_all(format!("{line}\n").as_bytes()).unwrap();
        buffers.iter().for_each(|buffer| requests.write_all(buffer).unwrap());
    }

    /// The outputs and then every input, or what was raised.
    fn receive(&mut self) -> Result<Vec<HostTensor>, String> {
        #[derive(Deserialize)]
        struct Header {
            error: Option<String>,
            tensors: Vec<(DType, Vec<usize>)>,
        }
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let Header { error, tensors } = serde_json::from_str(&line).expect("Python answers");
        let read = |(dtype, sizes)| {
            let mut tensor = HostTensor::from_values(dtype, sizes, []);
            self.replies.read_exact(&mut tensor.data).unwrap();
            tensor
        };
        error.map_or_else(|| Ok(tensors.into_iter().map(read).collect()), Err)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

fn evaluate(worker: &mut Worker, program: &Program, inputs: &RunInputs) -> Result<Evaluation, Fault> {
    let request = Request::Evaluate {
        program: Box::new(program.clone()),
        inputs: inputs.clone(),
        memory_limit: usize::MAX,
        key: None,
        variation: Variation::Plain,
        seed: SEED,
    };
    let mut budget = Budget { remaining: Duration::from_secs(300), interrupted: &AtomicBool::new(false) };
    match worker.ask::<Result<Reply, Fault>>(&request, &mut budget).expect("the reference answers")? {
        Reply::Evaluated(evaluation) => Ok(evaluation),
        _ => panic!("the reference answered another question"),
    }
}

/// The reference's results in the order of Python's.
fn outputs_then_inputs(eager: &Evaluation, run: &RunInputs) -> Vec<HostTensor> {
    let inputs = run.arguments.iter().enumerate().map(|(position, argument)| {
        match eager.mutated.iter().position(|&mutated| mutated == position) {
            Some(at) => eager.results[eager.outputs() + at].clone(),
            None => {
                let (tensor, buffer) = stored(argument, &run.buffers);
                tensor.gather(&buffer)
            }
        }
    });
    eager.results[..eager.outputs()].iter().cloned().chain(inputs).collect()
}

fn difference(ours: &HostTensor, theirs: &HostTensor) -> Option<String> {
    if (ours.dtype, &ours.sizes) != (theirs.dtype, &theirs.sizes) {
        return Some(format!("{} {:?}, but Python has {} {:?}", ours.dtype, ours.sizes, theirs.dtype, theirs.sizes));
    }
    if ours.data == theirs.data {
        return None;
    }
    let same_part = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    let same = |a: Scalar, b: Scalar| {
        a.integer() == b.integer() && same_part(a.real(), b.real()) && same_part(a.imaginary(), b.imaginary())
    };
    let (at, (a, b)) = ours.values().zip(theirs.values()).enumerate().find(|&(_, (a, b))| !same(a, b))?;
    Some(format!("{a} at element {at}, but Python has {b}"))
}

fn disagreement(case: &Case, dims: &[usize], worker: &mut Worker, python: &mut Python) -> Option<String> {
    // Gradients are autograd's work, not the interpreter's.
    let mut program = case.program(SEED);
    let tracked = program.gradients.take().filter(|_| case.model.contains("autograd")).map(|gradients| gradients.of);
    let names: Vec<&String> =
        program.inputs.iter().map(|(name, _)| name).chain(program.constants.iter().map(|(name, _)| name)).collect();
    let marks: String = tracked.iter().flatten().map(|&at| format!("{}.requires_grad_()\n", names[at])).collect();
    program.model.insert_str(0, &marks);
    let values = case.inputs.iter().map(|(name, input)| match input {
        Input::Tensor(spec) => Value::at(spec.generate(name, SEED, dims), spec.place(dims), spec.view_of()),
        Input::Number(value) => Value::Number(*value),
    });
    let pattern = (!case.tracked.is_empty()).then(|| cotangent_pattern(SEED));
    let run = pattern
        .into_iter()
        .fold(Placed::new(&values.collect::<Vec<_>>(), dims), Placed::with_cotangents)
        .for_reference();
    python.send(&program, &run);
    match (evaluate(worker, &program, &run), python.receive()) {
        (Ok(eager), _) if !eager.notes.is_empty() => Some(eager.notes.join("; ")),
        (Ok(eager), Ok(theirs)) => {
            let ours = outputs_then_inputs(&eager, &run);
            if ours.len() != theirs.len() {
                return Some(format!("{} results, but Python has {}", ours.len(), theirs.len()));
            }
            let mut pairs = ours.iter().zip(&theirs).enumerate();
            pairs.find_map(|(at, (ours, theirs))| Some(format!("result {at} is {}", difference(ours, theirs)?)))
        }
        (Err(fault), Err(raised)) => {
            let is_expected = case.expect.error.as_ref().is_some_and(|text| raised.contains(text));
            (fault.kind != FaultKind::Invalid || !is_expected).then(|| format!("{fault}, and Python raised {raised}"))
        }
        (Ok(_), Err(raised)) => Some(format!("only Python raised {raised}")),
        (Err(fault), Ok(_)) => Some(format!("only the reference raised {fault}")),
    }
}

/// It fails too if a case calls an operator that has no class of accuracy.
fn assert_python_gives_the_references_results(selection: &Selection) {
    let mut python = Python::start();
    let mut worker = Worker::start(Command::new(crate::installation::reference_executable()))
        .expect("the reference worker is built");
    let suite = Suite::load(&[in_repository("cases")], selection);
    assert!(suite.errors.is_empty() && !suite.cases.is_empty(), "{:?}", suite.errors);
    let mut disagreements = Vec::new();
    for found in &suite.cases {
        let case = found.read();
        disagreements.extend(case.runs.iter().find_map(|dims| {
            disagreement(&case, dims, &mut worker, &mut python).map(|how| format!("{} at {dims:?}: {how}", found.id))
        }));
    }
    assert!(disagreements.is_empty(), "\n{}", disagreements.join("\n"));
}

#[test]
fn python_agrees_outside_the_depth_tier() {
    assert_python_gives_the_references_results(&Selection {
        skipped_tags: vec!["depth".into()],
        ..Selection::default()
    });
}

#[test]
#[ignore = "slow; ci/full runs it"]
fn python_agrees_in_the_depth_tier() {
    assert_python_gives_the_references_results(&Selection { tags: vec!["depth".into()], ..Selection::default() });
}

#[test]
fn the_operator_signatures_are_those_of_the_pinned_pytorch() {
    let printed = python_script("ci/list_operators.py").stderr(Stdio::inherit()).output().expect("`ci/setup` has run");
    let kept = std::fs::read(in_repository("program/src/operator/signatures.txt")).unwrap();
    assert!(printed.status.success() && printed.stdout == kept, "`ci/list_operators.py` prints other signatures");
}
