//! Results as JUnit XML: a suite for each device, and one for bad files.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use junit_report::{Duration, OffsetDateTime, Report, TestCaseBuilder, TestSuite};

use crate::file::{ReportError, write_atomically};
use crate::{CaseResult, DeviceInfo, Results, Status};

/// Shows the characters that XML cannot hold as escapes.
fn cleaned(text: &str) -> String {
    let is_legal = |c: char| matches!(c, '\t' | '\n') || !(c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'));
    text.chars().map(|c| if is_legal(c) { c.to_string() } else { c.escape_default().to_string() }).collect()
}

/// Parsers turn the line breaks and tabs in an attribute into spaces.
fn attribute(text: &str) -> String {
    cleaned(text).replace('\n', "\\n").replace('\t', "\\t")
}

/// junit-report writes bodies as raw CDATA, which `]]>` would end.
fn body(text: &str) -> String {
    cleaned(text).replace("]]>", "]]]]><![CDATA[>")
}

fn test_case(case: &CaseResult) -> junit_report::TestCase {
    let (name, time) = (attribute(&case.id), Duration::seconds_f64(case.seconds));
    let (kind, summary) = (case.outcome.name(), attribute(case.message.lines().next().unwrap_or_default()));
    let mut builder = match case.outcome.status() {
        Status::Passed => TestCaseBuilder::success(&name, time),
        Status::Failure => TestCaseBuilder::failure(&name, time, kind, &summary),
        Status::Error => TestCaseBuilder::error(&name, time, kind, &summary),
        Status::Skipped => TestCaseBuilder::skipped_with_cause(&name, kind, &summary),
    };
    let file = case.id.split("::").next().unwrap_or_default().replace('/', ".");
    builder.set_classname(&attribute(&format!("{}.{file}", case.device)));
    builder.set_filepath(&attribute(&case.path)).set_trace(&body(&case.details())).build()
}

impl Results {
    fn suite(&self, name: &str) -> TestSuite {
        let mut suite = TestSuite::new(&attribute(name));
        suite.package = "tensorcert".to_owned();
        suite.set_timestamp(
            OffsetDateTime::from_unix_timestamp(self.started as i64).unwrap_or(OffsetDateTime::UNIX_EPOCH),
        );
        suite
    }

    /// A passing case has no child, so the notes on such cases stand with the suite's facts.
    fn device_suite(&self, device: &DeviceInfo) -> TestSuite {
        let cases = || self.cases.iter().filter(|case| case.device == device.name);
        let facts = [
            ("device", device.name.clone()),
            ("seed", self.seed.to_string()),
            ("tolerance", self.tolerance.clone()),
            ("hardware", device.hardware.clone()),
        ];
        let versions =
            self.versions.iter().chain(&device.versions).map(|(name, version)| (name.as_str(), version.clone()));
        let relaxations = device.relaxations.iter().map(|name| ("relaxation", name.clone()));
        let versions = versions.chain(relaxations).chain(device.caveat.clone().map(|caveat| ("caveat", caveat)));
        let notes = cases().flat_map(|case| {
            let elsewhere =
                case.ran_on.iter().filter(|&name| *name != device.hardware).map(|name| format!("ran on {name}"));
            elsewhere.chain(case.remarks()).map(|note| (case.id.as_str(), note))
        });
        let lines: String =
            facts.into_iter().chain(versions).chain(notes).map(|(name, value)| format!("{name}: {value}\n")).collect();
        let mut suite = self.suite(&device.name);
        suite.set_system_out(&body(&lines));
        suite.add_testcases(cases().map(test_case));
        suite
    }

    fn bad_file_suite(&self) -> TestSuite {
        let mut by_file: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        self.file_errors.iter().for_each(|error| by_file.entry(&error.path).or_default().push(error.to_string()));
        let mut suite = self.suite("case-files");
        suite.add_testcases(by_file.iter().map(|(path, errors)| {
            TestCaseBuilder::error(&attribute(path), Duration::ZERO, "case-file", &attribute(&errors[0]))
                .set_classname("case-files")
                .set_filepath(&attribute(path))
                .set_trace(&body(&errors.join("\n")))
                .build()
        }));
        suite
    }

    pub fn write_junit(&self, path: &Path) -> Result<(), ReportError> {
        let mut report = Report::new();
        report.add_testsuites(self.devices.iter().map(|device| self.device_suite(device)));
        report.add_testsuites((!self.file_errors.is_empty()).then(|| self.bad_file_suite()));
        write_atomically(path, |file| report.write_xml(file).map_err(io::Error::other))
    }
}
