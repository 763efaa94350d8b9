"""crossjudge systems"""

import click

from crossjudge.bench.cli import options
from crossjudge.bench.cli.check import check


@click.group("systems", epilog=options.example("systems list", "systems install mem0", "systems check bm25"))
def command() -> None:
    """List, install and check memory systems."""


@command.command("list", epilog=options.example("systems list"))
@options.AS_JSON
def list_them(as_json: bool) -> None:
    """Each system: whether it is installed, what it needs and supports."""
    from crossjudge.bench.api.systems import list_systems
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.cli.views.systems import show_systems

    show(lambda _: list_systems(), as_json, show_systems)


@command.command("install", epilog=options.example("systems install mem0"))
@click.argument("name")
@click.option("--again", is_flag=True, help="Build it afresh, even if it is there.")
@click.option("--no-downloads", is_flag=True, help="Packages only: fetch none of its recommended models.")
@options.AS_JSON
def install(name: str, again: bool, no_downloads: bool, as_json: bool) -> None:
    """Build a system's own pinned environment.

    It goes into your data folder, or into the one that CROSSJUDGE_SYSTEMS_DIR names.
    """
    from crossjudge.bench.api.systems import install_system
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.cli.views.systems import show_installation, show_step

    show(
        lambda _: install_system(name, again=again, downloads=not no_downloads, progress=show_step),
        as_json,
        show_installation,
    )


command.add_command(check)
