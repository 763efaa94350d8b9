"""What `run` and `retrieve` share: one system's run, or several systems' and their comparison."""

from pathlib import Path
from typing import Any

from crossjudge import bench
from crossjudge.bench.api.run import systems_named
from crossjudge.bench.cli.terminal import show
from crossjudge.bench.cli.views.comparison import show_comparison
from crossjudge.bench.cli.views.run import show_run


def run_and_show(dataset: Path, out: Path, as_json: bool, settings: dict[str, Any], judged: bool) -> None:
    if len(systems_named(settings)) > 1:
        show(
            lambda progress: bench.head_to_head(dataset, out, judged=judged, progress=progress, **settings),
            as_json,
            lambda comparison: show_comparison(comparison, out),
        )
    else:
        one = bench.run if judged else bench.retrieve
        show(
            lambda progress: one(dataset, out, progress=progress, **settings),
            as_json,
            lambda manifest: show_run(manifest, out),
        )
