"""Whether the last run is significantly worse than an earlier one.

That asks less than a win does. A team wants to hear of a crash, and of a loss on which two judges agree
though their accuracies are far apart.
"""

from collections.abc import Sequence
from dataclasses import replace

from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.paired import Pairing, as_stored, largest_p, leader, scores_for
from crossjudge.judges.significance import LEVEL, fewest_histories
from crossjudge.manifests.schemas.base import NOT_MEASURED, NotMeasured
from crossjudge.manifests.schemas.comparison import Difference, Measure, Regression
from crossjudge.manifests.schemas.results import Reason


def regressions(runs: Sequence[Entrant]) -> tuple[Regression, ...] | NotMeasured:
    *earlier, later = runs
    if not earlier or not all(run.manifest.complete for run in runs):
        return NOT_MEASURED
    found = []
    for before in earlier:
        tests = {measure: _test(before, later, measure, len(earlier)) for measure in _measures(later)}
        if not any(tests.values()):
            return NOT_MEASURED
        # The first measure to move decides, so better answers are not failed for a lower recall.
        for measure, differences in tests.items():
            if (p := largest_p(differences) * len(earlier)) <= LEVEL and leader(differences):
                if leader(differences) > 0:
                    least = min(differences.values(), key=lambda difference: difference.points)
                    found.append(
                        Regression(
                            earlier=before.name,
                            later=later.name,
                            measure=measure,
                            points=least.points,
                            p=as_stored(p),
                            method=least.method,
                        )
                    )
                break
    return tuple(found)


def _measures(run: Entrant) -> list[Measure]:
    """Builtin rules read and judge coarsely, so with them retrieval is watched too."""
    if (results := run.manifest.results) is None:
        return ["retrieval"]
    return ["accuracy", "retrieval"] if Reason.BUILTIN in results.overall.reasons else ["accuracy"]


def _test(before: Entrant, later: Entrant, measure: Measure, tests: int) -> dict[str, Difference]:
    pairing, scores = Pairing.of(before, later), scores_for(before, later, measure)
    found = pairing.differences(scores)
    # By history so few could never fail, and a team's question is whether these histories got worse.
    if any(difference.histories < fewest_histories(LEVEL / tests) for difference in found.values()):
        found = replace(pairing, within=True).differences(scores)
    return found if len(found) == len(scores) else {}
