//! Follows the vendor guide.

use super::read;
use crate::sandbox::{Finished, Sandbox, in_project};

#[test]
fn it_leads_from_nothing_to_a_verified_certificate() {
    let guide = read(in_project("docs/vendor-guide.md"));
    let blocks = guide.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    // The first block builds and installs what this test already has.
    let script: String = blocks.skip(1).collect();
    let sandbox = Sandbox::new();
    for folder in ["cases", "examples"] {
        std::os::unix::fs::symlink(in_project(folder), sandbox.path(folder)).unwrap();
    }
    let built = std::path::Path::new(env!("CARGO_BIN_EXE_tensorcert")).parent().unwrap().display();
    let path = format!("{built}:{}:{}", in_project(".deps/python/bin").display(), std::env::var("PATH").unwrap());
    let shown = Finished::of(sandbox.program("bash").args(["-e", "-c", &script]).env("PATH", path)).exits(0);
    shown.says("it speaks the protocol").says("verified: ").says("11 of 11 cases passed, 0 waived");
}
