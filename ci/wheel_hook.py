"""Builds the wheel's two executables. TENSORCERT_BINARY names a `tensorcert` to use in place of a release build."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def built(root: Path) -> Path:
    # pip's isolation would hide from the set-up what its own environment holds.
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    environment.setdefault("PYTHON", sys.executable)
    subprocess.run([root / "ci/setup"], env=environment, check=True)
    target = root / os.environ.get("CARGO_TARGET_DIR", "target")
    subprocess.run(["cargo", "build", "--release", "--locked", "--target-dir", target], cwd=root, check=True)
    return target / "release"


def platform_tag() -> str:
    return f"macosx_14_0_{platform.machine()}" if sys.platform == "darwin" else f"linux_{platform.machine()}"


class Executables(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        given = os.environ.get("TENSORCERT_BINARY")
        folder = Path(given).resolve().parent if given else built(Path(self.root))
        self.stripped = tempfile.TemporaryDirectory()
        for name in ("tensorcert", "tensorcert-eager"):
            copy = Path(self.stripped.name, name)
            subprocess.run(["strip", "-o", copy, folder / name], check=True)
            build_data["force_include"][str(copy)] = f"tensorcert/bin/{name}"
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")
