"""Prints the peak memory of all processes together, against the size of an input and for hungry cases."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROW = 1000
ATTENTION = "F.scaled_dot_product_attention(x, x.flip(2), x.sin())"


def resident_bytes(process: str) -> int:
    """Of it and its descendants. Pages that they share count for each."""
    with contextlib.suppress(OSError):
        own = int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [
            child for path in Path(f"/proc/{process}/task").glob("*/children") for child in path.read_text().split()
        ]
        return own + sum(map(resident_bytes, children))
    return 0


def measured(binary: str, arguments: list[str]) -> tuple[int, float]:
    """The peak in bytes and the seconds of a run that must pass."""
    with tempfile.TemporaryDirectory() as folder:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen([binary, "run", "--no-cache", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, resident_bytes(str(process.pid)))
            time.sleep(0.005)
    if process.returncode != 0:
        sys.exit(f"{arguments} failed")
    return peak, time.perf_counter() - started


def of_a_model(binary: str, expression: str, shape: list[int]) -> tuple[int, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(f"cases:\n- name: measured\n  inputs: {{x: {{shape: {shape}}}}}\n  model: return {expression}\n")
        file.flush()
        return measured(binary, [file.name])


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    idle, seconds = of_a_model(binary, "F.gelu(x).softmax(-1)", [1, ROW])
    print(f"one row: {idle / 1e6:.0f} MB, {seconds:.1f} s")
    for megabytes in (4, 40, 400):
        peak, seconds = of_a_model(binary, "F.gelu(x).softmax(-1)", [megabytes * 10**6 // (4 * ROW), ROW])
        times = (peak - idle) / 1e6 / megabytes
        print(f"{megabytes} MB: {peak / 1e6:.0f} MB, of which the rise is {times:.1f} times the input; {seconds:.1f} s")
    for title, expression, shape in [
        ("attention over 10,000 tokens", ATTENTION, [1, 1, 10_000, 8]),
        ("attention over 20,000 tokens", ATTENTION, [1, 1, 20_000, 8]),
        ("an FFT of 10,007 elements", "torch.fft.fft(x)", [10_007]),
        ("an FFT of 100,003 elements", "torch.fft.fft(x)", [100_003]),
    ]:
        peak, seconds = of_a_model(binary, expression, shape)
        print(f"{title}: {peak / 1e6:.0f} MB, {seconds:.1f} s")
    for case in subprocess.check_output([binary, "list", "--filter", "of_64_mib"], text=True).splitlines():
        print(f"{case}: {measured(binary, [f'--case={case}'])[0] / 2**30:.2f} GiB")


if __name__ == "__main__":
    main()
