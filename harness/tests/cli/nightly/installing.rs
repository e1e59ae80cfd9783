//! The wheel, `init` and completions. `ci/try-install` does the same with a release build and a PyTorch of its own.

use super::read;
use crate::sandbox::{Finished, Sandbox, in_project};

#[test]
fn the_wheel_runs_on_the_libtorch_of_its_environment() {
    let sandbox = Sandbox::new();
    let shell = |script: &str| {
        let mut command = sandbox.program("bash");
        command
            .args(["-ec", script])
            .env("ROOT", in_project(""))
            .env("TENSORCERT_BINARY", env!("CARGO_BIN_EXE_tensorcert"));
        Finished::of(command.env_remove("LD_LIBRARY_PATH"))
    };
    shell(
        r#"python=$ROOT/.deps/python/bin/python
        "$python" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir . "$ROOT"
        "$python" -m venv --without-pip venv
        "$python" -m pip --python venv/bin/python install --quiet --no-deps --no-index ./*.whl
        ln -s venv/lib/*/site-packages packages"#,
    )
    .exits(0);
    assert!(
        read(&sandbox, &format!("packages/tensorcert-{}.dist-info/METADATA", env!("CARGO_PKG_VERSION")))
            .contains("Requires-Dist: torch\n")
    );
    let run = "venv/bin/tensorcert run --case basics::rms_norm";
    shell("venv/bin/tensorcert list --filter basics::").exits(0).says("basics::rms_norm");
    shell(run).exits(2).says("there is no PyTorch at");
    shell(&format!("mkdir packages/torch; echo \"__version__ = '2.9.1+cpu'\" >packages/torch/version.py; {run}"))
        .exits(2)
        .says("torch is PyTorch 2.9.1+cpu. Run `tensorcert setup`");
    // Beside another PyTorch, the pinned one comes from a folder that is named, or from the cache.
    let pinned = r#"torch=$(realpath "$ROOT/.deps/torch"); mkdir pinned; ln -s "$torch" "$torch/../nvidia" pinned"#;
    shell(&format!("{pinned}; TENSORCERT_LIBTORCH=$PWD/pinned {run}")).exits(0);
    shell("venv/bin/tensorcert setup --into pinned").exits(0).says("export TENSORCERT_LIBTORCH=/");
    let cached = format!("cache/libtorch-{}", tensorcert::reference::TORCH_VERSION);
    shell(&format!("mkdir -p cache; mv pinned {cached}; venv/bin/tensorcert setup; {run}; rm -r {cached}"))
        .exits(0)
        .says(&cached);
    shell("venv/bin/tensorcert setup --into venv").exits(2).says("it exists, and holds something else");
    // The one that it was built with is still there, and must not be taken in place of a broken one.
    let broken = r#"cp "$ROOT/.deps/torch/version.py" packages/torch; mkdir packages/torch/lib; touch packages/torch/lib/libc10.so"#;
    shell(&format!("{broken}; {run}")).exits(2).says("site-packages/torch/lib/libc10.so");
    let whole =
        r#"rm -r packages/torch; torch=$(realpath "$ROOT/.deps/torch"); ln -s "$torch" "$torch/../nvidia" packages/"#;
    shell(&format!("{whole}; {run}")).exits(0);
    assert!(sandbox.results().cases[0].path.ends_with("site-packages/tensorcert/cases/basics.yaml"));
    let pytest = r#"PYTHONPATH=$(realpath "$ROOT/.deps/torch/..") venv/bin/python -m pytest"#;
    shell(&format!("{pytest} packages/tensorcert/cases/basics.yaml --tensorcert-device cpu -k rms_norm"))
        .exits(0)
        .says("1 passed");
}

#[test]
fn init_writes_a_suite_that_passes_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.tensorcert("init").exits(0);
    sandbox.tensorcert("run cases").exits(0).says("5 passed");
    assert_eq!(read(&sandbox, "cases/case.schema.json"), sandbox.tensorcert("schema").stdout);
    assert!(read(&sandbox, ".github/workflows/tensorcert.yml").contains("SUITE: cases"));
    let sandbox = sandbox.with("cases/example.yaml", "mine");
    sandbox.tensorcert("init --ci gitlab").exits(2).says("example.yaml exists");
    assert_eq!(
        (read(&sandbox, "cases/example.yaml").as_str(), sandbox.path(".gitlab-ci.yml").exists()),
        ("mine", false)
    );
    sandbox.tensorcert("init other --ci gitlab").exits(0);
    assert!(read(&sandbox, "other/.gitlab-ci.yml").contains("SUITE: cases"));
}

#[test]
fn bash_completes_commands_and_flags() {
    let sandbox = Sandbox::new();
    let script = sandbox.tensorcert("completions bash").exits(0).stdout;
    let ask = "COMP_WORDS=(tensorcert run --resu); COMP_CWORD=2; _tensorcert tensorcert --resu run; echo $COMPREPLY";
    let sandbox = sandbox.with("ask.sh", format!("{script}\n{ask}"));
    assert_eq!(Finished::of(sandbox.program("bash").arg("ask.sh")).stdout, "--resume\n");
}
