//! Digests of the code behind a run's results, so that no run is resumed after that has changed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// A larger file is known by its length and its start, where a library has its build id.
const HASHED_BYTES: u64 = 16 << 20;
const START_BYTES: u64 = 1 << 20;

/// Another build may judge otherwise, whatever its version says.
pub(crate) fn build_hash() -> String {
    let hash =
        || blake3::Hasher::new().update_reader(File::open(std::env::current_exe()?)?).map(|hasher| hasher.finalize());
    hash().map_or_else(|_| env!("CARGO_PKG_VERSION").to_owned(), |hash| hash.to_string())
}

fn hash_of(path: &Path) -> io::Result<[u8; 32]> {
    let length = path.metadata()?.len();
    let bytes = File::open(path)?.take(if length <= HASHED_BYTES { length } else { START_BYTES });
    Ok(blake3::Hasher::new().update(&length.to_le_bytes()).update_reader(bytes)?.finalize().into())
}

/// Of their contents alone, so that a run can go on in another folder.
pub(crate) fn digest_of(files: &BTreeSet<PathBuf>) -> String {
    let hashes: BTreeSet<[u8; 32]> =
        files.iter().filter(|path| path.is_file()).flat_map(|path| hash_of(path)).collect();
    blake3::hash(Vec::from_iter(hashes).as_flattened()).to_string()
}
