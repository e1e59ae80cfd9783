//! Calls the system's C and C++ compilers.

use std::env::consts::{ARCH, OS};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tensorcert_program::Fault;

use super::{built_from, output_of};
use crate::target::Cache;

/// No flag here changes a result: contraction is off, and only `errno` and traps are given up.
const COMMON_FLAGS: [&str; 5] = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fPIC", "-pipe"];
const LIST_MACROS: [&str; 5] = ["-dM", "-E", "-x", "c", "/dev/null"];

pub(crate) struct Compiler {
    language: &'static str,
    variable: &'static str,
    default: &'static str,
    /// Its predefined macros, which name its version and the instructions that it uses on this machine.
    macros: OnceLock<Result<String, Fault>>,
}

pub(crate) static C: Compiler = Compiler { language: "C", variable: "CC", default: "cc", macros: OnceLock::new() };
pub(crate) static CXX: Compiler =
    Compiler { language: "C++", variable: "CXX", default: "c++", macros: OnceLock::new() };

fn machine_flags() -> &'static [&'static str] {
    match ARCH {
        "x86_64" => &["-march=native", "-mprefer-vector-width=512"],
        _ => &["-mcpu=native"],
    }
}

impl Compiler {
    fn program(&self) -> String {
        std::env::var(self.variable)
            .ok()
            .filter(|name| !name.trim().is_empty())
            .unwrap_or_else(|| self.default.to_owned())
    }

    fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String, Fault> {
        let (program, language, variable) = (self.program(), self.language, self.variable);
        let mut words = program.split_whitespace();
        let mut command = Command::new(words.next().unwrap_or_default());
        let advice = format!("the {language} compiler `{program}` (set {variable})");
        output_of(command.args(words).args(machine_flags()).args(arguments), &advice)
    }

    pub(crate) fn macros_with(&self, flag: Option<&str>) -> Result<String, Fault> {
        flag.map_or_else(|| self.macros().cloned(), |flag| self.run(&[&[flag], &LIST_MACROS[..]].concat()))
    }

    fn macros(&self) -> Result<&String, Fault> {
        self.macros.get_or_init(|| self.run(&LIST_MACROS)).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn version(&self) -> Result<String, Fault> {
        let version = self.macros()?.lines().find_map(|line| line.strip_prefix("#define __VERSION__ "));
        Ok(format!("{} {}", self.program(), version.unwrap_or("unknown").trim_matches('"')))
    }

    /// All that decides what code it makes of a source, besides the caller's flags.
    pub(crate) fn fingerprint(&self) -> Result<String, Fault> {
        Ok([&[self.program().as_str(), self.macros()?][..], &COMMON_FLAGS, machine_flags()].concat().join(" "))
    }

    /// What it makes of these files, which are given by name and content.
    pub(crate) fn build(&self, files: &[(&str, &[u8])], flags: &[&str], cache: &Cache) -> Result<Vec<u8>, Fault> {
        let key = [self.fingerprint()?, flags.join(" ")]
            .into_iter()
            .chain(files.iter().map(|(_, content)| blake3::hash(content).to_string()));
        cache.get_or_make(&[&key.collect::<Vec<_>>().join("\n")], || {
            built_from(files, |folder, built| {
                let is_header = |name: &str| {
                    Path::new(name).extension().is_none_or(|extension| extension == "h" || extension == "bin")
                };
                let inputs = files.iter().filter(|(name, _)| !is_header(name)).map(|(name, _)| folder.join(name));
                let paths = inputs.chain(["-I".into(), folder.into(), "-o".into(), built.into()]);
                let words =
                    COMMON_FLAGS.map(PathBuf::from).into_iter().chain(paths).chain(flags.iter().map(PathBuf::from));
                self.run(&words.collect::<Vec<_>>())
            })
        })
    }

    pub(crate) fn shared_library(
        &self,
        files: &[(&str, &[u8])],
        flags: &[&str],
        cache: &Cache,
    ) -> Result<Vec<u8>, Fault> {
        // Linking without the C runtime is faster, but macOS does not allow it.
        let link: &[&str] = if OS == "macos" { &["-shared"] } else { &["-shared", "-nostdlib", "-lm"] };
        self.build(files, &[flags, link].concat(), cache)
    }
}
