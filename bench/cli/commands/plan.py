"""crossjudge plan"""

from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options


@click.command(
    "plan",
    epilog=options.example(
        "plan longmemeval_s.json --reader openai/READER --judge openai/JUDGE --judge anthropic/JUDGE"
    ),
)
@click.argument("dataset", type=options.PATH)
@click.option(
    "--pilot", type=click.IntRange(0), default=0, metavar="N", help="Pay to meter the system on N histories."
)
# Taken and ignored, so that a `run` command becomes its plan by changing one word.
@click.option("--out", hidden=True, expose_value=False)
@options.stacked(options.HITS_FROM, options.JUDGED_RUN)
def command(dataset: Path, as_json: bool, **settings: Any) -> None:
    """Calls, tokens and cost that `run` would spend.

    It needs no key and makes no paid call, unless --pilot is given.
    """
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.reports.plan import plan_blocks

    show(lambda progress: bench.plan(dataset, progress=progress, **settings), as_json, plan_blocks)
