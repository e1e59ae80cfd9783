//! Receives a model's calls. An operator's in-place and `out=` forms follow from its pure one here.

use std::collections::BTreeSet;

use tensorcert_program::{Arg, DType, Fault, Machine, NumberId, Operator, Scalar, TensorId};

use super::vendor_call::VendorCall;
use super::{Winners, assertions, gradients, numbers};
use crate::call::Memory;
use crate::call::{Call, Lens, Number, Output, Tensor, require};
use crate::definitions::Definition;
use crate::graph::{Builder, Condition, Value};
use crate::ops;

pub(super) struct Lowering<'g> {
    pub memory: Memory<'g>,
    pub called: BTreeSet<&'static str>,
    /// The values whose gradients are wanted.
    tracked: Vec<Value<'g>>,
    /// False within `torch.no_grad()`.
    records_gradients: bool,
    /// The declared operators whose bodies are being lowered, outermost first.
    entered: Vec<VendorCall<'g>>,
    /// How many definitions enclose the next call.
    pub definitions_entered: usize,
    winners: Winners,
    /// Whether `winners` has decided anything.
    pub has_open_winner: bool,
}

impl Machine for Lowering<'_> {
    fn call(&mut self, operator: &'static Operator, args: &[Arg]) -> Result<Vec<Arg>, Fault> {
        let results = self.lower(operator, args);
        // A size that did not fit is the cause of whatever went wrong after it.
        self.memory.builder.take_fault()?;
        results
    }

    fn rank(&self, tensor: TensorId) -> usize {
        self.memory.tensor(tensor).rank()
    }

    fn dtype(&self, tensor: TensorId) -> DType {
        self.memory.tensor(tensor).dtype
    }

    fn value_of(&mut self, number: NumberId) -> Result<Scalar, Fault> {
        self.memory.number(number).settled().ok_or_else(Fault::size_is_not_known)
    }

    fn enter(&mut self, operator: &Operator, args: &[Arg]) {
        self.note_call(operator.qualified_name());
        self.entered.push(VendorCall::begin(operator, args, &self.memory));
    }

    fn leave(&mut self, results: &[TensorId]) {
        if let Some(outermost) = self.entered.pop().filter(|_| self.entered.is_empty()) {
            outermost.end(results, &self.memory);
        }
    }
}

impl<'g> Lowering<'g> {
    pub(super) fn new(builder: &'g Builder, copies_views: bool, winners: Winners) -> Self {
        Lowering {
            memory: Memory::new(builder, copies_views),
            called: BTreeSet::new(),
            tracked: Vec::new(),
            records_gradients: true,
            entered: Vec::new(),
            definitions_entered: 0,
            winners,
            has_open_winner: false,
        }
    }

    /// What a definition or a declared operator's body calls is not the model's own call.
    fn note_call(&mut self, name: &'static str) {
        self.called.extend((self.entered.is_empty() && self.definitions_entered == 0).then_some(name));
    }

    fn lower(&mut self, operator: &'static Operator, args: &[Arg]) -> Result<Vec<Arg>, Fault> {
        if operator.namespace != "python" || operator.name == "tensor" {
            self.note_call(operator.pure_name());
        }
        let call = Call::new(operator, args, &self.memory);
        match (operator.namespace, operator.name) {
            ("python", "set_grad_enabled") => {
                self.records_gradients = call.flag("enabled")?;
                return Ok(Vec::new());
            }
            ("python", "track") => {
                self.tracked = args[0].tensors().into_iter().map(|id| self.memory.track(id)).collect();
                return Ok(Vec::new());
            }
            ("python", "requires_grad") => {
                require(call.input().dtype().is_inexact(), "only floats and complex numbers can require gradients")?;
                self.memory.track(args[0].tensors()[0]);
                return Ok(Vec::new());
            }
            ("python", "differentiated_as") => {
                let value = call.input().differentiated_as(|| call.value("surrogate"));
                return Ok(vec![self.register(value.into(), &[])]);
            }
            ("python", "grad") => {
                let gradients = gradients::asked_for(&call)?;
                return Ok(vec![self.register(gradients.into_iter().collect(), &[])]);
            }
            ("python", "gradients") => {
                let loss = gradients::loss(&call.values("outputs"), call.value("pattern"));
                let gradients = self.tracked.iter().map(|value| value.gradient_of(loss)).collect();
                return Ok(vec![self.register(gradients, &[])]);
            }
            ("python", name) if name != "tensor" => {
                let operands: Vec<_> = operator.params.iter().map(|param| call.number(param.name)).collect();
                let mut number = numbers::apply(self.memory.builder, name, &operands)?;
                if let Some(narrow) = numbers::open_winner(name, &operands) {
                    self.has_open_winner = true;
                    if self.winners == Winners::Narrow {
                        number = Number::Value(number.value(self.memory.builder, narrow.widest_dtype()));
                    }
                }
                return Ok(vec![self.memory.add_number(number)]);
            }
            (_, "_assert_async" | "_assert_scalar") => {
                assertions::lower(&call);
                return Ok(Vec::new());
            }
            _ => {}
        }
        let unknown = || Fault::unsupported(format!("the compiler has not learnt the operator `{operator}`"));
        let is_in_place = call.is_in_place();
        let output = match ops::lower(&call)? {
            Some(output) => output,
            None => self.by_definition(&*Definition::of(operator).ok_or_else(unknown)?, operator, args)?,
        };
        let outputs = match output {
            Output::Several(outputs) => outputs,
            single => vec![single],
        };
        let call = Call::new(operator, args, &self.memory);
        let outputs: Vec<_> =
            outputs.into_iter().enumerate().map(|(at, output)| ops::as_in_eager(&call, output, at)).collect();
        let written = operator.params.iter().zip(args).enumerate();
        let written =
            written.filter(|(at, (param, _))| param.mutated && (param.keyword_only || (is_in_place && *at == 0)));
        let destinations: Vec<TensorId> = written.flat_map(|(_, (_, arg))| arg.tensors()).collect();
        if destinations.is_empty() {
            return Ok(outputs.into_iter().map(|output| self.register(output, args)).collect());
        }
        let outputs =
            outputs.into_iter().flat_map(|output| if let Output::List(items) = output { items } else { vec![output] });
        for (&destination, output) in destinations.iter().zip(outputs) {
            match output {
                Output::View(tensor) => self.memory.replace_tensor(destination, tensor),
                Output::Fresh(value, strides) if !is_in_place && self.is_resized(destination, value)? => {
                    let resized = self.memory.fresh(stored(value, self.dtype(destination))?, strides);
                    self.memory.replace_tensor(destination, resized);
                }
                Output::Fresh(value, _) => self.write(operator, args, &self.memory.tensor(destination), value)?,
                _ => return Err(unknown()),
            }
        }
        Ok(destinations.into_iter().take(operator.results.len()).map(Arg::Tensor).collect())
    }

