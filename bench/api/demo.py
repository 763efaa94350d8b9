"""`demo`: a whole run on the sample that ships."""

import tempfile
from pathlib import Path
from typing import Any

from crossjudge.bench.api.run import run
from crossjudge.bench.datasets.dataset import SAMPLE
from crossjudge.bench.engine.progress import Watcher
from crossjudge.manifests.schemas.manifest import Manifest


def demo(out: str | Path | None = None, *, progress: Watcher | None = None, **options: Any) -> Manifest:
    """With no `out`, its files are not kept."""
    with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
        return run(SAMPLE, out or scratch, progress=progress, **options)
