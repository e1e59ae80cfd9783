//! What the graph after the passes becomes for one target.

use tensorcert_program::{CompileOptions, Fault};

use crate::counters::Counters;
use crate::graph::{Constant, Graph, Primitive};
use crate::passes::host_scalars;
use crate::schedule::{Plan, Schedule, plan};
use crate::target::npu::Exported;
use crate::target::{Cache, Device, Executable, Npu, Takes, Target};
use crate::{Observer, autotune};

pub(crate) struct Code {
    form: Form,
    /// What a report should say of it.
    pub notes: Vec<String>,
}

enum Form {
    Kernels { device: Box<dyn Device>, plan: Plan, source: String },
    Graph(Npu, Exported),
}

impl Code {
    pub(crate) fn new(
        graph: &Graph,
        options: &CompileOptions,
        target: Target,
        observe: Observer,
        tuning: Option<&Cache>,
        counters: &mut Counters,
    ) -> Result<Code, Fault> {
        let device = match target.takes() {
            Takes::Kernels(device) => device,
            Takes::Graphs(npu) => {
                let exported = Exported::new(graph)?;
                observe("source", &exported);
                // A provider fuses and launches as it likes.
                counters.0.clear();
                return Ok(Code { notes: host_note(exported.has_host_scalars()), form: Form::Graph(npu, exported) });
            }
        };
        let capabilities = device.capabilities();
        let hosted = (!capabilities.has_float64()).then(|| host_scalars::run(graph, &|_| true)).transpose()?;
        let graph = hosted.as_ref().unwrap_or(graph);
        host_scalars::require_none_of(graph, &capabilities.lacking_dtypes)?;
        let mut notes = host_note(graph.nodes.iter().any(|node| matches!(node.op, Primitive::HostScalar(_))));

        let mut schedule = Schedule::new(graph, options, &capabilities);
        observe("epilogues", &schedule.epilogues());
        observe("reinplace", &schedule.reinplaced());
        if let Some(cache) = tuning.filter(|_| options.autotune && options.matmul.is_none()) {
            notes.extend(autotune::tune(&mut schedule, &*device, cache)?);
        }
        let mut plan = plan(&schedule, &capabilities)?;
        let source = device.source(&plan);
        observe("plan", &plan);
        if capabilities.fused_library.is_some() {
            observe("cutlass", &plan.library_listing);
        }
        observe("kernels", &plan.kernel_listing());
        observe("source", &source);

        counters.add("fused_epilogues", schedule.fused_epilogues().count());
        counters.add("reinplaced", schedule.units.iter().filter(|unit| unit.overwrites.is_some()).count());
        plan.count_into(counters);
        notes.append(&mut plan.notes);
        Ok(Code { form: Form::Kernels { device, plan, source }, notes })
    }

    pub(crate) fn constants_mut(&mut self) -> &mut [Constant] {
        match &mut self.form {
            Form::Kernels { plan, .. } => &mut plan.constants,
            Form::Graph(_, exported) => &mut exported.constants,
        }
    }

    pub(crate) fn check(&self, cache: &Cache) -> Result<Vec<String>, Fault> {
        match &self.form {
            Form::Kernels { device, plan, source } => device.check(plan, source, cache),
            Form::Graph(npu, exported) => npu.check(exported).map(|()| Vec::new()),
        }
    }

    pub(crate) fn load(self, cache: &Cache) -> Result<Box<dyn Executable>, Fault> {
        match self.form {
            Form::Kernels { device, plan, source } => device.load(plan, &source, cache),
            Form::Graph(npu, exported) => npu.load(exported),
        }
    }
}

fn host_note(is_needed: bool) -> Vec<String> {
    is_needed.then(|| "the host computed the model's float64 scalars".to_owned()).into_iter().collect()
}
