"""How `retrieve` grows from one generated history of a million tokens to one of ten million."""

import argparse
import tempfile
from pathlib import Path

from measuring import CROSSJUDGE, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="*", default=[10**6, 10**7])
    parser.add_argument("--system", nargs="*", default=["bm25", "recall"])
    arguments = parser.parse_args()
    for tokens in arguments.tokens:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "history.json")
            measure(
                [*CROSSJUDGE, "scenario", "software-dev", "--tokens", tokens, "--out", file], memory=False
            )
            for system in arguments.system:
                run = measure(
                    [*CROSSJUDGE, "retrieve", file, "--system", system, "--out", Path(scratch, system)]
                )
                print(
                    f"{tokens:11,} tokens, {file.stat().st_size / 1e6:4.0f} MB, {system:7} {run}", flush=True
                )


if __name__ == "__main__":
    main()
