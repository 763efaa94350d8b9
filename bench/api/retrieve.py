"""`retrieve`: a dataset down the one path, as far as the hits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from crossjudge.bench.api.run import Result, run_one_system
from crossjudge.bench.datasets.in_memory import DatasetSource
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.spec.commands import RETRIEVE
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.repeats import Variation


@overload
def retrieve(
    dataset: DatasetSource, out: str | Path, *, vary: str | Mapping[str, Sequence[Any]], **options: Any
) -> Variation: ...
@overload
def retrieve(dataset: DatasetSource, out: str | Path, *, repeats: int, **options: Any) -> Comparison: ...
@overload
def retrieve(
    dataset: DatasetSource, out: str | Path, *, progress: Watcher | None = None, **options: Any
) -> Manifest: ...
def retrieve(
    dataset: DatasetSource, out: str | Path, *, progress: Watcher | None = None, **options: Any
) -> Result:
    """Scores retrieval alone: no reader and no judge is called."""
    return run_one_system(RETRIEVE, dataset, Path(out), options, progress)
