"""Making a Job of a dataset and the operator's settings."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossjudge.adapters.models.backend import BUILTIN, Backend
from crossjudge.adapters.tokens import ENCODING
from crossjudge.bench.datasets.dataset import Dataset
from crossjudge.bench.datasets.errata import read_errata
from crossjudge.bench.datasets.key import AnswerKey
from crossjudge.bench.engine.audit import audit_set, model_judges
from crossjudge.bench.engine.driver import Job
from crossjudge.bench.engine.specification import (
    Specification,
    check_models,
    describe_system,
    load_templates,
    model_info,
    open_backends,
    system_models,
)
from crossjudge.bench.results.questions import stored_rows
from crossjudge.bench.results.run import HARNESS_VERSION
from crossjudge.bench.results.verification import differences, verified_run
from crossjudge.bench.settings import KEYLESS_JUDGES, Settings
from crossjudge.judges.audit.probes import Probe, shipped_probes
from crossjudge.judges.templates import Templates
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import MANIFEST, TRANSCRIPTS, file_sha256
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Found
from crossjudge.manifests.schemas.protocol import Budgets, Origin, Protocol, VerdictSource
from crossjudge.manifests.schemas.records import Record, Transcript

log = logging.getLogger("crossjudge")


async def dataset_job(dataset: Dataset, settings: Settings, judged: bool) -> Job:
    """Without `judged`, the job scores retrieval alone."""
    protocol = Protocol(
        harness_version=HARNESS_VERSION,
        verdict_source=VerdictSource.JUDGED if judged else None,
        dataset=dataset.info,
        budgets=Budgets(
            top_k=settings.top_k,
            context_tokens=settings.context_tokens,
            tokenizer=ENCODING,
            system_timeout=settings.system_timeout,
        ),
        seed=settings.seed,
    )
    job = Job(
        Specification(settings, protocol, load_templates(None), ()), {}, dataset.questions, dataset.cases
    )
    if judged:
        check_models(settings.reader, settings.judges)
    if judged and settings.errata:
        job = changed(job, errata=read_errata(settings.errata, AnswerKey.of(dataset)))
    if settings.hits_from:
        job = _with_hits_from(job, settings.hits_from)
    else:
        job = _calling(job, system_models(settings))
        job = changed(job, system=await describe_system(settings, job.backends))
    if judged:
        job = _calling(job, [settings.reader])
        job = with_judges(changed(job, reader=model_info(settings.reader, job.backends)))
    return job


def with_judges(job: Job, probes: Sequence[Probe] | None = None) -> Job:
    """The job with its judges and prompts. Model judges are audited; with `probes` given, all are."""
    settings = job.spec.settings
    judges = settings.judges or KEYLESS_JUDGES
    audited = judges if probes else [] if settings.no_audit else model_judges(judges)
    probes = (probes or shipped_probes()) if audited else ()
    if len(judges) == 1 and job.questions:
        log.warning("With one judge no cell can be stable. Give --judge twice.")
    templates = load_templates(settings.prompts)
    job = _calling(job, judges)
    job = replace(job, spec=replace(job.spec, templates=templates), probes=probes, audited=audited)
    return changed(
        job,
        judges=tuple(model_info(judge, job.backends) for judge in judges),
        prompts=Templates(templates).described(),
        audit_set=audit_set(probes) if probes else None,
    )


def changed(job: Job, **protocol: Any) -> Job:
    return replace(job, spec=replace(job.spec, protocol=job.spec.protocol.model_copy(update=protocol)))


def run_rows(folder: Path) -> Iterator[tuple[Record, Transcript]]:
    """A run's questions that have been searched for, each with its transcript."""
    if not (folder / TRANSCRIPTS).is_file():
        raise BadInputError(folder, f"it has no {TRANSCRIPTS}", "Give the folder that the run itself wrote.")
    return ((record, transcript) for record, transcript in stored_rows(folder) if transcript)


def as_found(record: Record, transcript: Transcript) -> Found:
    """A finished question, taken back to the moment after its search."""
    searched = {"failure": None} if record.retrieval else {}
    seconds = {stage: time for stage, time in record.seconds.items() if stage is Stage.SEARCH}
    unjudged = {
        "pending": False,
        "verdicts": {},
        "dropped": None,
        "f1": None,
        "declined": None,
        "tokens": {},
        "seconds": seconds,
    }
    unread: dict[str, Any] = {
        "answer": None,
        "replies": {},
        "error": None if record.retrieval else transcript.error,
    }
    return Found(
        record=record.model_copy(update=searched | unjudged), transcript=transcript.model_copy(update=unread)
    )


def _calling(job: Job, names: Sequence[str]) -> Job:
    new = [name for name in names if not name.startswith(BUILTIN) and name not in job.backends]
    backends: Mapping[str, Backend] = {**job.backends, **open_backends(job.spec.settings, new)}
    return replace(job, backends=backends, spec=replace(job.spec, callable=tuple(backends)))


def _with_hits_from(job: Job, folder: Path) -> Job:
    earlier, protocol, place = verified_run(folder), job.spec.protocol, f"--hits-from {folder}"
    shared = {"dataset": True, "budgets": {"top_k", "context_tokens", "tokenizer"}}
    theirs, ours = (each.model_dump(mode="json", include=shared) for each in (earlier, protocol))  # type: ignore[arg-type]
    for where, before, now in differences(theirs, ours):
        raise BadInputError(
            place, f"{where} was {before} and is now {now}", "Give that run's dataset, sample and budgets."
        )
    if sum(1 for _ in run_rows(folder)) < len(job.questions):
        raise BadInputError(place, "that run has not searched for every question", "Resume it first.")
    named = job.spec.settings.system
    if (
        named
        and earlier.system
        and named not in job.spec.settings.systems
        and Path(named).name != earlier.system.name
    ):
        raise BadInputError(place, f"its system is {earlier.system.name}, not {named}", "Leave out --system.")
    origin = Origin(reused="hits", format="run", sha256=file_sha256(folder / MANIFEST))
    job = changed(job, system=earlier.system, budgets=earlier.budgets, origin=origin)
    return replace(job, given=lambda: ([as_found(*row)] for row in run_rows(folder)))
