//! Gives each case one outcome on each device, whatever crashes. Both entry points run on this.

mod attempt;
mod batch;
mod bless;
mod brakes;
mod canary;
mod check;
mod facts;
mod layers;
mod link;
mod operators;
mod oracle;
mod playback;
mod pool;
mod record;
mod room;
mod second_run;
mod source;
mod timeline;
mod trials;
mod workers;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, SystemTime};

pub(crate) use attempt::RERUN_REPORTS;
pub(crate) use batch::Task;
pub(crate) use bless::Blessing;
use brakes::Brakes;
use check::Remarks;
use link::Link;
use pool::Pool;
pub(crate) use record::RecordingError;
use room::Room;
use signal_hook::consts::{SIGINT, SIGTERM};
use tensorcert_program::{Relaxations, Variation};
use tensorcert_reports::{CaseResult, DeviceInfo, FORMAT_VERSION, FileError, Outcome, RULES, Results};
pub(crate) use trials::RunData;
use workers::Workers;

use crate::backend::{Description, Device, DeviceName, Settings};
use crate::case::{CaseRef, Override};
use crate::installation::reference_executable;
use crate::libtorch::{NoLibtorch, find_libtorch};
use crate::worker::{Budget, watchdog};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum ToleranceMode {
    /// An interval around the float64 truth, derived for each element
    Derived,
    /// The defaults of torch.testing.assert_close
    Torch,
}

impl ToleranceMode {
    pub(crate) fn name(self) -> &'static str {
        if self == ToleranceMode::Derived { "derived" } else { "torch" }
    }
}

pub(crate) struct Config {
    pub devices: Vec<Device>,
    pub settings: Settings,
    pub seed: u64,
    pub timeout: Duration,
    pub memory_limit: usize,
    /// The most that all processes may take together, if that is less than the host has.
    pub host_memory: Option<u64>,
    /// Whether the user has named the number of jobs.
    pub has_chosen_jobs: bool,
    pub tolerance: ToleranceMode,
    /// After so many failures, no more cases start.
    pub max_failures: Option<usize>,
    /// After so long, no more cases start.
    pub time: Option<Duration>,
    /// Whether cases that differ only in their data run on one compiled model.
    pub shares_compiles: bool,
    /// How often a failed case is run again.
    pub retries: usize,
    /// Whether a mismatch is run again to show its error layer by layer.
    pub shows_layers: bool,
    /// Whether a mismatch gets its cause. That takes further replays.
    pub explains: bool,
    /// Whether each result says how exact its operators were.
    pub measures: bool,
    /// What every device is allowed, besides what it declares.
    pub granted: Relaxations,
    /// Whether a right result that was wholly PyTorch's is a pass.
    pub allows_fallback: bool,
    /// Whether a case that passes is timed, on every core.
    pub is_timing: bool,
    pub overrides: Vec<Override>,
    /// If every case is recorded, the version of PyTorch that did that. No reference is needed then.
    pub recorded_by: Option<String>,
    /// The revision of the rules that judge the cases. `None` for those from before there were revisions.
    pub rules: Option<String>,
    /// The flags given that can change an outcome, each after a space, for the command that runs a case again.
    pub verdict_flags: String,
}

