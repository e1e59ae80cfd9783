//! Native code for this machine, by way of its C compiler.

mod dialect;
mod runtime;

use tensorcert_program::Fault;

use super::execute::Loaded;
use super::host::{C, Host};
use super::{About, Cache, Capabilities, Device, Executable, MatmulLibrary};
use crate::schedule::Plan;

pub(super) struct Cpu;

fn compile(source: &str, cache: &Cache) -> Result<Vec<u8>, Fault> {
    C.shared_library(&[("kernels.c", source.as_bytes())], &["-O3", "-std=c11"], cache)
}

impl Device for Cpu {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            gpu: None,
            matmul_library: Some(MatmulLibrary::AnyStrides),
            fused_library: None,
            lacking_dtypes: Vec::new(),
            lacking_functions: &[],
            vector_bytes: runtime::vector_bytes(),
        }
    }

    fn source(&self, plan: &Plan) -> String {
        dialect::source(&plan.kernels, runtime::vector_bytes())
    }

    fn check(&self, _: &Plan, source: &str, cache: &Cache) -> Result<Vec<String>, Fault> {
        compile(source, cache).map(|_| Vec::new())
    }

    fn load(&self, plan: Plan, source: &str, cache: &Cache) -> Result<Box<dyn Executable>, Fault> {
        let library = (!plan.kernels.is_empty()).then(|| compile(source, cache)).transpose()?;
        let runtime = Host(runtime::Native::load(library.as_deref(), plan.kernels.len())?);
        Ok(Box::new(Loaded::new(plan, runtime)?))
    }

    fn fingerprint(&self) -> Result<String, Fault> {
        Ok(format!("{} threads, {}", rayon::current_num_threads(), C.fingerprint()?))
    }

    fn about(&self) -> Result<About, Fault> {
        Ok(About { versions: vec![("cc", C.version()?)], ..About::default() })
    }
}
