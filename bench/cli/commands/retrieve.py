"""crossjudge retrieve"""

from pathlib import Path
from typing import Any

import click

from crossjudge.bench.cli import options
from crossjudge.bench.cli.commands.run import run_and_show
from crossjudge.bench.cli.output import Output, subcommand


@subcommand("retrieve", "retrieve locomo10.json --system bm25 --out runs/bm25")
@click.argument("dataset", type=options.PATH)
@options.stacked(options.OUT, options.RETRIEVAL, options.SEVERAL)
def command(output: Output, dataset: Path, out: Path, **settings: Any) -> None:
    """Retrieval scores only: no reader, no judge.

    With --system given several times, each runs into its own subfolder and they are compared.
    """
    run_and_show(output, dataset, out, settings, judged=False)
