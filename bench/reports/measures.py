"""The six measures in words, the same in the terminal and on a page."""

from collections.abc import Iterator
from typing import NamedTuple

from crossjudge.bench.reports.words import gate_word
from crossjudge.manifests.schemas.base import NOT_MEASURED
from crossjudge.manifests.schemas.measures import Measures, Retention, Share, Target
from crossjudge.manifests.schemas.results import Cell

_EVIDENCE = "evidence in context"


class Measure(NamedTuple):
    name: str
    target: Target
    # By the name of their line. One with no name stands on the measure's own.
    figures: dict[str, str]
    # The gate's word, for a measure that rests on verdicts.
    gate: str = ""


def measure_lines(measures: Measures, verdicts: bool = True) -> Iterator[Measure]:
    half_life, drift, used = measures.half_life, measures.task_drift, measures.context_utilisation
    curves = {**(half_life.judges if verdicts else {}), _EVIDENCE: half_life.evidence}
    yield Measure(
        "Half-life", half_life.target, {by: _half_life(c) for by, c in curves.items()}, _gate(half_life.cell)
    )
    for name, at_five in (("Precision@5", measures.precision_at_5), ("Recall@5", measures.recall_at_5)):
        figures = {"": _percent(at_five.value), "best attainable": _percent(at_five.attainable)}
        yield Measure(name, at_five.target, figures)
    figures = {"relevant": _percent(used.relevant), "budget filled": _percent(used.filled)}
    yield Measure("Context utilisation", used.target, figures)
    lost = {**(drift.judges if verdicts else {}), _EVIDENCE: drift.evidence}
    yield Measure(
        "Task drift", drift.target, {by: share_in_words(s) for by, s in lost.items()}, _gate(drift.cell)
    )
    p95 = measures.search_latency.p95
    figures = {"": p95 if isinstance(p95, str) else f"{p95:,.1f} ms"}
    yield Measure("Search latency, p95", measures.search_latency.target, figures)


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


def _gate(cell: Cell | None) -> str:
    return gate_word(cell) if cell else ""


def _percent(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.1f}%"


def share_in_words(share: Share | str) -> str:
    return share if isinstance(share, str) else f"{share.percent:.0f}% ({share.count:,} of {share.total:,})"


def target_in_words(target: Target) -> str:
    unit = target.unit if target.unit == "%" else f" {target.unit}"
    if target.low is not None and target.high is not None:
        return f"{target.low:g} to {target.high:g}{unit}"
    return f"over {target.low:g}{unit}" if target.high is None else f"under {target.high:g}{unit}"
