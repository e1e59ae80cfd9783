"""Fails if a stock case proves little, calls an operator with no class of accuracy, or is skipped unexpectedly."""

import json
import re
import sys
from pathlib import Path

NPU_PAGE = (Path(__file__).parent.parent / "docs/npu.md").read_text()


# These have a result of subnormals alone, which proves little on a device that may flush them.
OF_SUBNORMALS = re.compile(r"rounding::tiny_arguments|sorting::ranks_among_edges\[|special_values::\w*subnormals")


def is_flushed(case: dict[str, str]) -> bool:
    return case["device"].startswith("mps-sim") and OF_SUBNORMALS.match(case["id"]) is not None


def is_documented(device: str, reason: str) -> bool:
    if reason.startswith("requires the "):
        return True
    if device.startswith("reference:"):
        return "it makes no packages" in reason
    if device.startswith("mps-sim"):
        return "it has no float64" in reason
    lack = re.search(r"`([\w()]+)` for (\w+)$", reason)
    if lack is None or not device.startswith("npu-sim"):
        return False
    rows = [line for line in NPU_PAGE.splitlines() if line.startswith("|")]
    return any(f"`{lack[1]}`" in row and lack[2] in row for row in rows)


cases = json.loads(Path(sys.argv[1]).read_text())["cases"]
skipped = [case for case in cases if case["outcome"] == "skipped"]
surprises = [(case, case["message"]) for case in skipped if not is_documented(case["device"], case["message"])]
notes = [(case, note) for case in cases if not is_flushed(case) for note in case.get("notes", [])]
surprises += [(case, note) for case, note in notes if "proves little" in note or "has no class of accuracy" in note]
if surprises:
    sys.exit("\n".join(f"{case['device']} {case['id']}: {why}" for case, why in surprises))
