"""Prints the scenarios' and the sweep's tables of docs/results.md, each figure from a keyless run.

    python scripts/scenario_tables.py results --out DIR [--only SYSTEM ...]
    python scripts/scenario_tables.py seeds --out DIR
    python scripts/scenario_tables.py scaling --out DIR

`results` and `seeds` reuse the finished runs under DIR. `scaling` takes times, so it needs a new DIR.
"""

import argparse
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from crossjudge import bench
from crossjudge.bench.api.scenario import scenario
from crossjudge.bench.api.sweep import sweep
from crossjudge.bench.datasets.scenarios.domain import NAMES
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.measures import Retention, Share

SYSTEMS = ("none", "window", "full-context", "filesystem", "bm25", "rag", "recall")
OPTIONS = {"rag": {"embedder": "local/sentence-transformers/all-MiniLM-L6-v2"}}
SIZES = (1, 10, 100)
TOKENS = 100_000
# `recall` was tuned on the seeds before this one.
FIRST_HELD_OUT = 10


def results(out: Path, systems: Sequence[str]) -> None:
    for name in sorted(NAMES, key=lambda name: name == "operations"):
        scenario(name, file := out / f"{name}.json")
        runs = {
            system: bench.run(file, out / name / system, system=system, options=OPTIONS.get(system))
            for system in systems
        }
        print(f"\n#### {name}\n")
        header = ["System", "Accuracy", "P@5", "R@5", "Relevant", "Filled", "Half-life", "Drift"]
        table(header, ([f"`{system}`", *six_measures(run)] for system, run in runs.items()))
        best = next(iter(runs.values())).measures
        assert best is not None
        print(f"\nThe best attainable P@5 is {shown(best.precision_at_5.attainable)}.\n")
    header = ["System", "`update`", "`identity`", "`historical`", "Current first", "Right refusals", "Wrong"]
    table(header, ([f"`{system}`", *operations(run)] for system, run in runs.items()))


def seeds(out: Path) -> None:
    def recalls(name: str) -> Iterator[str]:
        for tokens in (None, TOKENS):
            folder = out / f"{name}-seeds-{tokens or 'plain'}"
            scenario(name, file := folder.with_suffix(".json"), seed=FIRST_HELD_OUT, count=10, tokens=tokens)
            for system in ("bm25", "recall"):
                measures = bench.retrieve(file, folder / system, system=system).measures
                assert measures is not None
                yield shown(measures.recall_at_5.value)

    header = ["Scenario", "`bm25`", "`recall`", "`bm25`, filled", "`recall`, filled"]
    table(header, ([f"`{name}`", *recalls(name)] for name in NAMES))


def six_measures(run: Manifest) -> list[str]:
    assert run.measures is not None and run.results is not None
    measures, used = run.measures, run.measures.context_utilisation
    figures = (measures.precision_at_5.value, measures.recall_at_5.value, used.relevant, used.filled)
    return [
        " / ".join(f"{score.accuracy:.0f}" for score in run.results.overall.judges.values()),
        *map(shown, (*figures, measures.half_life.evidence, measures.task_drift.evidence)),
    ]


def operations(run: Manifest) -> list[str]:
    assert run.measures is not None
    sufficiency, refusals = run.measures.sufficiency, run.measures.refusals
    complete = [sufficiency[name].all_evidence for name in ("update", "identity", "historical")]
    return list(map(shown, (*complete, sufficiency["update"].current_first, refusals.right, refusals.wrong)))


def scaling(out: Path) -> None:
    """Every system runs in a child process, so this process's CPU time is the harness's own."""
    scenario("software-dev", file := out / "software-dev.json")
    sweep(file, out / "warm-up", system="bm25", sizes=[1], sample=5)
    found, timed = [], []
    for system in ("bm25", "recall"):
        for size in SIZES:
            before = time.process_time()
            (point,) = sweep(file, out / f"{system}-{size}", system=system, sizes=[size]).points
            own = time.process_time() - before
            assert point.measures is not None
            row = [f"`{system}`", f"{size}", f"{point.history.turns:,}"]
            found.append([*row, shown(point.measures.recall_at_5.value)])
            timed.append([*row, shown(point.measures.search_latency.p95), shown(own)])
    table(["System", "Size", "Turns", "R@5"], found)
    print()
    table(["System", "Size", "Turns", "Search p95, ms", "Harness CPU, s"], timed)


def shown(value: float | str | Share | Retention) -> str:
    if isinstance(value, Retention):
        hours = value.half_life
        return shown(hours).replace(" than the run", "") + ("" if isinstance(hours, str) else " h")
    if isinstance(value, Share):
        return f"{value.count}/{value.total}"
    return value if isinstance(value, str) else f"{value:.1f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in chain([header, ["---", *["--:"] * (len(header) - 1)]], rows):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["results", "seeds", "scaling"])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    given = parser.parse_args()
    if given.table == "results":
        results(given.out, given.only)
    elif given.table == "seeds":
        seeds(given.out)
    else:
        scaling(given.out)
