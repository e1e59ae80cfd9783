//! `tensorcert mutate`: how many seeded faults a suite catches.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;
use tensorcert_program::Variation;
use tensorcert_reports::{Outcome, Output, OutputKind};

use super::options::{Limits, Paths};
use super::run::catch_interruptions;
use super::{load, print, require_usable};
use crate::backend::find_device;
use crate::case::{CaseRef, Selection};
use crate::engine::{Config, Engine, ToleranceMode};
use crate::pattern::Pattern;

/// A fault changes nothing if it does so in this many cases that set it off, or in all.
const TRIALS: usize = 10;

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    limits: Limits,
    /// Seed only the faults whose name has this text, in which * is anything; repeat it for several
    #[arg(long = "fault", value_name = "TEXT")]
    faults: Vec<String>,
    /// Seed only so many faults, which the seed picks
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// How results are judged
    #[arg(long, value_enum, default_value_t = ToleranceMode::Derived)]
    tolerance: ToleranceMode,
    /// Exit 1 if less than this share of the faults is caught
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0)]
    min_rate: f64,
    /// Where to write each fault's fate as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case", tag = "fate")]
enum Fate {
    Caught { by: String },
    Survived,
    ChangesNothing,
}

fn interrupted() -> String {
    "the run was interrupted".to_owned()
}

/// The cases that could show each fault, the plainest first.
fn survey<'a>(engine: &Engine, cases: &'a [CaseRef]) -> Result<BTreeMap<String, Vec<&'a CaseRef>>, String> {
    let look = |case: &'a CaseRef| (engine.check_varied(case, Variation::Survey), case);
    let mut seen: Vec<_> = cases.par_iter().with_max_len(1).map(look).collect();
    seen.sort_by_cached_key(|((_, notes), case)| (notes.len() / 32, case.read().bytes() / 20_000));
    let mut faults: BTreeMap<String, Vec<&CaseRef>> = BTreeMap::new();
    for ((outcome, notes), case) in seen {
        match outcome {
            Outcome::NotRun => return Err(interrupted()),
            Outcome::Pass | Outcome::Skipped => {}
            _ => print(&format!("notice: {} is left out, as it does not pass without a fault", case.id)),
        }
        if outcome == Outcome::Pass {
            notes.into_iter().for_each(|name| faults.entry(name).or_default().push(case));
        }
    }
    Ok(faults)
}

fn fate(engine: &Engine, name: &str, cases: &[&CaseRef]) -> Result<Fate, String> {
    for case in cases {
        match engine.check_varied(case, Variation::Flawed(name.to_owned())).0 {
            Outcome::NotRun => return Err(interrupted()),
            // Whatever else goes wrong is no verdict on the fault.
            Outcome::Mismatch | Outcome::Expectation | Outcome::Run => return Ok(Fate::Caught { by: case.id.clone() }),
            _ => {}
        }
    }
    let findings = cases.iter().filter_map(|case| {
        let (_, notes) = engine.check_varied(case, Variation::Trial(name.to_owned()));
        [Variation::HARMFUL, Variation::HARMLESS].into_iter().find(|finding| notes.iter().any(|note| note == finding))
    });
    let mut findings = findings.take(TRIALS).peekable();
    let is_harmless = findings.peek().is_some() && findings.all(|finding| finding == Variation::HARMLESS);
    Ok(if is_harmless { Fate::ChangesNothing } else { Fate::Survived })
}

/// How many are caught, and how many count.
fn tally<'a>(fates: impl Iterator<Item = &'a Fate>) -> (usize, usize) {
    let counted = fates.filter(|fate| **fate != Fate::ChangesNothing);
    counted.fold((0, 0), |(caught, all), fate| (caught + usize::from(*fate != Fate::Survived), all + 1))
}

pub(super) fn run(options: Options) -> Result<ExitCode, String> {
    let json = options.json.as_ref().map(|path| Output::claim(path, OutputKind::FATES, &[])).transpose()?;
    json.iter().try_for_each(Output::withdraw)?;
    let suite = load(&options.paths.or_stock()?, &options.selection);
    require_usable(&suite)?;
    if suite.bundles().next().is_some() {
        return Err("mutate needs case files, and not a bundle".to_owned());
    }
    let devices = vec![find_device("reference:plain", &[])?];
    let (config, jobs) =
        (Config { devices, tolerance: options.tolerance, ..options.limits.config() }, options.limits.jobs());
    let (seed, engine) = (config.seed, Engine::start(config, jobs, catch_interruptions()?)?);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build().map_err(|error| error.to_string())?;
    let mut faults: Vec<_> = pool.install(|| survey(&engine, &suite.cases))?.into_iter().collect();
    let wanted: Vec<Pattern> = options.faults.iter().map(|text| Pattern::new(text)).collect();
    faults.retain(|(name, _)| wanted.is_empty() || wanted.iter().any(|pattern| pattern.occurs_in(name)));
    faults.sort_by_cached_key(|(name, _)| *blake3::hash(format!("{seed} {name}").as_bytes()).as_bytes());
    faults.truncate(options.sample.unwrap_or(usize::MAX));
    let bar = ProgressBar::new(faults.len() as u64);
    let seeded = |(name, cases): &(String, Vec<&CaseRef>)| fate(&engine, name, cases).map(|fate| (name.clone(), fate));
    let fates: Result<BTreeMap<String, Fate>, String> =
        pool.install(|| faults.par_iter().with_max_len(1).map(seeded).inspect(|_| bar.inc(1)).collect());
    bar.finish_and_clear();
    let fates = fates?;
    if let Some(json) = json {
        let report =
            serde_json::json!({"version": 1, "seed": seed, "tolerance": options.tolerance.name(), "faults": fates});
        json.write(|file| Ok(serde_json::to_writer_pretty(file, &report)?))?;
    }
    show(&fates).map(|rate| if rate >= options.min_rate { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Gives the percentage that is caught.
fn show(fates: &BTreeMap<String, Fate>) -> Result<f64, String> {
    let mut rules: BTreeMap<&str, Vec<&Fate>> = BTreeMap::new();
    for (name, fate) in fates {
        rules.entry(name.split('/').next().unwrap_or_default()).or_default().push(fate);
        if *fate == Fate::Survived {
            print(&format!("survived {name}"));
        }
    }
    for (rule, own) in rules {
        let (caught, all) = tally(own.into_iter());
        print(&format!("{rule:<20} {caught:>5} of {all}"));
    }
    let (caught, all) = tally(fates.values());
    if all == 0 {
        return Err("there is no fault to seed".to_owned());
    }
    // Rounded down, so that only all is 100%.
    let rate = (caught * 1000 / all) as f64 / 10.0;
    print(&format!("caught {caught} of {all} faults ({rate:.1}%); {} more change nothing", fates.len() - all));
    Ok(rate)
}
