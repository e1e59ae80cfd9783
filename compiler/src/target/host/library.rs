//! Loads a shared library that we compiled.

// Loading a library runs its initialisers.
#![allow(unsafe_code)]

use std::error::Error;
use std::io::Write;

use libloading::Library;
use tensorcert_program::Fault;

/// The library, which keeps the functions valid, and the functions by these names.
///
/// # Safety
/// The library is made from our own source, and each of the functions has the type `F`.
pub(crate) unsafe fn open_library<F: Copy>(
    bytes: &[u8],
    names: impl IntoIterator<Item = String>,
) -> Result<(Library, Vec<F>), Fault> {
    let load = || -> Result<_, Box<dyn Error>> {
        // A private copy, so that nothing that happens to the cache can change mapped code.
        let mut file = tempfile::Builder::new().suffix(".so").tempfile()?;
        file.write_all(bytes)?;
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::new(file.path().as_os_str()) }?;
        // SAFETY: the caller vouches for the type.
        let functions = names.into_iter().map(|name| unsafe { library.get::<F>(name.as_str()) }.map(|symbol| *symbol));
        let functions = functions.collect::<Result<_, _>>()?;
        Ok((library, functions))
    };
    load().map_err(|error| {
        let cause = error.source().map_or(String::new(), |cause| format!(": {cause}"));
        Fault::internal(format!("cannot load the compiled kernels: {error}{cause}"))
    })
}
