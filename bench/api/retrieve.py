"""`retrieve`: a dataset down the one path, as far as the hits."""

from pathlib import Path
from typing import Any

from crossjudge.bench.api.run import run_one
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.settings import Settings
from crossjudge.manifests.schemas.manifest import Manifest


def retrieve(
    dataset: str | Path, out: str | Path, *, progress: Watcher | None = None, **options: Any
) -> Manifest:
    """Retrieval scores alone: no reader and no judge is called."""
    return run_one(dataset, Path(out), Settings.of(options), progress, judged=False)
