//! Runs a plan on a Mac's GPU. Each command ends before the next starts, so an error names its kernel.

use std::sync::Arc;

use tensorcert_metal::{Dispatch, Error, Gpu, Matrix, Pipeline, Place, Product, SharedBuffer};
use tensorcert_program::{Buffer, DType, Fault, FaultKind, Scalar};

use super::dialect::bound_buffers;
use crate::kernel::KernelShape;
use crate::kernel::source::kernel_name;
use crate::target::execute::{Address, GemmCall, KernelCall, Matrices, POISON, Runtime, matrix_offset};

/// Kernels that shuffle are written for this.
const SIMD_WIDTH: usize = 32;

pub(super) struct Memory {
    buffer: Box<dyn SharedBuffer>,
    /// The buffer may be longer, as Metal has no empty ones.
    bytes: usize,
}

pub(super) struct OnGpu {
    gpu: &'static dyn Gpu,
    kernels: Vec<(KernelShape, Arc<dyn Pipeline>)>,
}

pub(super) fn fault(error: Error) -> Fault {
    match error {
        Error::Absent(why) => Fault::unsupported(why),
        Error::OutOfMemory(why) => Fault::new(FaultKind::OutOfMemory, why),
        // After a few failed commands, macOS ignores all that a process submits.
        Error::Command(why) => Fault::new(FaultKind::DeviceLost, why),
        Error::Failed(why) => Fault::internal(why),
    }
}

fn place<'a>(address: &Address<'a, Memory>) -> Place<'a> {
    Place { buffer: &*address.memory.buffer, offset: address.byte_offset.min(address.memory.bytes) }
}

impl OnGpu {
    pub(super) fn load(gpu: &'static dyn Gpu, kernels: &[KernelShape], source: &str) -> Result<Self, Fault> {
        let names: Vec<String> = (0..kernels.len()).map(kernel_name).collect();
        let pipelines = if names.is_empty() { Vec::new() } else { gpu.pipelines(source, &names).map_err(fault)? };
        for ((kernel, pipeline), name) in kernels.iter().zip(&pipelines).zip(names) {
            let (limit, width) = (pipeline.max_threads(), pipeline.simd_width());
            if let Some(threads) = kernel.threads.filter(|&threads| threads > limit || width != SIMD_WIDTH) {
                return Err(Fault::internal(format!(
                    "{name} needs {threads} threads in SIMD groups of {SIMD_WIDTH}, but its pipeline has {limit} in groups of {width}"
                )));
            }
        }
        Ok(OnGpu { gpu, kernels: kernels.iter().cloned().zip(pipelines).collect() })
    }

    fn filled(&self, bytes: usize, fill: impl FnOnce(&mut [u8])) -> Result<Memory, Fault> {
        let mut buffer = self.gpu.allocate(bytes.saturating_add(16)).map_err(fault)?;
        fill(&mut buffer.bytes_mut()[..bytes]);
        Ok(Memory { buffer, bytes })
    }
}

impl Runtime for OnGpu {
    type Memory = Memory;

    fn allocate(&self, bytes: usize) -> Result<Memory, Fault> {
        self.filled(bytes, |bytes| bytes.fill(POISON))
    }

    fn upload(&self, buffer: Buffer) -> Result<Memory, Fault> {
        self.filled(buffer.len(), |bytes| bytes.copy_from_slice(&buffer))
    }

    fn download(&self, memory: Memory) -> Result<Buffer, Fault> {
        Ok(Buffer(memory.buffer.bytes()[..memory.bytes].to_vec()))
    }

    fn free(&self, _: Memory) -> Result<(), Fault> {
        Ok(())
    }

    fn read(&self, address: Address<Memory>, dtype: DType) -> Result<Scalar, Fault> {
        Ok(Scalar::read(dtype, &address.memory.buffer.bytes()[address.byte_offset..]))
    }

    fn launch(&self, call: KernelCall<Memory>) -> Result<(), Fault> {
        if call.grid.contains(&0) {
            return Ok(());
        }
        let (kernel, pipeline) = &self.kernels[call.kernel];
        let mut bound: Vec<Place> = call.buffers.iter().map(place).collect();
        let indirect = bound.split_off(bound_buffers(call.buffers.len()));
        let addresses = indirect.iter().map(|place| place.buffer.gpu_address() + place.offset as u64);
        let words = addresses.chain(call.sizes.iter().map(|&size| size as u64));
        let rest = Buffer(words.flat_map(u64::to_le_bytes).collect());
        let rest = (!rest.is_empty()).then(|| self.upload(rest)).transpose()?;
        bound.extend(rest.as_ref().map(|rest| Place { buffer: &*rest.buffer, offset: 0 }));
        let dispatch = Dispatch {
            pipeline: &**pipeline,
            bound,
            indirect: indirect.iter().map(|place| place.buffer).collect(),
            groups: kernel.blocks(&call.grid) as usize,
            threads: pipeline.max_threads().min(kernel.block_size() as usize),
        };
        self.gpu
            .dispatch(&dispatch)
            .map_err(fault)
            .map_err(|fault| Fault { message: format!("{} in {}", fault.message, kernel_name(call.kernel)), ..fault })
    }

    fn gemm(&self, call: GemmCall<Memory>) -> Result<(), Fault> {
        let GemmCall { m, n, k, .. } = call;
        let count = if m == 0 || n == 0 { 0 } else { call.batch.iter().product() };
        if count > 0 && k == 0 {
            // The library takes no empty operands.
            return self.gpu.zero(place(&call.result.start), count * m * n * call.dtype.bytes()).map_err(fault);
        }
        let products = (0..count).map(|number| {
            [(&call.left, m, k), (&call.right, k, n), (&call.result, m, n)].map(
                |(matrices, rows, columns): (&Matrices<_>, _, _)| {
                    let ((is_row_major, step), mut start) = (matrices.order(rows, columns), place(&matrices.start));
                    start.offset += matrix_offset(&call.batch, &matrices.strides, number) * call.dtype.bytes();
                    Matrix { start, is_transposed: !is_row_major, row_bytes: step * call.dtype.bytes() }
                },
            )
        });
        let products: Vec<Product> = products.map(|[left, right, result]| Product { left, right, result }).collect();
        self.gpu.multiply([m, n, k], &products).map_err(fault)
    }
}
