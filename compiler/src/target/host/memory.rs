//! A runtime whose buffers are in this process's memory.

// Kernels get raw pointers, from several threads.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tensorcert_program::{Buffer, DType, Fault, FaultKind, Scalar};

use crate::target::execute::{Address, GemmCall, KernelCall, POISON, Runtime, SharedBytes};

/// So many poisoned bytes follow each temporary, and must be there when it is freed.
const GUARD_BYTES: usize = 64;
const CHEAP_TO_POISON: usize = 64 << 10;
/// The most bytes that a model keeps for its next temporaries.
const SPARE_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Pointer(pub *mut u8);

// SAFETY: the items of a launch write disjoint elements, and the launch ends before the memory is touched again.
unsafe impl Sync for Pointer {}
// SAFETY: as above.
unsafe impl Send for Pointer {}

pub(in crate::target) struct Memory {
    bytes: Vec<u8>,
    /// Taken while `bytes` was borrowed mutably, so that kernels may write through it.
    start: Pointer,
    guard: usize,
    /// A constant's, in place of `bytes`.
    shared: Option<SharedBytes>,
}

/// How a plan's kernels are run.
pub(in crate::target) trait Launcher: Send + Sync + 'static {
    fn launch(&self, call: KernelCall<Memory>) -> Result<(), Fault>;
}

pub(in crate::target) struct Host<L> {
    launcher: L,
    /// Temporaries that have been freed, the latest last. The allocator may give their pages back, and each run would then fault them in again.
    spares: Mutex<Vec<Memory>>,
}

impl<L> Host<L> {
    pub(in crate::target) fn new(launcher: L) -> Self {
        Host { launcher, spares: Mutex::default() }
    }

    fn spares(&self) -> MutexGuard<'_, Vec<Memory>> {
        self.spares.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Memory {
    fn new(mut bytes: Vec<u8>, guard: usize) -> Result<Memory, Fault> {
        if !bytes.is_empty() && !bytes.as_ptr().cast::<u64>().is_aligned() {
            return Err(Fault::internal("the allocator gave memory that is not aligned to 8 bytes"));
        }
        Ok(Memory { start: Pointer(bytes.as_mut_ptr()), bytes, guard, shared: None })
    }

    fn poisoned_from(start: usize, bytes: usize) -> Result<Memory, Fault> {
        let (mut memory, total) = (Vec::<u8>::new(), bytes.saturating_add(GUARD_BYTES));
        memory
            .try_reserve_exact(total)
            .map_err(|_| Fault::new(FaultKind::OutOfMemory, format!("cannot allocate {bytes} bytes")))?;
        memory.spare_capacity_mut()[start..total].fill(MaybeUninit::new(POISON));
        // SAFETY: there is room. Kernels write the bytes before `start` before anything reads them.
        unsafe { memory.set_len(total) };
        Memory::new(memory, GUARD_BYTES)
    }

    fn require_its_guard(&self) -> Result<(), Fault> {
        match self.bytes[self.bytes.len() - self.guard..].iter().all(|&byte| byte == POISON) {
            true => Ok(()),
            false => Err(Fault::internal("a kernel wrote past the end of its buffer")),
        }
    }

    fn contents(&self) -> &[u8] {
        self.shared.as_deref().map_or(&self.bytes[..self.bytes.len() - self.guard], AsRef::as_ref)
    }
}

impl Address<'_, Memory> {
    pub(in crate::target) fn pointer(&self) -> Pointer {
        Pointer(self.memory.start.0.wrapping_add(self.byte_offset))
    }

    /// How many bytes from here on belong to the tensor.
    pub(in crate::target) fn length(&self) -> usize {
        self.byte_end.min(self.memory.contents().len()).saturating_sub(self.byte_offset)
    }
}

impl<L: Launcher> Runtime for Host<L> {
    type Memory = Memory;

    fn allocate(&self, bytes: usize) -> Result<Memory, Fault> {
        Memory::poisoned_from(0, bytes)
    }

    fn allocate_again(&self, bytes: usize) -> Result<Memory, Fault> {
        if bytes < CHEAP_TO_POISON {
            return self.allocate(bytes);
        }
        let mut spares = self.spares();
        match spares.iter().rposition(|spare| spare.contents().len() == bytes) {
            Some(at) => Ok(spares.remove(at)),
            None => Memory::poisoned_from(bytes, bytes),
        }
    }

    fn upload(&self, buffer: Buffer) -> Result<Memory, Fault> {
        Memory::new(buffer.0, 0)
    }

    fn share(&self, shared: SharedBytes) -> Result<Memory, Fault> {
        Ok(Memory {
            bytes: Vec::new(),
            start: Pointer((*shared).as_ref().as_ptr().cast_mut()),
            guard: 0,
            shared: Some(shared),
        })
    }

    fn download(&self, memory: Memory) -> Result<Buffer, Fault> {
        memory.require_its_guard()?;
        let Memory { mut bytes, guard, .. } = memory;
        bytes.truncate(bytes.len() - guard);
        Ok(Buffer(bytes))
    }

    fn free(&self, memory: Memory) -> Result<(), Fault> {
        memory.require_its_guard()?;
        if memory.guard > 0 && (CHEAP_TO_POISON..=SPARE_BYTES / 2).contains(&memory.contents().len()) {
            let mut spares = self.spares();
            spares.push(memory);
            while spares.iter().map(|spare| spare.bytes.len()).sum::<usize>() > SPARE_BYTES {
                spares.remove(0);
            }
        }
        Ok(())
    }

    fn read(&self, address: Address<Memory>, dtype: DType) -> Result<Scalar, Fault> {
        Ok(Scalar::read(dtype, &address.memory.contents()[address.byte_offset..]))
    }

    fn launch(&self, call: KernelCall<Memory>) -> Result<(), Fault> {
        if call.grid.contains(&0) { Ok(()) } else { self.launcher.launch(call) }
    }

    fn gemm(&self, call: GemmCall<Memory>) -> Result<(), Fault> {
        super::gemm::multiply(&call)
    }
}
