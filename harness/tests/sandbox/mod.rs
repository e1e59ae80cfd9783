//! Runs the command in a temporary folder that has its own cache.
#![allow(dead_code, reason = "each test binary uses a part")]

pub(crate) mod junit;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tensorcert_reports::Results;

pub(crate) struct Sandbox {
    folder: TempDir,
    executable: PathBuf,
}

/// Makes a test binary that has devices of its own act as the command.
pub(crate) const ACT_AS_COMMAND: &str = "TENSORCERT_TEST_AS_COMMAND";

pub(crate) fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// What a script below `harness/tests` prints.
pub(crate) fn python(script: &str, arguments: &[impl AsRef<OsStr>]) -> String {
    let mut command = Command::new(in_project(".deps/python/bin/python"));
    Finished::of(command.arg(in_project("harness/tests").join(script)).args(arguments)).exits(0).stdout
}

impl Sandbox {
    pub(crate) fn new() -> Sandbox {
        Sandbox::running(env!("CARGO_BIN_EXE_tensorcert").into())
    }

    pub(crate) fn running(executable: PathBuf) -> Sandbox {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("tmp")).unwrap();
        Sandbox { folder, executable }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Sandbox {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// Any program, in the sandbox's folder and environment.
    pub(crate) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_remove("TENSORCERT_DEVICE").env_remove("TENSORCERT_SEED");
        command.env("TENSORCERT_CACHE_DIR", self.path("cache")).env("TMPDIR", self.path("tmp"));
        // They pay off only after more kernels than a test has.
        command.env("TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS", "0");
        command.env(ACT_AS_COMMAND, "1");
        command
    }

    /// The arguments are split at spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(&self.executable);
        command.args(arguments.split_whitespace());
        command
    }

    /// The command, with a C++ compiler that first edits a simulator's kernels by this script for sed.
    pub(crate) fn with_edited_kernels(&self, arguments: &str, edit: &str) -> Command {
        let compiler = format!(
            "for file; do case $file in */kernels.cpp) sed -i '{edit}' \"$file\"; esac; done\nexec c++ \"$@\"\n"
        );
        std::fs::write(self.path("c++.sh"), compiler).unwrap();
        let mut command = self.command(arguments);
        command.env("CXX", format!("sh {}", self.path("c++.sh").display()));
        command
    }

    pub(crate) fn tensorcert(&self, arguments: &str) -> Finished {
        Finished::of(&mut self.command(arguments))
    }

    pub(crate) fn junit(&self) -> Vec<junit::Suite> {
        junit::read(&self.path("reports/out/junit.xml"))
    }

    pub(crate) fn outcomes(&self) -> Vec<String> {
        self.junit().iter().flat_map(|suite| &suite.cases).map(junit::Case::outcome).collect()
    }

    pub(crate) fn results(&self) -> Results {
        serde_json::from_slice(&std::fs::read(self.path("reports/out/results.json")).unwrap()).unwrap()
    }

    /// What a folder holds, sorted. Nothing, if it does not exist.
    pub(crate) fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub(crate) fn of(command: &mut Command) -> Finished {
        let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Finished {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Finished {
        let both = format!("{}{}", self.stdout, self.stderr);
        assert!(both.contains(text), "{text:?} is not in:\n{both}");
        self
    }
}