pub(crate) struct Engine {
    config: Config,
    started: SystemTime,
    torch_version: String,
    /// Of each device.
    descriptions: Vec<Description>,
    names: Vec<DeviceName>,
    pool: Pool,
    room: Room,
    /// Why fewer jobs run than were asked for.
    crowding: Option<String>,
    interrupted: Arc<AtomicBool>,
    pub brakes: Brakes,
    cases_begun: AtomicU64,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error(transparent)]
    NoLibtorch(#[from] NoLibtorch),
    /// A device's worker or the reference's, in its own words.
    #[error("{0}")]
    Worker(String),
    #[error("two of the devices named are both `{0}` on this machine")]
    SameDevice(&'static str),
    #[error("cannot catch signals: {0}")]
    Signals(std::io::Error),
}

/// Why a case did not pass.
#[derive(Debug, PartialEq)]
struct Stop(Outcome, String);

impl Engine {
    /// Fails if the reference or a device is missing. `jobs` sets of workers start at once. From here on, Ctrl-C and SIGTERM
    /// only stop the cases, so that reports are still written.
    pub(crate) fn start(mut config: Config, jobs: usize) -> Result<Engine, StartError> {
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone()).map_err(StartError::Signals)?;
        }
        if config.recorded_by.is_none() {
            find_libtorch()?;
        }
        let (brakes, room) = (Brakes::new(&config), Room::measure(&config, jobs));
        watchdog::start(config.host_memory);
        let mut idle: Vec<Workers> = (0..room.jobs).map(|job| Workers::new(&config, job)).collect();
        idle.iter_mut().filter(|_| config.recorded_by.is_none()).for_each(|workers| workers.reference.spawn_early());
        // An early Ctrl-C must still lead to reports, so it does not cut this short.
        let never = AtomicBool::new(false);
        let describe = |device: usize| {
            idle[0].devices[device].runner.ready(&config, device, &never).map(|(_, description)| description.clone())
        };
        let mut descriptions: Vec<Description> = (0..config.devices.len())
            .map(describe)
            .collect::<Result<_, _>>()
            .map_err(|Stop(_, why)| StartError::Worker(why))?;
        descriptions.iter_mut().for_each(|own| own.relaxations = own.relaxations.with(&config.granted));
        // Results carry the name of what really runs.
        for (device, description) in config.devices.iter_mut().zip(&descriptions) {
            device.name = description.stand_in.as_ref().map_or(device.name, |(name, _)| name.clone().leak());
        }
        let mut names = HashSet::new();
        if let Some(device) = config.devices.iter().find(|device| !names.insert(device.name)) {
            return Err(StartError::SameDevice(device.name));
        }
        let torch_version = match config.recorded_by.clone() {
            Some(version) => version,
            None => idle[0].reference.ready(&never).map_err(|Stop(_, why)| StartError::Worker(why))?.1.clone(),
        };
        let started = SystemTime::now();
        let names = DeviceName::of(config.devices.iter().map(|device| device.name));
        let of_devices = descriptions.iter().zip(&names).filter_map(|(own, name)| {
            let why = if own.capacity.is_exclusive {
                "is in exclusive mode"
            } else {
                "has room for no more at this --memory-limit"
            };
            Some((pool::most_jobs(own.capacity, &config)?, format!("`{}` {why}", name.shown)))
        });
        let of_the_host = (room.jobs < jobs).then(|| (room.jobs, "the host has memory for no more".to_owned()));
        let tightest = of_devices.chain(of_the_host).min_by_key(|&(most, _)| most);
        let (pool, cases_begun) = (Pool::new(idle, tightest.as_ref().map(|&(most, _)| most)), AtomicU64::new(0));
        let crowding = tightest
            .filter(|&(most, _)| most < jobs)
            .map(|(most, why)| format!("the number of jobs is {most}, because {why}"));
        Ok(Engine {
            config,
            started,
            torch_version,
            descriptions,
            names,
            pool,
            room,
            crowding,
            interrupted,
            brakes,
            cases_begun,
        })
    }

    /// What people must be told before any result.
    pub(crate) fn notices(&self) -> impl Iterator<Item = String> {
        let stand_ins = self.descriptions.iter().filter_map(|description| description.stand_in.as_ref());
        let relaxations = self.names.iter().zip(&self.descriptions).flat_map(|(device, description)| {
            description.declared().into_iter().map(|name| format!("`{}` declares that it {name}", device.shown))
        });
        let caveats = self.descriptions.iter().filter_map(|description| description.caveat.clone());
        stand_ins
            .map(|(name, why)| format!("{why}, so the simulator `{name}` runs instead"))
            .chain(relaxations)
            .chain(caveats)
            .chain(self.crowding.clone())
    }

    /// Runs `work` with a thread for each of `jobs` behind rayon's iterators.
    pub(crate) fn on_threads<T: Send>(jobs: usize, work: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(jobs).build().expect("threads can be started").install(work)
    }

    pub(crate) fn relaxations(&self, device: usize) -> &Relaxations {
        &self.descriptions[device].relaxations
    }

    /// Later cases are judged as if the device had declared these.
    pub(crate) fn declare(&mut self, device: usize, relaxations: Relaxations) {
        self.descriptions[device].relaxations = relaxations;
    }

    pub(crate) fn reseed(&mut self, seed: u64) {
        self.config.seed = seed;
    }

    /// The time that one side has for one case.
    fn budget(&self) -> Budget<'_> {
        Budget { remaining: self.config.timeout, interrupted: &self.interrupted }
    }

    pub(crate) fn is_short_of_time(&self) -> bool {
        self.config.time.is_some()
    }

    pub(crate) fn only_compiles(&self) -> bool {
        self.config.settings.compile_only
    }

    /// The flags that make other cases of the same text.
    pub(crate) fn changes_to_cases(&self) -> String {
        let overrides = self.config.overrides.iter().map(|change| format!(" --compile {}", change.text.trim()));
        overrides.chain(self.only_compiles().then(|| " --compile-only".to_owned())).collect()
    }

    pub(crate) fn devices(&self) -> &[Device] {
        &self.config.devices
    }

    pub(crate) fn names(&self) -> &[DeviceName] {
        &self.names
    }

    /// All code outside this executable that decides an outcome.
    pub(crate) fn files(&self) -> BTreeSet<PathBuf> {
        let reference = self.config.recorded_by.is_none().then(reference_executable);
        self.descriptions.iter().flat_map(|description| description.files.clone()).chain(reference).collect()
    }

    /// The outcome and the findings of a case on the first device, which is a `reference:` one, under this variation.
    pub(crate) fn check_varied(&self, case: &CaseRef, variation: Variation) -> (Outcome, Vec<String>) {
        let mut remarks = Remarks::default();
        let verdict = self.with_workers(case, |workers| {
            Link::new(self, &mut workers.devices[0], 0).vary(variation)?;
            check::run(self, workers, case, 0, &mut remarks)
        });
        (verdict.map_or_else(|Stop(outcome, _)| outcome, |_| Outcome::Pass), remarks.backends_notes)
    }

    /// Waits until the host has room for the case, and a job's workers are free.
    fn with_room<T>(&self, case: &CaseRef, work: impl FnOnce(&mut Workers) -> T) -> T {
        let _share = self.room.take(case.read().bytes());
        let mut workers = self.pool.take(&self.config);
        let done = work(&mut workers);
        self.pool.give_back(workers);
        done
    }

    fn with_workers<T>(&self, case: &CaseRef, work: impl FnOnce(&mut Workers) -> Result<T, Stop>) -> Result<T, Stop> {
        self.with_room(case, |workers| self.guarded(workers, work))
    }

    pub(crate) fn device_infos(&self) -> Vec<DeviceInfo> {
        let devices = self.names.iter().zip(&self.descriptions);
        let devices = devices.map(|(device, about)| DeviceInfo {
            name: device.shown.clone(),
            hardware: about.hardware_name(),
            is_simulator: about.is_simulator,
            versions: about.versions.clone(),
            relaxations: about.declared(),
            deviations: about.relaxations.clone(),
            caveat: about.caveat.clone(),
        });
        devices.collect()
    }

    /// Ends the workers, and gathers the results.
    pub(crate) fn finish(&self, cases: Vec<CaseResult>, file_errors: Vec<FileError>) -> Results {
        self.pool.end_processes(&self.config);
        let versions = [("tensorcert", env!("CARGO_PKG_VERSION")), ("torch", &self.torch_version)];
        let versions = versions.into_iter().chain(self.config.rules.as_deref().map(|revision| (RULES, revision)));
        let mut results = Results {
            version: FORMAT_VERSION,
            started: self.started.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs()),
            seed: self.config.seed,
            tolerance: self.config.tolerance.name().to_owned(),
            versions: versions.map(|(name, version)| (name.to_owned(), version.to_owned())).collect(),
            devices: self.device_infos(),
            shard: None,
            gaps: Vec::new(),
            file_errors,
            cases,
        };
        results.blame();
        results
    }
}

impl Stop {
    fn outgrown(who: &str, bytes: u64) -> Stop {
        Stop(Outcome::Memory, format!("{who} was stopped at {} MiB, because the host had no more memory", bytes >> 20))
    }

    fn interrupted() -> Stop {
        Stop(Outcome::NotRun, "the run was interrupted".to_owned())
    }
}

/// As one word for a POSIX shell.
pub(crate) fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
