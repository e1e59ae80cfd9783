//! A run from start to reports. The entry points differ only in who hands out the cases.

mod ledger;
mod progress;
mod reports;
mod schedule;

use std::path::Path;
use std::time::SystemTime;

use ledger::Ledger;
use progress::Progress;
use rayon::prelude::*;
pub(crate) use reports::{ReportPaths, Reports};
use schedule::Schedule;
use tensorcert_reports::{CaseResult, Output, Results, Shard, Tally};

use crate::backend::builtin;
use crate::case::Suite;
use crate::console::print;
use crate::engine::{Blessing, Config, Engine, Task};
use crate::error::{CommandError, Concluded, Conclusion};
use crate::expectations::{Expectations, Search};
use crate::installation::kernel_cache;
use crate::journal::{Header, build_hash, digest_of};

/// A long run trims the cache after every so many cases, and every run at its end.
const CASES_BETWEEN_TRIMS: usize = 2000;

pub(crate) struct Run {
    suite: Suite,
    engine: Engine,
    blessing: Blessing,
    /// Of each device.
    expectations: Vec<Expectations>,
    ledger: Ledger,
    schedule: Schedule,
    reports: Reports,
    jobs: usize,
    cache_limit: usize,
    started: SystemTime,
}

/// What a run does around its cases.
pub(crate) struct Plan {
    pub config: Config,
    pub jobs: usize,
    pub expectations: Search,
    pub updates_expectations: bool,
    pub blesses: bool,
    pub resumes: bool,
    pub cache_limit: usize,
}

/// A run's reports and its journal.
pub(crate) struct RunFiles {
    reports: Reports,
    journal: Output,
}

impl RunFiles {
    /// A run does this first of all, so that no failure to start leaves the reports of the run before.
    pub(crate) fn begin(
        paths: &ReportPaths,
        journal: Option<&Path>,
        subfolder: &Path,
    ) -> Result<RunFiles, CommandError> {
        let reports = paths.claim(subfolder, &[])?;
        let journal = reports.claim_journal(journal)?;
        reports.withdraw()?;
        Ok(RunFiles { reports, journal })
    }
}

impl Run {
    pub(crate) fn start(
        mut suite: Suite,
        plan: Plan,
        RunFiles { reports, journal }: RunFiles,
    ) -> Result<Run, CommandError> {
        let started = SystemTime::now();
        let build = std::thread::spawn(build_hash);
        let (seed, flags) = (plan.config.seed.to_string(), plan.config.verdict_flags.clone());
        // The journal of a plain run has no measurements.
        let flags = if plan.config.measures { format!("characterize{flags}") } else { flags };
        let engine = Engine::start(plan.config, plan.jobs.min(suite.cases.len()))?;
        engine.notices().for_each(|notice| print(&format!("notice: {notice}")));
        let names = engine.names();
        let mut expectations = Expectations::find(&plan.expectations, &suite, names)?;
        if plan.updates_expectations {
            Expectations::claim_own_files(&mut expectations)?;
        }
        let files = || names.iter().zip(&expectations).filter_map(|(name, own)| Some((&name.shown, own.in_force()?)));
        files()
            .for_each(|(name, path)| print(&format!("notice: the expectations of `{name}` are in {}", path.display())));
        let blessing = if plan.blesses { Blessing::of(&engine, &mut suite.cases) } else { Blessing::default() };
        blessing.rewritten.iter().for_each(|line| print(line));
        let rules: Vec<u8> = files().flat_map(|(_, path)| std::fs::read(path).unwrap_or_default()).collect();
        let header = Header::new([
            ("cases", suite.hash().to_string()),
            ("seed", seed),
            ("build", build.join().unwrap_or_default()),
            ("flags", flags),
            ("devices or their versions", serde_json::to_string(&engine.device_infos()).expect("plain data")),
            ("files of a backend or the reference", digest_of(&engine.files())),
            ("expectations", blake3::hash(&rules).to_string()),
        ]);
        let ledger = Ledger::open(&suite, &engine, journal, &header, plan.resumes)?;
        Ok(Run {
            schedule: Schedule::of(&suite.cases, &engine),
            suite,
            engine,
            blessing,
            expectations,
            ledger,
            reports,
            jobs: plan.jobs,
            cache_limit: plan.cache_limit,
            started,
        })
    }

    /// Checks the cases at these positions on every device that they have no result for, and shows each new result.
    fn check_batch(&self, batch: &[usize], show: impl Fn(&CaseResult)) {
        let task = |&at: &usize| {
            let row = self.ledger.row(at);
            let devices: Vec<_> =
                self.expectations.iter().enumerate().filter(|&(device, _)| row[device].is_none()).collect();
            (!devices.is_empty()).then(|| (at, Task { case: &self.suite.cases[at], devices }))
        };
        let (positions, tasks): (Vec<usize>, Vec<Task>) = batch.iter().filter_map(task).unzip();
        self.engine.check(&tasks, |task, device, result| {
            let result = self.ledger.admit(&self.engine, self.blessing.annotate(result));
            show(self.ledger.row(positions[task])[device].insert(result));
        });
        if positions.iter().any(|at| (at + 1).is_multiple_of(CASES_BETWEEN_TRIMS)) {
            self.trim_cache();
        }
    }

