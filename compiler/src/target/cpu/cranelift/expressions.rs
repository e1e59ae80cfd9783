//! Prints a kernel's scalar expressions as Cranelift's IR. Each means what it means in the C source.

use std::env::consts::ARCH;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, Value, types};
use tensorcert_program::Scalar;

use super::maths;
use super::statements::{Printer, machine_type};
use crate::graph::{BinaryOp, CompareOp, UnaryOp};
use crate::kernel::{Expr, Type, Var};
use crate::size::{Atom, SizeOp};
use crate::target::cpu::has_instructions;

fn is_unsigned(ty: Type) -> bool {
    matches!(ty, Type::Bool | Type::U8)
}

impl<'a> Printer<'a> {
    pub(super) fn value(&self, var: Var) -> Value {
        self.values[var.0].expect("the kernel was verified")
    }

    pub(super) fn index(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(types::I64, value)
    }

    pub(super) fn literal(&mut self, value: Scalar, ty: Type) -> Value {
        match ty {
            Type::F32 => self.builder.ins().f32const(value.real() as f32),
            Type::F64 => self.builder.ins().f64const(value.real()),
            _ => {
                let own_bits = u64::MAX >> (64 - machine_type(ty).bits());
                self.builder.ins().iconst(machine_type(ty), value.integer().unwrap_or(0) & own_bits as i64)
            }
        }
    }

    pub(super) fn atom(&mut self, atom: &'a Atom) -> Value {
        let (op, a, b) = match atom {
            Atom::Symbol(symbol) => return self.sizes[symbol.id],
            Atom::Index(var, _) => return self.value(Var(*var)),
            Atom::Apply(op, a, b) => (*op, a, b),
        };
        if let Some(&known) = self.atoms.iter().find_map(|block| block.get(atom)) {
            return known;
        }
        let (is_plain, a, b) = (a.is_nonnegative() && b.bounds().0 > 0, self.size(a), self.size(b));
        let value = match op {
            SizeOp::Min => self.builder.ins().smin(a, b),
            SizeOp::Max => self.builder.ins().smax(a, b),
            SizeOp::Div if is_plain => self.builder.ins().sdiv(a, b),
            SizeOp::Mod if is_plain => self.builder.ins().srem(a, b),
            SizeOp::Div | SizeOp::Mod => self.floored(op, a, b),
        };
        self.atoms.last_mut().expect("an open block").insert(atom, value);
        value
    }

    /// Dividing by zero gives zero.
    fn floored(&mut self, op: SizeOp, a: Value, b: Value) -> Value {
        let (zero, one) = (self.index(0), self.index(1));
        let divisor = self.builder.ins().select(b, b, one);
        let (quotient, rest) = (self.builder.ins().sdiv(a, divisor), self.builder.ins().srem(a, divisor));
        let signs = self.builder.ins().bxor(rest, divisor);
        let differ = self.builder.ins().icmp(IntCC::SignedLessThan, signs, zero);
        let (truncated, floored) = match op {
            SizeOp::Div => (quotient, self.builder.ins().isub(quotient, one)),
            _ => (rest, self.builder.ins().iadd(rest, divisor)),
        };
        let inexact = self.builder.ins().select(differ, floored, truncated);
        let value = self.builder.ins().select(rest, inexact, truncated);
        self.builder.ins().select(b, value, zero)
    }

