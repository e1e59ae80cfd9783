//! `tensorcert import`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::print;
use crate::draft::DraftFiles;
use crate::engine::quoted;
use crate::import::IMPORTED_CASE;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A file from torch.export.save
    #[arg(value_name = "MODEL.pt2")]
    model: PathBuf,
    /// Where to write the case; its weights go beside it [default: beside the model]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the files of an earlier import
    #[arg(long)]
    force: bool,
}

pub(super) fn run(Options { model, output, force }: Options) -> Result<ExitCode, String> {
    let output = output.unwrap_or_else(|| model.with_extension("yaml"));
    if let Some(path) =
        [output.clone(), output.with_extension("safetensors")].iter().find(|path| !force && path.exists())
    {
        return Err(format!("{} exists; name another with --output, or give --force", path.display()));
    }
    let files = DraftFiles::claim(&output, IMPORTED_CASE, &[&model])?;
    let refused = |why| format!("cannot import {}: {why}", model.display());
    let draft =
        crate::import::import(&model, &output.file_stem().unwrap_or_default().to_string_lossy()).map_err(refused)?;
    let case = draft.case().map_err(refused)?.read();
    draft.save(&files)?;
    let lacking = crate::backend::trace(&case.program(0)).err();
    lacking
        .iter()
        .for_each(|why| print(&format!("notice: the built-in compiler, which also serves plugins, stops at: {why}")));
    print(&format!("run it with: tensorcert run {}", quoted(&output.to_string_lossy())));
    Ok(ExitCode::SUCCESS)
}
