//! The flags that both entry points take.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tensorcert_program::Relaxations;

use crate::backend::{Device, Settings, find_device};
use crate::case::{Override, Selection, Suite};
use crate::console::print;
use crate::deviations::PRACTICAL;
use crate::engine::{Config, Engine, ToleranceMode, quoted};
use crate::error::CommandError;
use crate::expectations::Search;
use crate::installation::{kernel_cache, stock_suite};
use crate::reference::TORCH_VERSION;
use crate::run::{Plan, ReportPaths, RunFiles};
use crate::verdict::REVISION;

pub(super) const DEFAULT_MEMORY_LIMIT: &str = "4GiB";
const DEFAULT_TIMEOUT: &str = "300";

#[derive(clap::Args)]
pub(super) struct Paths {
    /// Case files, folders of them, or bundles [default: the stock suite]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

impl Paths {
    pub(super) fn or_stock(self) -> Result<Vec<PathBuf>, CommandError> {
        if !self.paths.is_empty() {
            return Ok(self.paths);
        }
        let stock = stock_suite();
        if stock.is_dir() { Ok(vec![stock]) } else { Err(CommandError::NoStockSuite(stock)) }
    }
}

/// What recording shares with running.
#[derive(Clone, clap::Args)]
pub(super) struct Limits {
    /// The seed of all random data [default: a bundle's own, or else 0]
    #[arg(long, value_name = "N", env = "TENSORCERT_SEED")]
    seed: Option<u64>,
    /// Which deviations are allowed
    #[arg(long, value_enum, default_value_t = GrantedLevel::Strict)]
    pub level: GrantedLevel,
    /// How many cases run at once [default: the number of cores, or as many as the card holds]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How long the device, and the reference, may each take for one case
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_TIMEOUT, value_parser = seconds)]
    timeout: Duration,
    /// The most memory that one case's tensors may take, such as 512MiB
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MEMORY_LIMIT, value_parser = bytes)]
    memory_limit: usize,
    /// The most memory that all processes may take together [default: what the machine or its container has free]
    #[arg(long, value_name = "SIZE", value_parser = bytes)]
    host_memory: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum GrantedLevel {
    /// Only what the device declares
    Strict,
    /// Every deviation of the published table too
    Practical,
}

/// For the commands that make their own cases.
#[derive(clap::Args)]
pub(super) struct OneDevice {
    /// The device to run on
    #[arg(long, value_name = "NAME", env = "TENSORCERT_DEVICE", default_value = "cpu")]
    device: String,
    #[command(flatten)]
    pub limits: Limits,
    /// Fail where a simulator would stand in for the device
    #[arg(long)]
    require_hardware: bool,
    /// How results are judged
    #[arg(long, value_enum, default_value_t = ToleranceMode::Derived)]
    tolerance: ToleranceMode,
}

