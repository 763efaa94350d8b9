"""A run's cells: overall, by category, and the groups that are reported beside them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import fmean

from crossjudge.judges.gate import Gate, Judged, gate_cell
from crossjudge.judges.statistics import percent
from crossjudge.manifests.schemas.base import Rubric, Verdict, figure
from crossjudge.manifests.schemas.protocol import Errata
from crossjudge.manifests.schemas.records import Record
from crossjudge.manifests.schemas.results import Cell, Cells, Corrected, JudgeScore, Reason, Results


@dataclass(frozen=True)
class CellScorer:
    """What every cell of one run shares."""

    gate: Gate
    judges: Collection[str]
    standing: Collection[Reason]
    # Those that follow from a cell's own records, beyond their verdicts.
    further: Callable[[Sequence[Record]], Collection[Reason]] = lambda _: ()

    def cell(self, records: Iterable[Record]) -> Cell:
        own = list(records)
        judged = [Judged(r.history, r.verdicts, r.pending, r.f1) for r in own]
        return gate_cell(judged, self.judges, self.gate, {*self.standing, *self.further(own)})

    def cells(self, records: Sequence[Record]) -> Cells:
        groups: dict[str, list[Record]] = {}
        for record in records:
            groups.setdefault(record.category, []).append(record)
        return Cells(
            overall=self.cell(record for record in records if not record.aside),
            categories={name: self.cell(groups[name]) for name in sorted(groups)},
        )


def score_results(records: Sequence[Record], errata: Errata | None, scorer: CellScorer) -> Results:
    cells, overall = scorer.cells(records), [record for record in records if not record.aside]
    counted = {record.category for record in overall}
    abstentions = [record for record in records if record.rubric is Rubric.ABSTENTION]
    return Results(
        **dict(cells),
        aside=tuple(name for name in cells.categories if name not in counted),
        type_averaged={judge: _mean_accuracy(cells, counted, judge) for judge in cells.overall.judges},
        abstention=scorer.cell(abstentions) if abstentions else None,
        without_faulty=_corrected(records, errata, scorer) if errata else None,
        claimed=_claimed(records, scorer.gate),
        passes=_passes(overall),
        dropped=_dropped(overall, scorer.gate),
    )


def _mean_accuracy(cells: Cells, categories: Collection[str], judge: str) -> float | None:
    accuracies = [cells.categories[name].judges[judge].accuracy for name in categories]
    known = [accuracy for accuracy in accuracies if accuracy is not None]
    return figure(fmean(known)) if known and len(known) == len(accuracies) else None


def _passes(records: Sequence[Record]) -> dict[str, tuple[int, ...]] | None:
    rows: dict[str, list[tuple[Verdict, ...]]] = {}
    for record in records:
        for judge, passes in (record.passes or {}).items():
            rows.setdefault(judge, []).append(passes)
    return {
        judge: tuple(one_pass.count(Verdict.CORRECT) for one_pass in zip_longest(*rows[judge]))
        for judge in sorted(rows)
    } or None


def _corrected(records: Sequence[Record], errata: Errata, scorer: CellScorer) -> Corrected:
    counted = [record for record in records if not record.aside]
    faulty = sum(record.id in errata.faulty for record in counted)
    scorer = replace(scorer, standing={*scorer.standing, Reason.ERRATA})
    sound = scorer.cells([record for record in records if record.id not in errata.faulty])
    return Corrected(**dict(sound), faulty=faulty, ceiling=percent(len(counted) - faulty, len(counted)))


def _claimed(records: Sequence[Record], gate: Gate) -> Cells | None:
    if not (judges := {judge for record in records for judge in record.claimed or ()}):
        return None
    as_claimed = [r.model_copy(update={"verdicts": r.claimed or {}, "pending": False}) for r in records]
    return CellScorer(gate, judges, [Reason.IMPORTED]).cells(as_claimed)


def _dropped(records: Sequence[Record], gate: Gate) -> dict[str, JudgeScore] | None:
    judges = {judge for record in records for judge in record.dropped or ()}
    return gate_cell([Judged(r.history, r.dropped or {}) for r in records], judges, gate).judges or None
