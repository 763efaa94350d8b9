"""Choosing the size of a sample: the largest that some money buys, or the smallest that shows a gap."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from crossjudge.adapters.models.backend import BUILTIN
from crossjudge.bench.datasets.sample import draw
from crossjudge.bench.engine.estimate import known_total, total
from crossjudge.bench.engine.pricing import PricedRun, stages_of, subtotals
from crossjudge.judges.looks import place_looks
from crossjudge.judges.planned_gap import DISAGREEMENT, HISTORY_SPREAD, planned_gap
from crossjudge.judges.significance import LEVEL
from crossjudge.manifests.schemas.base import NOT_MEASURED
from crossjudge.manifests.schemas.plan import Lack, PlannedBudget, PlannedSample
from crossjudge.manifests.schemas.spec import Sample


class Samples:
    """The samples that `run --sample N` would take, with their cost for these runs together."""

    def __init__(self, runs: Sequence[PricedRun]) -> None:
        self._runs, self._listings = runs, runs[0].job.questions
        categories = {name: listing.category for name, listing in self._listings.items()}
        seed = runs[0].job.settings.seed
        self._draw = cache(lambda size: draw(categories, Sample(method="proportional", size=size, seed=seed)))

    def chosen(self) -> PlannedSample:
        """Returns the sample that `--budget` or `--detect` asks for. A budget counts known costs alone."""
        dollars, points = self._runs[0].job.settings.budget, self._runs[0].job.settings.detect
        if dollars is not None:
            return self.of_size(self._first(lambda size: self.known_cost(size) > dollars) - 1)
        assert points is not None
        enough = self._first(lambda size: (gap := self._gap(size)) is not None and gap <= points)
        return self.of_size(min(enough, len(self._listings)))

    def of_size(self, size: int) -> PlannedSample:
        if not size:
            return PlannedSample(questions=0, histories=0, detectable=None, cost=0, systems=())
        questions = self._draw(size)
        stages = stages_of(self._runs, questions)
        return PlannedSample(
            questions=len(questions),
            histories=len({self._listings[name].history for name in questions}),
            detectable=self._gap(size),
            lacks=self._lacks(size) or None,
            cost=total(stage.cost for stage in stages),
            systems=subtotals(self._runs, stages, questions),
        )

    def known_cost(self, size: int) -> float:
        return known_total(stage.cost for stage in stages_of(self._runs, self._draw(size)))

    def _compared(self, size: int) -> list[int]:
        """Counts each history's questions. One that is set aside is paid for, and is in no comparison."""
        listings = (self._listings[name] for name in self._draw(size))
        return [*Counter(listing.history for listing in listings if not listing.aside).values()]

    def _gap(self, size: int) -> float | None:
        sizes = self._compared(size)
        # Under `--until-decided`, the early looks have spent some of the level.
        level = place_looks(sizes)[len(sizes)] if self._runs[0].job.spec.contest else LEVEL
        return planned_gap(sizes, len(self._runs), level)

    def _lacks(self, size: int) -> tuple[Lack, ...]:
        judges = self._runs[0].job.spec.judges
        is_unrepeated = any(run.may_vary and len(run.variant.repeats) < 2 for run in self._runs)
        applies: dict[Lack, bool] = {
            "second-judge": len(judges) == 1 and not judges[0].name.startswith(BUILTIN),
            "repeats": is_unrepeated and len(self._compared(size)) == 1,
        }
        return tuple(lack for lack, holds in applies.items() if holds)

    def _first(self, holds: Callable[[int], bool]) -> int:
        """Returns a size at which this holds and at one less does not, or else one more than there are."""
        return 1 + bisect_left(range(1, len(self._listings) + 1), True, key=holds)


def choose_sample(runs: Sequence[PricedRun]) -> PlannedBudget | None:
    """Answers `--budget` or `--detect`, if either is given."""
    settings, samples = runs[0].job.settings, Samples(runs)
    if settings.budget is None and settings.detect is None:
        return None
    sample = samples.chosen()
    answer: dict[str, Any] = dict(sample)
    # With no question bought, the smallest run tells which system is in the way.
    priced = sample if sample.questions else samples.of_size(1)
    if not sample.questions:
        answer["least_cost"] = samples.known_cost(1)
    if priced.cost != NOT_MEASURED:
        answer |= _without_the_dearest(runs, priced)
    elif settings.budget is not None and sample.questions:
        answer = dict.fromkeys(("questions", "histories", "detectable", "cost"), NOT_MEASURED)
        answer |= {"systems": (), "most_questions": sample.questions}
    return PlannedBudget(
        **answer,
        dollars=settings.budget,
        points=settings.detect,
        disagreement=100 * DISAGREEMENT,
        history_spread=100 * HISTORY_SPREAD,
    )


def _without_the_dearest(runs: Sequence[PricedRun], sample: PlannedSample) -> dict[str, Any]:
    costs: dict[str, float] = {}
    for run, subtotal in zip(runs, sample.systems, strict=True):
        costs[run.variant.system] = costs.get(run.variant.system, 0) + subtotal.known_cost
    dearest = max(costs, key=costs.__getitem__)
    if len(costs) < 2 or not costs[dearest]:
        return {}
    others = [run for run in runs if run.variant.system != dearest]
    return {"dearest": dearest, "without_dearest": Samples(others).chosen()}
