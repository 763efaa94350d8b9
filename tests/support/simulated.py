"""Seeded scores of equal systems, for counting false wins."""

import math

import numpy as np

from crossjudge.judges.significance import LEVEL

TRIALS = 2000


def within_sampling_error(rate, trials):
    return rate <= LEVEL + 2 * math.sqrt(LEVEL * (1 - LEVEL) / trials)


def simulated_scores(world, systems, histories):
    """Returns the histories' sizes, the parts of a mark, and the parts won by trial, system and history."""
    draw, shape = np.random.RandomState(0), (TRIALS, systems, histories)
    same_for_all = draw.beta(4, 2, (TRIALS, 1, histories))
    unequal = 2 + draw.lognormal(3, 1.2, histories).astype(int)
    size, parts, chance = {
        "even": (150, 1, same_for_all),
        "unequal and noisy": (unequal, 1, np.clip(same_for_all + draw.normal(0, 0.1, shape), 0, 1)),
        "skewed": (50, 1, np.where(draw.rand(*shape) < 0.15, 0.1, 0.85)),
        "all or nothing": (20, 1, draw.rand(*shape) < 0.5),
        "two questions": (2, 1, 0.5),
        "partial credit": (20, 4, same_for_all),
        "one question": (1, 1, same_for_all),
    }[world]
    return np.broadcast_to(size, histories).tolist(), parts, draw.binomial(size * parts, chance, shape)
