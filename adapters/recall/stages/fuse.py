"""One score from those of the searches."""

from collections.abc import Sequence

import numpy as np

from crossjudge.adapters.recall.store import Scores, ranked, scaled

# The customary 60 leaves the scores so flat that the score stage outweighs them.
_OFFSET = 10


def fuse(searches: Sequence[Scores], by_rank: bool) -> Scores:
    """A single search keeps its own scores, which say more than its ranks."""
    if len(searches) == 1:
        return scaled(searches[0])
    if not by_rank:
        lexical, cosines = searches
        # Any two texts are somewhat alike, by a measure that differs between models. Only the excess counts.
        usual = np.median(cosines) if len(cosines) > 1 else 0
        return scaled(scaled(lexical) + scaled((cosines - usual).clip(min=0)) ** 2)
    fused = np.zeros(len(searches[0]))
    for search in searches:
        order = ranked(search)
        fused[order] += 1 / (_OFFSET + np.arange(len(order)))
    return scaled(fused)


def best_search(searches: Sequence[Scores]) -> Scores:
    """With no fusion a turn keeps its best search's score, and agreement counts for nothing."""
    best: Scores = np.max([scaled(search) for search in searches], axis=0)
    return best
