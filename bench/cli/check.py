"""crossjudge systems check"""

from typing import Any

import click

from crossjudge.bench.cli import options
from crossjudge.manifests.errors import CheckFailedError


@click.command(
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
    from crossjudge.bench.api.systems import check_system
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.cli.views.conformance import show_conformance

    result = show(lambda _: check_system(name, **settings), as_json, show_conformance)
    if result.failed:
        raise CheckFailedError(f"{result.system.name} did not pass: {', '.join(result.failed)}.")
