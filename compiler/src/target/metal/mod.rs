//! Apple's GPUs. One source serves the GPU and the simulator.

mod dialect;
mod rules;
mod runtime;

use std::sync::Arc;

use tensorcert_metal::system_gpu;
use tensorcert_program::{AllowedError, DType, Fault, Limit, Relaxations};

use super::execute::loaded;
use super::simulator::{Arithmetic, Maths, Simulator};
use super::{About, Cache, Device, Executable, Files, file};
use crate::graph::{BinaryOp, Primitive, UnaryOp};
use crate::kernel::{Capabilities, GpuLimits, MatmulLibrary};
use crate::schedule::{Plan, Routine};

/// How many buffers can be bound to one kernel.
const MAX_BUFFERS: usize = 31;
const THREADGROUP_BYTES: usize = 32 << 10;
const SOURCE: &str = "kernels.metal";

/// The functions that Metal's specification lets be further off than the verdict does, with their limits in ULP. The verdict has
/// the same limit for `pow`, but not as an error that all elements share.
const LOOSER_FUNCTIONS: [(&str, f64); 6] =
    [("exp2", 4.0), ("log", 4.0), ("log2", 4.0), ("log10", 4.0), ("tan", 6.0), ("pow", 16.0)];

pub(super) enum Metal {
    Gpu,
    Simulator(Maths),
}

/// What the language allows even with safe, precise math.
fn relaxations() -> Relaxations {
    let mut relaxations = Relaxations::default();
    relaxations.flushes_subnormals = true;
    for (op, ulps) in LOOSER_FUNCTIONS {
        relaxations.add_limit(Limit {
            op: op.to_owned(),
            dtype: DType::Float32,
            error: AllowedError::Ulp(ulps),
            range: None,
        });
    }
    relaxations
}

fn simulate(plan: &Plan, source: &str, cache: &Cache) -> Result<Files, Fault> {
    let signatures =
        rules::check(source).map_err(|why| Fault::internal(format!("Metal would refuse the source: {why}")))?;
    let calls = signatures.iter().map(rules::Signature::simulated_call).collect();
    Simulator::build(plan, source, &[("metal_stdlib", include_bytes!("simulated.h"))], calls, cache)
}

impl Device for Metal {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            gpu: Some(GpuLimits { exchanged_bytes: 4, shared_bytes: THREADGROUP_BYTES }),
            // In the simulator, the host's library stands in for Metal Performance Shaders.
            matmul_library: Some(MatmulLibrary::LeadingDimension),
            fused_library: None,
            lacking_dtypes: vec![DType::Float64],
            lacking_functions: &[
                Primitive::Unary(UnaryOp::Erf),
                Primitive::Unary(UnaryOp::Erfc),
                // Its own may be 4 ULP off, which leaves no room for the further steps of `sigmoid` and its like.
                Primitive::Unary(UnaryOp::Exp),
                Primitive::Unary(UnaryOp::Expm1),
                Primitive::Unary(UnaryOp::Log1p),
                Primitive::Binary(BinaryOp::Hypot),
            ],
            flushes_subnormals: true,
            vector_bytes: 16,
        }
    }

    fn source(&self, plan: &Plan) -> String {
        dialect::source(&plan.kernels)
    }

    fn check(&self, plan: &Plan, source: &str, cache: &Cache) -> Result<Vec<String>, Fault> {
        self.load(plan.routine(), &self.build(plan, source, None, cache)?)?;
        Ok(matches!(self, Metal::Simulator(_))
            .then(|| "the host's compiler stood in for Metal's".to_owned())
            .into_iter()
            .collect())
    }

    fn build(&self, plan: &Plan, source: &str, _: Option<&[String]>, cache: &Cache) -> Result<Files, Fault> {
        let mut files = if let Metal::Simulator(_) = self { simulate(plan, source, cache)? } else { Files::new() };
        files.insert(SOURCE.to_owned(), source.into());
        Ok(files)
    }

    fn load(&self, routine: Routine, files: &Files) -> Result<Arc<dyn Executable>, Fault> {
        if let &Metal::Simulator(maths) = self {
            return Simulator::load(routine, files, Arithmetic { maths, flushes_subnormals: true });
        }
        let (gpu, source) = (system_gpu().map_err(runtime::fault)?, String::from_utf8_lossy(file(files, SOURCE)?));
        runtime::OnGpu::load(gpu, &routine.kernels, &source).map(|runtime| loaded(routine, runtime))
    }

    fn fingerprint(&self) -> Result<String, Fault> {
        self.about().map(|about| format!("Metal {about:?}"))
    }

    fn about(&self) -> Result<About, Fault> {
        if let Metal::Simulator(_) = self {
            return Ok(About { relaxations: relaxations(), ..Simulator::about("Metal")? });
        }
        let facts = system_gpu().map_err(runtime::fault)?.facts();
        let versions = vec![
            ("gpu", facts.name.clone()),
            ("memory", format!("{} MiB", facts.memory_bytes >> 20)),
            ("macos", format!("{}.{}", facts.macos.0, facts.macos.1)),
        ];
        Ok(About { chip: Some(facts.name), versions, relaxations: relaxations(), ..About::default() })
    }
}

#[cfg(test)]
mod tests;
