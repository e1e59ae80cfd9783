//! `tensorcert explain`: each stage of compiling a case.

use std::path::PathBuf;
use std::process::ExitCode;

use super::options::{DEFAULT_MEMORY_LIMIT, Paths, bytes};
use super::{complain, load, print, require_usable};
use crate::backend::{Device, find_device};
use crate::case::{CaseRef, Selection};

#[derive(clap::Args)]
pub(super) struct Options {
    /// A case's id or a part of it, or a case file; then the files or folders to look in [default: the stock suite]
    #[arg(value_name = "CASE", required = true)]
    words: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// The built-in target to compile for
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    device: String,
    /// The seed of the constants' data
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The most memory that the case's tensors may take
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MEMORY_LIMIT, value_parser = bytes)]
    memory_limit: usize,
}

pub(super) fn run(options: &Options, devices: &[Device]) -> Result<ExitCode, String> {
    let target = find_device(&options.device, devices)?.target();
    let target = target.ok_or_else(|| format!("`{}` is not a target of the built-in compiler", options.device))?;
    // The source is the same, and this needs no driver.
    let target = target.simulator().unwrap_or(target);
    let (paths, ids): (Vec<&String>, Vec<&String>) =
        options.words.iter().partition(|word| PathBuf::from(word).exists());
    let mut suite =
        load(&Paths { paths: paths.into_iter().map(PathBuf::from).collect() }.or_stock()?, &options.selection);
    let is_named = |case: &CaseRef| ids.iter().any(|id| case.id == **id || case.id.ends_with(&format!("::{id}")));
    match suite.cases.iter().any(is_named) {
        true => suite.cases.retain(is_named),
        false => suite.cases.retain(|case| ids.iter().all(|part| case.id.contains(*part))),
    }
    require_usable(&suite)?;
    let mut status = ExitCode::SUCCESS;
    for selected in &suite.cases {
        let case = selected.read();
        if case.bytes() > options.memory_limit as u128 {
            return Err(format!("the tensors of {} are past the memory limit", selected.id));
        }
        print(&format!("=== {}\n{}\n", selected.id, case.model.trim_end()));
        let mut show = |stage: &str, text: &dyn std::fmt::Display| print(&format!("=== {stage}\n{text}"));
        if let Err(fault) = tensorcert_compiler::explain(&case.program(options.seed), target, &mut show) {
            complain(&format!("{}: {fault}", selected.id));
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
