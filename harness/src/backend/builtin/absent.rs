//! What stands in for the built-in compiler in a build without it. There are then no built-in devices.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::PathBuf;
use std::time::SystemTime;

use tensorcert_program::{Fault, Outline, Program};

use crate::backend::{Backend, BackendError, BadDeviceName, Device, Opener, Settings};

const ABSENT: &str = "this build lacks the built-in compiler, which is the feature `compiler`";

/// A device that cannot be opened: the built-in compiler is the feature `compiler`.
pub const CPU: Device = Device { name: "cpu", opener: Opener::Builtin("cpu") };

pub(crate) const DEVICES: &[Device] = &[];

pub(crate) fn with_details(name: &str) -> Option<Result<Device, BadDeviceName>> {
    let is_builtin = matches!(name.split([':', ',']).next(), Some("cuda" | "mps" | "npu"));
    is_builtin.then(|| Err(BadDeviceName::Target(ABSENT.to_owned())))
}

pub(crate) fn open(_: &str, _: &Settings) -> Result<Box<dyn Backend>, BackendError> {
    Err(BackendError::Failed(ABSENT.to_owned()))
}

pub(crate) fn is_simulator(_: &str) -> bool {
    false
}

pub(crate) fn called_operators(_: &Program) -> Option<BTreeSet<&'static str>> {
    None
}

pub(crate) fn outline(_: &Program) -> Option<Outline> {
    None
}

pub(crate) fn explain(_: &str, _: &Program, _: &mut dyn FnMut(&str, &dyn Display)) -> Result<(), Fault> {
    Err(Fault::unsupported(ABSENT))
}

pub(crate) fn require_tools(_: &str) -> Result<(), Fault> {
    Err(Fault::unsupported(ABSENT))
}

pub(crate) fn package(_: &str, _: &Program, _: &[String], _: Option<PathBuf>) -> Result<Vec<u8>, Fault> {
    Err(Fault::unsupported(ABSENT))
}

/// The cache holds only what the compiler has made.
pub(crate) fn trim_cache(_: Option<PathBuf>, _: u64, _: SystemTime) {}
