"""crossjudge probe"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.manifests.errors import CheckFailedError

if TYPE_CHECKING:
    from crossjudge.bench.engine.progress import Watcher
    from crossjudge.bench.scoring.probes.manifest import Scored

_ERASURE = "probe erasure --system vault --allow-erase --out runs/erasure"
_PORTABILITY = "probe portability --system vault --out runs/portability"
_SCORE = "probe score example:erasure-flags-only"
_STRICT = click.option("--strict", is_flag=True, help="Exit 1 unless erasure is clean, or P1 to P4 all pass.")
_PROBE = options.stacked(
    options.OUT, _STRICT, options.SPENDING, options.CONFLICT, options.CONFIG, options.AS_JSON
)


@click.group("probe", epilog=options.example(_ERASURE, _PORTABILITY, _SCORE))
def command() -> None:
    """Is a memory really erased? Can it be handed over and taken back?"""


@command.command(epilog=options.example(_ERASURE))
@options.SYSTEM
@click.option("--allow-erase", is_flag=True, help="Let the probe erase. Without it nothing is touched.")
@click.option("--namespace", metavar="NAME", help="Work in this one, if it is empty.  [default: a fresh one]")
@click.option("--store", type=options.FOLDER, metavar="DIR", help="The folder that holds that namespace.")
@click.option("--clear", multiple=True, metavar="ID...", help="Items in that namespace to destroy first.")
@click.option("--scan", multiple=True, type=options.PATH, help="Scan these files too, such as a server's.")
@click.option("--attester", metavar="NAME", help="Who vouches that they are the system's files.")
@click.argument("more", nargs=-1, metavar="")
@_PROBE
def erasure(
    out: Path, clear: tuple[str, ...], more: tuple[str, ...], strict: bool, as_json: bool, **settings: Any
) -> None:
    """Store five canaries, erase three, and look for all of them.

    It looks by search, by id, from a cold process and in the system's files, before and after.
    """
    if more and not clear:
        raise click.UsageError(f"Got unexpected extra argument ({more[0]}).")
    _show(
        lambda progress: bench.probe_erasure(out, clear=clear + more, progress=progress, **settings),
        out,
        strict,
        as_json,
    )


@command.command(epilog=options.example(_PORTABILITY))
@options.SYSTEM
@click.option(
    "--recipient-option",
    "recipient_options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=options.as_pairs,
    help="In place of an --option, for the second identity.",
)
@_PROBE
def portability(out: Path, strict: bool, as_json: bool, **settings: Any) -> None:
    """Hand a memory to a second identity, take it back, and export it."""
    _show(lambda progress: bench.probe_portability(out, progress=progress, **settings), out, strict, as_json)


@command.command(epilog=options.example("probe score record.json", _SCORE))
@click.argument("record")
@options.stacked(options.OPTIONAL_OUT, _STRICT, options.AS_JSON)
def score(record: str, out: Path | None, strict: bool, as_json: bool) -> None:
    """Score anyone's record of either probe, offline.

    RECORD is a file, a probe's folder, or example:NAME for one that ships.
    """
    _show(lambda _: bench.probe_score(record, out), out, strict, as_json)


def _show(work: "Callable[[Watcher], Scored]", out: Path | None, strict: bool, as_json: bool) -> None:
    from crossjudge.bench.cli.terminal import show_folder
    from crossjudge.bench.results.folders import Kind, kind_of

    manifest: Any = show_folder(work, as_json, out)
    if not strict:
        return
    if kind_of(manifest) is Kind.ERASURE:
        if manifest.outcome != "clean":
            raise CheckFailedError(f"the outcome is {manifest.outcome}, not clean.")
    elif short := [
        f"{name}: {each.status}" for name, each in manifest.results.items() if each.status != "pass"
    ]:
        raise CheckFailedError(f"{', '.join(short)}.")
