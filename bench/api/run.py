"""`run`, `retrieve` and `demo`: a dataset down the one path."""

import tempfile
from pathlib import Path
from typing import Any

from crossjudge.bench.datasets.dataset import SAMPLE, load_dataset
from crossjudge.bench.engine.driver import carry_out
from crossjudge.bench.engine.jobs import dataset_job
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.engine.tasks import wait_for
from crossjudge.bench.reports.run_report import write_report
from crossjudge.bench.results.baseline import measure_window
from crossjudge.bench.settings import Settings
from crossjudge.manifests.schemas.manifest import Manifest


def run(dataset: str | Path, out: str | Path, *, progress: Watcher | None = None, **options: Any) -> Manifest:
    """The judged run. `options` are the command's flags, as in `judges=[...]` and `top_k=50`.

    If it stops early it raises IncompleteError, and the same call resumes it.
    """
    return _carry_out(dataset, out, Settings.of(options), progress, judged=True)


def retrieve(
    dataset: str | Path, out: str | Path, *, progress: Watcher | None = None, **options: Any
) -> Manifest:
    """Retrieval scores alone: no reader and no judge is called."""
    return _carry_out(dataset, out, Settings.of(options), progress, judged=False)


def demo(out: str | Path | None = None, *, progress: Watcher | None = None, **options: Any) -> Manifest:
    """A whole run on the sample that ships. With no `out`, its files are not kept."""
    with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
        return run(SAMPLE, out or scratch, progress=progress, **options)


def _carry_out(
    dataset: str | Path, out: str | Path, settings: Settings, progress: Watcher | None, judged: bool
) -> Manifest:
    loaded = load_dataset(dataset, settings.sampling)

    async def work() -> Manifest:
        manifest = await carry_out(await dataset_job(loaded, settings, judged), Path(out), progress)
        await measure_window(loaded, settings, manifest, Path(out))
        if manifest.measures:
            write_report(Path(out), manifest)
        return manifest

    return wait_for(work())
