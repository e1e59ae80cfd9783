"""On backends that others wrote: tensorcert's own share of a run, and what sharing compiles gains."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
JOBS = 2
OPENVINO = (
    'torch:openvino,import=openvino.torch,option.testing=True,option.config={"INFERENCE_PRECISION_HINT":"f32"}'
    f",capabilities={ROOT}/ci/backends/openvino-capabilities.yaml"
)
IREE = f"export:iree_backend:compile_program,capabilities={ROOT}/examples/iree/iree.yaml"
WHOLE_FILES = ["attention", "convolution", "embeddings"]


@dataclass
class Run:
    seconds: float
    own_cpu_seconds: float
    outcomes: dict[str, str]


def note_own_ticks(process: str, ticks: dict[str, int]) -> None:
    """Of the supervisor and its workers. A backend's processes are the workers' children."""
    with contextlib.suppress(OSError):
        lists = Path(f"/proc/{process}/task").glob("*/children")
        for own in [process, *(child for path in lists for child in path.read_text().split())]:
            user, system = Path(f"/proc/{own}/stat").read_text().rpartition(")")[2].split()[11:13]
            ticks[own] = int(user) + int(system)


def run(device: str, arguments: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(Path(sys.argv[1]).resolve()), "run", "--device", device, f"--jobs={JOBS}", *arguments]
        environment = os.environ | {"TENSORCERT_CACHE_DIR": folder, "TORCHINDUCTOR_CACHE_DIR": f"{folder}/inductor"}
        environment["PYTHONPATH"] = f"{ROOT}/.deps/python/backends:{ROOT}/examples/iree"
        ticks: dict[str, int] = {}
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            note_own_ticks(str(process.pid), ticks)
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        cases = json.loads(Path(folder, "reports/out/results.json").read_text())["cases"]
    outcomes = {case["id"]: case["outcome"] for case in cases}
    return Run(seconds, sum(ticks.values()) / os.sysconf("SC_CLK_TCK"), outcomes)


def main() -> None:
    files = [f"{ROOT}/cases/{name}.yaml" for name in WHOLE_FILES] + ["--skip-tag=large"]
    shared, alone = run(IREE, files), run(IREE, [*files, "--no-shared-compiles"])
    changed = [case for case, outcome in alone.outcomes.items() if shared.outcomes[case] != outcome]
    print(f"IREE, {len(alone.outcomes)} cases: {alone.seconds:.0f} s alone, and {shared.seconds:.0f} s shared")
    print(f"that is {alone.seconds / shared.seconds:.2f} times as fast; other outcomes: {changed}", flush=True)
    sample = [f"--case={line}" for line in Path(__file__).with_name("verdicts.txt").read_text().splitlines()]
    for name, device, cases in [("OpenVINO", OPENVINO, sample), ("Inductor", "torch:inductor", sample[::3])]:
        measured = run(device, cases)
        share = measured.own_cpu_seconds / (JOBS * measured.seconds)
        print(f"{name}, {len(cases)} cases: {measured.seconds:.0f} s, of which tensorcert takes {share:.1%}")
    if changed:
        sys.exit("sharing compiles has changed outcomes")


if __name__ == "__main__":
    main()
