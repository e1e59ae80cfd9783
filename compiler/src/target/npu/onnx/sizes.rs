//! Symbolic sizes as ONNX tensors. They come from inputs' shapes, so they fold away once those are fixed.

use tensorcert_program::DType;

use super::proto::Attribute;
use super::writer::{Tensor, Writer};
use crate::size::{Atom, Size, SizeOp, Symbol};

impl Writer {
    pub(crate) fn bind_to_dim(&mut self, symbol: Symbol, input: &Tensor, dim: usize) {
        let range = [Attribute::int("start", dim as i64), Attribute::int("end", dim as i64 + 1)];
        let size = self.node("Shape", &[input], &range, DType::Int64);
        self.symbols.insert(symbol, size);
    }

    /// Of shape `[1]`.
    pub(super) fn size(&mut self, size: &Size) -> Tensor {
        let mut sum: Option<Tensor> = None;
        for term in size.terms() {
            let mut factors: Vec<Tensor> = term.factors.iter().map(|atom| self.atom(atom)).collect();
            factors.extend((term.coefficient != 1 || factors.is_empty()).then(|| self.ints(&[term.coefficient])));
            let product = factors.into_iter().reduce(|a, b| self.op("Mul", &[&a, &b]));
            sum = sum.into_iter().chain(product).reduce(|a, b| self.op("Add", &[&a, &b]));
        }
        sum.unwrap_or_else(|| self.ints(&[0]))
    }

    fn atom(&mut self, atom: &Atom) -> Tensor {
        let (op, a, b) = match atom {
            Atom::Symbol(symbol) => return self.symbols[symbol].clone(),
            Atom::Index(..) => unreachable!("only kernels have indices"),
            Atom::Apply(op, a, b) => (op, a, b),
        };
        let (dividend, mut divisor) = (self.size(a), self.size(b));
        if let SizeOp::Min | SizeOp::Max = op {
            return self.op(&format!("{op:?}"), &[&dividend, &divisor]);
        }
        // Dividing by zero gives zero.
        let [zero, one] = [0, 1].map(|value| self.ints(&[value]));
        let by_zero = b.may_be(0).then(|| self.node("Equal", &[&divisor, &zero], &[], DType::Bool));
        let unless_by_zero = |writer: &mut Writer, value: Tensor, instead| match &by_zero {
            Some(by_zero) => writer.node("Where", &[by_zero, instead, &value], &[], DType::Int64),
            None => value,
        };
        divisor = unless_by_zero(self, divisor, &one);
        let mut result = self.op("Mod", &[&dividend, &divisor]);
        if *op == SizeOp::Div {
            let multiple = self.op("Sub", &[&dividend, &result]);
            result = self.op("Div", &[&multiple, &divisor]);
        }
        unless_by_zero(self, result, &zero)
    }

    /// With one element for each size.
    pub(super) fn shape(&mut self, sizes: &[Size]) -> Tensor {
        if let Some(constants) = sizes.iter().map(Size::constant).collect::<Option<Vec<_>>>() {
            return self.ints(&constants);
        }
        let parts: Vec<Tensor> = sizes.iter().map(|size| self.size(size)).collect();
        self.concat(&parts, 0)
    }

    pub(super) fn concat(&mut self, parts: &[Tensor], dim: usize) -> Tensor {
        match parts {
            [only] => only.clone(),
            _ => self.node(
                "Concat",
                &parts.iter().collect::<Vec<_>>(),
                &[Attribute::int("axis", dim as i64)],
                parts[0].dtype,
            ),
        }
    }

    pub(super) fn reshape(&mut self, x: &Tensor, sizes: &[Size]) -> Tensor {
        // Without the attribute, a 0 copies the operand's size. Some providers refuse it, so it stands only where needed.
        let allow_zero = sizes.iter().any(|size| size.may_be(0)).then(|| Attribute::int("allowzero", 1));
        let shape = self.shape(sizes);
        self.node("Reshape", &[x, &shape], allow_zero.as_slice(), x.dtype)
    }
}
