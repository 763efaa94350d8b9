"""crossjudge deltas"""

from pathlib import Path

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.manifests.errors import CheckFailedError


@click.command("deltas", epilog=options.example("deltas", "deltas --out runs/deltas"))
@options.stacked(options.OPTIONAL_OUT, options.AS_JSON)
def command(out: Path | None, as_json: bool) -> None:
    """What each optional factor of recall does to a ranking.

    Each is switched off and on over a small constructed history, with no model. These are not accuracies.
    It exits 1 if a factor does not do what it is specified to do.
    """
    from crossjudge.bench.cli.terminal import show_folder

    manifest = show_folder(lambda _: bench.measure_deltas(out), as_json, out)
    if failed := [claim for claim, delta in manifest.deltas.items() if not delta.shown]:
        raise CheckFailedError(f"not as specified: {', '.join(failed)}.")
