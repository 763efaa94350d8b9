"""crossjudge run"""

from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options


@click.command(
    "run",
    epilog=options.example(
        "run longmemeval_s.json --out runs/mine --system my_memory.py:MyMemory \\\n"
        "    --reader openai/READER --judge openai/JUDGE --judge anthropic/JUDGE --max-cost 20",
        "run locomo10.json --out runs/both --system recall --system bm25",
    ),
)
@click.argument("dataset", type=options.PATH)
@options.stacked(options.OUT, options.HITS_FROM, options.JUDGED_RUN)
def command(dataset: Path, out: Path, as_json: bool, **settings: Any) -> None:
    """The judged run; the same command again resumes it.

    With no --reader and no --judge it is keyless, and nothing is spent. With --system given several times,
    each runs into its own subfolder, --max-cost caps their total, and they are compared.
    """
    run_and_show(dataset, out, as_json, settings, judged=True)


def run_and_show(dataset: Path, out: Path, as_json: bool, settings: dict[str, Any], judged: bool) -> None:
    """One system's run, or several systems' and their comparison."""
    from crossjudge.bench.api.run import systems_named
    from crossjudge.bench.cli.terminal import show, show_folder
    from crossjudge.bench.reports.comparison import comparison_blocks

    if len(systems_named(settings)) > 1:
        show(
            lambda progress: bench.head_to_head(dataset, out, judged=judged, progress=progress, **settings),
            as_json,
            lambda comparison: comparison_blocks(comparison, out),
        )
    else:
        one = bench.run if judged else bench.retrieve
        show_folder(lambda progress: one(dataset, out, progress=progress, **settings), as_json, out)
