"""crossjudge audit"""

from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options


@click.command(
    "audit", epilog=options.example("audit --judge openai/JUDGE --strict", "audit --judge builtin/facts")
)
@click.option(
    "--dataset", type=options.PATH, metavar="FILE", help="Derive more probes from its gold answers."
)
@options.stacked(
    options.JUDGE, options.SEED, options.SPENDING, options.OPTIONAL_OUT, options.CONFIG, options.AS_JSON
)
def command(dataset: Path | None, out: Path | None, as_json: bool, **settings: Any) -> None:
    """Try a judge on answers known to be right and wrong."""
    from crossjudge.bench.cli.terminal import show_folder

    show_folder(lambda progress: bench.audit(dataset, out, progress=progress, **settings), as_json, out)
