"""crossjudge audit"""

from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand


@subcommand("audit", "audit --judge openai/JUDGE --strict", "audit --judge builtin/facts")
@click.option(
    "--dataset", type=options.PATH, metavar="FILE", help="Derive more probes from its gold answers."
)
@options.stacked(options.JUDGE, options.SEED, options.SPENDING, options.OPTIONAL_OUT, options.CONFIG)
def command(output: Output, dataset: Path | None, out: Path | None, **settings: Any) -> None:
    """Try a judge on answers known to be right and wrong."""
    output.show(bench.audit(dataset, out, progress=output.progress, **settings), folder=out)
