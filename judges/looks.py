"""When a head-to-head looks at its standings, and how much of the 5% each look may spend."""

from collections.abc import Sequence
from itertools import accumulate

from crossjudge.judges.significance import LEVEL, fewest_histories

_FIRST_QUESTIONS = 30
# The early looks share this part of the level. The last keeps the rest, and so nearly all of its power.
_EARLY_PART = 0.3
# A look after more than this part of the questions could save little.
_LATEST = 2 / 3


def place_looks(sizes: Sequence[int]) -> dict[int, float]:
    """Returns each look's level, by the number of histories that are done by then.

    `sizes` has the number of compared questions in each history, in the order in which they are run.
    Each look has at least twice the questions of the one before, and the last has all.
    """
    early, wanted, total = [], _FIRST_QUESTIONS, sum(sizes)
    so_far = zip(accumulate(sizes), accumulate(size > 0 for size in sizes), strict=True)
    for done, (questions, histories) in enumerate(so_far, 1):
        if wanted <= questions <= _LATEST * total and histories >= fewest_histories():
            early.append(done)
            wanted = 2 * questions
    if not early:
        return {len(sizes): LEVEL}
    each = int(1e6 * LEVEL * _EARLY_PART / len(early)) / 1e6
    return {**dict.fromkeys(early, each), len(sizes): round(LEVEL * (1 - _EARLY_PART), 6)}
