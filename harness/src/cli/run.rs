//! A run from start to reports. The entry points differ only in who hands out the cases.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use tensorcert_reports::{CaseResult, Results, Tally, check_writable};

use super::options::RunOptions;
use super::progress::Progress;
use super::{load, print, require_usable};
use crate::backend::Device;
use crate::case::Suite;
use crate::engine::{Blessing, Config, Engine};
use crate::expectations::Expectations;

/// Each case of a suite on each device is one item.
pub(super) struct Run {
    suite: Suite,
    engine: Engine,
    blessing: Blessing,
    /// Of each device.
    expectations: Vec<Expectations>,
    results: Vec<OnceLock<CaseResult>>,
    junit: PathBuf,
    json: Option<PathBuf>,
}

impl Run {
    /// Reports go to `folder` unless the options say where.
    pub(super) fn start(
        mut suite: Suite,
        config: Config,
        options: &RunOptions,
        folder: &Path,
        jobs: usize,
    ) -> Result<Run, String> {
        let (junit, json) = options.report_paths(folder);
        let resolved = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        if json.as_ref().is_some_and(|json| resolved(json) == resolved(&junit)) {
            return Err("--junit and --json name the same file".to_owned());
        }
        json.iter().chain([&junit]).try_for_each(|path| check_writable(path)).map_err(|error| error.to_string())?;
        let interrupted = catch_interruptions()?;
        let results = vec![OnceLock::new(); suite.cases.len() * config.devices.len()];
        let engine = Engine::start(config, jobs.min(results.len()), interrupted)?;
        engine.notices().for_each(|notice| print(&format!("notice: {notice}")));
        let names: Vec<&str> = engine.devices().iter().map(|device| device.name).collect();
        let expectations = Expectations::find(&options.expectations(&suite), &names)?;
        if options.update_expectations {
            Expectations::require_own_files(&expectations)?;
        }
        for (name, path) in names.iter().zip(&expectations).filter_map(|(name, own)| Some((name, own.in_force()?))) {
            print(&format!("notice: the expectations of `{name}` are in {}", path.display()));
        }
        let blessing = if options.bless { Blessing::of(&engine, &mut suite.cases) } else { Blessing::default() };
        blessing.rewritten.iter().for_each(|line| print(line));
        Ok(Run { suite, engine, blessing, expectations, results, junit, json })
    }

    pub(super) fn check(&self, item: usize) -> &CaseResult {
        let devices = self.engine.devices().len();
        let case = &self.suite.cases[item / devices];
        let rule = || self.expectations[item % devices].rule_for(&case.id);
        self.results[item].get_or_init(|| self.blessing.annotate(self.engine.check(case, item % devices, rule())))
    }

    /// Checks every item, on `jobs` threads.
    pub(super) fn check_all(&self, jobs: usize) {
        let progress = Progress::new(self.results.len());
        self.for_each_result(jobs, |result| progress.show(result));
    }

    /// The same, with no line for any case.
    pub(super) fn check_all_quietly(&self, jobs: usize) {
        let bar = indicatif::ProgressBar::new(self.results.len() as u64);
        self.for_each_result(jobs, |_| bar.inc(1));
        bar.finish_and_clear();
    }

    fn for_each_result(&self, jobs: usize, show: impl Fn(&CaseResult) + Sync) {
        let next = AtomicUsize::new(0);
        let items = || {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&item| item < self.results.len())
        };
        std::thread::scope(|scope| {
            for _ in 0..jobs.min(self.results.len()) {
                scope.spawn(|| items().for_each(|item| show(self.check(item))));
            }
        });
    }

    /// Writes the reports.
    pub(super) fn report(&self) -> Result<Results, String> {
        let results = self
            .engine
            .finish(self.results.iter().filter_map(OnceLock::get).cloned().collect(), self.suite.errors.clone());
        // One that cannot be written must not cost the other.
        let written =
            [results.write_junit(&self.junit), self.json.as_ref().map_or(Ok(()), |path| results.write_json(path))];
        written.into_iter().try_for_each(|written| written.map_err(|error| error.to_string()))?;
        print(&format!("JUnit: {}", self.junit.display()));
        Ok(results)
    }

    /// `has_whole_files` says that no case of a file that ran was left out.
    pub(super) fn update_expectations(&self, results: &Results, has_whole_files: bool) -> Result<(), String> {
        self.engine.devices().iter().zip(&self.expectations).try_for_each(|(device, expectations)| {
            let own: Vec<&CaseResult> = results.cases.iter().filter(|case| case.device == device.name).collect();
            expectations.update(device.name, &own, has_whole_files).map(|line| print(&line))
        })
    }

    pub(super) fn exit_status(&self, tally: Tally) -> Result<ExitCode, String> {
        require_usable(&self.suite)?;
        match (tally.failed + tally.not_run, tally.passed) {
            (0, 0) if !self.engine.only_compiles() => Err("every selected case was skipped".to_owned()),
            (0, _) => Ok(ExitCode::SUCCESS),
            _ => Ok(ExitCode::FAILURE),
        }
    }
}

/// The flag is set on Ctrl-C or SIGTERM.
pub(super) fn catch_interruptions() -> Result<Arc<AtomicBool>, String> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())
            .map_err(|error| format!("cannot catch signals: {error}"))?;
    }
    Ok(interrupted)
}

pub(super) fn run(paths: &[PathBuf], options: &RunOptions, devices: &[Device]) -> Result<ExitCode, String> {
    let suite = load(paths, &options.selection);
    let config = options.config(devices, &suite)?;
    let run = Run::start(suite, config, options, Path::new("reports/out"), options.limits.jobs())?;
    run.check_all(options.limits.jobs());
    let results = run.report()?;
    if options.update_expectations {
        run.update_expectations(&results, options.selection.is_everything())?;
    }
    print(&results.tally().to_string());
    run.exit_status(results.tally())
}
