//! Several devices in one run, shards, and merging them.

use tensorcert_reports::Results;

use super::{read, verdicts, with_card};
use crate::sandbox::{Finished, Sandbox, in_project};

const DEVICES: &str = "--device cpu --device reference:float64 --device reference:fault=coarse-result/mul/float32";

#[test]
fn several_devices_share_one_reference_and_get_their_own_verdicts() {
    let cases = "cases:
- {name: sizes, dims: {n: {sizes: [3, 70, 200]}}, inputs: {x: {shape: [n, 33]}}, model: return (x * 3).sin().sum(1)}
- {name: ties, inputs: {x: {shape: [200], fill: ties}}, model: 'return (x * 1.7).topk(90)'}
- {name: refused, inputs: {x: {shape: [3]}}, model: 'return x.view(2)', expect: {error: shape}}";
    let sandbox = Sandbox::new().with("a.yaml", cases);
    let mut alone = Vec::new();
    for device in DEVICES.split("--device ").skip(1) {
        sandbox.tensorcert(&format!("run a.yaml --device {device}"));
        alone.extend(verdicts(sandbox.results()));
    }
    alone.sort();
    sandbox.tensorcert(&format!("run a.yaml {DEVICES}")).exits(1).says("7 passed, 2 failed");
    assert_eq!(verdicts(sandbox.results()), alone);

    let mut command = sandbox.command("run a.yaml --device cpu --device npu-sim");
    command.env("TENSORCERT_EAGER", in_project("harness/tests/cli/nightly/counting_reference.py"));
    Finished::of(command.env("REAL_REFERENCE", env!("CARGO_BIN_EXE_tensorcert-eager"))).exits(0);
    // Each model that runs has a second run.
    assert_eq!(read(&sandbox, "requests").matches("evaluate").count(), (3 + 1) + (1 + 1) + 1);
}

#[test]
fn shards_are_disjoint_complete_and_even_in_any_order_of_paths() {
    let (sandbox, other) =
        (with_card(1..=23), "cases:\n- {name: b, matrix: {n: [1, 2, 3]}, model: return torch.ones($n)}");
    let sandbox = sandbox.with("b.yaml", other);
    let list = |arguments: &str| {
        let mut ids: Vec<String> = sandbox.tensorcert(arguments).exits(0).stdout.lines().map(str::to_owned).collect();
        ids.sort();
        ids
    };
    let shards: Vec<_> = (1..=4).map(|at| list(&format!("list a.yaml b.yaml --shard {at}/4"))).collect();
    assert_eq!(shards.iter().map(Vec::len).collect::<Vec<_>>(), [7, 7, 6, 6]);
    assert_eq!(shards[2], list("list b.yaml a.yaml --shard 3/4"));
    let mut all = shards.concat();
    all.sort();
    assert_eq!(all, list("list ."));
    for bad in ["0/4", "5/4", "1/0", "1", "a/b", "1/999999999999"] {
        sandbox.tensorcert(&format!("list . --shard {bad}")).exits(2).says("expected I/N");
    }
}

#[test]
fn merged_shards_give_the_outcomes_of_one_run() {
    let sandbox = with_card(1..=5).with("3.crash", "").with("4.unsupported", "no fours");
    let run = "run a.yaml --device plugin:./card --device reference:plain";
    sandbox.tensorcert(run).exits(1);
    let whole = sandbox.results();
    // The last has no case.
    for at in 1..=6 {
        sandbox.tensorcert(&format!("{run} --shard {at}/6 --json {at}.json")).exits(i32::from(at == 3));
    }
    sandbox
        .tensorcert("merge 6.json 5.json 4.json 3.json 2.json 1.json")
        .exits(1)
        .says("8 passed, 1 failed, 1 skipped");
    assert_eq!((sandbox.results().devices, sandbox.junit().len()), (whole.devices.clone(), 2));
    assert_eq!(verdicts(sandbox.results()), verdicts(whole));
}

#[test]
fn merge_names_what_is_missing_repeated_or_mismatched() {
    let sandbox = with_card(1..=6).with("cut.json", "{\"version\": 1, \"sta").with("later.json", "{\"version\": 2}");
    let shard = |name: &str, flags: &str| {
        sandbox.tensorcert(&format!("run a.yaml --device reference:plain --json {name}.json {flags}")).exits(0);
    };
    let runs = [
        ("1", "--shard 1/3"),
        ("2", "--shard 2/3"),
        ("3", "--shard 3/3"),
        ("seed", "--shard 3/3 --seed 5"),
        ("count", "--shard 3/4"),
        ("cases", "--shard 3/3 --filter n=1 --filter n=2 --filter n=3"),
        ("options", "--shard 3/3 --compile reinplace=false"),
    ];
    runs.iter().for_each(|(name, flags)| shard(name, flags));
    sandbox.tensorcert("merge 1.json 2.json 3.json --device reference:plain").exits(0);
    for (rest, cause) in [
        ("", "shard 3/3 of `reference:plain` is missing"),
        ("3.json 2.json", "2.json is left out: it repeats shard 2/3"),
        ("seed.json", "seed.json is left out: it ran with the seed 5, but 1.json with the seed 0"),
        ("count.json", "it is one of 4 shards"),
        ("cases.json", "it ran other cases"),
        ("options.json", "it ran other cases"),
        ("3.json --device cuda", "all results of `cuda` are missing"),
        ("cut.json", "cut.json holds no results: EOF while parsing a string at line 1"),
        ("later.json", "later.json has version 2 of the format"),
    ] {
        sandbox.tensorcert(&format!("merge 1.json 2.json {rest}")).exits(2).says(cause);
        assert!(sandbox.results().gaps.iter().any(|gap| gap.contains(cause)));
    }
    assert_eq!(sandbox.outcomes(), ["pass", "pass", "pass", "pass", "error:merge", "error:merge"]);
    sandbox.tensorcert("merge 1.json 2.json 3.json --json 2.json").exits(2).says("cannot be written too");
    assert!(Results::read(&sandbox.path("2.json")).unwrap().shard.is_some());
}
