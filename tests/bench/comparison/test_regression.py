import pytest

from crossjudge.bench.api.compare import fail_on_regression
from crossjudge.bench.comparison.standings import standings
from crossjudge.manifests.errors import BadInputError, CheckFailedError, IncompleteError
from support.entrants import entrant, marks

KEYLESS = {"reader": {"name": "builtin/extractive"}}
GOOD, POOR = marks(80, 100), marks(40, 100)


def regressed(*runs):
    return [(found.earlier, found.measure) for found in standings(runs).regressions]


def test_only_a_significantly_worse_later_run_is_a_regression():
    good, poor = entrant("good", GOOD), entrant("poor", POOR)
    with pytest.raises(CheckFailedError, match=r"accuracy of poor is 40\.0 points below that of good"):
        fail_on_regression(standings([good, poor]))
    assert regressed(poor, good) == regressed(good, entrant("near", marks(77, 100))) == []


@pytest.mark.parametrize(
    "later", [(POOR, marks(60, 100)), ("+" * 40 + "!" * 60,)], ids=["unstable", "crashing"]
)
def test_a_loss_that_is_no_win_for_the_other_side_is_still_a_regression(later):
    result = standings([entrant("before", GOOD), entrant("after", *later)])
    assert result.pairs[0].winner is None
    assert [found.later for found in result.regressions] == ["after"]


def test_a_loss_under_one_judge_alone_is_none():
    assert regressed(entrant("before", GOOD), entrant("after", POOR, GOOD)) == []


def test_lower_recall_fails_a_retrieval_or_keyless_run_unless_the_answers_got_better():
    def change(before, after, **protocol):
        return regressed(
            entrant("a", before, found=GOOD, **protocol), entrant("b", after, found=POOR, **protocol)
        )

    assert change(None, None) == change(POOR, POOR, **KEYLESS) == [("a", "retrieval")]
    assert change(POOR, GOOD, **KEYLESS) == change(POOR, POOR) == []


def test_a_few_histories_are_tested_by_question_so_that_the_check_can_fail():
    result = standings([entrant("a", GOOD, per_history=34), entrant("b", POOR, per_history=34)])
    with pytest.raises(CheckFailedError, match="for these histories alone"):
        fail_on_regression(result)


def test_the_last_run_is_held_against_each_earlier_one():
    runs = [entrant("v1", GOOD), entrant("v2", POOR), entrant("v3", POOR)]
    assert regressed(*runs) == [("v1", "accuracy")]
    assert regressed(*runs, entrant("v4", GOOD)) == []


def test_what_could_not_be_tested_does_not_pass():
    with pytest.raises(IncompleteError, match="after"):
        fail_on_regression(standings([entrant("before", GOOD), entrant("after", GOOD[:-1] + ".")]))
    with pytest.raises(BadInputError, match="no question has a score"):
        fail_on_regression(standings([entrant("before", GOOD), entrant("after", "?" * 100)]))
