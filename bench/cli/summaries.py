"""A result as a notebook or a Python prompt shows it: the first lines of what its command prints."""

import io
from collections.abc import Callable, Iterable
from typing import Any

from rich.console import Console

from crossjudge.bench.checks.conformance.result import Conformance
from crossjudge.bench.cli.terminal import draw
from crossjudge.bench.reports.blocks import Block, Hint, Summary
from crossjudge.bench.reports.comparison import comparison_blocks
from crossjudge.bench.reports.markup import render
from crossjudge.bench.reports.plan import plan_blocks
from crossjudge.bench.reports.presenters import present
from crossjudge.bench.reports.repeats import variation_blocks
from crossjudge.bench.reports.rerun import rerun_blocks
from crossjudge.bench.reports.systems import conformance_blocks
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.schemas.plan import Plan
from crossjudge.manifests.schemas.repeats import Variation
from crossjudge.manifests.schemas.rerun import Rerun

# Any other result is a folder's manifest.
_BLOCKS: dict[type, Callable[[Any], Iterable[Block]]] = {
    Comparison: comparison_blocks,
    Conformance: conformance_blocks,
    Plan: plan_blocks,
    Rerun: rerun_blocks,
    Variation: variation_blocks,
}


def summary_of(result: Any, as_html: bool) -> str:
    heading, *rest = (
        block for block in _BLOCKS.get(type(result), present)(result) if not isinstance(block, Hint)
    )
    blocks = [heading, *([block for block in rest if isinstance(block, Summary)] or rest)]
    if as_html:
        return render("fragment.html.j2", blocks)
    text = io.StringIO()
    draw(blocks, console=Console(file=text, force_jupyter=False, force_terminal=False, width=10_000))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
