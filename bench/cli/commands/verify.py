"""crossjudge verify"""

from pathlib import Path

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand


@subcommand("verify", "verify runs/mine")
@click.argument("folder", metavar="DIR", type=options.PATH)
def command(output: Output, folder: Path) -> None:
    """Recompute a manifest from its records.

    It exits 1, naming the first figure that differs, if anything was changed.
    """
    from crossjudge.bench.reports.blocks import Text

    manifest = bench.verify(folder)
    verified = Text(f"Verified: every figure in {folder} follows from its records and events.", "good")
    state = [] if getattr(manifest, "complete", True) else [Text("The run is incomplete.", "caution")]
    output.show(manifest, verified, *state, "That shows consistency, not that the run took place.")
