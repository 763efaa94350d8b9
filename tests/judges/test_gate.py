import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crossjudge.bench.scoring.rules import LATEST
from crossjudge.judges import gate
from crossjudge.judges.gate import Judged
from crossjudge.judges.statistics import cohens_kappa, design_effect, wilson
from crossjudge.manifests.schemas.base import Verdict

YES, NO, FAILED, INVALID = Verdict
ROWS = st.lists(
    st.tuples(st.sampled_from("hij"), st.fixed_dictionaries(dict.fromkeys("abc", st.sampled_from(Verdict))))
)


def gate_cell(questions, judges):
    return gate.gate_cell(questions, judges, LATEST.gate)


def cell(**columns):
    rows = zip(*columns.values(), strict=True)
    return gate_cell(
        [Judged(str(n), dict(zip(columns, row, strict=True))) for n, row in enumerate(rows)], columns
    )


def accepts(correct, total):
    return [YES] * correct + [NO] * (total - correct)


@given(ROWS, st.randoms())
def test_the_order_of_rows_and_judges_changes_nothing(rows, random):
    judges = random.sample("abc", 3)
    shuffled = [
        Judged(history, {j: verdicts[j] for j in judges})
        for history, verdicts in random.sample(rows, len(rows))
    ]
    assert (
        gate_cell(shuffled, judges).model_dump_json()
        == gate_cell([Judged(*row) for row in rows], "abc").model_dump_json()
    )


@given(st.integers(1, 30), st.data())
def test_spread_of_exactly_five_points_is_stable_and_one_more_is_not(twentieth, data):
    total = 20 * twentieth
    low = data.draw(st.integers(0, total - twentieth - 1))
    exactly = cell(a=accepts(low, total), b=accepts(low + twentieth, total))
    assert (exactly.stable, exactly.spread) == (True, 5)
    assert not cell(a=accepts(low, total), b=accepts(low + twentieth + 1, total)).stable


@given(st.lists(st.sampled_from(Verdict)))
def test_one_judge_or_a_judge_with_only_invalid_verdicts_is_never_stable(verdicts):
    for found in (cell(a=verdicts), cell(a=verdicts, b=verdicts, c=[INVALID] * len(verdicts))):
        assert (found.stable, found.headline, found.spread) == (False, False, None)


def test_failed_is_in_the_denominator_and_invalid_is_not():
    score = cell(a=[YES, YES, NO, FAILED, INVALID]).judges["a"]
    assert (score.accuracy, score.bounds) == (50, (40, 60))
    assert cell(a=[INVALID]).judges["a"].accuracy is None


@pytest.mark.parametrize(
    ("a", "b", "reasons"),
    [
        (accepts(10, 20), accepts(10, 20), ()),
        (accepts(10, 19), accepts(10, 19), ("fewer-than-20-questions",)),
        ([YES] * 3 + [NO] * 37, [NO] * 37 + [YES] * 3, ()),
        ([YES] * 4 + [NO] * 36, [NO] * 37 + [YES] * 3, ("judges-disagree",)),
        ([YES] * 19 + [INVALID], [YES] * 20, ()),
        ([YES] * 18 + [INVALID] * 2, [YES] * 20, ("too-many-invalid",)),
    ],
)
def test_a_stable_cell_is_a_headline_up_to_each_limit(a, b, reasons):
    found = cell(a=a, b=b)
    assert (found.stable, found.reasons, found.headline) == (True, reasons, not reasons)


@pytest.mark.parametrize(("correct", "total"), [(15, 20), (0, 7), (500, 500)])
def test_the_interval_is_scipys_wilson(correct, total):
    expected = stats.binomtest(correct, total).proportion_ci(method="wilson")
    assert wilson(correct, total) == pytest.approx((100 * expected.low, 100 * expected.high), abs=1e-5)


def test_shared_histories_widen_the_interval():
    assert design_effect([(8, 10), (2, 10)]) == pytest.approx(7.2)
    assert design_effect([(5, 10), (5, 10)]) == 1
    shared = gate_cell([Judged(str(n // 10), {"a": YES if n < 50 else NO}) for n in range(100)], "a")
    assert (shared.interval_method, shared.judges["a"].design_effect) == ("wilson-clustered", 11.111111)
    assert shared.judges["a"].interval == pytest.approx((19.9, 80.1), abs=0.05)
    alone = gate_cell([Judged("h", {"a": verdict}) for verdict in accepts(15, 20)], "a")
    assert (alone.interval_method, alone.judges["a"].interval) == ("wilson-one-history", wilson(15, 20))


def test_kappa_can_be_negative_at_ninety_percent_agreement():
    assert cohens_kappa(90, 5, 5, 0) == pytest.approx(-0.0526, abs=1e-4)
    assert cohens_kappa(20, 0, 0, 0) is None
