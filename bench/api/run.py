"""`run`: a dataset down the one path, with one system or with several."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from crossjudge.bench.api.compare import compare
from crossjudge.bench.comparison.citations import read_citations
from crossjudge.bench.datasets.dataset import load_dataset
from crossjudge.bench.engine.jobs import dataset_job
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.engine.series import Series
from crossjudge.bench.engine.specification import check_ready
from crossjudge.bench.engine.tasks import wait_for
from crossjudge.bench.reports.run_report import write_report
from crossjudge.bench.results.folders import Kind, claim
from crossjudge.bench.settings import Settings, merged_options
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import contents
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.schemas.manifest import Manifest

_LONGEST_NAME = 80


def run(dataset: str | Path, out: str | Path, *, progress: Watcher | None = None, **options: Any) -> Manifest:
    """The judged run. `options` are the command's flags, as in `judges=[...]` and `top_k=50`.

    If it stops early it raises IncompleteError, and the same call resumes it.
    """
    return run_one(dataset, Path(out), Settings.of(options), progress, judged=True)


def run_one(
    dataset: str | Path, out: Path, settings: Settings, progress: Watcher | None, judged: bool
) -> Manifest:
    loaded = load_dataset(dataset, settings.sampling)

    async def work() -> Manifest:
        job = await dataset_job(loaded, settings, judged)
        return await Series(progress, write_report).run_with_baseline(job, loaded, out)

    return wait_for(work())


def head_to_head(
    dataset: str | Path,
    out: str | Path,
    *,
    judged: bool = True,
    citations: str | Path | None = None,
    progress: Watcher | None = None,
    **options: Any,
) -> Comparison:
    """Runs each of `system=[...]` as `run` would, or without `judged` as `retrieve` would, and compares them.

    `max_cost` caps their total. If it stops early it raises IncompleteError, and the same call resumes it.
    """
    each = [Settings.of({**options, "system": system}) for system in systems_named(options)]
    systems = [str(settings.system) for settings in each]
    if len(each) < 2:
        raise BadInputError("--system", "a head-to-head needs two systems or more", "Give it once for each.")
    if repeated := [system for system in systems if systems.count(system) > 1]:
        remedy = "To try it with other options, give each a name under [systems] in the config."
        raise BadInputError(f"--system {repeated[0]}", "it is given twice", remedy)
    if each[0].hits_from:
        raise BadInputError("--hits-from", "it holds the hits of one system", "Give one --system, or none.")
    if citations:
        read_citations(citations)
    folders = [Path(out, name) for name in _folder_names(systems)]
    loaded = load_dataset(dataset, each[0].sampling)

    async def work() -> None:
        jobs = {
            folder: await dataset_job(loaded, one, judged) for folder, one in zip(folders, each, strict=True)
        }
        for job in jobs.values():
            check_ready(job.spec.settings, job.backends)
        with claim(Path(out), Kind.RUNS):
            series = Series(progress, write_report, folders, "systems")
            for folder in filter(contents, folders):
                # A folder of another run is refused before any system is paid for.
                series.check(jobs[folder], folder)
            for folder, job in jobs.items():
                await series.run_with_baseline(job, loaded, folder, folder.name)

    wait_for(work())
    return compare(folders, citations=citations)


def systems_named(options: Mapping[str, Any]) -> Sequence[Any]:
    """By the flags, or else by the config."""
    named = merged_options(options).get("system", ())
    return named if isinstance(named, list | tuple) else [named]


def _folder_names(systems: Sequence[str]) -> list[str]:
    """A system's name, or its class's. They differ on a disk that ignores letter case too."""
    names: list[str] = []
    for system in systems:
        name = stem = (
            re.sub(r"[^\w.+-]+", "-", system.rpartition(":")[2]).strip(".-")[:_LONGEST_NAME] or "system"
        )
        number = 1
        while name.casefold() in map(str.casefold, names):
            number += 1
            name = f"{stem}-{number}"
        names.append(name)
    return names
