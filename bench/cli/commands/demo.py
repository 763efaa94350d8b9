"""crossjudge demo"""

import tempfile
from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options


@click.command("demo", epilog=options.example("demo", "demo --system my_memory.py:MyMemory --out runs/try"))
@click.option("--out", type=options.FOLDER, metavar="DIR", help="[default: a new temporary folder]")
@options.JUDGED_RUN
def command(out: Path | None, as_json: bool, **settings: Any) -> None:
    """A whole keyless run on the sample that ships."""
    from crossjudge.bench.cli.terminal import show_folder

    folder = out or (None if as_json else Path(tempfile.mkdtemp(prefix="crossjudge-demo-")))
    show_folder(lambda progress: bench.demo(folder, progress=progress, **settings), as_json, folder)