    pub(super) fn expression(&mut self, expr: &'a Expr, ty: Type) -> Value {
        match *expr {
            Expr::Literal(value) => self.literal(value, ty),
            Expr::Index(ref size) => self.size(size),
            Expr::Load(memory, ref index) => {
                let index = self.size(index);
                self.load(memory, index)
            }
            Expr::Unary(op, x) => self.unary(op, self.value(x), ty),
            Expr::Binary(op, a, b) => self.binary(op, self.value(a), self.value(b), ty),
            Expr::Compare(op, a, b) => self.compare(op, self.value(a), self.value(b), self.kernel.types[a.0]),
            Expr::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|var| self.value(var));
                self.builder.ins().select(condition, a, b)
            }
            Expr::Cast(x) => self.cast(self.value(x), self.kernel.types[x.0], ty),
            Expr::Bitcast(x) => {
                let x = self.value(x);
                self.builder.ins().bitcast(machine_type(ty), MemFlagsData::new(), x)
            }
            Expr::MultiplyAdd(a, b, c) => self.multiply_add([a, b, c].map(|var| self.value(var)), ty),
            Expr::Thread | Expr::ShuffleDown(..) => unreachable!("only a GPU's"),
        }
    }

    pub(super) fn multiply_add(&mut self, [a, b, c]: [Value; 3], ty: Type) -> Value {
        if ty.is_float() && (ARCH != "x86_64" || has_instructions("fma")) {
            return self.builder.ins().fma(a, b, c);
        }
        let product = self.binary(BinaryOp::Mul, a, b, ty);
        self.binary(BinaryOp::Add, product, c, ty)
    }

    fn call(&mut self, address: usize, arguments: &[Value], ty: Type) -> Value {
        let parameter = AbiParam::new(machine_type(ty));
        let call_conv = self.builder.func.signature.call_conv;
        let signature = Signature { params: vec![parameter; arguments.len()], returns: vec![parameter], call_conv };
        let (signature, function) = (self.builder.import_signature(signature), self.index(address as i64));
        let call = self.builder.ins().call_indirect(signature, function, arguments);
        self.builder.inst_results(call)[0]
    }

    fn unary(&mut self, op: UnaryOp, x: Value, ty: Type) -> Value {
        match op {
            UnaryOp::Neg => self.builder.ins().fneg(x),
            UnaryOp::Abs => self.builder.ins().fabs(x),
            UnaryOp::Floor => self.builder.ins().floor(x),
            UnaryOp::Ceil => self.builder.ins().ceil(x),
            UnaryOp::Trunc => self.builder.ins().trunc(x),
            UnaryOp::Round => self.builder.ins().nearest(x),
            UnaryOp::Sqrt => self.builder.ins().sqrt(x),
            _ => self.call(maths::unary(op, ty), &[x], ty),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Value {
        use BinaryOp::*;
        if ty.is_float() && !matches!(op, Add | Sub | Mul | Div | CopySign) {
            return self.call(maths::binary(op, ty), &[a, b], ty);
        }
        let next = self.builder.ins();
        match (op, ty.is_float(), is_unsigned(ty)) {
            (Add, true, _) => next.fadd(a, b),
            (Sub, true, _) => next.fsub(a, b),
            (Mul, true, _) => next.fmul(a, b),
            (Div, true, _) => next.fdiv(a, b),
            (CopySign, ..) => next.fcopysign(a, b),
            (Add, ..) => next.iadd(a, b),
            (Sub, ..) => next.isub(a, b),
            (Mul, ..) => next.imul(a, b),
            (Div, _, true) => next.udiv(a, b),
            (Div, ..) => next.sdiv(a, b),
            (Rem, _, true) => next.urem(a, b),
            (Rem, ..) => next.srem(a, b),
            (And, ..) => next.band(a, b),
            (Or, ..) => next.bor(a, b),
            (Xor, ..) => next.bxor(a, b),
            (ShiftLeft, ..) => next.ishl(a, b),
            (ShiftRight, _, true) => next.ushr(a, b),
            (ShiftRight, ..) => next.sshr(a, b),
            _ => unreachable!("{op:?} of integers is expanded"),
        }
    }

    fn compare(&mut self, op: CompareOp, a: Value, b: Value, ty: Type) -> Value {
        let (of_floats, of_integers) = match op {
            CompareOp::Eq => (FloatCC::Equal, IntCC::Equal),
            CompareOp::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            CompareOp::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            CompareOp::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
        };
        match ty.is_float() {
            true => self.builder.ins().fcmp(of_floats, a, b),
            false => self.builder.ins().icmp(if is_unsigned(ty) { of_integers.unsigned() } else { of_integers }, a, b),
        }
    }

    fn cast(&mut self, x: Value, from: Type, to: Type) -> Value {
        let (source, result) = (machine_type(from), machine_type(to));
        match (from.is_float(), to.is_float()) {
            _ if source == result => x,
            (true, true) if to == Type::F64 => self.builder.ins().fpromote(result, x),
            (true, true) => self.builder.ins().fdemote(result, x),
            (false, true) => {
                let wide = self.cast(x, from, Type::I64);
                self.builder.ins().fcvt_from_sint(result, wide)
            }
            (true, false) => self.truncated(x, from, to),
            _ if result.bits() < source.bits() => self.builder.ins().ireduce(result, x),
            _ if is_unsigned(from) => self.builder.ins().uextend(result, x),
            _ => self.builder.ins().sextend(result, x),
        }
    }

    /// Out of range it gives what the machine's own instruction does, as eager and C do: on x86 the least integer.
    fn truncated(&mut self, x: Value, from: Type, to: Type) -> Value {
        let saturated = self.builder.ins().fcvt_to_sint_sat(machine_type(to), x);
        let Some((least, _)) = to.dtype().integer_range().filter(|_| ARCH == "x86_64") else { return saturated };
        let (limit, least) = (self.literal((-(least as f64)).into(), from), self.literal(least.into(), to));
        let fits = self.builder.ins().fcmp(FloatCC::LessThan, x, limit);
        self.builder.ins().select(fits, saturated, least)
    }
}
