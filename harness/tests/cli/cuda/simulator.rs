//! Kernels that are wrong on purpose, made by a C++ compiler that edits the source first.

use crate::sandbox::{Finished, Sandbox};

const ELEMENTWISE: &str = "{name: a, inputs: {x: {shape: [1000]}}, model: return x + 1}";
const REDUCTION: &str = "{name: a, inputs: {x: {shape: [5000]}}, model: return x.sum()}";
const MATMUL: &str = "{name: a, inputs: {x: {shape: [40, 96]}}, model: return x @ x.T, compile: {matmul: tiled}}";

/// `edit` is a script for sed.
#[track_caller]
fn is_caught(case: &str, edit: &str, problem: &str) {
    let sandbox = Sandbox::new().with("a.yaml", format!("cases:\n- {case}"));
    sandbox.tensorcert("run a.yaml --device cuda-sim").exits(0);
    Finished::of(&mut sandbox.with_edited_kernels("run a.yaml --device cuda-sim", edit)).exits(1);
    sandbox.junit()[0].cases[0].assert_is("error:run", problem);
}

#[test]
fn a_missing_bounds_check() {
    is_caught(ELEMENTWISE, "s/item < items/item < 1024/", "a read out of bounds, in thread 232 of block 3");
}

#[test]
fn a_write_before_the_start() {
    is_caught(ELEMENTWISE, r"s/^\( *b1\[.*\)\] =/\1 - 1] =/", "a write out of bounds, in thread 0 of block 0");
}

#[test]
fn a_missing_barrier_before_a_read() {
    is_caught(REDUCTION, "/^ *__syncthreads();/d", "uninitialised shared memory");
}

#[test]
fn a_missing_barrier_before_a_tile_is_reused() {
    is_caught(MATMUL, "/^ *__syncthreads();/{x;s/^/x/;/^xx$/{x;d};x}", "depend on the order of the threads");
}

#[test]
fn shared_memory_that_is_never_written() {
    is_caught(REDUCTION, r"/^ *i[0-9]*\[((i[0-9]*) \/ (32))\] =/d", "a read of uninitialised shared memory");
}

#[test]
fn a_divergent_barrier() {
    is_caught(REDUCTION, "s/^ *__syncthreads();/if (threadIdx.x < 100) &/", "a divergent barrier, in thread 100");
}
