"""crossjudge run"""

from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand


@subcommand(
    "run",
    "run longmemeval_s.json --out runs/mine --system my_memory.py:MyMemory \\\n"
    "    --reader openai/READER --judge openai/JUDGE --judge anthropic/JUDGE --max-cost 20",
    "run locomo10.json --out runs/both --system recall --system bm25",
)
@click.argument("dataset", type=options.PATH)
@options.stacked(options.OUT, options.HITS_FROM, options.JUDGED_RUN)
def command(output: Output, dataset: Path, out: Path, **settings: Any) -> None:
    """The judged run; the same command again resumes it.

    With no --reader and no --judge it is keyless, and nothing is spent. With --system given several times,
    each runs into its own subfolder, --max-cost caps their total, and they are compared.
    """
    run_and_show(output, dataset, out, settings, judged=True)


def run_and_show(output: Output, dataset: Path, out: Path, settings: dict[str, Any], judged: bool) -> None:
    """One system's run, or several systems' and their comparison."""
    from crossjudge.bench.api.run import systems_named
    from crossjudge.bench.reports.comparison import comparison_blocks

    if len(systems_named(settings)) > 1:
        comparison = bench.head_to_head(dataset, out, judged=judged, progress=output.progress, **settings)
        output.show(comparison, *comparison_blocks(comparison, out))
    else:
        one = bench.run if judged else bench.retrieve
        output.show(one(dataset, out, progress=output.progress, **settings), folder=out)
