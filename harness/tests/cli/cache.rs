//! The cache of compiled kernels.

use std::os::unix::fs::MetadataExt;

use crate::sandbox::Sandbox;

const CASES: &str =
    "cases:\n- {name: a, matrix: {op: [abs, neg, floor]}, inputs: {x: {shape: [9]}}, model: return x.$op()}";

/// An entry that is written again is a new file.
fn entries(sandbox: &Sandbox) -> Vec<(u64, Vec<u8>)> {
    let files = sandbox.files_in("cache/kernels");
    files.iter().map(|file| (file.metadata().unwrap().ino(), std::fs::read(file).unwrap())).collect()
}

fn passes(sandbox: &Sandbox, flags: &str) {
    sandbox.tensorcert(&format!("run a.yaml --jobs 1 --compile codegen=cc {flags}")).exits(0).says("3 passed");
}

#[test]
fn concurrent_runs_share_it_and_later_ones_reuse_it() {
    let sandbox = Sandbox::new().with("a.yaml", CASES);
    let flags = ["--reports a", "--reports b", "--reports c"];
    std::thread::scope(|scope| flags.iter().for_each(|flags| drop(scope.spawn(|| passes(&sandbox, flags)))));
    let filled = entries(&sandbox);
    assert_eq!(filled.len(), 3);
    passes(&sandbox, "--seed 1");
    assert!(entries(&sandbox) == filled);
    assert!(sandbox.files_in("tmp").is_empty());
}

#[test]
fn damaged_entries_are_made_again_but_not_under_no_cache() {
    let sandbox = Sandbox::new().with("a.yaml", CASES);
    passes(&sandbox, "--no-cache");
    assert!(!sandbox.path("cache").exists());
    passes(&sandbox, "");
    let sound = entries(&sandbox);
    let (cut_short, of_another_kernel) = (&sound[0].1[..sound[0].1.len() / 2], &sound[0].1[..]);
    for (file, content) in sandbox.files_in("cache/kernels").iter().zip([cut_short, of_another_kernel, &[]]) {
        std::fs::write(file, content).unwrap();
    }
    let damaged = entries(&sandbox);
    passes(&sandbox, "--no-cache");
    assert!(entries(&sandbox) == damaged);
    passes(&sandbox, "");
    assert!(entries(&sandbox).iter().zip(&damaged).all(|(new, old)| new.1 != old.1));
}

#[test]
fn one_that_cannot_be_written_costs_no_result() {
    passes(&Sandbox::new().with("a.yaml", CASES).with("cache", "a file in the folder's place"), "");
}
