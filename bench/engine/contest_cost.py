"""What `--until-decided` is expected to cost, which depends on how far apart the systems turn out to be."""

from collections import Counter
from collections.abc import Sequence

from crossjudge.bench.engine.estimate import total
from crossjudge.bench.engine.pricing import PricedRun, stages_of
from crossjudge.judges.planned_gap import chance_of_a_win, planned_gap
from crossjudge.manifests.schemas.base import NOT_MEASURED, figure
from crossjudge.manifests.schemas.manifest import Dollars
from crossjudge.manifests.schemas.plan import ExpectedCost, PlannedContest, PlannedLook

_GAPS = (0, 5, 10, 20)


def price_contest(runs: Sequence[PricedRun]) -> PlannedContest | None:
    listings, contest = runs[0].job.questions, runs[0].job.spec.contest
    if contest is None:
        return None
    looks, tests = [], []
    for number, look in enumerate(contest.looks, 1):
        histories = set(contest.histories(number))
        asked = {name: each for name, each in listings.items() if each.history in histories}
        sizes = [*Counter(each.history for each in asked.values() if not each.aside).values()]
        cost = total(stage.cost for stage in stages_of(runs, asked))
        gap = planned_gap(sizes, len(runs), look.level)
        looks.append(PlannedLook(questions=len(asked), histories=len(histories), cost=cost, detectable=gap))
        tests.append((sizes, look.level))
    expected = []
    for points in _GAPS:
        wins = [chance_of_a_win(sizes, len(runs), level, points) for sizes, level in tests[:-1]]
        expected.append(
            ExpectedCost(points=points, cost=mean_bill([look.cost for look in looks], wins, len(runs)))
        )
    return PlannedContest(looks=tuple(looks), expected=tuple(expected))


def mean_bill(costs: Sequence[Dollars], wins: Sequence[float], systems: int) -> Dollars:
    """`wins` has the chance, at each look but the last, that the leader has beaten any one rival.

    Each system is as likely as another to be the leader, which goes on while any rival does.
    """
    known = [cost for cost in costs if not isinstance(cost, str)]
    if len(known) < len(costs):
        return NOT_MEASURED
    bill = known[0]
    for before, after, win in zip(known, known[1:], wins, strict=False):
        rivals = systems - 1
        bill += (after - before) * (rivals * (1 - win) + 1 - win**rivals) / systems
    return figure(bill)
