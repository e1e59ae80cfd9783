//! Prints a kernel's loops, branches and memory as Cranelift's IR.

use std::collections::HashMap;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value, types};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, Variable};

use crate::graph::BinaryOp;
use crate::kernel::{Kernel, Loop, Memory, Statement, Tile, Type, Var};
use crate::size::{Atom, Size};

#[derive(Clone, Copy)]
pub(super) enum Local {
    /// One element, which can live in a register.
    Cell(Variable),
    Array(ir::StackSlot),
}

pub(super) struct Printer<'a> {
    pub builder: FunctionBuilder<'a>,
    pub kernel: &'a Kernel,
    pub values: Vec<Option<Value>>,
    pub sizes: Vec<Value>,
    /// For each open block, the quotients and their like that it has computed.
    pub atoms: Vec<HashMap<&'a Atom, Value>>,
    buffers: Vec<Value>,
    locals: HashMap<Var, Local>,
}

pub(super) fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        _ => ir::Type::int_with_byte_size(ty.dtype().bytes() as u16).expect("a machine's width"),
    }
}

/// The function runs the items `begin..end` of the grid's first loop.
pub(super) fn print<'a>(kernel: &'a Kernel, mut builder: FunctionBuilder<'a>, machine: TargetFrontendConfig) {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let &[buffers, sizes, begin, end] = builder.block_params(entry) else {
        unreachable!("an entry has four parameters")
    };
    let mut table = |start, count| -> Vec<Value> {
        (0..count as i32).map(|at| builder.ins().load(types::I64, MemFlagsData::trusted(), start, 8 * at)).collect()
    };
    let (buffers, sizes) = (table(buffers, kernel.buffers.len()), table(sizes, kernel.sizes.len()));
    let (values, atoms) = (vec![None; kernel.types.len()], vec![HashMap::new()]);
    let mut printer = Printer { builder, kernel, values, sizes, atoms, buffers, locals: HashMap::new() };
    printer.grid(&kernel.grid, Some((begin, end)));
    printer.builder.ins().return_(&[]);
    printer.builder.finalize(machine);
}

impl<'a> Printer<'a> {
    fn grid(&mut self, loops: &'a [Loop], range: Option<(Value, Value)>) {
        let Some((Loop { var, extent }, inner)) = loops.split_first() else { return self.block(&self.kernel.body) };
        let (begin, end) = range.unwrap_or_else(|| (self.index(0), self.size(extent)));
        self.count(begin, end, &mut |printer, at| {
            printer.values[var.0] = Some(at);
            printer.grid(inner, None);
        });
    }

    fn count(&mut self, begin: Value, end: Value, body: &mut dyn FnMut(&mut Self, Value)) {
        let [inside, after] = [(); 2].map(|()| self.builder.create_block());
        let at = self.builder.append_block_param(inside, types::I64);
        let enter_with = |builder: &mut FunctionBuilder, at: Value| {
            let is_inside = builder.ins().icmp(IntCC::SignedLessThan, at, end);
            builder.ins().brif(is_inside, inside, &[at.into()], after, &[]);
        };
        enter_with(&mut self.builder, begin);
        self.builder.switch_to_block(inside);
        self.atoms.push(HashMap::new());
        body(self, at);
        self.atoms.pop();
        let one = self.index(1);
        let next = self.builder.ins().iadd(at, one);
        enter_with(&mut self.builder, next);
        [inside, after].into_iter().for_each(|block| self.builder.seal_block(block));
        self.builder.switch_to_block(after);
    }

    fn block(&mut self, block: &'a [Statement]) {
        for statement in block {
            match statement {
                Statement::Let(var, expr) => self.values[var.0] = Some(self.expression(expr, self.kernel.types[var.0])),
                Statement::Local(var, length) => self.declare(*var, *length),
                Statement::Store(memory, index, value) => {
                    let index = self.size(index);
                    self.store(*memory, index, self.value(*value));
                }
                Statement::For(Loop { var, extent }, body) => {
                    let (begin, end) = (self.index(0), self.size(extent));
                    self.count(begin, end, &mut |printer, at| {
                        printer.values[var.0] = Some(at);
                        printer.block(body);
                    });
                }
                Statement::If(condition, then, otherwise) => self.branch(self.value(*condition), [then, otherwise]),
                Statement::MultiplyTile(tile) => self.multiply(tile),
                Statement::Shared(..) | Statement::Barrier | Statement::AtomicAdd(..) => unreachable!("only a GPU's"),
            }
        }
    }

