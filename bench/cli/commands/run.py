"""crossjudge run"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand
from crossjudge.manifests.errors import IncompleteError


@subcommand(
    "run",
    "run longmemeval_s.json --out runs/mine --system my_memory.py:MyMemory \\\n"
    "    --reader openai/READER --judge openai/JUDGE --judge anthropic/JUDGE --max-cost 20",
    "run locomo10.json --out runs/both --system recall --system bm25",
)
@click.argument("dataset", type=options.PATH)
@options.stacked(options.OUT, options.HITS_FROM, options.JUDGED_RUN, options.SEVERAL)
def command(output: Output, dataset: Path, out: Path, **settings: Any) -> None:
    """The judged run; the same command again resumes it.

    With no --reader and no --judge it is keyless, and nothing is spent. With --system given several times,
    they advance together, each in its own subfolder, --max-cost caps their total, and they are compared.
    """
    run_and_show(output, dataset, out, settings, judged=True)


def run_and_show(output: Output, dataset: Path, out: Path, settings: dict[str, Any], judged: bool) -> None:
    """One run, or several and what they come to."""
    from crossjudge.bench.reports.comparison import comparison_blocks
    from crossjudge.bench.reports.repeats import variation_blocks
    from crossjudge.bench.spec.commands import systems_named
    from crossjudge.manifests.schemas.comparison import Comparison
    from crossjudge.manifests.schemas.repeats import Variation

    result: Any
    if len(systems_named(settings)) > 1:
        try:
            result = bench.head_to_head(dataset, out, judged=judged, progress=output.progress, **settings)
        except IncompleteError as error:
            if error.comparison:
                # After SIGHUP there may be no terminal left.
                with suppress(OSError):
                    output.show(error.comparison, *comparison_blocks(error.comparison, [out]))
            raise
    else:
        result = (bench.run if judged else bench.retrieve)(dataset, out, progress=output.progress, **settings)
    if isinstance(result, Comparison):
        output.show(result, *comparison_blocks(result, [out]))
    elif isinstance(result, Variation):
        output.show(result, *variation_blocks(result, out))
    else:
        output.show(result, folder=out)
