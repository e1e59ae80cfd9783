//! Runs a GPU's source, unchanged, on this machine: a language's header maps it onto `core.cpp`.
//!
//! It checks indexing, barriers and the order of threads. Its arithmetic is the host's, but for what [`Arithmetic`] changes.

// Calling generated code, and copying the buffers that it writes.
#![allow(unsafe_code)]

use std::env::consts::{ARCH, OS};
use std::ffi::CStr;
use std::sync::{Arc, Mutex, OnceLock};

use libloading::Library;
use tensorcert_program::Fault;

use super::execute::{Executable, KernelCall, loaded};
use super::host::{CXX, Host, Launcher, Memory, Pointer, open_library};
use super::{About, Cache, Files, file};
use crate::kernel::KernelShape;
use crate::kernel::source::kernel_name;
use crate::schedule::{Plan, Routine};

const LIBRARY: &str = "simulated.so";

/// Where a simulator's maths functions lie within the error that the vendor documents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum Maths {
    /// As far towards zero as is allowed.
    Low = -1,
    #[default]
    Exact = 0,
    /// As far from zero as is allowed.
    High = 1,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Arithmetic {
    pub maths: Maths,
    pub flushes_subnormals: bool,
}

impl Maths {
    /// Reads what follows the comma in a simulator's name.
    pub(super) fn parse(option: Option<&str>) -> Result<Maths, String> {
        match option {
            None | Some("maths=exact") => Ok(Maths::Exact),
            Some("maths=low") => Ok(Maths::Low),
            Some("maths=high") => Ok(Maths::High),
            Some(other) => Err(format!("`{other}` is not one of `maths=low`, `maths=exact` and `maths=high`")),
        }
    }
}

#[repr(C)]
struct Span {
    start: Pointer,
    length: usize,
}

#[repr(C)]
struct Launch {
    entry: Function,
    arguments: *const u64,
    buffers: *const Span,
    buffer_count: usize,
    blocks: u32,
    threads: u32,
    is_reversed: bool,
    problem: [u8; 256],
    arithmetic: Arithmetic,
}

/// The core's launcher. A kernel's entry, which only the core calls, is held under this type too.
type Function = unsafe extern "C" fn(*mut Launch);

pub(super) struct Simulator {
    /// The launcher, and then each kernel's entry. The core runs one launch at a time.
    functions: Mutex<Vec<Function>>,
    kernels: Vec<KernelShape>,
    arithmetic: Arithmetic,
    _library: Option<Library>,
}

/// It is not part of the kernel, so its reads are not checked.
fn entry(number: usize, call: &str) -> String {
    let name = kernel_name(number);
    format!(
        "extern \"C\" __attribute__((no_sanitize_thread)) void enter_{name}(const unsigned long *arguments) {{ {call}; }}\n"
    )
}

/// Whichever gives the results of a few runs sooner. Optimizing a kernel takes as long as it saves on so many steps.
fn quicker_level(plan: &Plan) -> &'static str {
    const EACH_KERNEL: f64 = 1e6;
    if plan.launched_steps() < EACH_KERNEL * plan.kernels.len() as f64 { "-O0" } else { "-O1" }
}

impl Simulator {
    pub(super) fn about(language: &str) -> Result<About, Fault> {
        if (OS, ARCH) != ("linux", "x86_64") {
            return Err(Fault::unsupported("the simulator runs on Linux on x86-64 only"));
        }
        let versions =
            vec![("simulator", format!("{language} source on the host, not a GPU")), ("c++", CXX.version()?)];
        Ok(About { versions, ..About::default() })
    }

    /// `source` may include the `headers`. Each of the `calls` hands a kernel its part of `arguments`,
    /// which has the buffers' addresses and then the sizes.
    pub(super) fn build(
        plan: &Plan,
        source: &str,
        headers: &[(&str, &[u8])],
        calls: Vec<String>,
        cache: &Cache,
    ) -> Result<Files, Fault> {
        static CORE: OnceLock<Result<Vec<u8>, Fault>> = OnceLock::new();
        if calls.is_empty() {
            return Ok(Files::new());
        }
        let flags = ["-std=c++17", "-fno-exceptions", "-fno-stack-protector", "-fcf-protection=none"];
        let build_core = || {
            let source = concat!(include_str!("maths.cpp"), include_str!("core.cpp"));
            CXX.build(&[("core.cpp", source.as_bytes())], &[&flags[..], &["-O2", "-c"]].concat(), cache)
        };
        let core = CORE.get_or_init(build_core).as_ref().map_err(Clone::clone)?;
        let entries: String = calls.iter().enumerate().map(|(number, call)| entry(number, call)).collect();
        let text = [include_str!("core.h"), source, &entries].concat();
        let checked = ["-fsanitize=thread", "-Wno-attributes", "-fno-asynchronous-unwind-tables"];
        let flags = [&flags[..], &checked, &[quicker_level(plan)]].concat();
        let files = [&[("kernels.cpp", text.as_bytes()), ("core.o", core)], headers].concat();
        Ok(Files::from([(LIBRARY.to_owned(), CXX.shared_library(&files, &flags, cache)?)]))
    }

