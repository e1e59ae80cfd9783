//! The results of a run, and the reports made of them. Reports only format: nothing here decides an outcome.

mod file;
mod junit;
mod results;

pub use file::{ReportError, check_writable, write_atomically};
pub use results::{CaseResult, DeviceInfo, FORMAT_VERSION, FileError, Outcome, Results, Status, Tally};