#[derive(Clone, clap::Args)]
pub(super) struct RunOptions {
    /// The device to run on; repeat it for several
    #[arg(long = "device", value_name = "NAME", env = "TENSORCERT_DEVICE", default_value = "cpu")]
    devices: Vec<String>,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub limits: Limits,
    /// Sets a key of each case's `compile`, such as mode=aot
    #[arg(long = "compile", value_name = "KEY=VALUE", value_parser = Override::parse)]
    overrides: Vec<Override>,
    /// Start no more cases once one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Start no more cases once so many have failed
    #[arg(long, value_name = "N", conflicts_with = "fail_fast")]
    max_failures: Option<NonZeroUsize>,
    /// Meet every operator and dtype early, and start no more cases after so long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// Compile for each case, even where several differ only in their data
    #[arg(long)]
    no_shared_compiles: bool,
    /// Keep the results in the journal, and run only what is missing
    #[arg(long, conflicts_with = "bless")]
    pub resume: bool,
    /// Where results go as they arrive [default: beside the JSON, or else the JUnit]
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Run a failed case again up to so many times; one that then passes is flaky
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: usize,
    /// Run each mismatch again, and report its error after every layer
    #[arg(long)]
    layers: bool,
    /// A file of known failures, flakes and skips [default: the device's in cases/expectations]
    #[arg(long, value_name = "FILE")]
    expectations: Vec<PathBuf>,
    /// Read no such file
    #[arg(long, conflicts_with_all = ["expectations", "update_expectations"])]
    no_expectations: bool,
    /// Afterwards, make the device's expectations agree with this run
    #[arg(long, conflicts_with = "compile_only")]
    pub update_expectations: bool,
    /// Neither read nor write the cache of compiled kernels
    #[arg(long)]
    no_cache: bool,
    /// How large that cache may grow
    #[arg(long, value_name = "SIZE", env = "TENSORCERT_CACHE_LIMIT", default_value = "2GiB", value_parser = bytes)]
    pub cache_limit: usize,
    /// Fail where a simulator would stand in for a device, and where a case falls back
    #[arg(long)]
    require_hardware: bool,
    /// Count a right result as a pass although PyTorch's own kernels computed all of it
    #[arg(long, conflicts_with = "require_hardware")]
    allow_fallback: bool,
    /// Rewrite the `expect.graph` snapshots that differ, in cases whose numbers are right
    #[arg(long)]
    pub bless: bool,
    /// Send each case through the device's real compiler, and run nothing
    #[arg(long, conflicts_with_all = ["bless", "require_hardware"])]
    compile_only: bool,
    /// How results are judged
    #[arg(long, value_enum, default_value_t = ToleranceMode::Derived)]
    tolerance: ToleranceMode,
    #[command(flatten)]
    pub outputs: ReportPaths,
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| "expected a positive number of seconds".to_owned())
}

pub(super) fn bytes(text: &str) -> Result<usize, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].to_lowercase();
    let power =
        ["k", "m", "g", "t"].iter().zip(1..).find_map(|(prefix, power)| Some((unit.strip_prefix(prefix)?, power)));
    let scale = match power {
        None if unit.is_empty() || unit == "b" => Some(1.0),
        Some(("" | "i" | "ib", power)) => Some(1024_f64.powi(power)),
        Some(("b", power)) => Some(1000_f64.powi(power)),
        _ => None,
    };
    let bytes = digits.trim().parse::<f64>().ok().zip(scale).map(|(number, scale)| number * scale);
    let expected = || "expected a size up to 1024TiB, such as 4GiB, 512MiB or 1000000".to_owned();
    bytes.filter(|bytes| (1.0..=1024_f64.powi(5)).contains(bytes)).map(|bytes| bytes as usize).ok_or_else(expected)
}

impl Limits {
    /// For the reference alone.
    pub(super) fn config(&self) -> Config {
        Config {
            devices: Vec::new(),
            settings: Settings::default(),
            seed: self.seed.unwrap_or(0),
            timeout: self.timeout,
            memory_limit: self.memory_limit,
            host_memory: self.host_memory.map(|bytes| bytes as u64),
            has_chosen_jobs: self.jobs.is_some(),
            tolerance: ToleranceMode::Derived,
            max_failures: None,
            time: None,
            shares_compiles: false,
            retries: 0,
            shows_layers: false,
            explains: false,
            measures: false,
            granted: if self.level == GrantedLevel::Practical { PRACTICAL.clone() } else { Relaxations::default() },
            allows_fallback: false,
            is_timing: false,
            overrides: Vec::new(),
            recorded_by: None,
            rules: Some(REVISION.to_owned()),
            verdict_flags: String::new(),
        }
    }

    /// Those that differ from their defaults, each after a space.
    fn flags(&self, tolerance: ToleranceMode) -> String {
        let flags = [
            (tolerance == ToleranceMode::Torch, " --tolerance torch".to_owned()),
            (self.level == GrantedLevel::Practical, " --level practical".to_owned()),
            (seconds(DEFAULT_TIMEOUT) != Ok(self.timeout), format!(" --timeout {}", self.timeout.as_secs_f64())),
            (bytes(DEFAULT_MEMORY_LIMIT) != Ok(self.memory_limit), format!(" --memory-limit {}", self.memory_limit)),
            (self.host_memory.is_some(), format!(" --host-memory {}", self.host_memory.unwrap_or_default())),
        ];
        flags.into_iter().filter_map(|(is_given, flag)| is_given.then_some(flag)).collect()
    }

