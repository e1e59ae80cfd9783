//! Native code for this machine, by way of its C compiler or of Cranelift.

mod cranelift;
mod dialect;
mod instructions;
mod maths;
mod runtime;

use std::sync::Arc;

pub(crate) use instructions::{flag_for, has_instructions, instructions_in};
pub(crate) use runtime::{Entry, Native};
use tensorcert_program::{Codegen, Fault};

use super::host::C;
use super::{About, Cache, Device, Executable, Files};
use crate::kernel::{Capabilities, MatmulLibrary};
use crate::schedule::{Plan, Routine};

pub(crate) const FLAGS: [&str; 2] = ["-O3", "-std=c11"];
const LIBRARY: &str = "kernels.so";

pub(super) struct Cpu;

fn compile(source: &str, cache: &Cache) -> Result<Vec<u8>, Fault> {
    C.shared_library(&[("kernels.c", source.as_bytes())], &FLAGS, cache)
}

/// Whichever gives the results of a few runs sooner. The C compiler takes as long as so many scalar steps, to start and for each kernel.
pub(crate) fn quicker_codegen(plan: &Plan) -> Codegen {
    const START: f64 = 4e7;
    const EACH_KERNEL: f64 = 2e7;
    if plan.launched_steps() < START + EACH_KERNEL * plan.kernels.len() as f64 {
        Codegen::Cranelift
    } else {
        Codegen::Cc
    }
}

pub(crate) fn load_by_cranelift(plan: &Plan) -> Result<Arc<dyn Executable>, Fault> {
    Ok(cranelift::compile(&plan.kernels)?.running(plan.routine()))
}

impl Device for Cpu {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            gpu: None,
            matmul_library: Some(MatmulLibrary::AnyStrides),
            fused_library: None,
            lacking_dtypes: Vec::new(),
            lacking_functions: &[],
            flushes_subnormals: false,
            vector_bytes: runtime::vector_bytes(),
        }
    }

    fn source(&self, plan: &Plan) -> String {
        dialect::source(&plan.kernels, runtime::vector_bytes())
    }

    fn check(&self, _: &Plan, source: &str, cache: &Cache) -> Result<Vec<String>, Fault> {
        compile(source, cache).map(|_| Vec::new())
    }

    fn build(&self, plan: &Plan, source: &str, _: Option<&[String]>, cache: &Cache) -> Result<Files, Fault> {
        (!plan.kernels.is_empty()).then(|| Ok((LIBRARY.to_owned(), compile(source, cache)?))).into_iter().collect()
    }

    fn load(&self, routine: Routine, files: &Files) -> Result<Arc<dyn Executable>, Fault> {
        Ok(Native::load(files.get(LIBRARY), routine.kernels.len())?.running(routine))
    }

    fn fingerprint(&self) -> Result<String, Fault> {
        Ok(format!("{} threads, {}", rayon::current_num_threads(), C.fingerprint()?))
    }

    fn about(&self) -> Result<About, Fault> {
        Ok(About { versions: vec![("cc", C.version()?)], ..About::default() })
    }
}
