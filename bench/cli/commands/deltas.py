"""crossjudge deltas"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from crossjudge.bench.cli import options
from crossjudge.manifests.errors import CheckFailedError

if TYPE_CHECKING:
    from crossjudge.manifests.schemas.deltas import DeltasManifest


@click.command("deltas", epilog=options.example("deltas", "deltas --out runs/deltas"))
@options.stacked(options.OPTIONAL_OUT, options.AS_JSON)
def command(out: Path | None, as_json: bool) -> None:
    """What each optional factor of recall does to a ranking.

    Each is switched off and on over a small constructed history, with no model. These are not accuracies.
    It exits 1 if a factor does not do what it is specified to do.
    """
    from crossjudge.bench.api.deltas import measure_deltas
    from crossjudge.bench.cli.terminal import show

    manifest = show(lambda _: measure_deltas(out), as_json, lambda found: _view(found, out))
    if failed := [claim for claim, delta in manifest.deltas.items() if not delta.shown]:
        raise CheckFailedError(f"not as specified: {', '.join(failed)}.")


def _view(manifest: "DeltasManifest", out: Path | None) -> None:
    from crossjudge.bench.cli.terminal import say, table, text

    def cell(reading: object) -> object:
        return ("yes" if reading else "no") if isinstance(reading, bool) else reading

    rows = [
        [d.factor, d.measure, cell(d.off), cell(d.on), text(cell(d.shown), "green" if d.shown else "red")]
        for d in manifest.deltas.values()
    ]
    table(["Factor", "Mechanical delta", "off", "on", "as specified"], rows, left=(0, 1, 4))
    say(manifest.note)
    if out:
        say(f"Written to {out}. Check it with: crossjudge verify {out}", "dim")
