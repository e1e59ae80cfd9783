//! Runs a model eagerly and keeps its calls.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use tensorcert_program::{
    Arg, Argument, DType, Fault, HostTensor, Machine, Operator, Program, RunInputs, TensorId, Variation,
};

use crate::accuracy::Accuracy;
use crate::choice::{Choice, Law, require_independence};
use crate::replay::Rivals;
use crate::transfer::{as_given, dtype_of, from_host, to_host};
use crate::values::{Arguments, Values, execute, uninitialised_part};
use crate::{shim, variation};

pub(crate) struct Recorded {
    pub operator: &'static Operator,
    pub args: Vec<Arg>,
    pub results: Vec<Arg>,
    pub accuracy: Accuracy,
    /// Of the first result, if that is a tensor.
    pub result_shape: Vec<i64>,
    /// Whether arithmetic reads its result, which is then more than an output.
    pub is_intermediate: bool,
    pub rivals: Option<Rivals>,
}

/// One eager run, which can be replayed.
pub struct Recording {
    pub(crate) program: Program,
    pub(crate) inputs: RunInputs,
    pub(crate) calls: Vec<Recorded>,
    /// Of each tensor, by its handle.
    pub(crate) dtypes: Vec<DType>,
    pub(crate) outputs: Vec<TensorId>,
    /// The positions of the inputs that the model writes to.
    pub mutated: Vec<usize>,
    /// The calls that make a choice, such as a mask from floats.
    pub mask_calls: Vec<usize>,
    pub(crate) choices: Vec<Choice>,
    /// What the replays follow in each of those.
    pub(crate) masks: Vec<HostTensor>,
    /// What the variation has found, and the operators that have no class of accuracy.
    pub findings: BTreeSet<String>,
}

#[derive(Default)]
struct Eager {
    values: Values,
    dtypes: Vec<DType>,
    calls: Vec<Recorded>,
    mask_calls: Vec<usize>,
    choices: Vec<Choice>,
    masks: Vec<HostTensor>,
    variation: Variation,
    findings: BTreeSet<String>,
}

impl Eager {
    fn note_dtypes(&mut self) -> Result<(), Fault> {
        for tensor in &self.values.tensors[self.dtypes.len()..] {
            self.dtypes.push(dtype_of(tensor)?);
        }
        Ok(())
    }

    fn storages(&self, args: &[Arg]) -> Vec<usize> {
        args.iter().flat_map(Arg::tensors).map(|id| shim::storage(&self.values.tensors[id.0])).collect()
    }

    /// Walks backwards, noting which memory is yet to be read by arithmetic.
    fn find_intermediates(&mut self) {
        let mut computed_with = HashSet::new();
        for at in (0..self.calls.len()).rev() {
            let call = &self.calls[at];
            let is_intermediate = self.storages(&call.results).iter().any(|storage| computed_with.contains(storage));
            let results: Vec<TensorId> = call.results.iter().flat_map(Arg::tensors).collect();
            let keeps_dtype = call.args.iter().flat_map(Arg::tensors).all(|arg| {
                !self.dtypes[arg.0].is_inexact()
                    || results.iter().all(|result| self.dtypes[result.0] == self.dtypes[arg.0])
            });
            if is_intermediate || !keeps_dtype || !call.accuracy.only_moves() {
                computed_with.extend(self.storages(&call.args));
            }
            self.calls[at].is_intermediate = is_intermediate;
        }
    }

    fn written_storages(&self) -> HashSet<usize> {
        let written = self.calls.iter().flat_map(|call| {
            let args = call.operator.params.iter().zip(&call.args);
            args.filter(|(param, _)| param.mutated).map(|(_, arg)| arg.clone())
        });
        self.storages(&written.collect::<Vec<_>>()).into_iter().collect()
    }
}

impl Machine for Eager {
    fn call(&mut self, operator: &'static Operator, args: &[Arg]) -> Result<Vec<Arg>, Fault> {
        let boxed: Vec<_> = args.iter().map(|arg| self.values.get(arg)).collect();
        let (call, operands) = (Arguments { operator, args: &boxed }, args.iter().flat_map(Arg::tensors));
        let accuracy =
            Accuracy::of(call, operands.clone().any(|arg| self.dtype(arg).is_complex())).unwrap_or_else(|| {
                self.findings
                    .insert(format!("`{}` has no class of accuracy, so it is judged as any composite", operator.name));
                Accuracy::UNKNOWN
            });
        let (law, kept) = (
            (accuracy == Accuracy::Random).then(|| Law::of(call)).flatten(),
            operands.take(1).map(|id| self.values.tensors[id.0].numel()).sum(),
        );
        let results = variation::run(&self.variation, (operator, accuracy), &boxed, &mut self.findings)?;
        if accuracy == Accuracy::Uninitialised {
            let _ = uninitialised_part(operator, results[0].tensors()[0], kept).zero_();
        }
        if let Some(choice) = law.map(Choice::Draw).or_else(|| Choice::of(call, &results, accuracy)) {
            self.mask_calls.push(self.calls.len());
            self.masks.push(to_host(results[results.len() - 1].tensors()[0])?);
            self.choices.push(choice);
        }
        let results: Vec<Arg> = results.into_iter().map(|result| self.values.add(result)).collect();
        self.note_dtypes()?;
        let result_shape =
            results.iter().flat_map(Arg::tensors).next().map_or(Vec::new(), |id| self.values.tensors[id.0].size());
        self.calls.push(Recorded {
            operator,
            args: args.to_vec(),
            results: results.clone(),
            accuracy,
            result_shape,
            is_intermediate: true,
            rivals: Rivals::of(call),
        });
        Ok(results)
    }

