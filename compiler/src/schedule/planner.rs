//! Walks a schedule in order, giving each stored node a buffer and the steps that fill it.

use std::collections::{HashMap, HashSet};

use tensorcert_program::{DType, Fault, MatmulKernel};

use super::fusion::is_fusible;
use super::plan::PlannedOutput;
use super::{BufferKind, Gemm, Launch, Plan, Schedule, Step, Unit};
use crate::graph::{Graph, Guard, NodeId, Owner, Primitive};
use crate::kernel::Kernel;
use crate::kernel::build::{Built, Context};
use crate::kernel::{BufferId, FusedMatmul, Placement};
use crate::kernel::{Capabilities, MatmulLibrary};
use crate::size::{Size, Symbol};

struct Planner<'a> {
    graph: &'a Graph,
    capabilities: &'a Capabilities,
    plan: Plan,
    placements: HashMap<NodeId, Placement>,
    kernels: HashMap<Kernel, usize>,
    unread: Vec<Symbol>,
    unchecked: Vec<Guard>,
}

pub(crate) fn plan(schedule: &Schedule, capabilities: &Capabilities) -> Result<Plan, Fault> {
    let graph = schedule.graph;
    let plan = Plan {
        symbols: graph.symbols.clone(),
        inputs: graph.inputs.clone(),
        constants: graph.constants.clone(),
        buffers: vec![BufferKind::Input; graph.inputs.len()],
        ..Plan::default()
    };
    let unread = graph
        .nodes
        .iter()
        .filter_map(|node| if let Primitive::ReadSize(symbol) = node.op { Some(symbol) } else { None });
    let (unread, unchecked) = (unread.collect(), graph.guards.clone());
    let mut planner =
        Planner { graph, capabilities, plan, placements: HashMap::new(), kernels: HashMap::new(), unread, unchecked };
    planner.check_guards();
    schedule.units.iter().for_each(|unit| planner.run(schedule, unit));
    planner.return_results();
    planner.free_buffers();
    planner.plan.kernels.iter().try_for_each(Kernel::verify)?;
    Ok(planner.plan)
}