    fn trim_cache(&self) {
        builtin::trim_cache(kernel_cache(), self.cache_limit as u64, self.started);
    }

    /// Each case on each device is one item.
    pub(crate) fn check(&self, item: usize) -> CaseResult {
        let devices = self.engine.names().len();
        self.schedule.work_until(item / devices, |batch| self.check_batch(batch, |_| ()));
        self.ledger.row(item / devices)[item % devices].clone().expect("it has just been checked")
    }

    fn missing(&self) -> usize {
        (0..self.suite.cases.len()).map(|at| self.ledger.row(at).iter().filter(|result| result.is_none()).count()).sum()
    }

    pub(crate) fn check_all(&self) {
        let progress = Progress::new(self.missing());
        self.for_each_result(|result| progress.show(result));
    }

    /// The same, with no line for any case.
    pub(crate) fn check_all_quietly(&self) {
        let bar = indicatif::ProgressBar::new(self.missing() as u64);
        self.for_each_result(|_| bar.inc(1));
        bar.finish_and_clear();
    }

    fn for_each_result(&self, show: impl Fn(&CaseResult) + Sync) {
        std::thread::scope(|scope| {
            for _ in 0..self.jobs.min(self.suite.cases.len()) {
                scope.spawn(|| while self.schedule.do_next(|batch| self.check_batch(batch, &show)) {});
            }
        });
    }

    pub(crate) fn engine(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// The first device's results so far, each with the position of its case.
    pub(crate) fn results(&self) -> impl Iterator<Item = (usize, CaseResult)> {
        (0..self.suite.cases.len()).filter_map(|at| Some((at, self.ledger.row(at)[0].clone()?)))
    }

    /// Checks the cases at these positions on the first device, and keeps nothing.
    pub(crate) fn try_again(&self, cases: &[usize]) -> Vec<(usize, CaseResult)> {
        let bar = indicatif::ProgressBar::new(cases.len() as u64);
        let again = |&at: &usize| {
            let result = self.engine.check_one(&self.suite.cases[at], &self.expectations[0]);
            bar.inc(1);
            (at, result)
        };
        let results = Engine::on_threads(self.jobs, || cases.par_iter().with_max_len(1).map(again).collect());
        bar.finish_and_clear();
        results
    }

    /// The journal keeps the first result, from which a resumed run comes to this one again.
    pub(crate) fn replace(&self, at: usize, result: CaseResult) {
        self.ledger.row(at)[0] = Some(result);
    }

    /// Writes the reports.
    pub(crate) fn report(&self) -> Result<Results, CommandError> {
        let results = self.engine.finish(self.ledger.take_all(), self.suite.errors.clone());
        let shard = self
            .suite
            .shard
            .clone()
            .map(|shard| Shard { suite: shard.suite + &self.engine.changes_to_cases(), ..shard });
        let results = Results { shard, ..results };
        self.trim_cache();
        self.reports.write(&results)?;
        Ok(results)
    }

    /// `has_whole_files` says that no case of a file that ran was left out.
    pub(crate) fn update_expectations(&self, results: &Results, has_whole_files: bool) -> Result<(), CommandError> {
        self.engine.names().iter().zip(&self.expectations).try_for_each(|(name, expectations)| {
            let own: Vec<&CaseResult> = results.cases.iter().filter(|case| case.device == name.shown).collect();
            print(&expectations.update(&name.shown, &own, has_whole_files)?);
            Ok(())
        })
    }

    pub(crate) fn conclude(&self, tally: Tally) -> Concluded {
        require_usable(&self.suite)?;
        if let Some(why) = self.ledger.trouble.get() {
            return Err(CommandError::Halted(why.clone()));
        }
        // A shard may have no case, and compiling alone skips each.
        let may_pass_nothing = tally.skipped == 0 || self.engine.only_compiles();
        if may_pass_nothing {
            Ok(Conclusion::green_if(tally.failed + tally.not_run == 0))
        } else {
            Conclusion::of(tally)
        }
    }
}

/// Fails if a case file is bad, or no case is selected.
pub(crate) fn require_usable(suite: &Suite) -> Result<(), CommandError> {
    // With more shards than cases, some have none.
    match (suite.errors.len(), suite.shard.as_ref().map_or(suite.cases.len(), |shard| shard.cases)) {
        (0, 0) => Err(CommandError::NothingSelected),
        (0, _) => Ok(()),
        (errors, _) => Err(CommandError::BadCaseFiles(errors)),
    }
}
