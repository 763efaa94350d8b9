"""The chart of each system's accuracy against what it costs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from crossjudge.bench.reports.cells import accuracy_range
from crossjudge.bench.reports.charts import Axis, ChartSeries, Plot, Point
from crossjudge.bench.reports.ranking import has_own_costs, label
from crossjudge.bench.reports.sides import Side
from crossjudge.bench.scoring.usage import ANSWERING, uncached_cost
from crossjudge.manifests.schemas.comparison import Comparison

# Beyond this ratio of the dearest to the cheapest, an even scale would press the others into its edge.
_WIDEST_EVEN = 5


def accuracy_against_cost(comparison: Comparison, sides: Sequence[Side]) -> Iterator[Plot]:
    """Yields nothing unless two sides have both figures, and one of them costs something."""
    series = [
        ChartSeries(label(side.runs[0], side.name), [point])
        for side in sides
        if (point := _point_of(side, side.dataset(comparison).questions))
    ]
    points = [each.points[0] for each in series]
    if len(points) < 2 or not any(point.x for point in points):
        return
    caption = "Accuracy against cost, from the lowest judge to the highest."
    if len(series) < len(sides):
        caption += " Runs that are incomplete, or whose cost is not measured in full, are left out."
    yield Plot(caption, _cost_axis([point.x for point in points]), _accuracy_axis(points), series)


def _point_of(side: Side, questions: int) -> Point | None:
    """Gives the cost for 1,000 questions, as a look may have stopped it sooner than the others."""
    costs = [uncached_cost(run.usage, ANSWERING) for run in side.counted_runs]
    known = [cost for cost in costs if not isinstance(cost, str)]
    spans = [span for cell in side.cells if (span := accuracy_range(cell))]
    has_costs = side.complete or (not side.repeats and has_own_costs(side.runs[0]))
    if not has_costs or len(known) < len(costs) or len(spans) < len(costs):
        return None
    return Point(
        1000 * fmean(known) / questions, fmean(low for low, _ in spans), fmean(high for _, high in spans)
    )


def _cost_axis(costs: Sequence[float]) -> Axis:
    title, in_dollars = "Cost of 1,000 questions, with ingestion", "${:,.10g}".format
    if min(costs) and max(costs) > _WIDEST_EVEN * min(costs):
        return replace(Axis.of_powers(f"{title} (log scale)", costs), label=in_dollars)
    return Axis.from_zero(title, max(costs), in_dollars)


def _accuracy_axis(points: Sequence[Point]) -> Axis:
    """Spans the points and at least 20 in all, so that a small gap is seen and does not look large."""
    low = min(max(10 * math.floor(min(point.low for point in points) / 10 - 0.3), 0), 80)
    high = min(max(10 * math.ceil(max(point.high for point in points) / 10), low + 20), 100)
    return Axis("Overall accuracy, %", range(low, high + 1, 10), "{:g}".format)
