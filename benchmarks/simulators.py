"""Times a fiftieth of the stock suite on the GPU simulators against `cpu`, from empty caches."""

import statistics

from verdicts import cold_and_warm, shown

DEVICES = ["cpu", "cuda-sim", "mps-sim"]
ROUNDS = 5


def main() -> None:
    sample = ["run", "--skip-tag", "large", "--shard", "7/50"]
    rounds = [[cold_and_warm([*sample, "--device", device], 1)[0][0] for device in DEVICES] for _ in range(ROUNDS)]
    for at, device in enumerate(DEVICES):
        seconds = statistics.median(times[at] for times in rounds)
        print(f"{device}: {seconds:.2f} s, or {shown([times[at] / times[0] for times in rounds])} times that of cpu")


if __name__ == "__main__":
    main()
