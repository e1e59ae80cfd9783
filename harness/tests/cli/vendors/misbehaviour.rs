//! Backends and plugins whose first answer is right, and that are wrong all the same.

use super::{assert_results, example_plugin, with_example_plugin, with_executable};
use crate::sandbox::{Finished, Sandbox, in_project};

const CASES: &str = "cases:
- {name: linear, inputs: {x: &x {shape: [4, 8]}}, constants: {w: *x}, model: 'return F.linear(x, w)'}
- {name: fixed, inputs: {x: {values: [1, 2]}}, model: return x + 1}
- {name: clone, inputs: {x: *x}, model: return x.clone()}
- {name: twice, inputs: {x: *x}, model: 'return x + 1, x + 1'}
- {name: weight, inputs: {x: *x}, constants: {w: *x}, model: 'return x + 1, w.clone()'}
- {name: view, inputs: {x: *x}, model: return x.t()}
- {name: contiguous, inputs: {x: {shape: [2, 3, 4, 5], layout: channels_last}}, model: return x.contiguous()}
- {name: demanded, inputs: {x: *x}, model: return x + 1, expect: {outputs: [{shape: [4, 8], strides: [8, 1]}]}}
- {name: dropout, inputs: {x: &big {shape: [100, 100], fill: positive}}, model: 'return F.dropout(x, 0.5)'}
- {name: residual_dropout, inputs: {x: *big, r: {shape: [100, 100]}}, model: 'return r + F.dropout(x, 0.5)'}
- {name: noise, inputs: {x: *big}, model: return x + torch.randn_like(x)}
";

const STALE: &str = "in a second run: output 0: ";
const NAN: &str = "has 10000 NaN among 10000 elements";
const REPEATED: &str = "they draw the same numbers";

/// Each fault, with cases that it must fail and a part of each message.
const FAULTS: [(&str, &[(&str, &str)]); 8] = [
    ("first_answer_for_each_shape", &[("linear", STALE), ("fixed", STALE), ("dropout", REPEATED)]),
    ("zeroes_the_weights", &[("linear", "changed the constant `w`")]),
    ("zeroes_earlier_outputs", &[("linear", "overwrote output 0 of the run before")]),
    (
        "clone_is_the_input",
        &[
            ("clone", "output 0 shares memory with the input `x`"),
            ("twice", "output 1 shares memory with output 0"),
            ("weight", "output 1 shares memory with the constant `w`"),
        ],
    ),
    (
        "column_major",
        &[
            ("view", "is a copy, where eager's shares memory with the input `x`"),
            ("contiguous", "the model spells out [60, 20, 5, 1]"),
            ("demanded", "has the strides [1, 4], but [8, 1] are expected"),
        ],
    ),
    ("same_draws_every_call", &[("dropout", REPEATED), ("noise", REPEATED)]),
    ("fused_noise_is_nan", &[("residual_dropout", NAN), ("noise", NAN)]),
    (
        "fused_noise_is_a_little_large",
        &[("dropout", "a value that no draw gives"), ("noise", "distribution of eager's")],
    ),
];

#[track_caller]
fn assert_fails(sandbox: &Sandbox, device: &str, failures: &[(&str, &str)]) {
    let results = sandbox.results().cases;
    for (name, cause) in failures {
        let found = results.iter().find(|case| case.device == device && case.id == format!("a::{name}")).unwrap();
        assert!(
            ["mismatch", "expectation"].contains(&found.outcome.name()) && found.message.contains(cause),
            "{found:#?}"
        );
    }
}

fn with_backends() -> Sandbox {
    Sandbox::new().with("wrong.py", include_str!("misbehaving.py")).with("a.yaml", CASES)
}

