//! Who computed a result, and what a backend lacks.

use super::{assert_results, with_example_plugin};
use crate::sandbox::Sandbox;

const CASES: &str = "cases:
- {name: own, inputs: {x: &x {shape: [3, 4]}}, model: 'return x.t().sin().reshape(-1)'}
- {name: partly, inputs: {x: *x}, model: return x.sin().cos()}
- {name: eagers, inputs: {x: *x}, model: return x.exp()}
";

fn with_backends() -> Sandbox {
    Sandbox::new().with("vendor.py", include_str!("partial.py")).with("a.yaml", CASES)
}

#[test]
fn what_pytorch_computed_is_named_and_all_of_it_is_no_pass() {
    let sandbox = with_backends();
    let run = "run a.yaml -j 1 --device torch:vendor:sines";
    sandbox.tensorcert(&format!("{run} --html a.html")).exits(0).says("2 passed, 0 failed, 1 skipped; 1 fell back");
    let cases = assert_results(&sandbox, &[("pass", ""), ("pass", "fallback: aten.cos"), ("skipped", "fell back")]);
    let operators: Vec<String> = cases.iter().map(|case| case.fallback_ops.concat()).collect();
    assert_eq!(operators, ["", "aten.cos", "aten.exp"]);
    for report in ["a.html", "reports/out/junit.xml"] {
        assert!(super::read(sandbox.path(report)).contains("1 fell back"), "{report}");
    }
    sandbox.tensorcert(&format!("{run} --require-hardware")).exits(1);
    assert_results(&sandbox, &[("pass", ""), ("fallback", "aten.cos"), ("fallback", "aten.exp")]);
}

#[test]
fn a_backend_that_only_calls_eager_passes_nothing() {
    let sandbox = with_backends();
    let devices = "--device torch:aot_eager --device torch:vendor:eager_on_a_thread --device torch:vendor:confessing";
    let shown = sandbox.tensorcert(&format!("run a.yaml -j 1 {devices}"));
    shown.exits(2).says("0 passed, 0 failed, 9 skipped; 9 fell back").says("give --allow-fallback");
}

#[test]
#[ignore = "slow; ci/full runs it"]
fn a_certificate_needs_the_backends_own_work_and_shows_its_library_calls() {
    let untraceable = "- {name: untraceable, inputs: {x: *x}, model: 'return x * torch.equal(x, x)'}";
    let sandbox = with_backends()
        .with("cases/a.yaml", format!("{CASES}{untraceable}"))
        .with("cases/profiles/p.yaml", "profile: p\nselect: {cases: ['a::*']}")
        .with("library.yaml", "leaves_to_pytorch: [cos, aten.exp.default]");
    sandbox.tensorcert("seal cases/profiles/p.yaml").exits(0);
    sandbox.tensorcert("keygen vendor").exits(0);
    let certify = "certify -j 1 --profile cases/profiles/p.yaml --secret-key vendor.key --device torch:vendor:sines";
    sandbox.tensorcert(&format!("{certify} --allow-fallback")).exits(2).says("the device must do the work");
    sandbox.tensorcert(certify).exits(1).says("fallback a::partly").says("fallback a::eagers");
    sandbox.tensorcert(&format!("{certify},capabilities=library.yaml")).exits(0);
    let shown = sandbox.tensorcert("verify certificate.json --profile cases/profiles/p.yaml --public-key vendor.pub");
    shown.exits(0).says("3 of 3 cases passed").says("aten.cos, aten.exp").says("a::untraceable: it never reached");
}

#[test]
fn declining_is_a_skip_unless_it_was_declared() {
    let gradient = "- {name: gradient, inputs: {x: {shape: [3], grad: true}}, model: return x.sin()}";
    let sandbox = with_backends()
        .with("a.yaml", format!("{CASES}{gradient}"))
        .with("errors.yaml", "declines_with: ['Lacking: not in * library']")
        .with("declared.yaml", "ops: [sin, cos, exp, t, {op: reshape, dtypes: [float16]}]\ngradients: false");
    let run = "run a.yaml -j 1 --device torch:vendor:declining,option.level=3,option.name=fast";
    sandbox.tensorcert(&format!("{run},capabilities=errors.yaml")).exits(1);
    let lacks = ["declines `aten.cos.default` for float32\n", "declines `aten.exp.default` for float32\n"];
    assert_results(
        &sandbox,
        &[("pass", ""), ("skipped", lacks[0]), ("skipped", lacks[1]), ("run", "no autograd history")],
    );
    sandbox.tensorcert(&format!("{run},capabilities=declared.yaml")).exits(1);
    let undeclared = ("skipped", "does not declare `aten.reshape.default` for float32");
    assert_results(
        &sandbox,
        &[undeclared, ("compile", "which it declares"), ("compile", "Lacking"), ("skipped", "gradients")],
    );
}

#[test]
fn a_plugin_reports_its_own_fallback() {
    let describe = "        case \"describe\":";
    let confession =
        "        case 'release':\n            return {'fallback_ops': ['aten.add'], 'all_fell_back': True}";
    let sandbox = with_example_plugin(&[(describe, &format!("{confession}\n{describe}"))]).with("a.yaml", crate::GOOD);
    sandbox.tensorcert("run a.yaml --device plugin:./plugin").exits(2).says("fallback: aten.add");
    sandbox.tensorcert("run a.yaml --device plugin:./plugin --allow-fallback").exits(0).says("1 passed");
}
