"""`run` with several systems: each into its own subfolder, under one cap, and then their comparison."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossjudge.bench.api.compare import compare
from crossjudge.bench.comparison.citations import read_citations
from crossjudge.bench.datasets.dataset import Dataset, load_dataset
from crossjudge.bench.engine.driver import Job, carry_out
from crossjudge.bench.engine.jobs import dataset_job
from crossjudge.bench.engine.ledger.resume import open_ledger
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.engine.specification import check_ready
from crossjudge.bench.engine.tasks import wait_for
from crossjudge.bench.results.folders import runs_within
from crossjudge.bench.settings import Settings, merged_options
from crossjudge.manifests.errors import BadInputError, IncompleteError
from crossjudge.manifests.folder import JOURNAL, claim, contents, occupied
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.schemas.manifest import Manifest

_LONGEST_NAME = 80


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
    wait_for(_run_all(loaded, Path(out), dict(zip(folders, each, strict=True)), judged, progress))
    return compare(folders, citations=citations)


def systems_named(options: Mapping[str, Any]) -> Sequence[Any]:
    """By the flags, or else by the config."""
    named = merged_options(options).get("system", ())
    return named if isinstance(named, list | tuple) else [named]


async def _run_all(
    dataset: Dataset, out: Path, wanted: Mapping[Path, Settings], judged: bool, progress: Watcher | None
) -> None:
    jobs = {folder: await dataset_job(dataset, settings, judged) for folder, settings in wanted.items()}
    for job in jobs.values():
        check_ready(job.spec.settings, job.backends)
    if (out / JOURNAL).exists():
        raise occupied(out)
    with claim(out, marks=[run.name for run in runs_within(out)]):
        spent = {folder: _spent_so_far(job, folder) for folder, job in jobs.items()}
        for folder, job in jobs.items():
            by_others = sum(amount for other, amount in spent.items() if other != folder)
            usage = (await _run_one(job, folder, by_others, progress)).usage
            # A cost is unknown only where there is no cap to hold.
            spent[folder] = (0 if isinstance(usage.spent, str) else usage.spent) + usage.unconfirmed


def _spent_so_far(job: Job, folder: Path) -> float:
    """From the journal, which a killed run's manifest lags. This also refuses a folder of another run."""
    if not contents(folder):
        return 0
    with open_ledger(folder, job.spec.protocol, job.spec.settings, len(job.audited)) as ledger:
        return ledger.cap.spent + ledger.cap.unconfirmed


async def _run_one(job: Job, folder: Path, by_others: float, progress: Watcher | None) -> Manifest:
    settings, share = job.spec.settings, ""
    if (cap := settings.max_cost) is not None:
        left = settings.model_copy(update={"max_cost": max(cap - by_others, 0)})
        job = replace(job, spec=replace(job.spec, settings=left))
        share = f" The other systems have used ${by_others:.4f} of --max-cost {cap:g}." if by_others else ""
    watch: Watcher | None = None
    if progress:
        watch = lambda now: progress(now._replace(phase=f"{folder.name}: {now.phase}"))  # noqa: E731
    try:
        return await carry_out(job, folder, watch)
    except IncompleteError as error:
        raise IncompleteError(f"{folder}: {error}{share}") from None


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