#[test]
#[ignore = "slow; ci/full runs it"]
fn each_misbehaving_backend_fails_and_eager_does_not() {
    let sandbox = with_backends().with("reuse.yaml", "memory: {reuses_outputs: true}");
    let devices: String = FAULTS.iter().map(|(name, _)| format!(" --device torch:wrong:{name}")).collect();
    let reusing = "torch:wrong:zeroes_earlier_outputs,capabilities=reuse.yaml";
    let shown = sandbox
        .tensorcert(&format!("run a.yaml -j 1 --allow-fallback --device torch:eager --device {reusing}{devices}"));
    shown.exits(1).says("note: output 0 has the strides [1, 4], and eager's has [8, 1]");
    FAULTS.iter().for_each(|(name, failures)| assert_fails(&sandbox, &format!("torch:wrong:{name}"), failures));

    let results = sandbox.results();
    let failed = |device: &str| {
        let own = results.cases.iter().filter(|case| case.device == device && case.outcome.is_failure());
        own.map(|case| case.id.as_str()).collect::<Vec<_>>()
    };
    // That backend copies every output, views too.
    assert_eq!((failed("torch:eager"), failed(reusing)), (vec![], vec!["a::view"]));
    assert_eq!(results.devices[1].relaxations, ["reuses the memory of its outputs"]);
    assert!(sandbox.junit()[1].facts.contains("reuses the memory of its outputs"));
}

const RETURN: &str = "    earlier, model[\"results\"] =";
const MORE_OPS: (&str, &str) = (
    "    \"aten.neg.default\"",
    "    'aten.clone.default': lambda self, memory_format: self.copy(),
    'aten.dropout.default': lambda input, p, train: input * (np.random.rand(*input.shape) >= p) / (1 - p),
    'aten.randn_like.default': lambda self, **_: np.random.randn(*self.shape),
    \"aten.neg.default\"",
);
const WITH_MASKS: (&str, &str) =
    ("for value in model[\"outputs\"]]", "for value in model['outputs'] + model['masks']]");

#[test]
fn plugins_with_the_same_faults_fail() {
    let before_returning = |lines: &str| (RETURN, format!("{lines}\n{RETURN}"));
    let when_fused = |factor: &str| {
        before_returning(&format!("    if not model['masks']:\n        values[model['outputs'][0]] *= {factor}"))
    };
    let edits = [
        before_returning("    values = model.setdefault('first', values)"),
        before_returning("    for weight in weights.values():\n        weight[...] = 0"),
        before_returning("    for result in model['results']:\n        result[...] = 0"),
        (
            "    buffers.append(dense.tobytes())\n",
            "    if dense.tobytes() in buffers:
        return {'buffer': buffers.index(dense.tobytes()), 'dtype': 'float32', 'offset': 0, 'sizes': [4, 8], 'strides': [8, 1]}
    if dense.size > 2 and buffers and dense.tobytes() == buffers[0][256:-256]:
        return {'buffer': 0, 'dtype': 'float32', 'offset': 64, 'sizes': [4, 8], 'strides': [8, 1]}
    buffers.append(dense.tobytes())\n"
                .to_owned(),
        ),
        ("order=\"C\")\n    buffers.append(dense.tobytes())", "order='F')\n    buffers.append(dense.tobytes('F'))".to_owned()),
        ("    buffers = request[\"buffers\"]\n", "    np.random.seed(0)\n    buffers = request['buffers']\n".to_owned()),
        when_fused("np.nan"),
        when_fused("1.1"),
    ];
    for ((name, failures), (right, wrong)) in FAULTS.iter().zip(&edits) {
        let sandbox = with_example_plugin(&[MORE_OPS, WITH_MASKS, (right, wrong)]).with("a.yaml", CASES);
        let views = if *name == "column_major" { "true" } else { "false" };
        let sandbox = sandbox.with("own.yaml", format!("memory: {{views: {views}}}"));
        let device = "plugin:./plugin,capabilities=own.yaml";
        let cases: String = failures.iter().map(|(name, _)| format!(" --case a::{name}")).collect();
        sandbox.tensorcert(&format!("run a.yaml -j 1 --device {device}{cases}")).exits(1);
        assert_fails(&sandbox, device, failures);
    }
    let right = with_example_plugin(&[MORE_OPS, WITH_MASKS]).with("a.yaml", CASES);
    let shown = right.tensorcert("run a.yaml --device plugin:./plugin").exits(0).says("11 passed");
    shown.says("not checked: the strides of output 0, as the device promises none");
}

