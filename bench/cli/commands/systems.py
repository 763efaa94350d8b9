"""crossjudge systems"""

from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, example, subcommand
from crossjudge.manifests.errors import CheckFailedError


@subcommand("list", "systems list")
def list_them(output: Output) -> None:
    """Each system: whether it is installed, what it needs and supports."""
    from crossjudge.bench.reports.systems import systems_blocks

    found = bench.list_systems()
    output.show(found, *systems_blocks(found))


@subcommand("install", "systems install mem0")
@click.argument("name")
@click.option("--again", is_flag=True, help="Build it afresh, even if it is there.")
@click.option("--no-downloads", is_flag=True, help="Packages only: fetch none of its recommended models.")
def install(output: Output, name: str, again: bool, no_downloads: bool) -> None:
    """Build a system's own pinned environment.

    It goes into your data folder, or into the one that CROSSJUDGE_SYSTEMS_DIR names.
    """
    from crossjudge.bench.reports.systems import installation_blocks

    done = bench.install_system(name, again=again, downloads=not no_downloads, progress=output.note)
    output.show(done, *installation_blocks(done))


@subcommand(
    "check",
    "systems check my_memory.py:MyMemory",
    "systems check mem0 --system-model openai/MODEL --system-embedder openai/EMBEDDER --max-cost 1",
)
@click.argument("name")
@click.option(
    "--scripted",
    is_flag=True,
    help="The system's model is a scripted stand-in, so what needs a real one is not measured.",
)
@click.option(
    "--wait",
    type=click.FloatRange(0, 86_400),
    default=10,
    metavar="SECONDS",
    help="How long a missing fact is given to turn up late.  [default: 10]",
)
@click.option("--reader", type=click.Choice(["system"]), help="Check its `answer` in place of its `search`.")
@options.stacked(options.SYSTEM_OPTIONS, options.SPENDING, options.CONFIG)
def check(output: Output, name: str, **settings: Any) -> None:
    """Test that a system keeps the Memory contract.

    NAME is anything that --system takes. It exits 1 if a line fails.
    """
    from crossjudge.bench.reports.systems import conformance_blocks

    result = bench.check_system(name, **settings)
    output.show(result, *conformance_blocks(result))
    if result.failed:
        raise CheckFailedError(f"{result.system.name} did not pass: {', '.join(result.failed)}.")


@click.group(
    "systems",
    commands=[list_them, install, check],
    epilog=example("systems list", "systems install mem0", "systems check bm25"),
)
def command() -> None:
    """List, install and check memory systems."""