    fn rank(&self, tensor: TensorId) -> usize {
        self.values.tensors[tensor.0].dim()
    }

    fn dtype(&self, tensor: TensorId) -> DType {
        self.dtypes[tensor.0]
    }
}

impl Recording {
    /// Runs a model with at most `memory_limit` bytes in tensors. The results are the outputs, then
    /// the mutated inputs, then the masks.
    pub fn new(
        program: Program,
        inputs: RunInputs,
        memory_limit: usize,
        variation: Variation,
    ) -> Result<(Recording, Vec<HostTensor>), Fault> {
        shim::limit_memory(memory_limit);
        let recorded = Self::record(program, inputs, variation);
        shim::limit_memory(usize::MAX);
        recorded
    }

    fn record(
        program: Program,
        inputs: RunInputs,
        variation: Variation,
    ) -> Result<(Recording, Vec<HostTensor>), Fault> {
        shim::default_to_double(false);
        shim::enable_gradients(true);
        tch::manual_seed(0);
        let (values, arguments) = Values::load(&program, &inputs, |dtype| dtype)?;
        let mut eager = Eager { values, variation, ..Eager::default() };
        eager.note_dtypes()?;
        let outputs = program.interpret(&mut eager, arguments.clone())?;
        let mut results: Vec<HostTensor> =
            outputs.iter().map(|id| to_host(&eager.values.tensors[id.0])).collect::<Result<_, _>>()?;
        eager.find_intermediates();
        let (written, mut mutated) = (eager.written_storages(), Vec::new());
        for (position, (argument, handle)) in inputs.arguments.iter().zip(&arguments).enumerate() {
            let (Argument::Tensor(given), Arg::Tensor(id)) = (argument, handle) else { continue };
            let seen = as_given(&eager.values.tensors[id.0], given)?;
            // Some operators, such as `batch_norm`, write without saying so.
            if written.contains(&shim::storage(&seen)) || to_host(&seen)? != given.gather(&inputs.buffers[given.buffer])
            {
                mutated.push(position);
                results.push(to_host(&seen)?);
            }
        }
        let Eager { dtypes, calls, mask_calls, choices, masks, findings, .. } = eager;
        results.extend(masks.iter().cloned());
        Ok((
            Recording { program, inputs, calls, dtypes, outputs, mutated, mask_calls, choices, masks, findings },
            results,
        ))
    }

    /// How long its calls take when they are made again, with nothing else between them.
    pub fn time(&self) -> Result<Duration, Fault> {
        shim::default_to_double(false);
        shim::enable_gradients(true);
        let (mut values, _) = Values::load(&self.program, &self.inputs, |dtype| dtype)?;
        let (started, given) = (Instant::now(), values.tensors.len());
        let reads = self
            .calls
            .iter()
            .enumerate()
            .flat_map(|(at, call)| call.args.iter().flat_map(Arg::tensors).map(move |id| (id, at)));
        let last_read: HashMap<TensorId, usize> = reads.collect();
        for (at, call) in self.calls.iter().enumerate() {
            let args: Vec<_> = call.args.iter().map(|arg| values.get(arg)).collect();
            execute(call.operator, &args)?.into_iter().for_each(|result| drop(values.add(result)));
            // Python frees what nothing refers to any more, which keeps memory warm.
            let spent = call.args.iter().flat_map(Arg::tensors).filter(|id| id.0 >= given && last_read[id] == at);
            spent.for_each(|id| values.tensors[id.0] = tch::Tensor::new());
        }
        Ok(started.elapsed())
    }

    /// Whether a choice is open even where nothing rounds.
    pub fn has_free_choices(&self) -> bool {
        self.choices.iter().any(Choice::is_free)
    }

    pub fn draws(&self) -> bool {
        self.choices.iter().any(|choice| matches!(choice, Choice::Draw(_)))
    }

    /// From now on, replays follow these choices in place of eager's. It refuses those that PyTorch rules out.
    pub fn select_by(&mut self, masks: Vec<HostTensor>) -> Result<(), Fault> {
        let chosen: Vec<_> = masks.iter().map(from_host).collect::<Result<_, _>>()?;
        for (at, choice) in self.choices.iter().enumerate().filter(|&(at, _)| masks[at] != self.masks[at]) {
            let refused =
                |why| Fault::invalid(format!("in `{}`, {why}", self.calls[self.mask_calls[at]].operator.name));
            let is_alike = (masks[at].dtype, &masks[at].sizes) == (self.masks[at].dtype, &self.masks[at].sizes);
            // An earlier mask may have changed the shape of a later one.
            if !is_alike && !matches!(choice, Choice::Mask(_)) {
                return Err(refused("the result has another dtype or shape".to_owned()));
            }
            choice.require_allowed(&chosen[at]).map_err(refused)?;
        }
        let draws = self.choices.iter().zip(&chosen).filter_map(|(choice, drawn)| match choice {
            Choice::Draw(law) => Some((law, drawn)),
            _ => None,
        });
        require_independence(&draws.collect::<Vec<_>>()).map_err(Fault::invalid)?;
        self.masks = masks;
        Ok(())
    }
}
