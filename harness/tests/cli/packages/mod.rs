//! Packages, through `tensorcert compile` and the runner.

mod bad_input;
mod c_abi;
mod constants;

use std::path::Path;

use tensorcert_runner::{Compiled, DType, HostTensor, Scalar, Target};

use crate::sandbox::{Finished, Sandbox, in_project};

const MODEL: &str = include_str!("../../samples/model.yaml");

/// With `model.package`.
fn compiled_with(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("model.yaml", MODEL);
    sandbox.tensorcert(&format!("compile model.yaml -o model.package {flags}")).exits(0);
    sandbox
}

fn loaded(flags: &str) -> Compiled {
    Compiled::load(&compiled_with(flags).path("model.package"), None).unwrap()
}

fn floats(sizes: &[usize], values: impl IntoIterator<Item = f64>) -> HostTensor {
    HostTensor::from_values(DType::Float32, sizes.to_vec(), values.into_iter().map(Scalar::Float))
}

fn arguments(x: HostTensor) -> [HostTensor; 3] {
    let number = |dtype, value: Scalar| HostTensor::from_values(dtype, Vec::new(), [value]);
    [x, number(DType::Int64, Scalar::Int(41)), number(DType::Float64, Scalar::Float(2.0))]
}

/// For rows of ones: twice the row sums of the rectified `base`, plus `bias`, at 3, 0 and 0.
fn output(model: &Compiled, rows: usize) -> Vec<f64> {
    let mut inputs = arguments(floats(&[rows, 4], std::iter::repeat(1.0)));
    let outputs = model.run_dense(None, &mut inputs).unwrap();
    assert_eq!((&outputs[0].sizes[..], inputs[1].get(0)), (&[rows, 3][..], Scalar::Int(42)));
    outputs[0].values().map(Scalar::real).collect()
}

const FIRST_OUTPUT: [f64; 3] = [48.0, 17.0, 17.0];

fn entries(sandbox: &Sandbox) -> Vec<String> {
    let listed = Finished::of(sandbox.program("tar").args(["-tf", "model.package"])).exits(0).stdout;
    listed.lines().map(str::to_owned).collect()
}

#[test]
fn each_target_holds_its_device_code() {
    let targets = [
        (
            "cpu --compile constants=sidecar",
            &["model.so", "tensorcert.h", "manifest.json", "constants.safetensors"][..],
        ),
        ("cuda", &["main/sm_80.cubin", "main/sm_90.cubin", "folding/sm_90.cubin"]),
        ("cuda --chip sm_89", &["main/sm_89.cubin"]),
        ("mps-sim", &["main/kernels.metal", "folding/kernels.metal"]),
        ("npu:qnn", &["main/model.onnx", "folding/model.onnx"]),
    ];
    for (device, wanted) in targets {
        let held = entries(&compiled_with(&format!("--device {device}")));
        assert!(wanted.iter().all(|name| held.iter().any(|own| own == name)), "{device}: {held:?}");
    }
}

#[test]
fn it_does_not_depend_on_where_it_was_built() {
    for way in ["embedded", "source", "sidecar"] {
        let [one, other] = [(); 2].map(|()| compiled_with(&format!("--compile constants={way}")));
        let [bytes, others] = [&one, &other].map(|sandbox| std::fs::read(sandbox.path("model.package")).unwrap());
        assert!(bytes == others, "two builds with constants {way} differ");
        let moved = Sandbox::new().with("elsewhere", bytes);
        drop((one, other));
        assert_eq!(output(&Compiled::load(&moved.path("elsewhere"), None).unwrap(), 2), FIRST_OUTPUT.repeat(2));
    }
}

#[test]
fn the_samples_of_version_1_load_and_run() {
    tensorcert::backend::CPU
        .open(&Default::default())
        .expect("opening a device tells the runner where ONNX Runtime is");
    for (name, target) in [("cpu", None), ("npu", Some(Target::parse("npu-sim").unwrap()))] {
        let model =
            Compiled::load(&in_project(&format!("harness/tests/samples/version-1-{name}.package")), target).unwrap();
        assert_eq!(output(&model, 5), FIRST_OUTPUT.repeat(5));
        let description = model.description();
        assert_eq!(
            (description.dims[0].to_string(), description.outputs[0].shape.clone()),
            ("batch in 1..=64".to_owned(), vec![None, Some(3)])
        );
    }
}

#[test]
fn what_cannot_be_one_package_is_refused_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    let compile = |case| {
        Finished::of(sandbox.command(&format!("compile {case} -o a.package")).arg(in_project("cases/packages.yaml")))
    };
    compile("derived_weight_of_64_mib").exits(2).says("a package holds one case, but 2 match");
    compile("constant_made_by_the_compiler --device mps").exits(2).says("cannot compile for `mps` here");
    compile("constant_made_by_the_compiler --chip x86;ls").exits(1).says("chips are one CPU");
    compile("constant_made_by_the_compiler --compile fold=never").exits(2).says("unknown time to fold");
    assert!(!Path::exists(&sandbox.path("a.package")));
}

#[test]
fn the_basics_pass_ahead_of_time() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("run --device cpu --device mps-sim --compile mode=aot");
    Finished::of(command.arg(in_project("cases/basics.yaml"))).exits(0).says("104 passed, 0 failed, 2 skipped");
}
