"""`retrieve --system bm25` beside a bare bm25s script, and its search latency with one history at a time."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import CROSSJUDGE, ROUNDS, against, measure

from crossjudge import bench

PEER = Path(__file__).with_name("bare_bm25s.py")


def retrieve(dataset: Path, *flags: object) -> tuple[float, float]:
    """The seconds of the whole command, and the median search's milliseconds."""
    with tempfile.TemporaryDirectory() as out:
        command = [*CROSSJUDGE, "retrieve", dataset, "--system", "bm25", "--out", out, *flags]
        return measure(command, memory=False).seconds, 1000 * bench.verify(out).usage.stages[
            "search"
        ].latency.p50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+", help="LoCoMo, or any part of LongMemEval")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    for dataset in arguments.datasets:
        rounds = [
            (*retrieve(dataset), measure([sys.executable, PEER, dataset], memory=False).seconds)
            for _ in range(arguments.rounds)
        ]
        ours, latencies, theirs = zip(*rounds, strict=True)
        latency, alone = median(latencies), retrieve(dataset, "--histories", 1)[1]
        print(f"{dataset.name}: {against(ours, theirs)}")
        print(f"  search p50: {latency:.2f} ms, and {alone:.2f} ms with one history at a time", flush=True)


if __name__ == "__main__":
    main()
