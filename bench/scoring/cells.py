"""A run's cells: overall, by category, and the groups that are reported beside them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from statistics import fmean

from crossjudge.judges.gate import Judged, gate_cell
from crossjudge.judges.statistics import percent
from crossjudge.manifests.schemas.base import Rubric, Verdict, figure
from crossjudge.manifests.schemas.protocol import Errata, Protocol
from crossjudge.manifests.schemas.records import Record
from crossjudge.manifests.schemas.results import Cell, Cells, Corrected, JudgeScore, Reason, Results


def cell_of(records: Iterable[Record], judges: Collection[str], standing: Collection[Reason]) -> Cell:
    return gate_cell([Judged(r.history, r.verdicts, r.pending, r.f1) for r in records], judges, standing)


def score_results(protocol: Protocol, records: Sequence[Record], standing: Collection[Reason]) -> Results:
    judges = [judge.name for judge in protocol.judges]
    cells = _cells(records, judges, standing)
    counted = {record.category for record in records if not record.aside}
    abstentions = [record for record in records if record.rubric is Rubric.ABSTENTION]
    return Results(
        **dict(cells),
        aside=tuple(name for name in cells.categories if name not in counted),
        type_averaged={judge: _mean_accuracy(cells, counted, judge) for judge in cells.overall.judges},
        abstention=cell_of(abstentions, judges, standing) if abstentions else None,
        without_faulty=_corrected(records, protocol.errata, judges, standing) if protocol.errata else None,
        claimed=_claimed(records),
        passes=_passes([record for record in records if not record.aside]),
        dropped=_dropped([record for record in records if not record.aside]),
    )


def _cells(records: Sequence[Record], judges: Collection[str], standing: Collection[Reason]) -> Cells:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record.category, []).append(record)
    return Cells(
        overall=cell_of((record for record in records if not record.aside), judges, standing),
        categories={name: cell_of(groups[name], judges, standing) for name in sorted(groups)},
    )


def _mean_accuracy(cells: Cells, categories: Collection[str], judge: str) -> float | None:
    accuracies = [cells.categories[name].judges[judge].accuracy for name in categories]
    known = [accuracy for accuracy in accuracies if accuracy is not None]
    return figure(fmean(known)) if known and len(known) == len(accuracies) else None


def _corrected(
    records: Sequence[Record], errata: Errata, judges: Collection[str], standing: Collection[Reason]
) -> Corrected:
    counted = [record for record in records if not record.aside]
    faulty = sum(record.id in errata.faulty for record in counted)
    sound = _cells(
        [record for record in records if record.id not in errata.faulty], judges, {*standing, Reason.ERRATA}
    )
    return Corrected(**dict(sound), faulty=faulty, ceiling=percent(len(counted) - faulty, len(counted)))


def _claimed(records: Sequence[Record]) -> Cells | None:
    judges = {judge for record in records for judge in record.claimed or ()}
    if not judges:
        return None
    as_claimed = [r.model_copy(update={"verdicts": r.claimed or {}, "pending": False}) for r in records]
    return _cells(as_claimed, judges, [Reason.IMPORTED])


def _passes(records: Sequence[Record]) -> dict[str, tuple[int, ...]] | None:
    rows: dict[str, list[tuple[Verdict, ...]]] = {}
    for record in records:
        for judge, passes in (record.passes or {}).items():
            rows.setdefault(judge, []).append(passes)
    return {
        judge: tuple(one_pass.count(Verdict.CORRECT) for one_pass in zip_longest(*rows[judge]))
        for judge in sorted(rows)
    } or None


def _dropped(records: Sequence[Record]) -> dict[str, JudgeScore] | None:
    judges = {judge for record in records for judge in record.dropped or ()}
    if not judges:
        return None
    return gate_cell([Judged(record.history, record.dropped or {}) for record in records], judges).judges
