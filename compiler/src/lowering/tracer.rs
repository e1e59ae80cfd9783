//! Writes a model's calls down. The lowering runs along, only to tell ranks and dtypes.

use std::collections::HashMap;

use tensorcert_program::{Arg, DType, Fault, FaultKind, Machine, NumberId, Operator, Program, TensorId};

use super::machine::Lowering;
use super::{Winners, arguments, has_open_dtypes, open_dtypes, signature};
use crate::graph::Builder;
use crate::trace::{Operand, Produced, Trace, TracedCall, Wishes};

struct Tracer<'a> {
    lowering: Lowering<'a>,
    program: &'a Program,
    wishes: &'a dyn Wishes,
    calls: Vec<TracedCall>,
    tensors: HashMap<TensorId, usize>,
    numbers: HashMap<NumberId, usize>,
    values: usize,
    /// For each declared operator that has been entered, whether it stands as one call.
    entered: Vec<bool>,
    /// Whether the last call that was written down is one that PyTorch refuses.
    ends_in_refusal: bool,
}

pub(crate) fn trace(program: &Program, wishes: &dyn Wishes) -> Result<Trace, Fault> {
    let signature = signature(program)?;
    let builder = Builder::with_signature(&signature);
    let mut lowering = Lowering::new(&builder, false, Winners::Wide);
    let given = arguments(program, &[], &signature, &mut lowering);
    let (calls, tensors, numbers, entered) = Default::default();
    let mut tracer =
        Tracer { lowering, program, wishes, calls, tensors, numbers, values: 0, entered, ends_in_refusal: false };
    let arguments = given.iter().map(|argument| tracer.produced(argument)).collect();
    let returned = match program.interpret(&mut tracer, given) {
        Ok(returned) => returned,
        // It is for the backend to refuse that call.
        Err(fault) if fault.kind == FaultKind::Invalid && (tracer.ends_in_refusal || tracer.is_within_a_call()) => {
            return Ok(Trace { arguments, calls: tracer.calls, ..Trace::default() });
        }
        Err(fault) => return Err(fault),
    };
    if tracer.lowering.has_open_winner && has_open_dtypes(program, &[]) {
        return Err(open_dtypes());
    }
    let gradients = program.gradients.as_ref().map_or(0, |gradients| gradients.of.len());
    let (rest, masks) = returned.split_at(returned.len() - program.probes.len());
    let values = |tensors: &[TensorId]| tensors.iter().map(|tensor| tracer.tensors[tensor]).collect();
    Ok(Trace { arguments, outputs: values(&rest[..rest.len() - gradients]), masks: values(masks), calls: tracer.calls })
}

impl Tracer<'_> {
    fn is_within_a_call(&self) -> bool {
        self.entered.contains(&true)
    }

    fn operand(&self, arg: &Arg) -> Operand {
        match arg {
            Arg::None => Operand::None,
            Arg::Tensor(tensor) => Operand::Value(self.tensors[tensor]),
            Arg::Number(number, _) => Operand::Value(self.numbers[number]),
            Arg::Literal(value) => Operand::Literal(*value),
            Arg::Text(text) => Operand::Text(text.clone()),
            Arg::DType(dtype) => Operand::DType(*dtype),
            Arg::MemoryFormat(format) => Operand::MemoryFormat(*format),
            Arg::List(items) => Operand::List(items.iter().map(|item| self.operand(item)).collect()),
        }
    }

    fn produced(&mut self, result: &Arg) -> Produced {
        let value = self.values;
        match *result {
            Arg::Tensor(tensor) => {
                self.values += 1;
                self.tensors.insert(tensor, value);
                Produced::Tensor { value, dtype: self.dtype(tensor), rank: self.rank(tensor) }
            }
            Arg::Number(number, kind) => {
                self.values += 1;
                self.numbers.insert(number, value);
                Produced::Number { value, kind }
            }
            Arg::List(ref items) => Produced::List(items.iter().map(|item| self.produced(item)).collect()),
            Arg::None => Produced::List(Vec::new()),
            _ => unreachable!("the lowering gives tensors, numbers and lists"),
        }
    }

    fn begin(&mut self, operator: &Operator, args: &[Arg]) {
        let args = operator.params.iter().zip(args).map(|(param, arg)| (param.name, self.operand(arg))).collect();
        self.calls.push(TracedCall { op: operator.to_string(), args, results: Vec::new() });
    }

    fn end(&mut self, results: &[Arg]) {
        let results = results.iter().map(|result| self.produced(result)).collect();
        self.calls.last_mut().expect("a call has begun").results = results;
    }
}

impl Machine for Tracer<'_> {
    fn call(&mut self, operator: &'static Operator, args: &[Arg]) -> Result<Vec<Arg>, Fault> {
        let is_autograd = match (operator.namespace, operator.name) {
            ("python", "set_grad_enabled") => self.program.gradients.is_none(),
            (namespace, name) => namespace == "python" && matches!(name, "track" | "gradients"),
        };
        if is_autograd || self.is_within_a_call() {
            return self.lowering.call(operator, args);
        }
        self.begin(operator, args);
        let results = self.lowering.call(operator, args).inspect_err(|_| self.ends_in_refusal = true)?;
        self.end(&results);
        Ok(results)
    }

    fn rank(&self, tensor: TensorId) -> usize {
        self.lowering.rank(tensor)
    }

    fn dtype(&self, tensor: TensorId) -> DType {
        self.lowering.dtype(tensor)
    }

    fn enter(&mut self, operator: &Operator, args: &[Arg]) {
        // A probe may lie within the body.
        let is_kept = !self.is_within_a_call() && self.program.probes.is_empty() && self.wishes.implements(operator);
        if is_kept {
            self.begin(operator, args);
        }
        self.entered.push(is_kept);
    }

    fn leave(&mut self, results: &[TensorId]) {
        if self.entered.pop() == Some(true) {
            self.end(&results.iter().copied().map(Arg::Tensor).collect::<Vec<_>>());
        }
    }

    fn decomposes(&mut self, operator: &'static Operator, args: &[Arg]) -> Result<bool, Fault> {
        if self.is_within_a_call() || !self.wishes.decomposes(operator) {
            return Ok(false);
        }
        let mut sizes = args[0].tensors().into_iter().flat_map(|id| self.lowering.memory.tensor(id).shape);
        if operator.name.ends_with("softmax") && sizes.any(|size| size.may_be(0)) {
            return Err(Fault::unsupported(format!("the parts of `{operator}` take no tensor that may be empty")));
        }
        // The parts may accept what the whole refuses.
        self.lowering.call(operator, args).map(|_| true)
    }
}
