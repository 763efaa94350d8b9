"""The six measures of runs on one scenario, side by side, and their retention curves."""

from collections.abc import Iterator, Mapping

from crossjudge.bench.reports.blocks import Block, Folded, Table
from crossjudge.bench.reports.charts import Axis, Plot, Point, Series, percent_axis
from crossjudge.bench.reports.measures import measure_lines, target_in_words
from crossjudge.bench.results.baseline import WINDOW, Baseline
from crossjudge.manifests.schemas.base import NOT_MEASURED
from crossjudge.manifests.schemas.measures import Measures, Retention


def measures(runs: Mapping[str, Measures], baseline: Baseline | None) -> Iterator[Block]:
    """The baseline's verdicts are left out if they are by other judges."""
    unjudged = None
    if baseline and WINDOW not in runs:
        runs, unjudged = {**runs, WINDOW: baseline.measures}, None if baseline.judged_alike else WINDOW
    rows = []
    for across in zip(*(measure_lines(each, name != unjudged) for name, each in runs.items()), strict=True):
        name, gates = across[0].name, [each.gate for each in across]
        if any(gates):
            words = (
                gate if gate and run != unjudged else NOT_MEASURED
                for run, gate in zip(runs, gates, strict=True)
            )
            rows.append([f"{name}: gate", *words, ""])
        for line in across[0].figures:
            figures = (" ".join(each.figures.get(line, NOT_MEASURED).split()) for each in across)
            rows.append([f"{name}: {line}" if line else name, *figures, target_in_words(across[0].target)])
    yield Table(["Measure", *runs, "target"], rows)

    for title, curves in (
        ("Evidence in the context", {name: [each.half_life.evidence] for name, each in runs.items()}),
        (
            "Accuracy, lowest to highest judge",
            {name: [*each.half_life.judges.values()] for name, each in runs.items() if name != unjudged},
        ),
    ):
        spans = {
            name: _spans([c for c in found if isinstance(c, Retention)]) for name, found in curves.items()
        }
        if series := [Series(name, points) for name, points in spans.items() if points]:
            hours = Axis.from_zero(
                "Age of the fact, in hours", max(s.points[-1].x for s in series), "{:g}".format
            )
            yield Plot(f"Retention: {title.lower()}", hours, percent_axis("Percent"), series)
            points = [[s.name, f"{p.x:g}", f"{p.low:.0f}", f"{p.high:.0f}"] for s in series for p in s.points]
            yield Folded(
                f"The points of that curve ({title.lower()})",
                [Table(["Run", "hours", "low", "high"], points)],
            )


def _spans(curves: list[Retention]) -> list[Point]:
    at: dict[float, list[float]] = {}
    for point in (point for curve in curves for point in curve.curve):
        at.setdefault(round((point.from_hours + point.to_hours) / 2, 2), []).append(point.percent)
    return [Point(hours, min(at[hours]), max(at[hours])) for hours in sorted(at)]
