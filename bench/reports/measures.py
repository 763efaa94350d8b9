"""A scenario's six measures beside their targets and the `window` baseline, and retrieval sufficiency."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from crossjudge.bench.reports.blocks import Block, Detail, Folded, Hint, Row, Table, Text
from crossjudge.bench.reports.cells import gate_text
from crossjudge.bench.reports.charts import Axis, Plot, Point, Series, percent_axis
from crossjudge.bench.reports.command import baseline_command
from crossjudge.bench.results.baseline import WINDOW, window_beside
from crossjudge.manifests.schemas.base import NOT_MEASURED
from crossjudge.manifests.schemas.comparison import Window
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.measures import Drift, HalfLife, Measures, Retention, Share, Target

_EVIDENCE = "evidence in context"
# A measure's figures, by the name of their line. One with no name stands on the measure's own.
_Figures = Mapping[str, str | Text]


def run_measures(manifest: Manifest, measures: Measures, folder: Path | None) -> Iterator[Block]:
    name = manifest.system.name if manifest.system else "these answers"
    baseline = window_beside(folder, manifest) if folder and name != WINDOW else None
    yield from six_measures({name: measures}, baseline, entered=name == WINDOW)
    is_missing = name != WINDOW and not (baseline and (baseline.judged_alike or not manifest.judges))
    if folder and is_missing and (command := baseline_command(manifest, folder, WINDOW, folder / WINDOW)):
        cost = " It calls the reader and the judges, and takes --max-cost." if manifest.judges else ""
        yield Hint(
            f"This gives window's missing figures; your own command then shows them.{cost}\n  {command}"
        )
    rows = [
        [category, _share(each.all_evidence), _share(each.current_first).replace(NOT_MEASURED, "-")]
        for category, each in measures.sufficiency.items()
    ]
    title = "Sufficiency" + ", by session" * (measures.evidence_level == "session")
    note = "As claimed by the hits' sources." * bool(manifest.retrieval.as_claimed)
    yield Table([title, "all evidence in context", "current above superseded"], rows, note)
    if manifest.judges:
        right, wrong = _share(measures.refusals.right), _share(measures.refusals.wrong)
        yield Text(f"Refusals on the queries: right {right}; wrong {wrong}.")


def six_measures(runs: Mapping[str, Measures], baseline: Window | None, entered: bool) -> Iterator[Block]:
    """`window` gets a column unless it is `entered` as a run. Its verdicts by other judges are left out."""
    columns = [(name, each, True) for name, each in runs.items()]
    if baseline and not entered:
        columns.append((WINDOW, baseline.measures, baseline.judged_alike))
    missing = [] if baseline or entered else [WINDOW]
    rows: list[Row] = []
    for across in zip(*(_measures(each, verdicts) for _, each, verdicts in columns), strict=True):
        name, target, lines = across[0]
        for line in dict.fromkeys(["", *lines]):
            found = [figures.get(line, NOT_MEASURED) for *_, figures in across] + [NOT_MEASURED] * len(
                missing
            )
            cells = found if line in lines else [""] * len(found)
            rows.append([Text(line, indent=True), *cells, ""] if line else [name, *cells, _target(target)])
    yield Table(["Measure", *(name for name, *_ in columns), *missing, "target"], rows)
    evidence = [_series(name, each.half_life.evidence) for name, each, _ in columns]
    yield from _retention("evidence in the context", evidence)
    accuracy = [
        _series(name, *each.half_life.judges.values()) for name, each, verdicts in columns if verdicts
    ]
    yield from _retention("accuracy, lowest to highest judge", accuracy)


def _measures(measures: Measures, verdicts: bool) -> Iterator[tuple[str, Target, _Figures]]:
    def lines(measure: HalfLife | Drift, in_words: Callable[[Any], str]) -> _Figures:
        judged: dict[str, str | Text] = {judge: in_words(found) for judge, found in measure.judges.items()}
        judged |= {"gate": gate_text(measure.cell)} if measure.cell else {}
        return {**(judged if verdicts else {}), _EVIDENCE: in_words(measure.evidence)}

    yield "Half-life", measures.half_life.target, lines(measures.half_life, _half_life)
    for name, at_5 in (("Precision@5", measures.precision_at_5), ("Recall@5", measures.recall_at_5)):
        yield name, at_5.target, {"": _percent(at_5.value), "best attainable": _percent(at_5.attainable)}
    used, search = measures.context_utilisation, measures.search_latency
    shares = {"relevant": _percent(used.relevant), "budget filled": _percent(used.filled)}
    yield "Context utilisation", used.target, shares
    yield "Task drift", measures.task_drift.target, lines(measures.task_drift, _share)
    p95 = search.p95 if isinstance(search.p95, str) else f"{search.p95:,.1f} ms"
    yield "Search latency, p95", search.target, {"": p95}


def _retention(title: str, curves: list[Series]) -> Iterator[Block]:
    if series := [curve for curve in curves if curve.points]:
        hours = Axis.from_zero(
            "Age of the fact, in hours", max(s.points[-1].x for s in series), "{:g}".format
        )
        yield Plot(f"Retention: {title}", hours, percent_axis("Percent"), series)
        rows = [[s.name, f"{p.x:g}", f"{p.low:.0f}", f"{p.high:.0f}"] for s in series for p in s.points]
        points = Table(["Run", "hours", "low", "high"], rows)
        yield Detail([Folded(f"The points of that curve ({title})", [points])])


def _series(name: str, *curves: Retention | str) -> Series:
    at: dict[float, list[float]] = {}
    for point in (point for curve in curves if not isinstance(curve, str) for point in curve.curve):
        at.setdefault(round((point.from_hours + point.to_hours) / 2, 2), []).append(point.percent)
    return Series(name, [Point(hours, min(at[hours]), max(at[hours])) for hours in sorted(at)])


def _half_life(curve: Retention | str) -> str:
    if isinstance(curve, str):
        return curve
    if curve.interval is None:
        return f"{NOT_MEASURED}\n({'0% when fresh' if curve.fresh == 0 else 'too few questions'})"
    point, low, high = (
        hours if isinstance(hours, str) else f"{hours:.1f} h" for hours in (curve.half_life, *curve.interval)
    )
    if isinstance(curve.interval[0], str):
        return point
    gap = "\n" if isinstance(curve.half_life, str) else " "
    return f"{point}{gap}[{low}, {'longer' if isinstance(curve.interval[1], str) else high}]"


def _percent(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.1f}%"


def _share(share: Share | str) -> str:
    return share if isinstance(share, str) else f"{share.percent:.0f}% ({share.count:,} of {share.total:,})"


def _target(target: Target) -> str:
    unit = target.unit if target.unit == "%" else f" {target.unit}"
    if target.low is not None and target.high is not None:
        return f"{target.low:g} to {target.high:g}{unit}"
    return f"over {target.low:g}{unit}" if target.high is None else f"under {target.high:g}{unit}"