impl Planner<'_> {
    fn context(&self) -> Context<'_> {
        Context { graph: self.graph, placements: &self.placements, capabilities: self.capabilities }
    }

    /// Checks the guards whose symbols are all known by now.
    fn check_guards(&mut self) {
        let is_ready =
            |guard: &mut Guard| !guard.condition.size().symbols().iter().any(|symbol| self.unread.contains(symbol));
        self.plan.steps.extend(self.unchecked.extract_if(.., is_ready).map(Step::Check));
    }

    fn add_buffer(&mut self, kind: BufferKind, dtype: DType, shape: &[Size]) -> Placement {
        self.plan.buffers.push(kind);
        Placement::contiguous(BufferId(self.plan.buffers.len() - 1), dtype, shape)
    }

    /// Memory for a node.
    fn allocate(&mut self, id: NodeId) -> Placement {
        let node = &self.graph[id];
        let bytes = Size::product(&node.shape) * node.dtype.bytes();
        let placement = self.add_buffer(BufferKind::Temporary { bytes }, node.dtype, &node.shape);
        self.plan.steps.push(Step::Allocate(placement.buffer));
        placement
    }

    fn launch(&mut self, Built { kernel, buffers, sizes }: Built, work: Size) {
        let kernel = *self.kernels.entry(kernel).or_insert_with_key(|kernel| {
            self.plan.kernels.push(kernel.clone());
            self.plan.kernels.len() - 1
        });
        self.plan.steps.push(Step::Launch(Launch { kernel, buffers, sizes, work }));
    }

    fn count(&self, id: NodeId) -> Size {
        Size::product(&self.graph[id].shape)
    }

    /// Writes a node, which is fusible or in memory, to `destination`.
    fn write(&mut self, id: NodeId, destination: &Placement) {
        self.launch(self.context().elementwise(id, destination), self.count(id));
    }

    fn copied(&mut self, id: NodeId) -> Placement {
        let placement = self.allocate(id);
        self.write(id, &placement);
        placement
    }

    /// The offset and strides of a node, if it is in memory or is a view that has them.
    fn locate(&self, id: NodeId) -> Option<Placement> {
        let mut base = id;
        while !self.placements.contains_key(&base) && matches!(self.graph[base].op, Primitive::View(_)) {
            base = self.graph[base].inputs[0];
        }
        self.placements.get(&base)?.of_view(self.graph, base, id)
    }

    /// The offset and strides of a node, which is written out if it has none.
    fn address(&mut self, id: NodeId) -> Placement {
        self.locate(id).unwrap_or_else(|| {
            let placement = self.copied(id);
            self.placements.insert(id, placement.clone());
            placement
        })
    }

    fn run(&mut self, schedule: &Schedule, unit: &Unit) {
        let (id, node) = (unit.node, &self.graph[unit.node]);
        let placement = match &node.op {
            Primitive::Input(position) => Placement::of_input(self.graph, *position),
            Primitive::Constant(constant) => self.add_buffer(BufferKind::Constant(*constant), node.dtype, &node.shape),
            Primitive::ReadSize(symbol) => {
                let source = self.address(node.inputs[0]);
                self.plan.steps.push(Step::ReadSize(source, *symbol));
                self.unread.retain(|unread| unread != symbol);
                return self.check_guards();
            }
            Primitive::Assert(message) => {
                let source = self.address(node.inputs[0]);
                return self.plan.steps.push(Step::Assert(source, message.clone()));
            }
            Primitive::HostScalar(scalar) => {
                let operands = node.inputs.iter().map(|&operand| self.address(operand)).collect();
                let result =
                    self.add_buffer(BufferKind::Temporary { bytes: node.dtype.bytes().into() }, node.dtype, &[]);
                self.plan.steps.push(Step::Compute { scalar: scalar.clone(), operands, result: result.clone() });
                result
            }
            op if is_fusible(op) || *op == Primitive::Copy => {
                let placement =
                    unit.overwrites.map(|old| self.placements[&old].clone()).unwrap_or_else(|| self.allocate(id));
                self.write(id, &placement);
                placement
            }
            Primitive::Overwrite(_) | Primitive::Scatter(_) => self.update(schedule, unit),
            Primitive::Cholesky => {
                let placement = self.allocate(id);
                self.launch(self.context().cholesky(id, &placement), self.work(id));
                placement
            }
            &Primitive::Solve { is_upper } => {
                let (placement, scratch) = (self.allocate(id), self.allocate(node.inputs[0]));
                self.launch(self.context().solve(id, is_upper, &placement, &scratch), self.work(id));
                placement
            }
            &Primitive::Factorize(kind) => {
                let placement = self.allocate(id);
                self.launch(self.context().factorize(id, kind, &placement), self.work(id));
                placement
            }
            _ => return self.run_with_epilogue(unit),
        };
        self.placements.insert(id, placement);
    }

    /// Lists what the fused library makes of a matmul, and gives that with the buffers that it reads if it can run.
    fn offer_to_library(&mut self, unit: &Unit) -> Result<(String, Vec<BufferId>), String> {
        let library = self.capabilities.fused_library.as_ref().ok_or("this target has no such library")?;
        let fused = FusedMatmul::describe(self.graph, unit, &self.placements, &|id| self.locate(id));
        let offer = fused.and_then(|fused| Ok(((library.express)(&fused)?, fused.buffers_read())));
        self.plan.library_listing += &match &offer {
            Ok((code, _)) => format!("for {}:\n{}", unit.node, code.summary),
            Err(why) => format!("refused for {}: {why}\n", unit.node),
        };
        let (code, buffers) = offer?;
        library.obstacle.map_or(Ok((code.source, buffers)), |why| Err(why.to_owned()))
    }

    fn call_library(&mut self, unit: &Unit, source: String, mut buffers: Vec<BufferId>) {
        for id in unit.writes() {
            let placement = self.allocate(id);
            buffers.push(placement.buffer);
            self.placements.insert(id, placement);
        }
        self.plan.libraries.push(source);
        self.plan.steps.push(Step::Fused {
            library: self.plan.libraries.len() - 1,
            buffers,
            results: self.count(unit.node),
        });
    }

    fn run_with_epilogue(&mut self, unit: &Unit) {
        let offer = self.graph[unit.node].op.is_matmul().then(|| self.offer_to_library(unit));
        match offer.filter(|_| unit.kernels.first() == Some(&MatmulKernel::Cutlass)) {
            Some(Ok((source, buffers))) => return self.call_library(unit, source, buffers),
            Some(Err(why)) => self.plan.notes.push(format!("another kernel ran in place of CUTLASS's: {why}")),
            None => {}
        }
        let kernel = unit.kernels.iter().copied().find(|&kernel| kernel != MatmulKernel::Cutlass);
        if kernel == Some(MatmulKernel::Library) {
            let product = self.library_matmul(unit.node);
            self.placements.insert(unit.node, product);
            for id in unit.writes().into_iter().filter(|&id| id != unit.node) {
                let placement = self.copied(id);
                self.placements.insert(id, placement);
            }
        } else {
            let stores: Vec<_> = unit.writes().into_iter().map(|id| (id, self.allocate(id))).collect();
            self.launch(self.context().anchored(unit.node, kernel, &stores), self.work(unit.node));
            self.placements.extend(stores);
        }
    }

    fn update(&mut self, schedule: &Schedule, unit: &Unit) -> Placement {
        let [base, values, ..] = self.graph[unit.node].inputs[..] else {
            unreachable!("an update has a base and values")
        };
        let in_the_way = unit.overwrites.map_or(Vec::new(), |old| schedule.operands_in_the_way(unit.node, old));
        let placement = if unit.overwrites.is_some() { self.address(base) } else { self.copied(base) };
        for operand in in_the_way {
            let snapshot = self.copied(operand);
            self.placements.insert(operand, snapshot);
        }
        self.launch(self.context().update(unit.node, &placement), self.count(values));
        placement
    }

    fn work(&self, id: NodeId) -> Size {
        let node = &self.graph[id];
        match node.op {
            Primitive::Reduce(..) | Primitive::Scan(_) => self.count(node.inputs[0]),
            Primitive::Conv { .. } => self.count(id) * Size::product(&self.graph[node.inputs[1]].shape[1..]),
            _ => self.count(id) * &self.graph[node.inputs[0]].shape[node.shape.len() - 1],
        }
    }

    fn library_operand(&mut self, id: NodeId) -> Placement {
        let (placement, shape) = (self.address(id), &self.graph[id].shape);
        let runs_along = |fast: usize, slow: usize| {
            let is_contiguous = placement.strides[fast].is(1) || shape[fast].is(1);
            is_contiguous && (shape[slow].is(1) || shape[fast].is_at_most(&placement.strides[slow]))
        };
        let (rows, columns) = (shape.len() - 2, shape.len() - 1);
        let takes_any = self.capabilities.matmul_library == Some(MatmulLibrary::AnyStrides);
        if takes_any || runs_along(columns, rows) || runs_along(rows, columns) { placement } else { self.copied(id) }
    }

    fn library_matmul(&mut self, id: NodeId) -> Placement {
        let node = &self.graph[id];
        let (batch, [m, n]) = node.shape.split_last_chunk().expect("a matrix");
        let k = self.graph[node.inputs[0]].shape[batch.len() + 1].clone();
        let (left, right, result) =
            (self.library_operand(node.inputs[0]), self.library_operand(node.inputs[1]), self.allocate(id));
        let gemm = Gemm { batch: batch.to_vec(), m: m.clone(), n: n.clone(), k, left, right, result: result.clone() };
        self.plan.steps.push(Step::Gemm(Box::new(gemm)));
        result
    }

    /// Copies back come last, and nothing that they read lies in an input that one of them writes.
    fn return_results(&mut self) {
        let graph = self.graph;
        let mut copies: Vec<_> =
            graph.mutations.iter().map(|&(input, value)| (value, Placement::of_input(graph, input))).collect();
        copies.retain(|(value, input)| !self.address(*value).places_like(input, &graph[*value].shape));
        let is_overwritten = |placement: &Placement| copies.iter().any(|(_, input)| input.buffer == placement.buffer);
        let mut owners: HashMap<BufferId, Owner> =
            (0..graph.inputs.len()).map(|input| (BufferId(input), Owner::Input(input))).collect();
        for output in &graph.outputs {
            let (mut placement, shape) = (self.address(output.node), graph[output.node].shape.clone());
            let is_constant = matches!(self.plan.buffers[placement.buffer.0], BufferKind::Constant(_));
            let is_dense = placement == Placement::contiguous(placement.buffer, placement.dtype, &shape);
            let is_anothers = *owners.entry(placement.buffer).or_insert(output.owner) != output.owner;
            if is_overwritten(&placement) || is_constant || is_anothers || (output.dtype.is_complex() && !is_dense) {
                placement = self.copied(output.node);
            }
            self.plan.outputs.push(PlannedOutput { dtype: output.dtype, shape, placement });
        }
        for &(value, _) in &copies {
            if is_overwritten(&self.address(value)) {
                let snapshot = self.copied(value);
                self.placements.insert(value, snapshot);
            }
        }
        copies.iter().for_each(|(value, input)| self.write(*value, input));
    }

    /// Frees each temporary after its last use.
    fn free_buffers(&mut self) {
        let mut needed: HashSet<BufferId> = self.plan.outputs.iter().map(|output| output.placement.buffer).collect();
        let mut steps = Vec::new();
        for step in std::mem::take(&mut self.plan.steps).into_iter().rev() {
            let is_temporary = |buffer: &BufferId| matches!(self.plan.buffers[buffer.0], BufferKind::Temporary { .. });
            steps.extend(
                step.buffers()
                    .into_iter()
                    .filter(|buffer| is_temporary(buffer) && needed.insert(*buffer))
                    .map(Step::Free),
            );
            steps.push(step);
        }
        self.plan.steps = steps.into_iter().rev().collect();
    }
}
