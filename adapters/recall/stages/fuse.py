"""One score from those of the lanes."""

from collections.abc import Sequence

import numpy as np

from crossjudge.adapters.recall.store import Scores, ranked, scaled

# The customary 60 leaves the scores so flat that the score stage outweighs them.
_OFFSET = 10


def fuse(lanes: Sequence[Scores], by_rank: bool) -> Scores:
    """A single lane keeps its own scores, which say more than its ranks."""
    if len(lanes) == 1:
        return scaled(lanes[0])
    if not by_rank:
        lexical, cosines = lanes
        # Any two texts are somewhat alike, by a measure that differs between models. Only the excess counts.
        return scaled(scaled(lexical) + scaled((cosines - np.median(cosines)).clip(min=0)) ** 2)
    fused = np.zeros(len(lanes[0]))
    for lane in lanes:
        order = ranked(lane)
        fused[order] += 1 / (_OFFSET + np.arange(len(order)))
    return scaled(fused)


def best_lane(lanes: Sequence[Scores]) -> Scores:
    """With no fusion a turn keeps its best lane's score, and agreement counts for nothing."""
    best: Scores = np.max([scaled(lane) for lane in lanes], axis=0)
    return best