    fn register(&mut self, output: Output<'g>, args: &[Arg]) -> Arg {
        let is_argument =
            |tensor: &Tensor| args.iter().flat_map(Arg::tensors).any(|id| self.memory.tensor(id).is(tensor));
        match output {
            Output::Fresh(value, strides) => Arg::Tensor(
                self.memory.add_fresh(if self.records_gradients { value } else { value.detached() }, strides),
            ),
            Output::View(tensor) if self.records_gradients || is_argument(&tensor) => {
                Arg::Tensor(self.memory.add_tensor(tensor))
            }
            Output::View(tensor) => Arg::Tensor(self.memory.add_tensor(tensor.through(Lens::detach()))),
            Output::Nothing => Arg::None,
            Output::Number(number) => self.memory.add_number(number),
            Output::List(items) | Output::Several(items) => {
                Arg::List(items.into_iter().map(|item| self.register(item, args)).collect())
            }
        }
    }

    /// An `out=` tensor takes the shape of the result. An empty one has no elements that others could see.
    fn is_resized(&self, out: TensorId, value: Value<'g>) -> Result<bool, Fault> {
        let shape = self.memory.tensor(out).shape;
        if shape.iter().any(|size| size.is(0)) {
            return Ok(true);
        }
        let otherwise = || Fault::unsupported("the compiler cannot resize an `out=` tensor that has elements");
        for (own, wanted) in shape.iter().zip(value.shape()) {
            self.memory.builder.guard(Condition::Zero(own - wanted), otherwise);
        }
        if shape.len() == value.rank() { Ok(false) } else { Err(otherwise()) }
    }

    fn write(&self, operator: &Operator, args: &[Arg], destination: &Tensor, value: Value<'g>) -> Result<(), Fault> {
        let value = stored(value, destination.dtype)?;
        // Eager lets these write one value to a place many times over.
        if !matches!(operator.pure_name(), "fill" | "zero" | "masked_fill" | "index_put" | "index_fill") {
            for (size, _) in destination.shape.iter().zip(&destination.strides).filter(|(_, stride)| stride.is(0)) {
                let problem = "more than one element of the written-to tensor refers to a single memory location";
                self.memory.builder.require_at_most(size, 1, problem);
            }
            let mut sources = args.iter().flat_map(Arg::tensors).map(|id| self.memory.tensor(id));
            let problem =
                "some elements of the input tensor and the written-to tensor refer to a single memory location";
            require(!sources.any(|source| destination.partly_overlaps(&source)), problem)?;
        }
        let value = value.with_shape(&destination.shape, "the result does not have the shape of its destination");
        let destination =
            if self.records_gradients { destination.clone() } else { destination.through(Lens::detach()) };
        require(
            !self.memory.is_leaf(&destination),
            "a leaf that requires grad is being used in an in-place operation",
        )?;
        self.memory.write(&destination, value);
        Ok(())
    }
}

fn stored(value: Value, to: DType) -> Result<Value, Fault> {
    let from = value.dtype();
    require(from.kind() <= to.kind(), &format!("result type {from} can't be cast to the output type {to}"))?;
    Ok(value.cast(to))
}
