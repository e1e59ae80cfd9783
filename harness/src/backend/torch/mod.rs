//! `torch:NAME`: a plugin in Python that hands cases to PyTorch's own compilers and devices.

use std::io;
use std::path::PathBuf;

use super::plugin::{Launch, Plugin};
use super::{Backend, BackendError, Settings};
use crate::installation::{named_by, project_root};

/// They travel within the executable.
const ADAPTER: [(&str, &str); 8] = [
    ("__init__.py", ""),
    ("channel.py", include_str!("tensorcert_adapter/channel.py")),
    ("functions.py", include_str!("tensorcert_adapter/functions.py")),
    ("memory.py", include_str!("tensorcert_adapter/memory.py")),
    ("packages.py", include_str!("tensorcert_adapter/packages.py")),
    ("runners.py", include_str!("tensorcert_adapter/runners.py")),
    ("serve.py", include_str!("tensorcert_adapter/serve.py")),
    ("tensors.py", include_str!("tensorcert_adapter/tensors.py")),
];

/// With `-c`, the current folder is on Python's path, and so is a vendor's module in it.
const START: &str = "import sys; sys.path.append(sys.argv[1]); from tensorcert_adapter.serve import main; main()";

/// What follows `torch:` in a device's name.
pub(super) struct Options<'a> {
    backend: &'a str,
    device: &'a str,
    imports: Vec<&'a str>,
    capabilities: Option<&'a str>,
}

impl<'a> Options<'a> {
    pub(super) fn parse(details: &'a str) -> Result<Self, String> {
        let mut parts = details.split(',').map(str::trim);
        let backend =
            parts.next().filter(|name| !name.is_empty()).ok_or("`torch:` needs a name, such as `inductor`")?;
        let mut options = Options { backend, device: "cpu", imports: Vec::new(), capabilities: None };
        for part in parts {
            match part.split_once('=').filter(|(_, value)| !value.is_empty()) {
                Some(("device", device)) => options.device = device,
                Some(("import", module)) => options.imports.push(module),
                Some(("capabilities", file)) => options.capabilities = Some(file),
                _ => {
                    return Err(format!(
                        "`{part}` is not one of `device=NAME`, `import=MODULE` and `capabilities=FILE`"
                    ));
                }
            }
        }
        Ok(options)
    }

    pub(super) fn open(&self, settings: &Settings) -> Result<Box<dyn Backend>, BackendError> {
        let folder = unpack().map_err(|error| BackendError::Failed(format!("cannot unpack the adapter: {error}")))?;
        let arguments = ["-c".as_ref(), START.as_ref(), folder.path().as_os_str()].into_iter();
        let arguments = arguments
            .chain([self.backend, self.device].iter().chain(&self.imports).map(AsRef::as_ref))
            .map(Into::into)
            .collect();
        let launch = Launch { executable: python(), arguments, capabilities: self.capabilities.map(Into::into) };
        Ok(Box::new(Plugin::open(launch, settings)?.keeping(folder)))
    }
}

fn unpack() -> io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    let package = folder.path().join("tensorcert_adapter");
    std::fs::create_dir(&package)?;
    ADAPTER.iter().try_for_each(|(name, text)| std::fs::write(package.join(name), text)).map(|()| folder)
}

/// `TENSORCERT_PYTHON`, else the one that `ci/setup` installed, else the one on `PATH`.
fn python() -> PathBuf {
    let (named, installed) = (named_by("TENSORCERT_PYTHON"), project_root().join(".deps/python/bin/python"));
    named.or(Some(installed).filter(|path| path.exists())).unwrap_or_else(|| "python3".into())
}
