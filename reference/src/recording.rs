//! Runs a model eagerly and keeps its calls.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use tensorcert_program::{
    Arg, Argument, DType, Draws, Fault, Footprint, HostTensor, Machine, NumberId, Operator, Place, Program, RunInputs,
    Scalar, Standard, TensorId, TensorRef, Variation,
};

use crate::choice::{Choice, Law};
use crate::operators::{Accuracy, Known};
use crate::origins::Tensors;
use crate::provenance::Provenance;
use crate::reach::Reach;
use crate::replay::{Cancelling, Rivals};
use crate::shim::Boxed;
use crate::transfer::{as_given, described, dtype_of, to_host};
use crate::values::{Arguments, Values, execute, uninitialised_part};
use crate::{shim, undefined, variation};

/// How a model is run.
#[derive(Clone)]
pub struct Setting {
    /// The most bytes that its tensors may take.
    pub memory_limit: usize,
    pub variation: Variation,
    pub draws: Draws,
}

pub(crate) struct Recorded {
    pub operator: &'static Operator,
    pub args: Vec<Arg>,
    pub results: Vec<Arg>,
    pub known: Known,
    /// Whether arithmetic reads its result, which is then more than an output.
    pub is_intermediate: bool,
    /// The position and dtype of each running statistic that later arithmetic reads.
    pub intermediate_statistics: Vec<(usize, DType)>,
    /// Whether it is elementary, and nothing rounds before or after it.
    pub stands_alone: bool,
    pub rivals: Option<Rivals>,
    pub cancelling: Option<Cancelling>,
}

/// One eager run, which can be replayed.
pub struct Recording {
    pub(crate) program: Program,
    pub(crate) inputs: RunInputs,
    pub(crate) memory_limit: usize,
    pub(crate) calls: Vec<Recorded>,
    /// Of each tensor, by its handle.
    pub(crate) dtypes: Vec<DType>,
    /// Of each tensor likewise: a number that is equal for those that share memory.
    pub(crate) storages: Vec<usize>,
    /// The handles of the inputs, and then of the constants.
    pub(crate) given: Vec<Arg>,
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
    pub footprint: Footprint,
    /// For each output and mutated input, whether a random number reaches it.
    pub is_drawn: Vec<bool>,
    /// Whether what one call draws changes the law of another.
    pub(crate) has_dependent_draws: bool,
    /// For each choice, the position of an output that is that very tensor.
    pub returned_choices: Vec<Option<usize>>,
    /// For each result, masks too.
    pub standards: Vec<Standard>,
    /// Whether a replay has met an operator that has several formulas.
    pub(crate) has_several_formulas: Cell<bool>,
}

#[derive(Default)]
struct Eager {
    values: Values,
    provenance: Provenance,
    has_dependent_draws: bool,
    /// The results that PyTorch does not define, with the operator of each.
    undefined: HashMap<TensorId, &'static str>,
    /// The extremes that it draws in place of random numbers, if any.
    extremes: Option<Draws>,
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

    /// Of these results. It also marks what rounding does in each call.
    fn standards(&mut self, results: &[Arg]) -> Vec<Standard> {
        let storages: Vec<usize> = self.values.tensors.iter().map(shim::storage).collect();
        let tensors = Tensors { storages: &storages, dtypes: &self.dtypes };
        tensors.mark_intermediates(&mut self.calls);
        let standards = tensors.standards(&mut self.calls);
        let written = self.written_storages();
        let is_basis = |result: &Arg| {
            self.calls
                .iter()
                .any(|call| call.known.entry.gives_a_basis && call.results[0].tensors() == result.tensors())
        };
        let standard = |(result, storage): (&Arg, usize)| match is_basis(result) && !written.contains(&storage) {
            true => Standard::Orthonormal,
            false => standards.get(&storage).copied().unwrap_or_default(),
        };
        results.iter().zip(self.storages(results)).map(standard).collect()
    }

    /// Makes a call. Where its kernels tell more than its entry, it corrects `known`.
    fn run(&mut self, call: Arguments, known: &mut Known, law: Option<&Law>) -> Result<Vec<Boxed>, Fault> {
        let extremes = law.zip(self.extremes).and_then(|(law, draws)| law.run_at_extremes(call, known.entry, draws));
        if let Some(results) = extremes {
            return Ok(results);
        }
        if self.variation != Variation::Plain || !matches!(known.accuracy, Accuracy::Inherited | Accuracy::Backward) {
            return variation::run(&self.variation, call, *known, &mut self.findings);
        }
        let (reach, results) = Reach::of(|| call.execute());
        let note = |name| format!("`{name}` has no class of accuracy, so it is judged as any stable operator");
        self.findings.extend(reach.guessed.iter().map(note));
        if known.accuracy == Accuracy::Inherited && !known.has_entry() {
            known.accuracy = reach.accuracy();
        }
        results
    }

