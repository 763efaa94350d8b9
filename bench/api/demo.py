"""`demo`: a whole run on the sample that ships."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from crossjudge.bench.api.run import run_one
from crossjudge.bench.datasets.dataset import SAMPLE
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.settings import Settings
from crossjudge.manifests.folder import JOURNAL, file_sha256
from crossjudge.manifests.schemas.manifest import Manifest


def demo(out: str | Path | None = None, *, progress: Watcher | None = None, **options: Any) -> Manifest:
    """With no `out`, its files are not kept."""
    with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
        folder = Path(out or scratch)
        return run_one(_sample_for(folder), folder, Settings.of(options), progress, judged=True)


def _sample_for(folder: Path) -> Path:
    """A demo that was begun on the first release's sample goes on with that."""
    first = SAMPLE.with_name("demo-format-1.json")
    with suppress(OSError), (folder / JOURNAL).open("rb") as journal:
        return first if file_sha256(first).encode() in journal.readline() else SAMPLE
    return SAMPLE
