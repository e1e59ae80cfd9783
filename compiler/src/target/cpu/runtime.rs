//! Runs native kernels on rayon's threads.

// Calling generated code.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tensorcert_program::Fault;

use crate::kernel::source::kernel_name;
use crate::schedule::Routine;
use crate::target::execute::{Executable, KernelCall, loaded};
use crate::target::host::{Host, Launcher, Memory, Pointer, open_library};

/// Below this many elements, waking another thread costs more than it saves.
const PARALLEL_WORK: usize = 1 << 16;

pub(crate) type Entry = unsafe extern "C" fn(buffers: *const Pointer, sizes: *const i64, begin: i64, end: i64);

#[derive(Default)]
pub(crate) struct Native {
    pub entries: Vec<Entry>,
    /// What holds them. `None` for a plan without kernels.
    pub _code: Option<Box<dyn Send + Sync>>,
}

pub(super) fn vector_bytes() -> usize {
    // The detection macro exists on this architecture only.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return 64;
    }
    32
}

impl Native {
    pub(super) fn load(library: Option<&Vec<u8>>, kernels: usize) -> Result<Native, Fault> {
        let Some(bytes) = library else { return Ok(Native::default()) };
        // SAFETY: it was compiled from the dialect's source, which gives every entry this signature.
        let (library, entries) = unsafe { open_library(bytes, (0..kernels).map(kernel_name)) }?;
        Ok(Native { entries, _code: Some(Box::new(library)) })
    }

    pub(crate) fn running(self, routine: Routine) -> Arc<dyn Executable> {
        loaded(routine, Host::new(self))
    }
}

impl Launcher for Native {
    fn launch(&self, call: KernelCall<Memory>) -> Result<(), Fault> {
        let entry = self.entries[call.kernel];
        let (sizes, items) = (&call.sizes, call.grid.first().copied().unwrap_or(1));
        let buffers: Vec<Pointer> = call.buffers.iter().map(|buffer| buffer.pointer()).collect();
        // SAFETY: the plan sized these buffers for these sizes, and its guards have held.
        let run =
            |begin: usize, end: usize| unsafe { entry(buffers.as_ptr(), sizes.as_ptr(), begin as i64, end as i64) };
        match (call.work / PARALLEL_WORK).min(items) {
            0 | 1 => run(0, items),
            parts => {
                let threads = rayon::current_num_threads().min(parts);
                let (each, next) = (items.div_ceil(parts.min(8 * threads)), AtomicUsize::new(0));
                let work = || {
                    let starts = std::iter::repeat_with(|| next.fetch_add(each, Ordering::Relaxed));
                    starts.take_while(|&begin| begin < items).for_each(|begin| run(begin, items.min(begin + each)));
                };
                // This thread works too, so the launch does not wait for another to wake.
                rayon::in_place_scope(|scope| {
                    (1..threads).for_each(|_| scope.spawn(|_| work()));
                    work();
                });
            }
        }
        Ok(())
    }
}
