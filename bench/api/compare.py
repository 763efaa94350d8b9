"""`compare`: run folders, head to head."""

from pathlib import Path

from crossjudge.bench.comparison.citations import read_citations
from crossjudge.bench.comparison.entrant import load_entrants
from crossjudge.bench.comparison.repeats import with_repeats_joined
from crossjudge.bench.comparison.standings import standings
from crossjudge.bench.results.folders import Folders, folders_given, runs_given
from crossjudge.manifests.errors import BadInputError, CheckFailedError, IncompleteError, log
from crossjudge.manifests.schemas.comparison import Comparison, Regression
from crossjudge.manifests.secrets import watch_environment


def compare(*folders: Folders, citations: str | Path | None = None) -> Comparison:
    """Each folder is a run's, or holds runs, as that of a head-to-head does. Give the latest run last.

    One that fails `verify` raises CheckFailedError, and runs under different protocols BadInputError.
    """
    watch_environment()
    cited = read_citations(citations) if citations else ()
    named = folders_given(folders)
    runs = with_repeats_joined(load_entrants(given := runs_given(named)), given, apart=named)
    if len(runs) < 2 and not any(run.repeats for _, run in runs):
        place = given[0] if given else "compare"
        raise BadInputError(place, "a comparison needs two runs or more", "Give another run's folder.")
    comparison = standings([run for _, run in runs], cited, {run.name: path for path, run in runs})
    for warning in comparison.warnings:
        log.warning("%s", warning)
    return comparison


def fail_on_regression(comparison: Comparison) -> None:
    """What could not be tested does not pass either."""
    if unfinished := [run.name for run in comparison.runs if not run.complete]:
        raise IncompleteError(f"{' and '.join(unfinished)} must be resumed before a regression can be told.")
    if isinstance(comparison.regressions, str):
        remedy = (
            "Use a dataset with evidence and a system that names its sources, or `run` with working judges."
        )
        raise BadInputError("--fail-on-regression", "no question has a score on both sides", remedy)
    if comparison.regressions:
        raise CheckFailedError(" ".join(map(_in_words, comparison.regressions)))


def _in_words(regression: Regression) -> str:
    scope = ", for these histories alone" if regression.method == "within-histories" else ""
    return (
        f"A regression: the {regression.measure} of {regression.later} is {regression.points:.1f} points "
        f"below that of {regression.earlier} (p = {regression.p:.2g}{scope})."
    )
