"""crossjudge gate"""

from pathlib import Path

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.manifests.errors import CheckFailedError


@click.command("gate", epilog=options.example("gate", "gate verdicts.csv --strict"))
@click.argument("verdicts", type=options.PATH, required=False)
@click.option("--strict", is_flag=True, help="Exit 1 unless every cell is stable.")
@options.stacked(options.OPTIONAL_OUT, options.CONFLICT, options.AS_JSON)
def command(
    verdicts: Path | None, strict: bool, out: Path | None, conflict_of_interest: str | None, as_json: bool
) -> None:
    """The spread gate, on injected verdicts.

    VERDICTS is CSV or JSON Lines with question_id, category, judge and verdict.
    Without it, an example is used.
    """
    from crossjudge.bench.cli.terminal import show_folder
    from crossjudge.bench.reports.cells import named_cells

    manifest = show_folder(
        lambda _: bench.gate(verdicts, out, conflict_of_interest=conflict_of_interest), as_json, out
    )
    assert manifest.results is not None
    if strict and (unstable := [name for name, cell in named_cells(manifest.results) if not cell.stable]):
        raise CheckFailedError(f"not stable: {', '.join(unstable)}.")