    fn written_storages(&self) -> HashSet<usize> {
        let written = self.calls.iter().flat_map(|call| {
            let args = call.operator.params.iter().zip(&call.args);
            args.filter(|(param, _)| param.mutated).map(|(_, arg)| arg.clone())
        });
        self.storages(&written.collect::<Vec<_>>()).into_iter().collect()
    }

    fn require_defined(&self, mut tensors: impl Iterator<Item = TensorId>) -> Result<(), Fault> {
        tensors.find_map(|id| self.undefined.get(&id)).map_or(Ok(()), |operator| {
            let why = "which vary with its kernel, so no device is to blame";
            Err(Fault::unsupported(format!("the case uses the results of `{operator}` after the first, {why}")))
        })
    }

    /// `storages` are those of the run's buffers and of the constants.
    fn places(&self, outputs: &[TensorId], mut storages: Vec<usize>) -> Result<Vec<Place>, Fault> {
        let place = |id: &TensorId| {
            let tensor = &self.values.tensors[id.0];
            let buffer = storages.iter().position(|&known| known == shim::storage(tensor)).unwrap_or_else(|| {
                storages.push(shim::storage(tensor));
                storages.len() - 1
            });
            Ok(Place {
                tensor: described(tensor, buffer)?,
                is_spelled_out: self.provenance.is_spelled_out(*id),
                is_lazy: tensor.is_conj() || tensor.is_neg(),
            })
        };
        outputs.iter().map(place).collect()
    }
}

impl Machine for Eager {
    fn call(&mut self, operator: &'static Operator, args: &[Arg]) -> Result<Vec<Arg>, Fault> {
        let boxed: Vec<_> = args.iter().map(|arg| self.values.get(arg)).collect();
        let call = Arguments { operator, args: &boxed };
        let mut known = Known::of(call);
        // Both are taken before the call, which may overwrite its operand.
        let law = Law::of(call, known);
        let kept = call.tensors().next().map_or(0, tch::Tensor::numel);
        if !operator.name.contains("backward") {
            self.require_defined(args.iter().flat_map(Arg::tensors))?;
        }
        let results = self.run(call, &mut known, law.as_ref())?;
        let law = law.or_else(|| Law::of(call, known));
        undefined::require_no_overlap(call, known.accuracy)?;
        undefined::require_sorted_sequence(call)?;
        undefined::require_strides_that_are_read(call)?;
        undefined::require_draws_in_sight(call, known, &results)?;
        let draws = law.is_some();
        self.has_dependent_draws |= draws && args.iter().any(|arg| self.provenance.is_drawn(arg, &self.values));
        if known.accuracy == Accuracy::Uninitialised {
            let _ = uninitialised_part(operator, results[0].tensors()[0], kept).zero_();
        }
        if let Some(choice) = law.map(Choice::Draw).or_else(|| Choice::of(call, &results, known)) {
            self.mask_calls.push(self.calls.len());
            self.masks.push(to_host(results[results.len() - 1].tensors()[0])?);
            self.choices.push(choice);
        }
        let cancelling = Cancelling::of(&results, known);
        let results: Vec<Arg> = results.into_iter().map(|result| self.values.add(result)).collect();
        self.note_dtypes()?;
        self.provenance.follow(operator, args, &results, draws, &self.values);
        let undefined = results.iter().skip(undefined::defined_results(operator)).flat_map(Arg::tensors);
        self.undefined.extend(undefined.map(|id| (id, operator.name)));
        self.calls.push(Recorded {
            operator,
            args: args.to_vec(),
            results: results.clone(),
            known,
            is_intermediate: true,
            intermediate_statistics: Vec::new(),
            stands_alone: false,
            rivals: Rivals::of(call, known.entry),
            cancelling,
        });
        Ok(results.into_iter().take(operator.results.len()).collect())
    }

    fn value_of(&mut self, number: NumberId) -> Result<Scalar, Fault> {
        Ok(self.values.number(number))
    }

    fn rank(&self, tensor: TensorId) -> usize {
        self.values.tensors[tensor.0].dim()
    }

    fn dtype(&self, tensor: TensorId) -> DType {
        self.dtypes[tensor.0]
    }
}

