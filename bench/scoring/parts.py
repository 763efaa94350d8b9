"""A run's figures on some of its histories, as if it had been given no others."""

from collections.abc import Collection, Iterable, Sequence

from crossjudge.bench.scoring.run import score_run
from crossjudge.manifests.schemas.events import Event, Ingested, Opened
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.records import Listing, Record
from crossjudge.manifests.schemas.spec import DatasetInfo, HistorySize


def dataset_of_part(
    whole: DatasetInfo, questions: Collection[Listing], events: Iterable[object]
) -> DatasetInfo:
    """Describes these questions alone. Their histories' size is known only if each has been ingested."""
    ingested = {event.history: event.size for event in events if isinstance(event, Ingested)}
    histories = {question.history for question in questions}
    sizes = [*filter(None, map(ingested.get, histories))]
    size = HistorySize.total(sizes) if len(sizes) == len(histories) else None
    return whole.model_copy(update={"questions": len(questions), "size": size})


def score_part(records: Sequence[Record], events: Sequence[Event], is_unfinished: bool) -> Manifest:
    """Scores some whole histories' records. Calls that served another history are left out."""
    opened, *later = events
    assert isinstance(opened, Opened)
    questions = {None, *(record.id for record in records)}
    histories = {None, *(record.history for record in records)}
    own = [
        event
        for event in later
        if getattr(event, "question", None) in questions and getattr(event, "history", None) in histories
    ]
    dataset = dataset_of_part(opened.spec.dataset, records, own).model_copy(update={"stopped_early": None})
    spec = opened.spec.model_copy(update={"dataset": dataset, "contest": None})
    return score_run(
        records, [opened.model_copy(update={"spec": spec}), *own], {}, is_unfinished=is_unfinished
    )
