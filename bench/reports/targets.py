"""A measure against its target: met, missed, or that it cannot be met."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from crossjudge.bench.reports.blocks import Terms, Text, Tone
from crossjudge.manifests.schemas.measures import Drift, HalfLife, Retention, Share, Target

TARGET_TERMS = Terms(
    {
        "baseline": "window, an agent with no memory but its latest turns, on the same questions.",
        "by session": "Its hits name sessions, not turns, so its evidence counts as found more easily.",
        "over so many hours": "Accuracy had not halved by the age of the oldest fact that was asked about.",
        "unsure": "The 95% interval reaches across the target, or the judges' scores are not stable.",
        "cannot be met": "Even a system that returned exactly the evidence would miss this target.",
    }
)


class Reading(NamedTuple):
    """One figure, or one judge's, with the least and the most that it may be."""

    shown: str
    # None where it is not known even on which side of the target it lies.
    value: float | None = None
    interval: tuple[float, float] | None = None


def percent(value: float | str) -> Reading:
    return Reading(value) if isinstance(value, str) else Reading(f"{value:.1f}%", value)


def share(found: Share | str) -> Reading:
    if isinstance(found, str):
        return Reading(found)
    return Reading(
        f"{found.percent:.0f}% ({found.count:,} of {found.total:,})", found.percent, found.interval
    )


def half_life(curve: Retention | str, target: Target) -> Reading:
    if isinstance(curve, str):
        return Reading(curve)
    if curve.interval is None:
        return Reading(f"not measured ({'0% when fresh' if curve.fresh == 0 else 'too few questions'})")
    low, high = curve.interval
    ends = (curve.oldest_hours if isinstance(low, str) else low, math.inf if isinstance(high, str) else high)
    if not isinstance(curve.half_life, str):
        return Reading(f"{curve.half_life:.1f} h", curve.half_life, ends)
    # A history that is shorter than the target shows nothing by being remembered to its end.
    if not meets(curve.oldest_hours, target):
        return Reading(f"over {curve.oldest_hours:.1f} h: too short to tell")
    return Reading(f"over {curve.oldest_hours:.1f} h", curve.oldest_hours, ends)


def judged(measure: HalfLife | Drift) -> list[Reading]:
    """By each judge or, in a run with none, by the evidence in the context."""
    if isinstance(measure, Drift):
        return [*map(share, measure.judges.values() or [measure.evidence])]
    return [half_life(each, measure.target) for each in measure.judges.values() or [measure.evidence]]


def meets(value: float, target: Target) -> bool:
    if target.low is not None and target.high is not None:
        return target.low <= value <= target.high
    return value > target.low if target.low is not None else value < (target.high or 0)


def against(readings: Sequence[Reading], target: Target, stable: bool = True) -> Text:
    """The figures, and what they come to. Whatever was not measured is neither met nor missed."""
    values = [reading.value for reading in readings if reading.value is not None]
    if len(values) < len(readings):
        return Text(figures(readings), "quiet")
    sides = {meets(value, target) for value in values}
    if len(sides) > 1:
        return Text(f"{figures(readings)}: the judges differ", "caution")
    ends = {meets(end, target) for reading in readings for end in reading.interval or ()}
    sure = stable and ends <= sides
    tone: Tone = "caution" if not sure else "good" if True in sides else "bad"
    return Text(f"{figures(readings)}: {'met' if True in sides else 'missed'}{', unsure' * (not sure)}", tone)


def figures(readings: Sequence[Reading]) -> str:
    """Each judge's, or one where they are all the same."""
    shown = [reading.shown for reading in readings]
    return " / ".join(shown if len(set(shown)) > 1 else shown[:1])


def target_text(target: Target) -> str:
    unit = target.unit if target.unit == "%" else f" {target.unit}"
    if target.low is not None and target.high is not None:
        return f"{target.low:g} to {target.high:g}{unit}"
    return f"over {target.low:g}{unit}" if target.high is None else f"under {target.high:g}{unit}"