impl Recording {
    /// The results are the outputs, then the mutated inputs, then the masks.
    pub fn new(program: Program, inputs: RunInputs, setting: Setting) -> Result<(Recording, Vec<HostTensor>), Fault> {
        shim::within_memory(setting.memory_limit, || Self::record(program, inputs, setting))
    }

    /// The same model on the same inputs, with other random numbers.
    pub fn redrawn(&self, draws: Draws) -> Result<(Recording, Vec<HostTensor>), Fault> {
        let setting = Setting { memory_limit: self.memory_limit, variation: Variation::Plain, draws };
        Recording::new(self.program.clone(), self.inputs.clone(), setting)
    }

    fn record(program: Program, inputs: RunInputs, setting: Setting) -> Result<(Recording, Vec<HostTensor>), Fault> {
        let Setting { memory_limit, variation, draws } = setting;
        shim::default_to_double(false);
        shim::enable_gradients(true);
        tch::manual_seed(if let Draws::Seeded(seed) | Draws::Mixed(seed) = draws { seed as i64 } else { 0 });
        let (values, arguments) = Values::load(&program, &inputs, |dtype| dtype)?;
        let extremes = (!matches!(draws, Draws::Seeded(_))).then_some(draws);
        let mut eager = Eager { values, variation, extremes, ..Eager::default() };
        eager.note_dtypes()?;
        let given_storages = eager.storages(&arguments);
        let outputs = program.interpret(&mut eager, arguments.clone())?;
        eager.require_defined(outputs.iter().copied())?;
        let places = eager.places(&outputs, given_storages)?;

        let written = eager.written_storages();
        // What a tensor holds now, if the model wrote to it. Some operators, such as `batch_norm`, write without saying so.
        let changed = |handle: &Arg, given: &TensorRef, before: &[u8]| {
            let seen = as_given(&eager.values.tensors[handle.tensors()[0].0], given)?;
            let now = to_host(&seen)?;
            Ok::<_, Fault>((written.contains(&shim::storage(&seen)) || *now.data != *before).then_some(now))
        };
        let (mut mutated, mut final_values) = (Vec::new(), Vec::new());
        for (position, (argument, handle)) in inputs.arguments.iter().zip(&arguments).enumerate() {
            let Argument::Tensor(given) = argument else { continue };
            if let Some(now) = changed(handle, given, &given.gather(&inputs.buffers[given.buffer]).data)? {
                mutated.push(position);
                final_values.push(now);
            }
        }
        let mut written_constants = Vec::new();
        for (at, ((_, value), handle)) in program.constants.iter().zip(&arguments[inputs.arguments.len()..]).enumerate()
        {
            let given = TensorRef::contiguous(0, value.dtype, value.sizes.clone());
            written_constants.extend(changed(handle, &given, &value.data)?.map(|_| at));
        }
        let copies = outputs.iter().map(|id| to_host(&eager.values.tensors[id.0]));
        let mut results: Vec<HostTensor> = copies.chain(final_values.into_iter().map(Ok)).collect::<Result<_, _>>()?;
        let visible: Vec<Arg> =
            outputs.iter().map(|&id| Arg::Tensor(id)).chain(mutated.iter().map(|&at| arguments[at].clone())).collect();
        let is_drawn = visible.iter().map(|result| eager.provenance.is_drawn(result, &eager.values)).collect();
        let mut standards = eager.standards(&visible);
        standards.resize(visible.len() + eager.masks.len(), Standard::Sampled);

        let returned_as = |(&call, mask): (&usize, &HostTensor)| {
            let made = eager.calls[call].results.last()?.tensors();
            outputs.iter().zip(&results).position(|(id, result)| made == [*id] && result == mask)
        };
        let returned_choices = eager.mask_calls.iter().zip(&eager.masks).map(returned_as).collect();

        let storages = eager.values.tensors.iter().map(shim::storage).collect();
        let Eager { dtypes, calls, mask_calls, choices, masks, findings, has_dependent_draws, .. } = eager;
        results.extend(masks.iter().cloned());
        let recording = Recording {
            program,
            inputs,
            memory_limit,
            calls,
            dtypes,
            storages,
            given: arguments,
            outputs,
            mutated,
            mask_calls,
            choices,
            masks,
            findings,
            footprint: Footprint { places, written_constants },
            is_drawn,
            has_dependent_draws,
            returned_choices,
            standards,
            has_several_formulas: Cell::new(false),
        };
        Ok((recording, results))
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
}
