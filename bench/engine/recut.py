"""A run at a smaller budget, from the hits that a larger one kept."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from crossjudge.adapters.protocol import Hit
from crossjudge.bench.engine.context import Contexts
from crossjudge.bench.engine.ledger.index import JournalIndex
from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.bench.results.folders import FolderKind, claim
from crossjudge.bench.results.records import searched
from crossjudge.bench.spec.job import EarlierRun, Job
from crossjudge.bench.spec.resolve import CutHits, RunRequest, resolve_run
from crossjudge.bench.spec.system import chosen_system, version_of
from crossjudge.manifests.folder import JOURNAL, RECORDS, file_sha256
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Entry, Found, first_of, question_subject
from crossjudge.manifests.schemas.spec import Origin, RunSpec


async def resolve_smaller_budget(
    request: RunRequest, folder: Path, larger: Mapping[str, Path], earlier: EarlierRun | None
) -> Job:
    """Returns a job that cuts the hits of one of the `larger` runs, if they hold for it, or else searches.

    `larger` has their folders by their budgets. A folder that was begun goes on as it began.
    """
    origin = None
    if (folder / JOURNAL).exists():
        with _index_of(folder, request) as index:
            if index.spec and index.has_results:
                origin = index.spec.origin if _has_todays_system(index.spec, request) else None
                larger = {
                    budget: each for budget, each in larger.items() if origin and budget == origin.cut_from
                }
    for budget, source in larger.items():
        if (source / RECORDS).exists() and _has_every_hit(source, request):
            # A begun run keeps its origin, though the larger one may have been graded afresh since.
            origin = origin or Origin(
                reused="hits", format="run", sha256=file_sha256(source / RECORDS), cut_from=budget
            )
            return await resolve_run(
                replace(request, cut=CutHits(origin, partial(_cut, request, source))), earlier
            )
    return await resolve_run(request, earlier)


def _has_todays_system(spec: RunSpec, request: RunRequest) -> bool:
    if not (spec.system and request.system):
        return False
    adapter = str(chosen_system(request.settings)[0].adapter_version)
    today = version_of(request.system, request.settings), adapter
    return (spec.system.version, spec.system.adapter_version) == today


@contextmanager
def _index_of(folder: Path, request: RunRequest) -> Iterator[JournalIndex]:
    with (
        claim(folder, FolderKind.RUN, journal=True),
        closing(LocalLedger(folder / JOURNAL, request.settings)) as ledger,
    ):
        yield ledger.index


def _found(index: JournalIndex, question: str) -> Found | None:
    return first_of(Found, index.entries(question_subject(question)))


def _has_every_hit(source: Path, request: RunRequest) -> bool:
    """A failure could be the larger budget's doing, so it is not handed down."""
    with _index_of(source, request) as index:
        return all(
            (found := _found(index, each)) and found.hits is not None for each in request.dataset.questions
        )


def _cut(request: RunRequest, source: Path) -> Iterator[list[Entry]]:
    """Yields each question with the larger run's hits, under this run's budgets."""
    with _index_of(source, request) as index:
        assert index.spec is not None and index.spec.system is not None
        budgets = None if index.spec.system.control else request.budgets
        for case in request.dataset.cases():
            contexts = Contexts(case, budgets, trusted=True)
            for question in case.questions:
                found = _found(index, question.id)
                assert found and found.hits is not None
                hits, record = [Hit(**dict(hit)) for hit in found.hits], found.record
                retrieval, context = contexts.build(hits, question.evidence)
                retrieval = retrieval.model_copy(
                    update={"redacted": record.retrieval and record.retrieval.redacted}
                )
                seconds = record.seconds.get(Stage.SEARCH)
                yield [searched(case, question, retrieval, context, seconds, affected=bool(record.affected))]
