"""crossjudge verify"""

from collections.abc import Iterator
from pathlib import Path

import click

from crossjudge import bench
from crossjudge.bench.cli import options


@click.command("verify", epilog=options.example("verify runs/mine"))
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.AS_JSON
def command(folder: Path, as_json: bool) -> None:
    """Recompute a manifest from its records.

    It exits 1, naming the first figure that differs, if anything was changed.
    """
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.reports.blocks import Text

    def confirmation(manifest: object) -> Iterator[Text]:
        yield Text(f"Verified: every figure in {folder} follows from its records and events.", "good")
        if not getattr(manifest, "complete", True):
            yield Text("The run is incomplete.", "caution")
        yield Text("That shows consistency, not that the run took place.")

    show(lambda _: bench.verify(folder), as_json, confirmation)
