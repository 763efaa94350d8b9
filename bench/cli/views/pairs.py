"""Each pair of a head-to-head: who won or why nobody did, and whether that may be published."""

from crossjudge.bench.cli.terminal import say, table
from crossjudge.bench.comparison.wins import IN_PLAIN_WORDS
from crossjudge.bench.reports.words import IN_PLAIN_WORDS as NO_HEADLINE
from crossjudge.manifests.schemas.comparison import Comparison, Difference, NoWin, Pair
from crossjudge.manifests.schemas.results import Reason
from crossjudge.manifests.text import counted

_METHODS = {
    "mcnemar": "exact McNemar",
    "sign-flip": "exact sign-flip test by history",
    "sign-flip-sampled": "sign-flip test by history, from seeded draws",
    "within-histories": "exact test by question, which holds for this one history alone",
}


def show_pairs(comparison: Comparison) -> None:
    # With more pairs the categories would bury the verdicts, and --json has them.
    if len(comparison.pairs) == 1:
        _show_categories(comparison.pairs[0])
    tested = sum(pair.p is not None for pair in comparison.pairs)
    for pair in comparison.pairs:
        _show_pair(pair, tested)
    say()
    _show_publishable(comparison)


def _show_categories(pair: Pair) -> None:
    scores = list(dict.fromkeys(name for found in pair.categories.values() for name in found))
    if len(pair.categories) < 2 or not scores:
        return
    rows = [
        [category, *(_brief(found[name]) if name in found else "-" for name in scores)]
        for category, found in pair.categories.items()
    ]
    say()
    table([f"{pair.a} less {pair.b}", *scores], rows)
    say("In points. Categories are exploratory: their p is not corrected, and names no winner.", "dim")


def _show_pair(pair: Pair, tested: int) -> None:
    verdict = f"{pair.winner} wins" if pair.winner else "no winner"
    corrected = f", by Holm over {tested} pairs" if tested > 1 else ""
    p = "" if pair.p is None else f" ({_p(pair.p)}{corrected})"
    say(f"\n{pair.a} against {pair.b}: {verdict}{p}", "bold green" if pair.winner else "bold")
    found = pair.judges | pair.retrieval
    for name, difference in found.items():
        sides = f"ahead on {difference.a_ahead:,}, behind on {difference.b_ahead:,}"
        say(f"  {name}: {_brief(difference)}, {sides}")
    if first := next(iter(found.values()), None):
        histories = counted(first.histories, "history", "histories")
        say(f"  {counted(first.questions, 'question')}, {histories}: {_METHODS[first.method]}.", "dim")
    for reason in pair.reasons:
        say(f"  - {IN_PLAIN_WORDS[reason]}")
    if NoWin.NOT_SIGNIFICANT in pair.reasons and pair.detectable:
        say(f"  These questions could have shown a difference of about {pair.detectable:.1f} points or more.")


def _show_publishable(comparison: Comparison) -> None:
    groups: dict[str, list[str]] = {}
    for pair in comparison.pairs:
        why = " and ".join(IN_PLAIN_WORDS[reason] for reason in pair.unpublishable)
        groups.setdefault(why, []).append(f"{pair.a} against {pair.b}")
    for why, pairs in groups.items():
        which = "" if len(groups) == 1 else f" ({'; '.join(pairs)})"
        say(f"Not publishable{which}: {why}." if why else f"Publishable{which}.", "bold")
    if comparison.measure == "retrieval":
        say("  - these runs score retrieval alone, and have no judged cell")
    for reason in Reason:
        if barred := [
            run.name for run in comparison.runs if run.results and reason in run.results.overall.reasons
        ]:
            where = "every run" if len(barred) == len(comparison.runs) else ", ".join(barred)
            say(f"  - {where}: {NO_HEADLINE[reason]}")


def _brief(difference: Difference) -> str:
    return f"{difference.points:+.1f} ({_p(difference.p)})"


def _p(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p:.3g}"
