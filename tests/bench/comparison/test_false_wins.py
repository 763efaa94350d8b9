"""How often equal systems get a winner in simulation, and how many winners real verdicts give."""

import csv
import gzip
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from crossjudge.bench.comparison.repeats import joined
from crossjudge.bench.comparison.standings import standings
from crossjudge.bench.comparison.wins import tested_pairs as pairs_of
from crossjudge.judges.significance import (
    LEVEL,
    HistoryDifference,
    holm,
    paired_t,
    sign_flip,
    takes_t_test,
)
from support.entrants import JUDGES, entrant
from support.simulated import TRIALS, simulated_scores, within_sampling_error

ONE_JUDGE = {"judges": [{"name": JUDGES[0]}]}


WORLDS = ["even", "unequal and noisy", "skewed", "all or nothing", "two questions", "partial credit"]
CASES = [(world, histories) for world in WORLDS for histories in (6, 10)] + [("one question", 500)]


@pytest.mark.slow
@pytest.mark.parametrize(("world", "histories"), CASES)
def test_equal_systems_get_a_winner_at_most_one_time_in_twenty(world, histories):
    for systems in (2, 4, 9):
        sizes, parts, trials = simulated_scores(world, systems, histories)
        is_t = takes_t_test([HistoryDifference(0, size) for size in sizes], is_one_of_many=systems > 2)
        false_wins = 0
        for scores in trials:
            sums = [(a - b).tolist() for a, b in combinations(scores, 2)]
            if parts > 1:
                sums = [[Fraction(each, parts) for each in pair] for pair in sums]
            false_wins += min(holm([paired_t(each) if is_t else sign_flip(each).p for each in sums])) <= LEVEL
        print(f"{world}, {histories} histories, {systems} systems: {false_wins / TRIALS:.1%}")
        assert within_sampling_error(false_wins / TRIALS, TRIALS)


def with_marks(plain, marks, histories=None):
    """Returns a run of these marks, put together from two scored runs, one all wrong and one all right."""
    outcomes = {name: plain[mark].outcomes[name] for name, mark in zip(plain[0].outcomes, marks, strict=True)}
    if histories:
        outcomes = {
            name: replace(outcome, history=history)
            for (name, outcome), history in zip(outcomes.items(), histories, strict=True)
        }
    return replace(plain[1], outcomes=outcomes)


def one_history_rate(trials, repeats, gap=0.0, questions=100):
    """Each ingestion moves a system's chance by a spread of 5 points. A side with one run cannot vary."""
    draw = np.random.RandomState(0)

    def side(name, times):
        fixed = {"bundled": times == 1}
        plain = [entrant(name, m * questions, per_history=questions, system=fixed, **ONE_JUDGE) for m in "-+"]
        several = joined(name, [plain[1]] * times)

        def drawn(mean):
            chances = draw.normal(mean, 0.05 * (times > 1), (times, 1))
            runs = [with_marks(plain, marks) for marks in (draw.rand(times, questions) < chances).tolist()]
            rows = zip(*(run.outcomes.values() for run in runs), strict=True)
            outcomes = {
                key: replace(row[0], repeats=row) for key, row in zip(several.outcomes, rows, strict=True)
            }
            return replace(several, outcomes=outcomes) if times > 1 else runs[0]

        return drawn

    a, b = side("a", repeats[0]), side("b", repeats[1])
    rate = sum(pairs_of([a(0.6 + gap), b(0.6)], "accuracy")[0].p <= LEVEL for _ in range(trials)) / trials
    print(f"one history, {repeats} repeats, a gap of {gap}: {rate:.1%}")
    return rate


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trials", "repeats"),
    [(200, (3, 3))]
    + [pytest.param(TRIALS, each, marks=pytest.mark.too_heavy_for_ci) for each in ((3, 3), (2, 5), (3, 1))],
)
def test_on_one_history_equal_systems_that_vary_get_a_winner_at_most_one_time_in_twenty(trials, repeats):
    assert within_sampling_error(one_history_rate(trials, repeats), trials)


def test_on_one_history_three_repeats_show_a_wide_gap():
    assert one_history_rate(20, (3, 3), gap=0.3) >= 0.8


@pytest.mark.slow
def test_nine_real_locomo_runs_give_at_least_26_winners_and_none_the_wrong_way_round(data):
    verdicts = defaultdict(dict)
    with gzip.open(data / "verdicts/locomo-nine-systems.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            if row["run"] == "1":
                verdicts[row["system"]][row["question_id"], row["history"]] = int(row["correct"])
    questions = sorted(verdicts["bm25"])
    plain = [entrant("run", mark * len(questions)) for mark in "-+"]
    histories = [history for _, history in questions]
    runs = [
        replace(with_marks(plain, [marks[question] for question in questions], histories), name=name)
        for name, marks in verdicts.items()
    ]
    won = [pair for pair in standings(runs).pairs if pair.winner]
    print(f"{len(won)} winners")
    assert len(runs) == 9 and len(won) >= 26
    for pair in won:
        assert pair.winner == max((pair.a, pair.b), key=lambda name: sum(verdicts[name].values()))
