"""`audit`: judges tried on answers known to be right and wrong, with no run."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crossjudge.bench.datasets.dataset import load_dataset
from crossjudge.bench.engine.audit import audit_set
from crossjudge.bench.engine.jobs import Job, with_judges
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.engine.series import Series
from crossjudge.bench.engine.specification import Specification, check_models
from crossjudge.bench.engine.tasks import wait_for
from crossjudge.bench.reports.run_report import write_report
from crossjudge.bench.results.run import HARNESS_VERSION
from crossjudge.bench.settings import Settings
from crossjudge.judges.audit.probes import Probe, criteria_probes, derived_probes, shipped_probes
from crossjudge.judges.item import Item
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.protocol import DatasetInfo, Protocol

DERIVED_PROBES = 200


def audit(
    dataset: str | Path | None = None,
    out: str | Path | None = None,
    *,
    progress: Watcher | None = None,
    **options: Any,
) -> Manifest:
    """Tries `judges=[...]`; the result is the manifest's `audit`. A `dataset` adds probes from its golds."""
    settings = Settings.of(options)
    if not settings.judges:
        raise BadInputError(
            "--judge", "no judge is named", "Give the model to try, as in --judge builtin/facts."
        )
    check_models(None, settings.judges)
    probes: Sequence[Probe] = shipped_probes()
    info = DatasetInfo(format="audit", sha256=audit_set(probes).sha256, questions=0, available=0)
    if dataset:
        loaded = load_dataset(dataset, settings.sampling)
        asked = (q for case in loaded.cases() for q in case.questions if not (q.criteria or q.options))
        golds = (Item(q.text, q.gold, "", q.rubric) for q in asked)
        if any(each.criteria for each in loaded.questions.values()):
            probes = (*probes, *criteria_probes())
        probes = (*probes, *derived_probes(golds, DERIVED_PROBES, settings.seed))
        info = loaded.info.model_copy(update={"questions": 0})
    protocol = Protocol(
        harness_version=HARNESS_VERSION, verdict_source=None, dataset=info, seed=settings.seed
    )
    job = with_judges(Job(Specification(settings, protocol), {}, lambda: iter(())), probes)
    with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
        return wait_for(Series(progress, write_report).run(job, Path(out or scratch)))
