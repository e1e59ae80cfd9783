//! `tensorcert bench`.

use std::process::ExitCode;

use super::named::find_cases;
use super::options::RunOptions;
use super::print;
use super::run::{Run, RunFiles};
use crate::backend::Device;
use crate::case::{Override, Suite};

#[derive(clap::Args)]
pub(super) struct Options {
    /// Cases' ids or parts of them, or case files and folders [default place to look: the stock suite]
    #[arg(value_name = "CASE", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    run: RunOptions,
}

/// One case at a time, so that each has the whole machine.
pub(super) fn run(Options { words, run: options }: Options, devices: &[Device]) -> Result<ExitCode, String> {
    let files = RunFiles::begin(&options, "bench")?;
    let suite = Suite { cases: find_cases(&words, &options.selection)?, ..Suite::default() };
    if suite.bundles().next().is_some() {
        return Err("bench times eager too, so it needs case files, and not a bundle".to_owned());
    }
    let mut config = options.config(devices, &suite)?;
    (config.is_timing, config.settings.cache) = (true, None);
    // Cranelift is chosen for a quick verdict, not for quick code.
    config.overrides.insert(0, Override::parse("codegen=cc")?);
    let run = Run::start(suite, config, &options, files, 1)?;
    run.check_all(1);
    let tally = run.report()?.tally();
    print(&tally.to_string());
    run.exit_status(tally)
}
