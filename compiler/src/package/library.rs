//! A package's library, loaded.

// Its tables are raw pointers.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;

use libloading::Library;
use tensorcert_program::Fault;

use super::ABI_VERSION;
use crate::target::cpu::{Entry, Native};
use crate::target::{SharedBytes, open_library};

/// `TensorcertLibrary`.
#[repr(C)]
struct Exports {
    abi_version: u32,
    constants: *const *const u8,
    kernels: *const Entry,
}

pub(super) struct ModelLibrary {
    library: Arc<Library>,
    exports: *const Exports,
}

struct Embedded {
    bytes: &'static [u8],
    _library: Arc<Library>,
}

impl AsRef<[u8]> for Embedded {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

impl ModelLibrary {
    /// The bytes come from an archive whose checksum holds. Beyond that, a package is trusted as any library is.
    pub(super) fn open(bytes: &[u8]) -> Result<ModelLibrary, Fault> {
        // SAFETY: the symbol is such a structure, and every version of it starts with that version.
        let (library, exports, version) = unsafe {
            let (library, exports) = open_library::<*const Exports>(bytes, ["tensorcert_library".to_owned()])?;
            (library, exports[0], *exports[0].cast::<u32>())
        };
        match version {
            ABI_VERSION => Ok(ModelLibrary { library: Arc::new(library), exports }),
            _ => Err(Fault::internal(format!(
                "its library has ABI version {version}, and this release has {ABI_VERSION}"
            ))),
        }
    }

    /// The manifest gives both arguments.
    pub(super) fn constant(&self, position: usize, length: usize) -> Option<SharedBytes> {
        // SAFETY: the table has an entry for each constant, and the bytes are kept together with the library.
        let bytes = unsafe {
            let start = *(*self.exports).constants.add(position);
            (!start.is_null()).then(|| std::slice::from_raw_parts(start, length))?
        };
        Some(Arc::new(Embedded { bytes, _library: self.library.clone() }))
    }

    /// The plans give the range.
    pub(super) fn kernels(&self, range: Range<usize>) -> Native {
        // SAFETY: the table has an entry for each kernel.
        let entries = range.map(|number| unsafe { *(*self.exports).kernels.add(number) });
        Native { entries: entries.collect(), _code: Some(Box::new(self.library.clone())) }
    }
}
