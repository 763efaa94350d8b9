"""crossjudge grade"""

from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options


@click.command(
    "grade",
    epilog=options.example(
        "grade runs/mine --out runs/mine-3 --judge openai/A --judge anthropic/B --judge gemini/C",
        "grade their_results.json --dataset locomo10.json --out runs/theirs",
    ),
)
@click.argument("source", type=options.PATH)
@options.OUT
@click.option("--dataset", type=options.PATH, metavar="DATASET", help="Gives the golds and categories.")
@click.option("--cutoff", metavar="NAME", help="Of a mem0 file, as in top_50.  [default: its largest]")
@options.stacked(
    options.JUDGES,
    options.ERRATA,
    options.SAMPLING,
    options.SPENDING,
    options.CONFLICT,
    options.CONFIG,
    options.AS_JSON,
)
def command(source: Path, out: Path, as_json: bool, **settings: Any) -> None:
    """Judge the answers of a run, or of another harness's file.

    With no --judge, the verdicts that SOURCE holds are scored. Otherwise name every judge that is to
    count: one that the run has already is not asked again. The same command again resumes it.
    """
    from crossjudge.bench.cli.terminal import show_folder

    show_folder(lambda progress: bench.grade(source, out, progress=progress, **settings), as_json, out)
