//! Packages and arguments that must be refused.

use serde_json::json;
use tensorcert_runner::{Compiled, DType, HostTensor, Target};

use super::{arguments, compiled_with, floats, loaded};
use crate::archives::{corruptions, resealed};
use crate::sandbox::Sandbox;

fn refusal(sandbox: &Sandbox, bytes: &[u8]) -> String {
    std::fs::write(sandbox.path("bad.package"), bytes).unwrap();
    let message = Compiled::load(&sandbox.path("bad.package"), None).err().expect("it must be refused").message;
    assert!(message.contains("bad.package: it "), "{message}");
    message
}

#[test]
fn corruption_gives_only_clear_errors() {
    let sandbox = compiled_with("");
    for bytes in corruptions(&std::fs::read(sandbox.path("model.package")).unwrap()) {
        let message = refusal(&sandbox, &bytes);
        assert!(message.contains("truncated or altered") || message.contains("this release reads up to"), "{message}");
    }
}

#[test]
fn a_whole_package_for_another_release_or_machine_is_refused() {
    let sandbox = compiled_with("");
    let changes = [
        ("/version", json!(2), "a package of version 2, and this release reads up to version 1"),
        ("/host/architecture", json!("riscv64"), "it is for linux on riscv64"),
        ("/host/instructions", json!(["sse3", "avx1024"]), "instructions that this CPU lacks: avx1024;"),
    ];
    for (pointer, value, cause) in changes {
        let message = refusal(&sandbox, &resealed(&sandbox.path("model.package"), "package", pointer, value));
        assert!(message.contains(cause), "{message}");
    }
    let for_npu = Compiled::load(&sandbox.path("model.package"), Some(Target::parse("npu-sim").unwrap()));
    assert!(for_npu.err().unwrap().message.contains("it is for the target `cpu`, not `npu`"));
    assert!(
        refusal(&sandbox, include_bytes!("../../samples/version-1.bundle"))
            .contains("it is a tensorcert bundle, not a package")
    );
}

#[test]
fn the_manifest_lists_the_instructions_of_the_chip() {
    let instructions = |chip: &str| {
        let manifest: serde_json::Value = serde_json::from_str(loaded(&format!("--chip {chip}")).manifest()).unwrap();
        manifest["host"]["instructions"].clone()
    };
    assert_eq!([instructions("x86-64"), instructions("core2")], [json!([]), json!(["sse3", "ssse3"])]);
}

#[test]
fn no_entry_may_lead_out_of_its_folder() {
    let sandbox = Sandbox::new();
    for (name, kind) in [
        ("../model.so", tar::EntryType::Regular),
        ("/tmp/model.so", tar::EntryType::Regular),
        ("model.so", tar::EntryType::Symlink),
    ] {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(0);
        header.set_cksum();
        assert!(
            refusal(&sandbox, &[&header.as_bytes()[..], &[0; 1024]].concat())
                .contains("is no plain file within its folder")
        );
    }
}

#[test]
fn arguments_that_do_not_fit_are_named() {
    let model = loaded("");
    let misfits = [
        (floats(&[65, 4], []), None, "65 is outside batch in 1..=64"),
        (floats(&[0, 4], []), None, "0 is outside batch in 1..=64"),
        (floats(&[2, 5], []), None, "`x` has shape [2, 5], not [2, 4]"),
        (floats(&[2, 4], []), Some(&[3][..]), "`x` has shape [2, 4], not [3, 4]"),
        (floats(&[2, 4], []), Some(&[]), "it has 1 dims, not 0"),
        (floats(&[8], []), None, "`x` has 1 dims, not 2"),
        (HostTensor::from_values(DType::Float64, vec![2, 4], []), None, "`x` has dtype float64, not float32"),
        (HostTensor { sizes: vec![usize::MAX, 4], ..floats(&[4], []) }, None, "`x` has 16 bytes"),
    ];
    for (x, dims, cause) in misfits {
        let message = model.run_dense(dims, &mut arguments(x)).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
    assert!(model.run_dense(None, &mut []).unwrap_err().message.contains("it takes 3 arguments, not 0"));
}
