//! Kernels as machine code by Cranelift: scalar and slower than the C compiler's, but ready in a millisecond.

// The memory of generated code.
#![allow(unsafe_code)]

mod expressions;
mod maths;
mod statements;

use std::sync::{LazyLock, Mutex};

use cranelift_codegen::ir::{AbiParam, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use tensorcert_program::Fault;

use super::{Entry, Native};
use crate::kernel::Kernel;

static MACHINE: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    // A matmul's panels are larger than a stack's guard page.
    let chosen = [
        ("opt_level", "none"),
        ("enable_verifier", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    for (name, value) in chosen.into_iter().chain([("is_pic", "false"), ("use_colocated_libcalls", "false")]) {
        flags.set(name, value).map_err(|error| error.to_string())?;
    }
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

/// Holds the code.
struct Memory(Mutex<Option<JITModule>>);

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().ok().and_then(Option::take) {
            // SAFETY: the entries are dropped with this, in one `Native`.
            unsafe { module.free_memory() };
        }
    }
}

pub(super) fn compile(kernels: &[Kernel]) -> Result<Native, Fault> {
    let failed = |error: &dyn std::fmt::Debug| Fault::internal(format!("Cranelift failed: {error:?}"));
    let machine = MACHINE.clone().map_err(|error| failed(&error))?;
    let mut memory = Memory(Mutex::new(Some(JITModule::new(JITBuilder::with_isa(machine, default_libcall_names())))));
    let module = memory.0.get_mut().ok().and_then(Option::as_mut).expect("it was just made");
    let (mut context, mut scratch, mut functions) = (module.make_context(), FunctionBuilderContext::new(), Vec::new());
    for kernel in kernels {
        context.func.signature.params = vec![AbiParam::new(types::I64); 4];
        statements::print(kernel, FunctionBuilder::new(&mut context.func, &mut scratch), module.target_config());
        let function = module.declare_anonymous_function(&context.func.signature).map_err(|error| failed(&error))?;
        module.define_function(function, &mut context).map_err(|error| failed(&error))?;
        module.clear_context(&mut context);
        functions.push(function);
    }
    module.finalize_definitions().map_err(|error| failed(&error))?;
    // SAFETY: each was given the signature of an entry, in the platform's calling convention.
    let entry = |function| unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(function)) };
    Ok(Native { entries: functions.into_iter().map(entry).collect(), _code: Some(Box::new(memory)) })
}
