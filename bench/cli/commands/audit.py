"""crossjudge audit"""

from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand


@subcommand(
    "audit",
    "audit --judge openai/JUDGE --strict",
    "audit --labels labelled.jsonl --judge openai/JUDGE --sample 500",
)
@click.option(
    "--dataset", type=options.PATH, metavar="FILE", help="Make more test answers from this dataset's golds."
)
@click.option(
    "--labels",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="Test the judge on answers that people labelled.",
)
@click.option("--sample", type=int, metavar="N", help="With --labels: take N answers, drawn at random.")
@options.column("question, gold, answer, label or verdict")
@options.stacked(options.JUDGE, options.SEED, options.SPENDING, options.OPTIONAL_OUT, options.CONFIG)
def command(output: Output, dataset: Path | None, out: Path | None, **settings: Any) -> None:
    """Test a judge on answers known to be right or wrong."""
    output.show(bench.audit(dataset, out, progress=output.progress, **settings), folder=out)
