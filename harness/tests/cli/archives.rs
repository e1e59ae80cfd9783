//! Ways to spoil a package or a bundle.

use std::path::Path;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::Value;
use tensorcert_formats::{Archive, ArchiveWriter, Format};

/// A thousand, the same each time.
pub(crate) fn corruptions(sound: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut below = move |count: usize| random.next_u64() as usize % count;
    let corrupt = move || {
        let mut bytes = sound.to_vec();
        // Half of them hit the start of a block, where tar's headers are.
        let at = [below(bytes.len()), below(bytes.len() / 512) * 512 + below(160)][below(2)];
        let end = (at + 1 + below(600)).min(bytes.len());
        match below(7) {
            0 | 1 => bytes[at] ^= 1 << below(8),
            2 => bytes.truncate(at),
            3 => bytes[at..end].fill_with(|| below(256) as u8),
            4 => drop(bytes.drain(at..end)),
            5 => drop(bytes.splice(at..at, sound[at..end].to_vec())),
            _ => bytes.extend(vec![0; end - at]),
        }
        bytes
    };
    std::iter::repeat_with(corrupt).filter(move |bytes| bytes != sound).take(1000)
}

/// With one value of the manifest replaced, and all hashes right.
pub(crate) fn resealed(path: &Path, name: &'static str, pointer: &str, value: Value) -> Vec<u8> {
    let archive = Archive::open(path, Format { name, version: 1 }).unwrap();
    let (mut manifest, mut writer): (Value, _) = (archive.contents().unwrap(), ArchiveWriter::new(Vec::new()));
    *manifest.pointer_mut(pointer).unwrap() = value;
    let version = manifest["version"].as_u64().unwrap() as u32;
    manifest.as_object_mut().unwrap().retain(|key, _| !["format", "version", "files"].contains(&&key[..]));
    archive.names().for_each(|entry| writer.add(entry, &archive.read(entry).unwrap()).unwrap());
    writer.finish(Format { name, version }, &manifest).unwrap()
}
