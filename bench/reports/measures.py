"""A scenario's six measures beside their targets and the `window` baseline, and retrieval sufficiency."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from crossjudge.bench.reports.blocks import Block, Detail, Folded, Hint, Row, Table, Terms, Text
from crossjudge.bench.reports.charts import Axis, Plot, Point, Series, percent_axis
from crossjudge.bench.reports.command import baseline_command
from crossjudge.bench.reports.targets import (
    TARGET_TERMS,
    Reading,
    against,
    figures,
    half_life,
    judged,
    meets,
    percent,
    share,
    target_text,
)
from crossjudge.bench.results.baseline import WINDOW, window_beside
from crossjudge.manifests.schemas.base import NOT_MEASURED
from crossjudge.manifests.schemas.comparison import Window
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.measures import AtFive, Drift, HalfLife, Measures, Retention, Target


def run_measures(manifest: Manifest, measures: Measures, folder: Path | None) -> Iterator[Block]:
    name = manifest.system.name if manifest.system else "these answers"
    baseline = window_beside(folder, manifest) if folder and name != WINDOW else None
    yield from six_measures({name: measures}, baseline, [WINDOW], [] if manifest.complete else [name])
    is_missing = name != WINDOW and not (baseline and (baseline.judged_alike or not manifest.judges))
    if folder and is_missing and (command := baseline_command(manifest, folder, WINDOW, folder / WINDOW)):
        cost = " It calls the reader and the judges, and takes --max-cost." if manifest.judges else ""
        yield Hint(
            f"For the baseline's missing figures, run this and then your command again.{cost}\n  {command}"
        )
    rows = [
        [category, share(each.all_evidence).shown, share(each.current_first).shown.replace(NOT_MEASURED, "-")]
        for category, each in measures.sufficiency.items()
    ]
    title = "Sufficiency" + ", by session" * (measures.evidence_level == "session")
    note = "As claimed by the hits' sources." * bool(manifest.retrieval.as_claimed)
    yield Table([title, "all evidence in context", "current above superseded"], rows, note)
    yield Terms(
        {
            "all evidence in context": "The questions for which the reader was given all that it needed.",
            "current above superseded": "Of the questions on a fact that changed, those for which its newest "
            "value was found, and ranked above every older one.",
        }
    )
    if manifest.judges:
        right, wrong = share(measures.refusals.right).shown, share(measures.refusals.wrong).shown
        yield Text(f"The reader declined, of the answerable queries: {wrong}. Of the unanswerable: {right}.")


class _Column(NamedTuple):
    name: str
    measures: Measures
    # False for a baseline whose verdicts are by other judges, or that has none where the runs do.
    comparable: bool = True
    baseline: bool = False
    complete: bool = True


def six_measures(
    runs: Mapping[str, Measures], baseline: Window | None, entered: Container[str], unfinished: Container[str]
) -> Iterator[Block]:
    """A line for each. `window` gets a column of its own unless it is among the runs, as those `entered`."""
    columns = [
        _Column(name, each, baseline=name in entered, complete=name not in unfinished)
        for name, each in runs.items()
    ]
    judges = [*columns[0].measures.half_life.judges]
    if baseline and not any(column.baseline for column in columns):
        columns.append(_Column(WINDOW, baseline.measures, baseline.judged_alike or not judges, True))
    header = [
        each.name
        + " (baseline)" * each.baseline
        + ", by session" * (each.measures.evidence_level == "session")
        for each in columns
    ]
    missing = [] if any(column.baseline for column in columns) else [f"{WINDOW} (baseline)"]
    rows: list[Row] = []
    for across in zip(*(_lines(column, bool(judges)) for column in columns), strict=True):
        name, meaning, target, _ = across[0]
        rows.append(
            [name, *(line.result for line in across), *[NOT_MEASURED] * len(missing), target, meaning]
        )
    by = f"the verdicts of {' / '.join(judges)}" if judges else "the evidence that reached the context"
    filled = (f"{each.name} {percent(each.measures.context_utilisation.filled).shown}" for each in columns)
    note = (
        f"Half-life and task drift are by {by}.\nOf the context's budget, each filled: {', '.join(filled)}."
    )
    yield Table(["Measure", *header, *missing, "target", "meaning"], rows, note, prose=True)
    yield TARGET_TERMS
    yield Detail(
        [Folded("Half-life and task drift, by judge and with no judge", [_intervals(columns, header)])]
    )
    evidence = [
        _series(name, each.measures.half_life.evidence) for name, each in zip(header, columns, strict=True)
    ]
    yield from _retention("evidence in the context", evidence)
    accuracy = [
        _series(name, *each.measures.half_life.judges.values())
        for name, each in zip(header, columns, strict=True)
        if each.comparable
    ]
    yield from _retention("accuracy, lowest to highest judge", accuracy)


class _Line(NamedTuple):
    name: str
    meaning: str
    target: str
    result: Text


def _lines(column: _Column, by_verdicts: bool) -> Iterator[_Line]:
    def line(name: str, meaning: str, target: Target, *readings: Reading, stable: bool = True) -> _Line:
        result = against(readings, target, stable)
        if not column.complete:
            result = Text(f"{figures(readings)} so far", "quiet")
        return _Line(name, meaning, target_text(target), result)

    def gated(name: str, meaning: str, measure: HalfLife | Drift) -> _Line:
        own = measure if by_verdicts else measure.model_copy(update={"judges": {}, "cell": None})
        readings = judged(own) if column.comparable else [Reading(NOT_MEASURED)]
        return line(name, meaning, own.target, *readings, stable=own.cell is None or own.cell.stable)

    def at_five(name: str, meaning: str, measure: AtFive) -> _Line:
        made, best = line(name, meaning, measure.target, percent(measure.value)), measure.attainable
        if isinstance(best, str) or meets(best, measure.target):
            return made
        unmet = Text(f"{percent(measure.value).shown}: cannot be met", "caution")
        result = made.result if isinstance(measure.value, str) else unmet
        return made._replace(target=f"{made.target} ({best:.1f}% at best)", result=result)

    measures = column.measures
    used, search = measures.context_utilisation, measures.search_latency
    yield gated("Half-life", "age by which half is forgotten", measures.half_life)
    yield at_five("Precision@5", "share of the top 5 that is evidence", measures.precision_at_5)
    yield at_five("Recall@5", "share of the evidence in the top 5", measures.recall_at_5)
    yield line(
        "Context utilisation", "share of the context that is evidence", used.target, percent(used.relevant)
    )
    yield gated("Task drift", "how often the task's goal is lost", measures.task_drift)
    p95 = Reading(search.p95) if isinstance(search.p95, str) else Reading(f"{search.p95:,.1f} ms", search.p95)
    yield line("Search latency", "95% of searches take less", search.target, p95)


def _intervals(columns: Sequence[_Column], header: Sequence[str]) -> Table:
    rows: dict[str, dict[int, str]] = {}
    for title, field in (("Half-life", "half_life"), ("Task drift", "task_drift")):
        for at, column in enumerate(columns):
            measure = getattr(column.measures, field)
            judges = measure.judges if column.comparable else {}
            for by, found in {**judges, "evidence in context": measure.evidence}.items():
                reading = half_life(found, measure.target) if field == "half_life" else share(found)
                ends = ("longer" if math.isinf(end) else f"{end:.1f}" for end in reading.interval or ())
                shown = reading.shown + (f" [{', '.join(ends)}]" if reading.interval else "")
                rows.setdefault(f"{title} by {by}", {})[at] = shown
    cells = [[name, *(own.get(at, NOT_MEASURED) for at in range(len(columns)))] for name, own in rows.items()]
    note = "With [95% interval]. By evidence in context, a question is right if all its evidence was there."
    return Table(["Measure", *header], cells, note, prose=True)


def _retention(title: str, curves: list[Series]) -> Iterator[Block]:
    if series := [curve for curve in curves if curve.points]:
        hours = Axis.from_zero(
            "Age of the fact, in hours", max(s.points[-1].x for s in series), "{:g}".format
        )
        yield Plot(f"Retention: {title}", hours, percent_axis("Percent"), series)
        rows = [[s.name, f"{p.x:g}", f"{p.low:.0f}", f"{p.high:.0f}"] for s in series for p in s.points]
        points = Table(["Run", "hours", "low", "high"], rows, f"Retention, in percent: {title}.")
        yield Detail([Folded(f"The points of that curve ({title})", [points])])


def _series(name: str, *curves: Retention | str) -> Series:
    at: dict[float, list[float]] = {}
    for point in (point for curve in curves if not isinstance(curve, str) for point in curve.curve):
        at.setdefault(round((point.from_hours + point.to_hours) / 2, 2), []).append(point.percent)
    return Series(name, [Point(hours, min(at[hours]), max(at[hours])) for hours in sorted(at)])