    fn branch(&mut self, condition: Value, arms: [&'a Vec<Statement>; 2]) {
        let [then, otherwise, after] = [(); 3].map(|()| self.builder.create_block());
        self.builder.ins().brif(condition, then, &[], otherwise, &[]);
        for (block, arm) in [then, otherwise].into_iter().zip(arms) {
            self.builder.seal_block(block);
            self.builder.switch_to_block(block);
            self.atoms.push(HashMap::new());
            self.block(arm);
            self.atoms.pop();
            self.builder.ins().jump(after, &[]);
        }
        self.builder.seal_block(after);
        self.builder.switch_to_block(after);
    }

    /// As in the C compiler's tile, each sum starts from zero and is added at the end.
    fn multiply(&mut self, Tile { operands, rows, columns, depth }: &'a Tile) {
        let ty = self.kernel.types[operands[0].local.0];
        let (zero, sum) = (self.index(0), self.builder.declare_var(machine_type(ty)));
        let starts = operands.each_ref().map(|rows| self.size(&rows.offset));
        let place = |printer: &mut Self, operand: usize, row: Value, column: Value| {
            let stride = printer.index(operands[operand].stride);
            let down = printer.builder.ins().imul(row, stride);
            let start = printer.builder.ins().iadd(starts[operand], down);
            (Memory::Local(operands[operand].local), printer.builder.ins().iadd(start, column))
        };
        let (rows, columns, depth) = (self.index(*rows), self.index(*columns), self.size(depth));
        self.count(zero, rows, &mut |printer, row| {
            printer.count(zero, columns, &mut |printer, column| {
                let nothing = printer.literal(0.into(), ty);
                printer.builder.def_var(sum, nothing);
                printer.count(zero, depth, &mut |printer, step| {
                    let [left, right] = [(1, row, step), (2, step, column)].map(|(operand, down, across)| {
                        let (memory, index) = place(printer, operand, down, across);
                        printer.load(memory, index)
                    });
                    let so_far = printer.builder.use_var(sum);
                    let next = printer.multiply_add([left, right, so_far], ty);
                    printer.builder.def_var(sum, next);
                });
                let (memory, index) = place(printer, 0, row, column);
                let (before, sum) = (printer.load(memory, index), printer.builder.use_var(sum));
                let total = printer.binary(BinaryOp::Add, before, sum, ty);
                printer.store(memory, index, total);
            });
        });
    }

    fn declare(&mut self, var: Var, length: usize) {
        let ty = self.kernel.types[var.0];
        let local = if length == 1 {
            let (cell, zero) = (self.builder.declare_var(machine_type(ty)), self.literal(0.into(), ty));
            self.builder.def_var(cell, zero);
            Local::Cell(cell)
        } else {
            let bytes = (length * ty.dtype().bytes()) as u32;
            Local::Array(self.builder.create_sized_stack_slot(StackSlotData::new(
                StackSlotKind::ExplicitSlot,
                bytes,
                3,
            )))
        };
        self.locals.insert(var, local);
    }

    /// The element's address and type, or else the cell that it is.
    fn place(&mut self, memory: Memory, index: Value) -> Result<(Value, Type), Variable> {
        let (start, ty) = match memory {
            Memory::Buffer(at) => (self.buffers[at], self.kernel.buffers[at].ty),
            Memory::Local(var) => match self.locals[&var] {
                Local::Cell(cell) => return Err(cell),
                Local::Array(slot) => (self.builder.ins().stack_addr(types::I64, slot, 0), self.kernel.types[var.0]),
            },
        };
        let shift = self.index(ty.dtype().bytes().ilog2().into());
        let offset = self.builder.ins().ishl(index, shift);
        Ok((self.builder.ins().iadd(start, offset), ty))
    }

    pub(super) fn load(&mut self, memory: Memory, index: Value) -> Value {
        match self.place(memory, index) {
            Ok((address, ty)) => {
                self.builder.ins().load(machine_type(ty), MemFlagsData::new().with_notrap(), address, 0)
            }
            Err(cell) => self.builder.use_var(cell),
        }
    }

    fn store(&mut self, memory: Memory, index: Value, value: Value) {
        match self.place(memory, index) {
            Ok((address, _)) => _ = self.builder.ins().store(MemFlagsData::new().with_notrap(), value, address, 0),
            Err(cell) => self.builder.def_var(cell, value),
        }
    }

    pub(super) fn size(&mut self, size: &'a Size) -> Value {
        let mut sum = None;
        for term in size.terms() {
            let factors: Vec<Value> = term.factors.iter().map(|atom| self.atom(atom)).collect();
            let coefficient = (term.coefficient != 1 || factors.is_empty()).then(|| self.index(term.coefficient));
            let product = factors.into_iter().chain(coefficient).reduce(|a, b| self.builder.ins().imul(a, b));
            sum = sum.into_iter().chain(product).reduce(|a, b| self.builder.ins().iadd(a, b));
        }
        sum.unwrap_or_else(|| self.index(0))
    }
}
