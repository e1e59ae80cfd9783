//! Proves that the harness can fail. This binary is the tests, the command that they run, and its backend workers.

mod device;
mod faults;
mod interruption;
mod offline;
mod relaxations;
#[path = "../sandbox/mod.rs"]
mod sandbox;
mod state;

use std::process::ExitCode;

use faults::{AWKWARD_TEXT, FAULTS, Fault};
use libtest_mimic::{Arguments, Trial};
use sandbox::{ACT_AS_COMMAND, Sandbox};

const HEALTHY: &str = "- {name: healthy, inputs: {x: {shape: [100], range: [1, 2]}}, model: return x * 2}\n";

macro_rules! named {
    ($($test:path),* $(,)?) => { [$((stringify!($test), $test as fn())),*] };
}

fn main() -> ExitCode {
    if std::env::var_os(ACT_AS_COMMAND).is_some() {
        return tensorcert::main(&[&device::DEVICES[..], &relaxations::DEVICES, &[state::DEVICE]].concat());
    }
    let runs = named![
        each_device_gets_its_own_outcome,
        fail_fast_leaves_the_rest_not_run,
        a_missing_device_is_unusable,
        the_tolerance_in_force_decides,
        awkward_text_survives_in_every_report,
        a_device_without_listings_runs_for_its_numbers,
        relaxations::a_declared_relaxation_widens_the_intervals_and_stands_in_the_reports,
        offline::a_relaxation_that_was_not_recorded_is_no_verdict,
        offline::masks_that_rounding_tips_are_judged_as_in_a_live_run,
        offline::vectors_of_another_sign_are_judged_as_in_a_live_run,
        offline::a_random_count_must_be_whole,
        state::a_package_is_loaded_by_another_process_and_every_run_is_judged,
        interruption::ctrl_c_writes_reports_and_ends_the_workers,
        interruption::workers_die_with_a_killed_supervisor,
    ];
    let faults = FAULTS.iter().map(|fault| trial(&format!("fault::{}", fault.name), || costs_one_case(fault)));
    // ci/full runs these.
    let slow = named![offline::the_kit_gives_the_outcomes_of_a_live_run];
    let slow = slow.map(|(name, test)| trial(name, test).with_ignored_flag(true));
    let trials = faults.chain(runs.map(|(name, test)| trial(name, test))).chain(slow);
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

/// With `a.yaml`, which holds these items of `cases`.
fn sandbox_of(cases: &[&str]) -> Sandbox {
    Sandbox::running(std::env::current_exe().unwrap()).with("a.yaml", format!("cases:\n{}", cases.concat()))
}

fn case_with(fault: &str) -> String {
    FAULTS.iter().find(|known| known.name == fault).unwrap().case()
}

fn costs_one_case(fault: &Fault) {
    let sandbox = sandbox_of(&[&fault.case(), HEALTHY]);
    let timeout = if fault.outcome == "error:timeout" { 8 } else { 300 };
    let status = if fault.outcome == "skipped" { 0 } else { 1 };
    sandbox.tensorcert(&format!("run a.yaml --device wrong --jobs 1 --timeout {timeout}")).exits(status);
    let [faulty, next] = &sandbox.junit()[0].cases[..] else { panic!("each case has one outcome") };
    faulty.assert_is(fault.outcome, fault.cause);
    next.assert_is("pass", "");
}

/// The CPU passes every case here, so the failures are the faults' doing.
fn each_device_gets_its_own_outcome() {
    let faults: Vec<&Fault> = FAULTS.iter().filter(|fault| fault.name != "hang").collect();
    let sandbox = sandbox_of(&[&faults.iter().map(|fault| fault.case()).collect::<String>()]);
    sandbox.tensorcert("run a.yaml --device cpu --device wrong --device cpu --jobs 2").exits(1);
    let [cpu, wrong] = &sandbox.junit()[..] else { panic!("each device has one suite") };
    assert_eq!((cpu.counts, wrong.cases.len()), ([faults.len(), 0, 0], faults.len()));
    for ((fault, on_cpu), on_wrong) in faults.iter().zip(&cpu.cases).zip(&wrong.cases) {
        assert_eq!((on_cpu.classname.as_str(), on_wrong.classname.as_str()), ("cpu.a", "wrong.a"));
        on_cpu.assert_is("pass", "");
        on_wrong.assert_is(fault.outcome, fault.cause);
    }
}

fn fail_fast_leaves_the_rest_not_run() {
    let sandbox = sandbox_of(&[&case_with("unsupported"), &case_with("wrong_dtype"), HEALTHY]);
    sandbox.tensorcert("run a.yaml --device wrong --jobs 1 --fail-fast").exits(1).says("1 not run");
    assert_eq!(sandbox.outcomes(), ["skipped", "failure:mismatch", "error:not-run"]);
}

fn a_missing_device_is_unusable() {
    let sandbox = sandbox_of(&[HEALTHY]);
    sandbox.tensorcert("run a.yaml --device cpu --device absent").exits(2).says("`absent`: no driver is loaded");
    sandbox.tensorcert("run a.yaml --device dies-on-opening").exits(2).says("the driver is broken");
}

/// 40 ULP of a result from 2 to 4 are just under 1e-5, which `assert_close` lets through.
fn the_tolerance_in_force_decides() {
    let own = |name: &str, bound: f64| {
        let keys = format!("name: {name}, tolerance: {{rtol: 0, atol: {bound}, reason: a cheap multiplier}}");
        case_with("forty_ulp_off").replace("name: forty_ulp_off", &keys)
    };
    let sandbox =
        sandbox_of(&[&case_with("forty_ulp_off"), &case_with("one_element_off"), &own("a", 1e-4), &own("b", 1e-6)]);
    sandbox.tensorcert("run a.yaml --device wrong --jobs 1 --tolerance torch").exits(1).says("a cheap multiplier");
    assert_eq!(sandbox.outcomes(), ["pass", "failure:mismatch", "pass", "failure:mismatch"]);
    assert!(sandbox.junit()[0].facts.contains("a cheap multiplier"));
    assert!(sandbox.results().cases[2].notes[0].contains("a cheap multiplier"));
}

fn awkward_text_survives_in_every_report() {
    let case = case_with("awkward_message").replacen(", ", r#", matrix: {v: ["]]> <&\"\e\0\t"]}, "#, 1);
    let sandbox = sandbox_of(&[&case]);
    let shown = sandbox.tensorcert("run a.yaml --device wrong").exits(1).says("second ]]>]]> line");
    assert!(!shown.stdout.contains(['\u{1b}', '\0', '\r']));
    assert_eq!(sandbox.results().cases[0].message, AWKWARD_TEXT);
    let read = &sandbox.junit()[0].cases[0];
    assert_eq!(read.name, r#"a::awkward_message[v=]]> <&"\u{1b}\u{0}\t]"#);
    let first_line = r#"a ]]> <b> &amp; "größe" \u{0}\u{1b}[2J\u{ffff}"#;
    assert_eq!(read.children[0].message, first_line);
    assert!(read.children[0].text.starts_with(&format!("{first_line}\\r\nsecond ]]>]]> line\n")), "{read:?}");
}

fn a_device_without_listings_runs_for_its_numbers() {
    let expect = ", expect: {graph: {functional: stale}, code: {cpu: 'CHECK: absent'}}, ";
    let sandbox =
        sandbox_of(&[&HEALTHY.replacen(", ", expect, 1), &case_with("one_element_off").replacen(", ", expect, 1)]);
    sandbox.tensorcert("run a.yaml --device cpu --device wrong --jobs 1").exits(1);
    assert_eq!(sandbox.outcomes(), ["failure:expectation", "failure:expectation", "pass", "failure:mismatch"]);
}
