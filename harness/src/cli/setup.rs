//! `tensorcert setup`.

use std::path::PathBuf;

use crate::console::print;
use crate::engine::quoted;
use crate::error::{CommandError, Concluded, Conclusion};
use crate::libtorch::{cached_libtorch, install_libtorch};
use crate::reference::TORCH_VERSION;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A new folder to install into, which a machine without a network can be given [default: in the cache]
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
}

pub(super) fn run(Options { into }: Options) -> Concluded {
    let folder = into.clone().or_else(cached_libtorch);
    let folder = folder.ok_or_else(|| CommandError::usage("there is no home folder: set TENSORCERT_CACHE_DIR"))?;
    // The advice below must hold in any current folder.
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    let shown = folder.display().to_string();
    install_libtorch(&folder).map_err(|error| {
        CommandError::Halted(format!("cannot install PyTorch {TORCH_VERSION} into {shown}: {error}"))
    })?;
    print(&format!("the reference's PyTorch {TORCH_VERSION} is in {shown}"));
    if into.is_some() {
        print(&format!("use it with: export TENSORCERT_LIBTORCH={}", quoted(&shown)));
    }
    Ok(Conclusion::Green)
}
