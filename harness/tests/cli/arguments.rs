//! Bad arguments, and runs that check nothing, exit with status 2.

use crate::GOOD;
use crate::sandbox::{Finished, Sandbox};

#[test]
fn unusable_arguments() {
    let sandbox = Sandbox::new().with("a.yaml", GOOD);
    let arguments = [
        ("--device cpuu", "there is no device `cpuu`"),
        ("--seed minus", "--seed"),
        ("--jobs 0", "--jobs"),
        ("--timeout 0", "positive number of seconds"),
        ("--timeout nan", "positive number of seconds"),
        ("--memory-limit 4GiBs", "such as 4GiB"),
        ("--tolerance loose", "derived, torch"),
        ("--op gleu", "no operator `gleu`"),
        ("--junit a.yaml/junit.xml", "cannot write a.yaml/junit.xml"),
        ("--json tmp", "cannot write tmp"),
        ("--junit out --json out", "the same file"),
        ("--junit out --json ./out", "the same file"),
        ("--filter nothing", "no case is selected"),
    ];
    for (argument, cause) in arguments {
        sandbox.tensorcert(&format!("run a.yaml {argument}")).exits(2).says(cause);
    }
}

#[test]
fn missing_tools_are_named() {
    let sandbox = Sandbox::new().with("a.yaml", GOOD);
    let without = |variable, arguments| Finished::of(sandbox.command(arguments).env(variable, "./no-such-tool"));
    without("TENSORCERT_EAGER", "run a.yaml").exits(2).says("cannot start the reference worker ./no-such-tool");
    without("CC", "run a.yaml").exits(2).says("cannot run the C compiler `./no-such-tool`");
    without("TENSORCERT_EAGER", "list a.yaml").exits(0).says("a::good");
}

#[test]
fn skipping_everything_is_unusable() {
    let cases = "cases:
- &a {name: device, model: return torch.ones(1), requires: {devices: [cuda, mps]}}
- {<<: *a, name: chip, requires: {devices: [cpu], chips: [sm_90]}}
- {<<: *a, name: runs, requires: {devices: [cuda, CPU]}}";
    let sandbox = Sandbox::new().with("a.yaml", cases);
    sandbox.tensorcert("run a.yaml --filter device --filter chip").exits(2).says("every selected case was skipped");
    let skipped = &sandbox.junit()[0].cases;
    skipped[0].assert_is("skipped", "requires the device cuda or mps");
    skipped[1].assert_is("skipped", "requires the chip sm_90");
    sandbox.tensorcert("run a.yaml").exits(0).says("1 passed, 0 failed, 2 skipped");
}
