"""Each of a scenario's six measures is met, missed or neither, and never reads as more than was measured."""

import pytest

from crossjudge import bench
from crossjudge.bench.cli.terminal import draw
from crossjudge.bench.reports.blocks import as_text
from crossjudge.bench.reports.measures import six_measures
from crossjudge.bench.reports.run import run_blocks
from crossjudge.bench.reports.targets import against, half_life, percent, share
from crossjudge.bench.results.baseline import window_beside
from crossjudge.bench.scoring.retention import share as share_of
from crossjudge.manifests.schemas.measures import LONGER_THAN_THE_RUN, Retention, Target

HOURS, DRIFT = Target(low=4, unit="h"), Target(high=5, unit="%")


def curve(hours, low, high, oldest=10):
    return Retention(half_life=hours, interval=(low, high), fresh=90, oldest_hours=oldest, curve=())


@pytest.mark.parametrize(
    ("curves", "said"),
    [
        ([curve(6, 5, 7)], "6.0 h: met"),
        ([curve(2, 1, 3)], "2.0 h: missed"),
        ([curve(4, 4, 4)], "4.0 h: missed"),
        ([curve(6, 3, LONGER_THAN_THE_RUN)], "6.0 h: met, unsure"),
        ([curve(3, 2, LONGER_THAN_THE_RUN)], "3.0 h: missed, unsure"),
        ([curve(6, 5, 7), curve(2, 1, 3)], "6.0 h / 2.0 h: the judges differ"),
        ([curve(*[LONGER_THAN_THE_RUN] * 3)], "over 10.0 h: met"),
        ([curve(*[LONGER_THAN_THE_RUN] * 3, oldest=2)], "over 2.0 h: too short to tell"),
        ([curve(6, 5, 7), "not measured"], "6.0 h / not measured"),
    ],
)
def test_a_half_life_meets_its_target_only_where_every_judge_shows_it(curves, said):
    assert against([half_life(each, HOURS) for each in curves], HOURS).text == said


@pytest.mark.parametrize(
    ("lost", "asked", "stable", "said"),
    [
        (0, 4, True, "met, unsure"),
        (0, 200, True, "met"),
        (0, 200, False, "met, unsure"),
        (4, 4, True, "missed"),
    ],
)
def test_no_drift_on_a_few_questions_is_no_sure_pass(lost, asked, stable, said):
    found = share_of(at < lost for at in range(asked))
    assert against([share(found)], DRIFT, stable).text.endswith(f": {said}")


@pytest.mark.parametrize(
    ("value", "said"),
    [(59, "59.0%: missed"), (60, "60.0%: met"), (81, "81.0%: missed"), ("unsupported", "unsupported")],
)
def test_a_band_is_missed_on_either_side(value, said):
    assert against([percent(value)], Target(low=60, high=80, unit="%")).text == said


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    here = tmp_path_factory.mktemp("scenario")
    bench.scenario("software-dev", here / "dev.json")
    return bench.run(here / "dev.json", here / "out", system="bm25")


def test_a_grading_keeps_the_baseline_of_its_run(tmp_path):
    bench.scenario("customer-support", tmp_path / "support.json")
    bench.run(tmp_path / "support.json", tmp_path / "run", system="bm25", sample=6)
    for name, judges in (("same", []), ("other", ["builtin/facts"])):
        graded = bench.grade(tmp_path / "run", tmp_path / name, judges=judges)
        baseline = window_beside(tmp_path / name, graded)
        assert baseline.measures == bench.verify(tmp_path / "run/window").measures
        assert baseline.judged_alike == (not judges)


def lines(run, unfinished=()):
    table = next(six_measures({"mine": run.measures}, None, (), unfinished))
    assert table.header == ["Measure", "mine", "window (baseline)", "target", "meaning"]
    return {row[0]: [as_text(cell).text for cell in row[1:4]] for row in table.rows}


def test_each_measure_has_one_line_and_the_best_attainable_is_no_pass(run):
    found, recall, precision = lines(run), run.measures.recall_at_5, run.measures.precision_at_5
    assert len(found) == 6 and recall.value < 80 < recall.attainable
    assert found["Recall@5"] == [f"{recall.value:.1f}%: missed", "not measured", "over 80%"]
    assert found["Precision@5"][::2] == [
        f"{precision.value:.1f}%: cannot be met",
        f"over 90% ({precision.attainable:.1f}% at best)",
    ]


def test_an_incomplete_run_meets_and_misses_nothing(run):
    assert [own for own, *_ in lines(run, ["mine"]).values() if ": met" in own or "missed" in own] == []


def test_evidence_that_is_counted_by_session_says_so_and_an_unsupported_figure_has_no_mark(run):
    coarse = run.measures.precision_at_5.model_copy(update={"value": "unsupported"})
    measures = run.measures.model_copy(update={"evidence_level": "session", "precision_at_5": coarse})
    table = next(six_measures({"mine": measures}, None, (), ()))
    assert (table.header[1], table.rows[1][1].text) == ("mine, by session", "unsupported")


def test_a_measure_that_passed_the_gate_is_named_as_quotable_and_not_denied(run, capsys):
    measure = run.measures.half_life
    passed = measure.model_copy(update={"cell": measure.cell.model_copy(update={"headline": True})})
    draw(
        run_blocks(run.model_copy(update={"measures": run.measures.model_copy(update={"half_life": passed})}))
    )
    assert "No overall headline: do not quote this score. Only half-life may be" in capsys.readouterr().out
