"""crossjudge systems"""

from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.manifests.errors import CheckFailedError


@click.group("systems", epilog=options.example("systems list", "systems install mem0", "systems check bm25"))
def command() -> None:
    """List, install and check memory systems."""


@command.command("list", epilog=options.example("systems list"))
@options.AS_JSON
def list_them(as_json: bool) -> None:
    """Each system: whether it is installed, what it needs and supports."""
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.reports.systems import systems_blocks

    show(lambda _: bench.list_systems(), as_json, systems_blocks)


@command.command("install", epilog=options.example("systems install mem0"))
@click.argument("name")
@click.option("--again", is_flag=True, help="Build it afresh, even if it is there.")
@click.option("--no-downloads", is_flag=True, help="Packages only: fetch none of its recommended models.")
@options.AS_JSON
def install(name: str, again: bool, no_downloads: bool, as_json: bool) -> None:
    """Build a system's own pinned environment.

    It goes into your data folder, or into the one that CROSSJUDGE_SYSTEMS_DIR names.
    """
    from crossjudge.bench.cli.terminal import note, show
    from crossjudge.bench.reports.systems import installation_blocks

    show(
        lambda _: bench.install_system(name, again=again, downloads=not no_downloads, progress=note),
        as_json,
        installation_blocks,
    )


@command.command(
    "check",
    epilog=options.example(
        "systems check my_memory.py:MyMemory",
        "systems check mem0 --system-model openai/MODEL --system-embedder openai/EMBEDDER --max-cost 1",
    ),
)
@click.argument("name")
@click.option(
    "--scripted", is_flag=True, help="Its model is a script: what needs a model's judgement is not measured."
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    default=10,
    metavar="SECONDS",
    help="How long a missing fact is given to turn up late.  [default: 10]",
)
@options.stacked(options.SYSTEM_OPTIONS, options.SPENDING, options.CONFIG, options.AS_JSON)
def check(name: str, as_json: bool, **settings: Any) -> None:
    """Test that a system keeps the Memory contract.

    NAME is anything that --system takes. It exits 1 if a line fails.
    """
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.reports.systems import conformance_blocks

    result = show(lambda _: bench.check_system(name, **settings), as_json, conformance_blocks)
    if result.failed:
        raise CheckFailedError(f"{result.system.name} did not pass: {', '.join(result.failed)}.")
