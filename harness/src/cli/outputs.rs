//! Which reports are written, and where.

use std::path::{Path, PathBuf};

use tensorcert_reports::{Results, check_writable};

use super::print;

#[derive(Clone, clap::Args)]
pub(super) struct OutputOptions {
    /// Where to write JUnit [default: reports/out/junit.xml]
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Where to write JSON [default without --junit: reports/out/results.json]
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Where to write a report for browsers
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub(super) struct Outputs {
    junit: PathBuf,
    json: Option<PathBuf>,
    html: Option<PathBuf>,
}

pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    resolved(a) == resolved(b)
}

impl OutputOptions {
    /// The defaults lie in `folder`. It fails now if a report would have nowhere to go later.
    pub(super) fn open(&self, folder: &Path) -> Result<Outputs, String> {
        let outputs = Outputs {
            junit: self.junit.clone().unwrap_or_else(|| folder.join("junit.xml")),
            json: self.json.clone().or_else(|| self.junit.is_none().then(|| folder.join("results.json"))),
            html: self.html.clone(),
        };
        let files: Vec<_> = outputs.files().collect();
        for (at, (flag, path)) in files.iter().enumerate() {
            if let Some((other, _)) = files[..at].iter().find(|(_, other)| is_same_file(other, path)) {
                return Err(format!("{other} and {flag} name the same file"));
            }
        }
        files.iter().try_for_each(|(_, path)| check_writable(path)).map_err(|error| error.to_string())?;
        Ok(outputs)
    }
}

impl Outputs {
    /// Each with its flag.
    pub(super) fn files(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let named = [("--junit", Some(&self.junit)), ("--json", self.json.as_ref()), ("--html", self.html.as_ref())];
        named.into_iter().filter_map(|(flag, path)| Some((flag, path?.as_path())))
    }

    /// Beside the JSON or else the JUnit, so that runs with reports of their own have journals of their own.
    pub(super) fn journal(&self, folder: &Path) -> PathBuf {
        let is_plain = |path: &&PathBuf| !path.starts_with("/dev") && (path.is_file() || !path.exists());
        let report = self.json.iter().chain([&self.junit]).find(is_plain);
        report.cloned().unwrap_or_else(|| folder.join("results")).with_extension("journal")
    }

    pub(super) fn write(&self, results: &Results) -> Result<(), String> {
        // One that cannot be written must not cost the others.
        let written = [
            self.json.as_ref().map_or(Ok(()), |path| results.write_json(path)),
            results.write_junit(&self.junit),
            self.html.as_ref().map_or(Ok(()), |path| results.write_html(path)),
        ];
        written.into_iter().try_for_each(|written| written.map_err(|error| error.to_string()))?;
        self.html.iter().for_each(|path| print(&format!("HTML: {}", path.display())));
        print(&format!("JUnit: {}", self.junit.display()));
        Ok(())
    }
}