    pub(super) fn jobs(&self) -> usize {
        self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

impl OneDevice {
    pub(super) fn config(&self, extra: &[Device]) -> Result<Config, CommandError> {
        let OneDevice { require_hardware, tolerance, ref limits, .. } = *self;
        let settings = Settings {
            cache: kernel_cache(),
            require_hardware,
            compile_only: false,
            memory_limit: Some(limits.memory_limit),
            job: 0,
        };
        let (devices, verdict_flags) = (vec![find_device(&self.device, extra)?], limits.flags(tolerance));
        Ok(Config { devices, settings, tolerance, verdict_flags, ..limits.config() })
    }

    pub(super) fn start(&self, extra: &[Device], jobs: usize) -> Result<Engine, CommandError> {
        let engine = Engine::start(self.config(extra)?, jobs)?;
        engine.notices().for_each(|notice| print(&format!("notice: {notice}")));
        Ok(engine)
    }
}

impl RunOptions {
    /// The defaults of the reports lie in `subfolder` of their folder.
    pub(super) fn begin(&self, subfolder: impl AsRef<Path>) -> Result<RunFiles, CommandError> {
        RunFiles::begin(&self.outputs, self.journal.as_deref(), subfolder.as_ref())
    }

    pub(super) fn plan(&self, extra: &[Device], suite: &Suite) -> Result<Plan, CommandError> {
        Ok(Plan {
            config: self.config(extra, suite)?,
            jobs: self.limits.jobs(),
            expectations: self.expectations(),
            updates_expectations: self.update_expectations,
            blesses: self.bless,
            resumes: self.resume,
            cache_limit: self.cache_limit,
        })
    }

    fn config(&self, extra: &[Device], suite: &Suite) -> Result<Config, CommandError> {
        let distinct = self.devices.iter().enumerate().filter(|(at, name)| !self.devices[..*at].contains(name));
        let first = suite.bundles().next().map(|(_, bundle)| &bundle.manifest);
        let seed = self.limits.seed.or(first.map(|manifest| manifest.seed)).unwrap_or(0);
        if let Some((path, bundle)) = suite.bundles().find(|(_, bundle)| bundle.manifest.seed != seed) {
            let why = format!("{} was recorded with the seed {}, not {seed}", path.display(), bundle.manifest.seed);
            return Err(CommandError::Usage(why));
        }
        if self.bless && first.is_some() {
            return Err(CommandError::usage("--bless cannot rewrite a bundle"));
        }
        // With no case at all, there is nothing to ask a reference either.
        let is_all_recorded = suite.bundles().count() == suite.cases.len();
        Ok(Config {
            devices: distinct.map(|(_, name)| find_device(name, extra)).collect::<Result<_, _>>()?,
            settings: Settings {
                cache: kernel_cache().filter(|_| !self.no_cache),
                require_hardware: self.require_hardware,
                compile_only: self.compile_only,
                memory_limit: Some(self.limits.memory_limit),
                job: 0,
            },
            seed,
            tolerance: self.tolerance,
            max_failures: self.max_failures.map(NonZeroUsize::get).or(self.fail_fast.then_some(1)),
            time: self.time,
            shares_compiles: !self.no_shared_compiles,
            retries: self.retries,
            shows_layers: self.layers,
            explains: true,
            allows_fallback: self.allow_fallback,
            overrides: self.overrides.clone(),
            recorded_by: is_all_recorded
                .then(|| first.map_or(TORCH_VERSION.to_owned(), |manifest| manifest.torch.clone())),
            // A bundle holds what the rules of its day allowed.
            rules: suite
                .bundles()
                .map(|(_, bundle)| bundle.manifest.rules.clone())
                .find(|rules| rules.as_deref() != Some(REVISION))
                .unwrap_or(Some(REVISION.to_owned())),
            verdict_flags: self.verdict_flags(),
            ..self.limits.config()
        })
    }

    fn verdict_flags(&self) -> String {
        let flags = [
            (true, self.limits.flags(self.tolerance)),
            (self.require_hardware, " --require-hardware".to_owned()),
            (self.allow_fallback, " --allow-fallback".to_owned()),
            (self.compile_only, " --compile-only".to_owned()),
            (self.retries > 0, format!(" --retries {}", self.retries)),
            (self.no_expectations, " --no-expectations".to_owned()),
        ];
        flags
            .into_iter()
            .filter_map(|(is_given, flag)| is_given.then_some(flag))
            .chain(self.overrides.iter().map(|change| format!(" --compile {}", change.text.trim())))
            .chain(self.expectations.iter().map(|path| format!(" --expectations={}", quoted(&path.to_string_lossy()))))
            .collect()
    }

    fn expectations(&self) -> Search {
        match &self.expectations[..] {
            _ if self.no_expectations => Search::Nowhere,
            [] => Search::BesideTheSuite,
            files => Search::Named { files: files.to_vec(), may_be_new: self.update_expectations },
        }
    }

    /// Refuses what leaves nothing to measure, or more than one thing.
    pub(super) fn for_characterizing(&self) -> Result<RunOptions, CommandError> {
        let refusals = [
            (self.devices.len() > 1, "more than one device"),
            (self.tolerance == ToleranceMode::Torch, "--tolerance torch: deviations belong to the derived bound"),
            (self.compile_only, "--compile-only: the cases must run"),
            (self.bless || self.update_expectations, "--bless and --update-expectations: it edits no file of yours"),
            (self.fail_fast || self.max_failures.is_some(), "--fail-fast and --max-failures: it learns from failures"),
            (self.time.is_some(), "--time: it runs failures again"),
        ];
        if let Some((_, what)) = refusals.into_iter().find(|&(applies, _)| applies) {
            return Err(CommandError::Usage(format!("characterize refuses {what}")));
        }
        // A known failure may be a deviation, so only a file that is named is read.
        Ok(RunOptions { no_expectations: self.expectations.is_empty(), ..self.clone() })
    }

    /// Refuses all that could make a pass mean less than the profile says.
    pub(super) fn for_certifying(
        &self,
        tolerance: ToleranceMode,
        seed: Option<u64>,
    ) -> Result<RunOptions, CommandError> {
        let refusals = [
            (!self.selection.is_everything(), "filters: all of the profile's cases must run"),
            (self.devices.len() > 1, "more than one device"),
            (
                self.tolerance == ToleranceMode::Torch && tolerance != self.tolerance,
                "a tolerance that the profile lacks",
            ),
            (!self.overrides.is_empty(), "--compile: it would edit the cases"),
            (self.bless, "--bless: it would edit the cases"),
            (self.compile_only, "--compile-only: the cases must run"),
            (self.allow_fallback, "--allow-fallback: the device must do the work"),
            (self.time.is_some(), "--time: all of the profile's cases must run"),
            (self.resume, "--resume: a journal is not signed"),
            (self.retries > 0, "--retries: a flake is not a pass"),
            (
                !self.expectations.is_empty() || self.update_expectations,
                "expectations: an expected failure is not a pass",
            ),
            (
                self.limits.seed.is_some_and(|own| own != seed.unwrap_or(0)),
                "a seed of the vendor's: use --challenge-seed",
            ),
        ];
        if let Some((_, what)) = refusals.into_iter().find(|&(applies, _)| applies) {
            return Err(CommandError::Usage(format!("certify refuses {what}")));
        }
        let limits = Limits { seed, ..self.limits.clone() };
        Ok(RunOptions { limits, tolerance, require_hardware: true, no_expectations: true, ..self.clone() })
    }
}
