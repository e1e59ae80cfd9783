//! What a runtime must know of a kernel to launch it.

use serde::{Deserialize, Serialize};

use super::Kernel;
use crate::size::Size;

/// The fields are as in `Kernel`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KernelShape {
    /// For each buffer.
    pub is_written: Vec<bool>,
    pub grid: Vec<Size>,
    pub threads: Option<usize>,
    pub is_unordered: bool,
}

impl Kernel {
    pub(crate) fn shape(&self) -> KernelShape {
        KernelShape {
            is_written: self.buffers.iter().map(|buffer| buffer.is_written).collect(),
            grid: self.grid.iter().map(|counter| counter.extent.clone()).collect(),
            threads: self.threads,
            is_unordered: self.is_unordered,
        }
    }
}

impl KernelShape {
    /// The threads in each block of a launch on a GPU.
    pub(crate) fn block_size(&self) -> u32 {
        self.threads.unwrap_or(if self.grid.is_empty() { 1 } else { 256 }) as u32
    }

    /// The blocks of a launch on a GPU, for these extents of the grid. They stride over what is left.
    pub(crate) fn blocks(&self, grid: &[usize]) -> u32 {
        const ENOUGH_TO_FILL_A_CARD: usize = 2048;
        let items_each = if self.threads.is_some() { 1 } else { self.block_size() as usize };
        grid.iter().product::<usize>().div_ceil(items_each).min(ENOUGH_TO_FILL_A_CARD) as u32
    }
}
