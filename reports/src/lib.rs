//! The results of a run, and the reports made of them. Reports only format: nothing here decides an outcome.

mod certificate;
mod diff;
mod evidence;
mod file;
mod html;
mod junit;
mod merge;
mod results;
mod text;
mod timing;

pub use certificate::{Certificate, Demands, ProfileInfo, SigningKey, Unverified, generate_keys, suite_hash};
pub use diff::Diff;
pub use evidence::{Accuracy, Element, Evidence, Layer, Symptom};
pub use file::{ReportError, check_writable, write_atomically};
pub use merge::merge;
pub use results::{CaseResult, DeviceInfo, FORMAT_VERSION, FileError, Outcome, Results, Shard, Status, Tally};
pub use text::{shortened, without_numbers};
pub use timing::Timing;
