//! The verdict against a device that computes something else than the model, rightly or wrongly.

mod transformer;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use tensorcert::backend::{Backend, BackendError, CPU, CompiledModel, Description, Device, EAGER, Program, Settings};
use tensorcert_reports::{CaseResult, Outcome, Results};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/verdict");
const AS_COMMAND: &str = "TENSORCERT_TEST_AS_COMMAND";

struct Substituting {
    compiler: Box<dyn Backend>,
    eager: Box<dyn Backend>,
}

impl Substituting {
    fn open(settings: &Settings) -> Result<Box<dyn Backend>, BackendError> {
        Ok(Box::new(Substituting { compiler: CPU.open(settings)?, eager: EAGER.open(settings)? }))
    }
}

impl Backend for Substituting {
    fn describe(&self) -> Description {
        self.compiler.describe()
    }

    fn compile(&mut self, program: &Program) -> Result<Box<dyn CompiledModel>, BackendError> {
        let (who, model) =
            program.model.lines().find_map(|line| line.split_once(": ")).expect("a model for the device");
        let mut substituted = program.clone();
        substituted.model = model.to_owned();
        if who == "# eager" { self.eager.compile(&substituted) } else { self.compiler.compile(&substituted) }
    }
}

/// Runs a command on a case file, and gives the JSON that it writes.
fn json_of(command: &str, cases: &Path, flags: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut process = Command::new(std::env::current_exe().unwrap());
    process.env(AS_COMMAND, "1").env("TENSORCERT_CACHE_DIR", folder.path()).current_dir(&folder);
    let output = process.arg(command).arg(cases).args(flags.split(' ')).args(["--json", "out.json"]).output().unwrap();
    std::fs::read(folder.path().join("out.json")).unwrap_or_else(|_| panic!("{output:?}"))
}

fn run(cases: &Path, flags: &str) -> Vec<CaseResult> {
    let results: Results = serde_json::from_slice(&json_of("run", cases, flags)).unwrap();
    assert!(results.file_errors.is_empty() && !results.cases.is_empty(), "{:?}", results.file_errors);
    results.cases
}

fn substituted(file: &str, flags: &str) -> Vec<CaseResult> {
    run(&Path::new(FOLDER).join(file), &format!("--device substituting {flags}"))
}

fn require_outcomes(cases: &[CaseResult], expected: impl Fn(&str) -> Outcome) {
    let misjudged = cases.iter().filter(|case| case.outcome != expected(&case.id));
    let shown: Vec<String> =
        misjudged.map(|case| format!("{} on {}: {:?} {}", case.id, case.device, case.outcome, case.message)).collect();
    assert!(shown.is_empty(), "{}", shown.join("\n"));
}

fn right_passes_and_wrong_fails(file: &str, selection: &str) {
    for seed in 0..2 {
        let cases = substituted(file, &format!("{selection} --seed {seed}"));
        require_outcomes(&cases, |id| if id.contains("::right_") { Outcome::Pass } else { Outcome::Mismatch });
        // A device that gives fixed numbers would fail the second run whatever the first allows.
        let late = cases.iter().find(|case| case.message.starts_with("in a second run"));
        assert!(late.is_none(), "{late:?}");
    }
}

fn large_results_are_judged_as_closely() {
    for file in ["cases.yaml", "limits.yaml", "long_sequences.yaml"] {
        right_passes_and_wrong_fails(file, "--tag slow");
    }
}

fn torch_tolerance_errs_both_ways() {
    let cases = substituted("cases.yaml", "--tolerance torch --filter right_in_float64 --filter wrong_log1p");
    assert_eq!(cases.iter().map(|case| case.outcome).collect::<Vec<_>>(), [Outcome::Mismatch, Outcome::Pass]);
}

fn a_mismatch_says_where_and_how_far() {
    let message = &substituted("cases.yaml", "--filter wrong_by_one_ulp_in_a_copy")[0].message;
    let expected = "output 0: 1 of 2 elements are off\n\
        cause: the values are wrong, by more than any deviation allows; in output 0, [0] is 0.99999994, and eager's is 1.0\n\
        the worst is at [0]: got 0.99999994, eager 1.0, truth 1.0, allowed 2.98e-8; the error is 5.96e-8, or 0.5 ULP";
    assert_eq!(message, expected);
}

fn every_right_formula_passes() {
    let cases =
        run(&Path::new(FOLDER).join("formulas.yaml"), "--device reference:formula=1 --device reference:formula=2");
    require_outcomes(&cases, |_| Outcome::Pass);
    // A result that is eager's own is not replayed, and has no accuracy.
    let differing = cases.iter().filter(|case| case.accuracy.is_some()).count();
    assert!(differing > cases.len() / 5, "only {differing} results differ from eager's");
}

fn every_wrong_formula_is_caught() {
    let report = json_of("mutate", &Path::new(FOLDER).join("formulas.yaml"), "--fault formula --fault wrong-rounding");
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let fates: BTreeMap<String, serde_json::Value> = serde_json::from_value(report["faults"].clone()).unwrap();
    let caught = fates.iter().filter(|(_, fate)| fate["fate"] == "caught");
    let caught: Vec<&str> = caught.map(|(name, _)| name.trim_end_matches("/float32")).collect();
    let listed = Command::new(env!("CARGO_BIN_EXE_tensorcert-eager")).arg("--wrong-formulas").output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    let missed: Vec<&str> =
        listed.lines().filter(|names| !names.split(' ').any(|name| caught.contains(&name))).collect();
    assert!(listed.lines().count() > 50 && missed.is_empty(), "{missed:#?}");
}

fn a_deep_half_model_hides_no_percent() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("transformer.yaml");
    std::fs::write(&path, transformer::cases(1.01)).unwrap();
    let wrong = run(&path, "--device substituting");
    require_outcomes(&wrong, |_| Outcome::Mismatch);
    assert!(wrong.iter().all(|case| case.message.contains("on average they are too large by")), "{wrong:?}");
    for seed in 0..20 {
        require_outcomes(&run(&path, &format!("--device cpu --device reference:reordered --seed {seed}")), |_| {
            Outcome::Pass
        });
    }
}

fn main() -> ExitCode {
    if std::env::var_os(AS_COMMAND).is_some() {
        return tensorcert::main(&[Device::new("substituting", Substituting::open)]);
    }
    let trial = |name: &str, test: fn()| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let trials = vec![
        trial("right_passes_and_wrong_fails", || right_passes_and_wrong_fails("cases.yaml", "--skip-tag slow")),
        trial("limits_hold_from_both_sides", || right_passes_and_wrong_fails("limits.yaml", "--skip-tag slow")),
        trial("torch_tolerance_errs_both_ways", torch_tolerance_errs_both_ways),
        trial("a_mismatch_says_where_and_how_far", a_mismatch_says_where_and_how_far),
        trial("every_right_formula_passes", every_right_formula_passes),
        trial("every_wrong_formula_is_caught", every_wrong_formula_is_caught),
        // ci/full runs these.
        trial("large_results_are_judged_as_closely", large_results_are_judged_as_closely).with_ignored_flag(true),
        trial("a_deep_half_model_hides_no_percent", a_deep_half_model_hides_no_percent).with_ignored_flag(true),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