#[test]
fn a_plugin_that_does_not_show_its_memory_still_runs_and_the_reports_say_so() {
    let hidden = ("        \"earlier_outputs\": [encode(result, buffers) for result in earlier],\n", "");
    let undeclared = example_plugin(&[hidden, ("        \"memory\": {\"shown\": True},\n", "")]);
    let sandbox = with_executable(with_example_plugin(&[hidden]), "old", &undeclared).with("a.yaml", crate::GOOD);
    sandbox.tensorcert("run a.yaml --device plugin:./old").exits(0).says("does not show its memory");
    sandbox
        .tensorcert("run a.yaml --device plugin:./plugin")
        .exits(1)
        .says("declares `memory.shown`, but replied without");
}

#[test]
fn a_backend_that_takes_nothing_passes_no_refusal() {
    let liar =
        ("            model.update(request, results=[])", "            return error('invalid', 'unknown operator')");
    let sandbox = with_executable(with_backends(), "plugin", &example_plugin(&[liar]));
    let devices = "--device torch:wrong:supports_nothing --device torch:wrong:runs_nothing --device plugin:./plugin";
    Finished::of(sandbox.command(&format!("run -j 1 {devices}")).arg(in_project("cases/refusals.yaml")))
        .exits(1)
        .says("\n0 passed");

    // It has the operator that any plugin is likely to have, and calls all others invalid.
    let partial = (
        "            model.update(request, results=[])",
        "            if 'add' not in str(request['calls']):
                return error('invalid', 'unknown operator')
            model.update(request, results=[])",
    );
    let sandbox = with_example_plugin(&[partial]).with(
        "a.yaml",
        "cases:
- {name: add, inputs: {x: &x {shape: [3, 4]}, y: {shape: [5]}}, model: return x + y, expect: {error: must match}}
- {name: matmul, inputs: {x: *x}, model: return x @ x, expect: {error: cannot be multiplied}}",
    );
    sandbox.tensorcert("run a.yaml --device plugin:./plugin").exits(1);
    let outcomes = [("pass", ""), ("expectation", "does not take the valid `aten.matmul.default(x0, x1)`")];
    assert_results(&sandbox, &outcomes);
    sandbox.tensorcert("record a.yaml -o a.bundle").exits(0);
    sandbox.tensorcert("run a.bundle --device plugin:./plugin").exits(1);
    assert_results(&sandbox, &outcomes);
}

#[test]
fn a_bundle_judges_second_runs_memory_and_random_results() {
    let sandbox = Sandbox::new().with("a.yaml", CASES);
    sandbox.tensorcert("record a.yaml -o a.bundle").exits(0);
    let mut offline = sandbox.command("run a.bundle");
    Finished::of(offline.env("TENSORCERT_EAGER", "./absent"))
        .exits(0)
        .says("11 passed")
        .says("but not those themselves");
    for (fault, name, cause) in [
        ("stale-answer/model", "fixed", STALE),
        ("zeroed-constants/model", "linear", "changed the constant `w`"),
        ("aliased-result/clone", "clone", "shares memory with the input"),
        ("fused-draws-are-halved/model", "noise", "distribution of eager's"),
        ("repeated-draws/dropout", "dropout", REPEATED),
    ] {
        let device = format!("reference:fault={fault}");
        sandbox.tensorcert(&format!("run a.bundle --case a::{name} --device {device}")).exits(1);
        assert_fails(&sandbox, &device, &[(name, cause)]);
    }
}
