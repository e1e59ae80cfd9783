//! The results of a run, and the reports made of them. Reports only format: nothing here decides an outcome.

mod certificate;
mod file;
mod junit;
mod results;

pub use certificate::{Certificate, Demands, ProfileInfo, SigningKey, Unverified, generate_keys, suite_hash};
pub use file::{ReportError, check_writable, write_atomically};
pub use results::{CaseResult, DeviceInfo, FORMAT_VERSION, FileError, Outcome, Results, Status, Tally};
