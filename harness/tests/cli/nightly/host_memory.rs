//! A run never takes more memory than the host has.

use super::{ON_THE_CARD, remove, with_card};

#[test]
fn a_worker_that_outgrows_the_host_costs_one_case() {
    let sandbox = with_card([2, 3, 4]).with("3.hog", "");
    sandbox.tensorcert(&format!("{ON_THE_CARD} --host-memory 900MiB")).exits(1).says("the host had no more memory");
    assert_eq!(sandbox.outcomes(), ["pass", "error:memory", "pass"]);
}

#[test]
fn large_cases_wait_for_each_other() {
    let inputs = "{x: {shape: [8], range: [1, 2]}, ballast: {shape: [4000000], fill: zeros}}";
    let cases = format!("cases:\n- {{name: a, matrix: {{n: [2, 3]}}, inputs: {inputs}, model: return x * $n}}");
    let sandbox = with_card([]).with("a.yaml", cases).with("2.meet", "").with("3.meet", "");
    let run = "run a.yaml --device plugin:./card --jobs 2";
    sandbox.tensorcert(run).exits(0);
    remove(&sandbox, "met");
    sandbox.tensorcert(&format!("{run} --host-memory 2200MiB")).exits(0);
    assert!(!sandbox.path("met").exists());
}

#[test]
fn what_cannot_fit_is_refused_before_it_is_made() {
    let sandbox = with_card([]).with(
        "a.yaml",
        "cases:
- {name: input, inputs: {x: {shape: [100000000]}}, model: return x + 1}
- {name: verdict, inputs: {x: {shape: [4000]}}, model: 'return (x[:, None] * x).flatten().sin().cumsum(0)'}
- {name: small, inputs: {x: {shape: [8]}}, model: return x + 1}",
    );
    let run = sandbox.tensorcert("run a.yaml --jobs 1 --host-memory 1200MiB").exits(1);
    run.says("the case needs at least 1525 MiB").says("its verdict needs at least 1220 MiB");
    assert_eq!(sandbox.outcomes(), ["error:memory", "error:memory", "pass"]);
}

#[test]
fn only_so_many_jobs_run_as_the_host_has_memory_for() {
    let run = with_card([2, 3]).tensorcert("run a.yaml --device plugin:./card --host-memory 1GiB").exits(0);
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
        run.says("the number of jobs is 1, because the host has memory for no more");
    }
}