    pub(super) fn load(routine: Routine, files: &Files, arithmetic: Arithmetic) -> Result<Arc<dyn Executable>, Fault> {
        let kernels = routine.kernels.clone();
        let entries = (0..kernels.len()).map(|number| format!("enter_{}", kernel_name(number)));
        let names = ["simulator_launch".to_owned()].into_iter().chain(entries);
        // SAFETY: it was compiled from our own source, and only the launcher is called from here.
        let opened = (!kernels.is_empty()).then(|| unsafe { open_library(file(files, LIBRARY)?, names) });
        let (library, functions) = opened.transpose()?.unzip();
        let functions = Mutex::new(functions.unwrap_or_default());
        Ok(loaded(routine, Host::new(Simulator { functions, kernels, arithmetic, _library: library })))
    }

    fn run(&self, call: &KernelCall<Memory>, buffers: &[Span], is_reversed: bool) -> Result<(), Fault> {
        let (functions, kernel) = (self.functions.lock().expect("no launch panics"), &self.kernels[call.kernel]);
        let addresses = buffers.iter().map(|buffer| buffer.start.0.expose_provenance() as u64);
        let arguments: Vec<u64> = addresses.chain(call.sizes.iter().map(|&size| size as u64)).collect();
        let mut launch = Launch {
            entry: functions[call.kernel + 1],
            arguments: arguments.as_ptr(),
            buffers: buffers.as_ptr(),
            buffer_count: buffers.len(),
            blocks: kernel.blocks(&call.grid),
            threads: kernel.block_size(),
            is_reversed,
            problem: [0; 256],
            arithmetic: self.arithmetic,
        };
        // SAFETY: the core stops a thread before it touches anything but these buffers and its own memory.
        unsafe { functions[0](&raw mut launch) };
        match CStr::from_bytes_until_nul(&launch.problem).map_or("a garbled problem".into(), CStr::to_string_lossy) {
            problem if problem.is_empty() => Ok(()),
            problem => Err(found(&problem, call.kernel)),
        }
    }
}

fn found(problem: &str, kernel: usize) -> Fault {
    Fault::internal(format!("the simulator found {problem} of {}", kernel_name(kernel)))
}

impl Launcher for Simulator {
    /// Runs twice, with blocks, warps and lanes in opposite orders, once on copies of the buffers that it writes.
    fn launch(&self, call: KernelCall<Memory>) -> Result<(), Fault> {
        let kernel = &self.kernels[call.kernel];
        let span = |at: usize| Span { start: call.buffers[at].pointer(), length: call.buffers[at].length() };
        let own: Vec<Span> = (0..call.buffers.len()).map(span).collect();
        let written = || (0..own.len()).filter(|&at| kernel.is_written[at] && own[at].length > 0);
        // SAFETY: a span lies within its buffer, and no kernel runs while it is read.
        let contents = |span: &Span| unsafe { std::slice::from_raw_parts(span.start.0, span.length) }.to_vec();
        let mut copies: Vec<(usize, Vec<u8>)> = written().map(|at| (at, contents(&own[at]))).collect();
        self.run(&call, &own, false)?;
        // PyTorch itself leaves the order of such a kernel's writes open.
        if kernel.is_unordered {
            return Ok(());
        }
        let mut other: Vec<Span> = (0..call.buffers.len()).map(span).collect();
        copies.iter_mut().for_each(|(at, copy)| other[*at].start = Pointer(copy.as_mut_ptr()));
        self.run(&call, &other, true)?;
        match copies.iter().all(|(at, copy)| *copy == contents(&own[*at])) {
            true => Ok(()),
            false => Err(found("results that depend on the order of the threads", call.kernel)),
        }
    }
}
