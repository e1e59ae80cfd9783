//! Opens a card through the CUDA driver, which is loaded at run time.

// cudarc's safe layer panics without a driver, and hides the errors that end a context.
#![allow(unsafe_code)]

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{DriverError, result};
use tensorcert_program::{Fault, FaultKind};

pub(super) struct Card {
    pub name: String,
    /// Such as `sm_90`.
    pub architecture: String,
    pub memory_bytes: usize,
    pub driver_version: (i32, i32),
    pub context: Context,
}

#[derive(Clone, Copy)]
pub(super) struct Context(sys::CUcontext);

// SAFETY: any thread may make a context its current one.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// After some errors every later call fails too, until the process ends. A call that does nothing tells which.
pub(super) fn fault(error: DriverError) -> Fault {
    let kind = match error.0 {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => FaultKind::OutOfMemory,
        _ if result::ctx::synchronize().is_err() => FaultKind::DeviceLost,
        _ => FaultKind::Internal,
    };
    Fault::new(kind, format!("the CUDA driver reports {:?}", error.0))
}

impl Card {
    /// The fault is `Unsupported` only if the machine has no driver, or no card at all.
    pub(super) fn open(number: usize) -> Result<Card, Fault> {
        // SAFETY: it only tries to open NVIDIA's library.
        if !unsafe { sys::is_culib_present() } {
            return Err(Fault::unsupported("this machine has no CUDA driver (libcuda)"));
        }
        let broken =
            |error: DriverError| Fault::internal(format!("the CUDA driver is present, but reports {:?}", error.0));
        let count = match result::init().and_then(|()| result::device::get_count()) {
            Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
                return Err(Fault::unsupported("the CUDA driver finds no card"));
            }
            Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
                return Err(Fault::unsupported("libcuda is the toolkit's stub, not a driver"));
            }
            count => count.map_err(broken)? as usize,
        };
        if number >= count {
            return Err(Fault::internal(format!("there is no card {number}: the CUDA driver finds {count}")));
        }
        let describe = || {
            let (device, mut version) = (result::device::get(number as i32)?, 0);
            // SAFETY: `device` came from the driver. The primary context is kept for the life of the process.
            unsafe {
                sys::cuDriverGetVersion(&raw mut version).result()?;
                let major = result::device::get_attribute(
                    device,
                    CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                )?;
                let minor = result::device::get_attribute(
                    device,
                    CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                )?;
                Ok(Card {
                    name: result::device::get_name(device)?,
                    architecture: format!("sm_{major}{minor}"),
                    memory_bytes: result::device::total_mem(device)?,
                    driver_version: (version / 1000, version % 1000 / 10),
                    context: Context(result::primary_ctx::retain(device)?),
                })
            }
        };
        describe().map_err(broken)
    }
}

impl Context {
    /// Makes this the card that the thread's calls go to.
    pub(super) fn select(self) -> Result<(), Fault> {
        // SAFETY: the context is never released.
        unsafe { result::ctx::set_current(self.0) }.map_err(fault)
    }
}
