//! Packages: a model that is compiled ahead of time, in one file. `docs/packages.md` has the format.

mod library;
mod load;
mod source;
mod write;

use serde::{Deserialize, Serialize};
use tensorcert_formats::Format;
use tensorcert_program::ConstantsIn;
pub use write::package;

use crate::model::Description;

/// Of `tensorcert.h`.
pub const ABI_VERSION: u32 = 1;
const FORMAT: Format = Format { name: "package", version: 1 };
const HEADER: (&str, &[u8]) = ("tensorcert.h", include_bytes!("../../include/tensorcert.h"));
const LIBRARY: &str = "model.so";
const SIDECAR: &str = "constants.safetensors";
/// Each has a plan in `NAME.json`, and its device code in the folder `NAME`. The second is there under `fold: load` only.
const PARTS: [&str; 2] = ["main", "folding"];

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// The release that wrote it.
    producer: String,
    target: String,
    host: Host,
    constants_in: ConstantsIn,
    #[serde(flatten)]
    description: Description,
}

/// What its native code needs.
#[derive(Serialize, Deserialize)]
struct Host {
    os: String,
    architecture: String,
    instructions: Vec<String>,
}
