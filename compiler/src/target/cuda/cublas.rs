//! Matrix products by cuBLAS. Its default math mode does not use TF32.

// cuBLAS takes raw device addresses.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::sync::LazyLock;

use cudarc::cublas::result::{self, CublasError};
use cudarc::cublas::sys::{self, cublasOperation_t, cublasStatus_t};
use tensorcert_program::{DType, Fault, FaultKind};

use super::runtime::Memory;
use super::toolkit;
use crate::target::execute::{GemmCall, Matrices, matrix_offset};

static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| {
    toolkit::preload(&["libcublasLt.so.", "libcublas.so."]);
    // SAFETY: it only tries to open NVIDIA's library.
    unsafe { sys::is_culib_present() }
});

thread_local! {
    /// A worker serves one card, so one handle serves the worker.
    static HANDLE: OnceCell<Result<sys::cublasHandle_t, CublasError>> = const { OnceCell::new() };
}

pub(super) fn is_present() -> bool {
    *IS_PRESENT
}

fn fault(error: CublasError) -> Fault {
    // cuBLAS does not say whether the context survived, so it is given up.
    let kind = if error.0 == cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED {
        FaultKind::OutOfMemory
    } else {
        FaultKind::DeviceLost
    };
    Fault::new(kind, format!("cuBLAS reports {:?}", error.0))
}

fn narrowed(size: usize) -> Result<i32, Fault> {
    i32::try_from(size).map_err(|_| Fault::unsupported("a matrix is too large for cuBLAS: set `matmul: tiled`"))
}

/// How cuBLAS, which is column-major, gets the transpose of a matrix: the operation, and the leading dimension.
fn transposed(matrices: &Matrices<Memory>, rows: usize, columns: usize) -> Result<(cublasOperation_t, i32), Fault> {
    let (is_row_major, step) = matrices.order(rows, columns);
    Ok((if is_row_major { cublasOperation_t::CUBLAS_OP_N } else { cublasOperation_t::CUBLAS_OP_T }, narrowed(step)?))
}

/// A row-major `left` times `right` is, column-major, the transpose of `right` times the transpose of `left`.
pub(super) fn multiply(call: &GemmCall<Memory>) -> Result<(), Fault> {
    if call.m == 0 || call.n == 0 {
        return Ok(());
    }
    let handle = HANDLE.with(|handle| *handle.get_or_init(result::create_handle)).map_err(fault)?;
    let ((left_op, left_step), (right_op, right_step)) =
        (transposed(&call.left, call.m, call.k)?, transposed(&call.right, call.k, call.n)?);
    let (m, n, k) = (narrowed(call.m)?, narrowed(call.n)?, narrowed(call.k)?);
    for matrix in 0..call.batch.iter().product() {
        let [left, right, result] = [&call.left, &call.right, &call.result].map(|matrices| {
            (matrices.start.on_card()
                + (matrix_offset(&call.batch, &matrices.strides, matrix) * call.dtype.bytes()) as u64)
                as usize
        });
        macro_rules! gemm {
            ($function:ident) => {
                // SAFETY: the plan placed matrices of these sizes here, each with contiguous rows or columns.
                unsafe {
                    result::$function(
                        handle,
                        right_op,
                        left_op,
                        n,
                        m,
                        k,
                        &1.0,
                        right as _,
                        right_step,
                        left as _,
                        left_step,
                        &0.0,
                        result as _,
                        n,
                    )
                }
            };
        }
        if call.dtype == DType::Float32 { gemm!(sgemm) } else { gemm!(dgemm) }.map_err(fault)?;
    }
    Ok(())
}
