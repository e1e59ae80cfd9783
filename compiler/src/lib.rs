//! The built-in tensor compiler: a model in, native code out. It never calls libtorch.

mod autotune;
mod code;
mod counters;
mod graph;
mod kernel;
mod lowering;
mod ops;
mod passes;
mod schedule;
mod size;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::sync::Arc;

use code::Code;
pub use counters::COUNTERS;
use counters::Counters;
use target::Executable;
pub use target::{About, Cache, Npu, Target, use_cuda_toolkit, use_onnx_runtime};
use tensorcert_program::{CompileOptions, Fault, Fold, Program, RunInputs, RunOutputs};

/// A compiled model, ready to run at any size within its dims' ranges.
pub struct Compiled {
    executable: Box<dyn Executable>,
    counters: Counters,
    notes: Vec<String>,
}

impl Compiled {
    pub fn run(&self, inputs: RunInputs) -> Result<RunOutputs, Fault> {
        self.executable.run(inputs)
    }

    pub fn counters(&self) -> &BTreeMap<&'static str, u64> {
        &self.counters.0
    }

    /// What a report should say of the compilation, such as a kernel that the autotuner rejected.
    pub fn notes(&self) -> Vec<String> {
        [self.notes.clone(), self.executable.notes()].concat()
    }
}

pub fn compile(program: &Program, target: Target, cache: &Cache) -> Result<Compiled, Fault> {
    let Generated { mut main, folding, counters } = generate(program, target, &mut |_, _| {}, Some(cache))?;
    if let Some(folding) = folding {
        let nothing = RunInputs { dims: Vec::new(), arguments: Vec::new(), buffers: Vec::new() };
        let RunOutputs { buffers, outputs } = folding.load(cache)?.run(nothing)?;
        let unfilled = main.constants_mut().iter_mut().rev().zip(outputs.iter().rev());
        unfilled.for_each(|(constant, output)| constant.tensor = Arc::new(output.gather(&buffers[output.buffer])));
    }
    Ok(Compiled { notes: main.notes.clone(), executable: main.load(cache)?, counters })
}

/// Sends a model through the target's real compiler, with no device. Nothing is run, so nothing is tuned.
/// It gives what a report should say of that.
pub fn compile_only(program: &Program, target: Target, cache: &Cache) -> Result<Vec<String>, Fault> {
    let Generated { main, folding, .. } = generate(program, target, &mut |_, _| {}, None)?;
    folding.iter().try_for_each(|code| code.check(cache).map(drop))?;
    Ok([main.check(cache)?, main.notes].concat())
}

type Observer<'a> = &'a mut dyn FnMut(&str, &dyn Display);

/// Shows `observe` each stage by name, down to the source. It needs neither the device nor its tools,
/// so it shows the matmul kernels that are chosen without autotuning.
pub fn explain(program: &Program, target: Target, observe: Observer) -> Result<(), Fault> {
    generate(program, target, observe, None).map(drop)
}

/// The names of the stages, in order.
pub fn stages() -> Vec<&'static str> {
    let passes = passes::PASSES.iter().map(|pass| pass.name);
    ["functional"]
        .into_iter()
        .chain(passes)
        .chain(["epilogues", "reinplace", "plan", "cutlass", "kernels", "source"])
        .collect()
}

/// The names of the operators that a model calls: ATen's, and declared ones as `namespace::name`.
pub fn called_operators(program: &Program) -> Result<BTreeSet<&'static str>, Fault> {
    lowering::lower(program).map(|(_, called)| called)
}

struct Generated {
    main: Code,
    /// Computes the last constants of `main`.
    folding: Option<Code>,
    counters: Counters,
}

/// The whole pipeline. It tunes only if it is given a cache to do so with.
fn generate(program: &Program, target: Target, observe: Observer, tuning: Option<&Cache>) -> Result<Generated, Fault> {
    let (options, mut counters) = (&program.options, Counters::default());
    counters.add("compiles", 1);
    let mut settle = |stage, graph| {
        let graph = passes::remove_dead_code(graph);
        observe(stage, &fmt::from_fn(|f| passes::without_bodies(&graph).fmt(f)));
        graph.verify(stage).map(|()| graph)
    };
    let mut graph = settle("functional", lowering::lower(program)?.0)?;
    for pass in passes::PASSES {
        graph = settle(pass.name, if (pass.is_enabled)(options) { (pass.run)(&graph, &mut counters)? } else { graph })?;
    }
    let main = Code::new(&graph, options, target, observe, tuning, &mut counters)?;
    // When compiling, only this machine's processor is sure to be there.
    let folded_on = if options.fold == Fold::Load { target } else { Target::Cpu };
    let plain =
        |graph| Code::new(graph, &CompileOptions::default(), folded_on, &mut |_, _| {}, None, &mut Counters::default());
    Ok(Generated { main, folding: graph.folding.as_deref().map(plain).transpose()?, counters })
}
