"""The `window` baseline that a scenario's measures are shown beside: an ordinary run, in a subfolder."""

import logging
from dataclasses import dataclass
from pathlib import Path

from crossjudge.adapters.models.backend import BUILTIN
from crossjudge.bench.datasets.dataset import Dataset
from crossjudge.bench.results.verification import verified_run
from crossjudge.bench.settings import Settings
from crossjudge.manifests.errors import CrossjudgeError
from crossjudge.manifests.folder import MANIFEST
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.measures import Measures

WINDOW = "window"
# Kept apart, so that the first folder stays free for the judged run that the operator may choose to pay for.
_RETRIEVAL_ALONE = "window-retrieval"
_SHARED = ("context_tokens", "top_k", "sample", "per_category", "seed")
_SHARED_JUDGING = ("reader", "judges", "prompts")
log = logging.getLogger("crossjudge")


@dataclass(frozen=True)
class Baseline:
    folder: Path
    measures: Measures
    # Whether its answers had the run's own reader, judges and prompts. If not, only retrieval compares.
    judged_alike: bool


async def measure_window(dataset: Dataset, settings: Settings, manifest: Manifest, folder: Path) -> None:
    """After the run of a scenario in `folder`, measures as much of the baseline as calls no model."""
    from crossjudge.bench.engine.driver import carry_out
    from crossjudge.bench.engine.jobs import dataset_job

    if manifest.measures is None or _is_window(manifest):
        return
    models = [manifest.reader, *manifest.judges]
    judged = all(model is not None and model.name.startswith(BUILTIN) for model in models)
    shared = _SHARED + _SHARED_JUDGING if judged else _SHARED
    own = Settings(system=WINDOW, **{name: getattr(settings, name) for name in shared})
    try:
        job = await dataset_job(dataset, own, judged)
        await carry_out(job, folder / (WINDOW if judged else _RETRIEVAL_ALONE))
    except CrossjudgeError as error:
        log.warning("The window baseline was not measured. %s", error)


def window_beside(folder: Path, manifest: Manifest) -> Baseline | None:
    """The baseline in a run's folder, if it verifies and is of the same questions under the same budgets."""
    for place in (folder / WINDOW, folder / _RETRIEVAL_ALONE):
        if not (place / MANIFEST).is_file():
            continue
        try:
            window = verified_run(place)
        except CrossjudgeError as error:
            log.warning("The window baseline is left out. %s", error)
            continue
        if window.measures and window.complete and _is_window(window) and _asked(window) == _asked(manifest):
            return Baseline(place, window.measures, _judged(window) == _judged(manifest))
        log.warning("%s is left out: it is no finished run of window on these questions and budgets.", place)
    return None


def _is_window(manifest: Manifest) -> bool:
    return manifest.system is not None and manifest.system.name == WINDOW and manifest.system.bundled


def _asked(manifest: Manifest) -> object:
    return manifest.dataset, manifest.budgets and manifest.budgets.model_dump(exclude={"system_timeout"})


def _judged(manifest: Manifest) -> object:
    reader = manifest.reader and (manifest.reader.name, manifest.reader.parameters)
    return reader, {judge.name: judge.parameters for judge in manifest.judges}, manifest.prompts
