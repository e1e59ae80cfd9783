//! Lowers a call by its definition over other operators.

use tensorcert_program::{Arg, DType, Fault, Operator};

use super::machine::Lowering;
use crate::call::{Call, Number, Output, Tensor, strides};
use crate::definitions::Definition;

/// Then a result has its order from the operand, as in eager. Any other order comes of how the definition is written.
fn is_laid_out_like(result: &Tensor, operand: &Tensor) -> bool {
    result.shape == operand.shape && result.strides == strides::following(&operand.shape, std::slice::from_ref(operand))
}

impl<'g> Lowering<'g> {
    pub(super) fn by_definition(
        &mut self,
        definition: &Definition,
        operator: &'static Operator,
        args: &[Arg],
    ) -> Result<Output<'g>, Fault> {
        let call = Call::new(operator, args, &self.memory);
        let (half, operands) = (call.promoted().filter(|own| own.is_half() && definition.widens), call.operands());
        let args: Vec<Arg> = args.iter().map(|arg| self.widened(arg, half)).collect();
        self.definitions_entered += 1;
        let result = definition.interpret(self, operator, &args);
        self.definitions_entered -= 1;
        Ok(match self.as_output(result?, operator, &operands, half) {
            Output::List(items) if operator.results.len() > 1 => Output::Several(items),
            Output::Nothing if operator.results.is_empty() => Output::Several(Vec::new()),
            output => output,
        })
    }

    /// With its tensors of the dtype `half` in float32.
    fn widened(&mut self, arg: &Arg, half: Option<DType>) -> Arg {
        match arg {
            &Arg::Tensor(id) if Some(self.memory.tensor(id).dtype) == half => {
                let narrow = self.memory.tensor(id);
                let strides = strides::following(&narrow.shape, std::slice::from_ref(&narrow));
                Arg::Tensor(self.memory.add_fresh(self.memory.read(&narrow).widened(), Some(strides)))
            }
            Arg::List(items) => Arg::List(items.iter().map(|item| self.widened(item, half)).collect()),
            other => other.clone(),
        }
    }

    fn as_output(&self, result: Arg, operator: &Operator, operands: &[Tensor], half: Option<DType>) -> Output<'g> {
        match result {
            Arg::Tensor(id) if operator.gives_views() => Output::View(self.memory.tensor(id)),
            Arg::Tensor(id) => {
                let (result, value) = (self.memory.tensor(id), self.memory.read(&self.memory.tensor(id)));
                let value = half.filter(|_| value.dtype() == DType::Float32).map_or(value, |half| value.cast(half));
                let keeps_order =
                    !operator.name.ends_with("_copy") && operands.iter().any(|x| is_laid_out_like(&result, x));
                Output::Fresh(value, keeps_order.then_some(result.strides))
            }
            Arg::List(items) => items.into_iter().map(|item| self.as_output(item, operator, operands, half)).collect(),
            Arg::Number(id, _) => Output::Number(self.memory.number(id)),
            Arg::Literal(value) => Output::Number(Number::Known(value)),
            _ => Output::Nothing,
        }
    }
}
