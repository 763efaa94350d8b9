"""crossjudge compare"""

from pathlib import Path

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand


@subcommand(
    "compare",
    "compare runs/mine runs/mem0 runs/rag runs/full-context",
    "compare runs/before runs/after --fail-on-regression",
)
@click.argument("folders", metavar="DIR DIR...", type=options.PATH, nargs=-1, required=True)
@click.option("--citations", type=options.PATH, metavar="FILE", help="Vendors' own figures, to show apart.")
@click.option(
    "--fail-on-regression",
    "watching",
    is_flag=True,
    help="Exit 1 if the last run is significantly worse than an earlier one.",
)
def command(output: Output, folders: tuple[Path, ...], citations: Path | None, watching: bool) -> None:
    """Head to head: runs under one protocol, with paired tests.

    A DIR is a run's folder, or the --out of a run with several systems. Each is verified first.
    """
    from crossjudge.bench.api.compare import fail_on_regression
    from crossjudge.bench.reports.comparison import comparison_blocks
    from crossjudge.bench.results.folders import runs_within

    if watching and any(map(runs_within, folders)):
        raise click.UsageError("--fail-on-regression needs each run's own folder, with the latest last.")
    comparison = bench.compare(folders, citations=citations)
    output.show(comparison, *comparison_blocks(comparison))
    if watching:
        fail_on_regression(comparison)
        if not output.as_json:
            output.show(
                comparison, f"\nNo regression: {comparison.runs[-1].name} is not significantly worse."
            )
