"""A model's pace against a quota, on a clock of the test's own."""

import random
from itertools import pairwise

import pytest

from crossjudge.adapters.models.backend import ModelSettings
from crossjudge.bench.engine.ledger.pace import Pace
from crossjudge.manifests.schemas.entries import Claim
from crossjudge.manifests.schemas.events import Call

CLAIM = Claim(stage="read", model="m", tokens=0, dollars=None)
ANSWERED, REFUSED = (Call(stage="read", model="m", outcome=outcome) for outcome in ("ok", "rate-limited"))


def simulate(takes, minutes=30):
    """Sends all that the pace allows. `takes(now, taken)` is the provider. Returns both kinds of times."""
    pace, taken, refused, ends, now = Pace("m", ModelSettings(), 16), [], [], {}, 0.0
    while now < 60 * minutes:
        if pace.has_room and pace.not_before <= now:
            pace.start(CLAIM, request := object(), now)
            is_taken = takes(now, taken)
            (taken if is_taken else refused).append(now)
            ends[request] = (now + 2, ANSWERED) if is_taken else (now + 0.1, REFUSED)
            continue
        now = min([end for end, _ in ends.values()] + [pace.not_before] * pace.has_room)
        for request in [each for each in ends if ends[each][0] <= now]:
            pace.end(request, ends.pop(request)[1], now, 0)
    return taken, refused


def sliding(quota, seconds=60):
    return lambda now, taken: len(taken) < quota or taken[-quota] <= now - seconds


def renewed_each_minute(quota):
    return lambda now, taken: len(taken) < quota or taken[-quota] // 60 < now // 60


@pytest.mark.parametrize(
    ("takes", "rate"),
    [(sliding(3), 3), (sliding(50), 50), (renewed_each_minute(50), 50)],
)
def test_most_of_a_quota_is_used_and_the_requests_come_evenly(takes, rate):
    taken, _ = simulate(takes)
    assert len(taken) >= 0.8 * 30 * rate
    gaps = [later - earlier for earlier, later in pairwise(taken) if earlier > 300]
    assert sorted(gaps)[len(gaps) // 2] >= 0.7 * 60 / rate


def test_a_quota_of_ten_seconds_is_not_taken_for_that_of_a_minute():
    taken, _ = simulate(sliding(10, seconds=10))
    assert len(taken) >= 0.8 * 30 * 60


def test_a_rate_that_was_found_grows_once_the_quota_does():
    taken, _ = simulate(lambda now, taken: now > 300 or sliding(10)(now, taken))
    assert sum(at > 29 * 60 for at in taken) > 200


def test_refusals_at_random_do_not_wear_the_rate_down():
    chance = random.Random(0)
    taken, _ = simulate(lambda now, taken: chance.random() > 0.05)
    assert sum(at > 25 * 60 for at in taken) > 0.7 * sum(at < 5 * 60 for at in taken)
