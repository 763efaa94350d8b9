"""What `--until-decided` risks and saves, in simulation and on real verdicts."""

import csv
import gzip
import math
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest

from crossjudge.bench.engine.contest_cost import mean_bill
from crossjudge.judges.looks import place_looks
from crossjudge.judges.planned_gap import DISAGREEMENT, chance_of_a_win
from crossjudge.judges.significance import LEVEL, holm, paired_t, sign_flip
from support.contests import Replay
from support.simulated import TRIALS, simulated_scores, within_sampling_error


@cache
def mcnemar(ahead, behind):
    return sign_flip([1] * ahead + [-1] * behind).p


def p_of(sums, size, parts=1, is_alone=False):
    if size == 1:
        return mcnemar(int((sums > 0).sum()), int((sums < 0).sum()))
    amounts = [Fraction(each, parts) for each in sums.tolist()] if parts > 1 else sums.tolist()
    return sign_flip(amounts).p if is_alone else paired_t(amounts)


def test_500_questions_get_five_looks_whose_levels_add_up_to_five_percent():
    levels = place_looks([1] * 500)
    assert [*levels] == [30, 60, 120, 240, 500]
    assert sum(levels.values()) == pytest.approx(LEVEL) and levels[500] == 0.035


@pytest.mark.parametrize(
    ("sizes", "looks"),
    [([150] * 10, [6, 10]), ([20] * 8, [8]), ([1] * 40, [40]), ([500], [1]), ([0, 1] * 50, [60, 100])],
)
def test_no_look_comes_before_thirty_questions_and_six_histories_or_near_the_end(sizes, looks):
    levels = place_looks(sizes)
    assert [*levels] == looks and sum(levels.values()) == pytest.approx(LEVEL)


def test_a_pair_that_is_no_longer_tested_keeps_its_part_of_the_level():
    assert holm([0.001, 0.004], untested=3, level=0.025) == pytest.approx([0.01, 0.032])


CASES = [(world, 10) for world in ("even", "unequal and noisy", "skewed", "all or nothing", "partial credit")]
CASES += [("skewed", 24), ("two questions", 60), ("one question", 500)]


@pytest.mark.slow
@pytest.mark.parametrize(("world", "histories"), CASES)
def test_equal_systems_get_a_winner_at_any_look_at_most_one_time_in_twenty(world, histories):
    for systems in (2, 4, 9):
        sizes, parts, trials = simulated_scores(world, systems, histories)
        levels, false_wins = place_looks(sizes), 0
        for scores in trials:
            gaps = [a - b for a, b in combinations(scores, 2)]
            # Until the first win, no system is out, and every pair is tested.
            false_wins += any(
                min(holm([p_of(gap[:done], max(sizes), parts) for gap in gaps], level=level)) <= LEVEL
                for done, level in levels.items()
            )
        print(f"{world}, {histories} histories, {systems} systems: {false_wins / TRIALS:.1%}")
        assert within_sampling_error(false_wins / TRIALS, TRIALS)


def with_a_gap(points, histories, size, disagreement):
    """Returns each trial's sums by history, of two systems that also disagree at random."""
    ahead, behind = points / 100 + disagreement / 2, disagreement / 2
    counts = np.random.RandomState(0).multinomial(
        size, [ahead, behind, 1 - ahead - behind], (TRIALS, histories)
    )
    return counts[..., 0] - counts[..., 1]


def first_win(sums, size, levels):
    return next(
        (
            done
            for done, level in levels.items()
            if sums[:done].sum() > 0 and p_of(sums[:done], size) <= level
        ),
        None,
    )


@pytest.mark.slow
@pytest.mark.parametrize(("histories", "size"), [(500, 1), (10, 154), (20, 20)])
@pytest.mark.parametrize("disagreement", [0.08, 0.2, 0.33])
def test_at_a_gap_of_five_points_the_looks_cost_at_most_eight_points_of_power(histories, size, disagreement):
    trials, levels = with_a_gap(5, histories, size, disagreement), place_looks([size] * histories)
    whole = fmean(sums.sum() > 0 and p_of(sums, size, is_alone=True) <= LEVEL for sums in trials)
    looking = fmean(first_win(sums, size, levels) is not None for sums in trials)
    print(f"{histories} x {size}, {disagreement:.0%} disagree: {whole:.1%} whole, {looking:.1%} with looks")
    assert whole - looking <= 0.08


@pytest.mark.parametrize("points", [0, 5, 10, 20])
def test_the_planned_bill_is_within_a_fifth_of_the_simulated_one(points):
    levels = place_looks([1] * 500)
    asked = fmean(
        first_win(sums, 1, levels) or 500 for sums in with_a_gap(points, 500, 1, DISAGREEMENT)[:400]
    )
    wins = [chance_of_a_win([1] * done, 2, level, points) for done, level in levels.items()]
    assert mean_bill([*levels], wins[:-1], 2) == pytest.approx(asked, rel=0.2)


@pytest.fixture(scope="module")
def real(data):
    marks, categories = defaultdict(dict), {}
    with gzip.open(data / "verdicts/longmemeval-six-systems.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            marks[row["system"]][row["question_id"]] = int(row["correct"])
            categories[row["question_id"]] = row["category"]
    return Replay([*categories.values()]), {
        name: [own[each] for each in categories] for name, own in marks.items()
    }


def asked_of(course, name):
    return course.taken[course.looked[name][-1].looks - 1].questions


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [10, pytest.param(200, marks=pytest.mark.too_heavy_for_ci)])
def test_on_real_longmemeval_verdicts_wide_gaps_are_decided_early_and_none_the_wrong_way_round(real, seeds):
    replay, marks = real
    ranked = sorted(marks, key=lambda name: -sum(marks[name]))
    best, asked = ranked[0], {}
    for other in ranked[1:]:
        courses = [
            replay.course({name: marks[name] for name in (best, other)}, seed) for seed in range(seeds)
        ]
        winners = [course.pairs[best, other].winner for course in courses]
        asked[other] = fmean(asked_of(course, best) for course in courses)
        gap = (sum(marks[best]) - sum(marks[other])) / 5
        print(f"{other}, {gap:.1f} behind: {asked[other]:.0f} questions, {winners.count(best)} wins")
        assert other not in winners
    assert asked["mem0"] <= 500 / 5 and asked[ranked[1]] > 490

    courses = [replay.course(marks, seed) for seed in range(seeds)]
    among_six = {name: fmean(asked_of(course, name) for course in courses) for name in ranked}
    print(among_six, f"{math.fsum(among_six.values()) / 3000:.0%} of the questions")
    assert among_six["mem0"] <= 500 / 5 and among_six[best] == 500
