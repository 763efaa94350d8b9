import json
import random
import re

import pytest

from crossjudge import bench
from crossjudge.bench.datasets.dataset import load_dataset
from crossjudge.bench.scoring.rules import LATEST
from crossjudge.judges.audit.probes import criteria_probes
from crossjudge.judges.gate import Judged, gate_cell
from crossjudge.judges.significance import LEVEL, clustered, sign_flip
from crossjudge.manifests.errors import BadInputError, CheckFailedError, IncompleteError
from crossjudge.manifests.schemas.base import Verdict
from support.command import MODELS
from support.datasets import own_histories, write_json
from support.server import error, sensible

EVENTS = ["roof", "wires", "porch", "gate"]
PROBES = {(probe.item.question, probe.item.answer): probe for probe in criteria_probes()}


def dataset_of(folder, questions, **fields):
    histories = json.loads(own_histories(folder, questions).read_text())
    for history in histories:
        history["questions"][0] |= fields
    return write_json(folder / "own.json", histories)


def marker(answer):
    """A criterion is met by its word, and partly met by that word with a question mark."""

    def script(seen):
        asked = re.search(r"^Question: (.*)", seen.prompt, re.MULTILINE)
        probe = PROBES.get((asked and asked[1], seen.answer))
        if criterion := re.search(r"^Criterion: (.*)", seen.prompt, re.MULTILINE):
            if probe:
                return {"criterion-unmet": "not met", "criterion-half": "partly met"}.get(probe.kind, "met")
            word = criterion[1]
            return "partly met" if f"{word}?" in seen.answer else "met" if word in seen.answer else "not met"
        if events := re.findall(r"^(\d)\. (.*)", seen.prompt.partition("are arbitrary")[2], re.MULTILINE):
            place = probe.item.criteria.index if probe else seen.answer.index
            events.sort(key=lambda event: place(event[1]), reverse=bool(probe and not probe.truth))
            return ", ".join(number for number, _ in events)
        return answer if seen.stage == "read" else sensible(seen)

    return script


def judged(dataset, out, **options):
    return bench.run(dataset, out, **{"system": "none", "no_audit": True, **MODELS, **options})


@pytest.mark.parametrize(
    ("answer", "ordered", "score"),
    [
        ("gate porch wires roof", False, 100),
        ("roof wires? porch", False, 62.5),
        ("Here they are.\nroof wires porch gate", True, 100),
        ("gate porch wires roof", True, 25),
        ("wires roof? gate", True, 50),
        ("roof", True, 25),
    ],
)
def test_a_question_scores_the_mean_of_its_marks_and_of_events_only_those_in_order(
    tmp_path, server, answer, ordered, score
):
    server.script = marker(answer)
    run = judged(dataset_of(tmp_path, 1, criteria=EVENTS, ordered=ordered), tmp_path / "run")
    for judge in run.results.overall.judges.values():
        assert (judge.score, judge.correct, judge.accuracy) == (score, score == 100, 100 * (score == 100))
    assert not any("roof" in seen.prompt for seen in server.seen if seen.stage == "read")


def test_halves_reach_the_pages_the_comparison_an_export_and_a_regrading(tmp_path, server):
    dataset = dataset_of(tmp_path, 6, criteria=["roof", "wires"])
    for name, answer in (("more", "roof wires?"), ("less", "roof?")):
        server.script = marker(answer)
        judged(dataset, tmp_path / name, no_cache=True)

    (pair,) = bench.compare(tmp_path / "more", tmp_path / "less").pairs
    assert (pair.winner, pair.judges["openai/judge-a"].points) == ("more", 50)
    assert len(bench.show(tmp_path / "more", against=tmp_path / "less").better) == 6
    assert "mean partial credit" in (tmp_path / "more/report.html").read_text()
    bench.export(tmp_path / "more", tmp_path / "more.csv")
    assert (
        bench.grade(tmp_path / "more.csv", tmp_path / "back").results.overall.judges["openai/judge-a"].score
        == 75
    )
    calls = len(server.seen)
    again = bench.grade(
        tmp_path / "more", tmp_path / "again", judges=["openai/judge-a", "builtin/overlap"], no_audit=True
    )
    assert [each.score for each in again.results.overall.judges.values()] == [100, 75]
    assert again.results.dropped["openai/judge-b"].score == 75 and len(server.seen) == calls


def test_a_mark_that_is_pending_is_asked_for_alone_and_one_that_cannot_be_read_is_no_zero(tmp_path, server):
    dataset, honest = dataset_of(tmp_path, 1, criteria=["roof", "wires"]), marker("roof wires")
    server.script = lambda seen: error(400) if "Criterion: wires" in seen.prompt else honest(seen)
    with pytest.raises(IncompleteError):
        judged(dataset, tmp_path / "run", no_cache=True)
    server.seen.clear()
    server.script = lambda seen: "Hard to say." if seen.model == "judge-b" else honest(seen)

    a, b = judged(dataset, tmp_path / "run", no_cache=True).results.overall.judges.values()

    assert (a.score, b.score, b.invalid) == (100, None, 1)
    assert ["Criterion: wires" in seen.prompt for seen in server.seen if seen.answer] == [True] * 3


@pytest.mark.slow
def test_a_judge_that_gives_every_criterion_half_fails_the_audit_and_an_honest_pair_earn_a_headline(
    tmp_path, server
):
    dataset, honest = dataset_of(tmp_path, 20, criteria=["roof", "wires"]), marker("roof wires?")
    server.script = lambda seen: (
        "partly met" if seen.model == "lazy" and "Criterion:" in seen.prompt else honest(seen)
    )
    plan = bench.plan(dataset, system="none", **MODELS)

    run = judged(dataset, tmp_path / "run", no_audit=False)

    assert run.results.overall.headline and "judge-criterion.j2" in run.prompts
    assert (
        sum(stage.calls for stage in plan.stages if stage.stage == "judge")
        == run.usage.stages["judge"].calls
        == 80
    )
    assert not bench.audit(judges=["openai/lazy"], dataset=dataset).audit["openai/lazy"].passed


def cell(first, second):
    questions = [
        Judged(str(at), dict.fromkeys("ab", Verdict.INCORRECT), marks={"a": [a], "b": [b]})
        for at, (a, b) in enumerate(zip(first, second, strict=True))
    ]
    return gate_cell(questions, "ab", LATEST.gate, partial=True)


def test_the_gate_goes_by_the_scores_though_no_answer_is_fully_right():
    assert cell([0.5] * 20, [0.55] * 20).headline
    assert cell([0.5] * 20, [0.56] * 20).reasons == ("unstable",)
    assert cell([0.5] * 20, [0.3, 0.7] * 10).reasons == ("judges-disagree",)
    low, high = cell([0.5] * 20, [0.5] * 20).judges["a"].interval
    assert low < 50 < high


@pytest.mark.slow
def test_equal_systems_win_about_one_time_in_twenty_with_partial_credit():
    draw = random.Random(0)

    def credit(skill, criteria):
        marks = [sum(draw.random() < skill for _ in "12") / 2 for _ in range(criteria)]
        return Judged("", {}, marks={"a": marks}).credit("a")

    def false_win():
        gaps = []
        for history in range(10):
            a, b = (draw.uniform(0.3, 0.7) for _ in "ab")
            gaps += [(str(history), credit(a, n) - credit(b, n)) for n in (1, 1, 2, 3, 5)]
        return sign_flip(each.difference for each in clustered(gaps)).p <= LEVEL

    assert 0.03 < sum(false_win() for _ in range(1000)) / 1000 < 0.065


CHOICE = {
    "options": ["(a) The first.", "(b) The second, at length.", "(c) Third.", "(d) Last."],
    "answer": "b",
}


def test_multiple_choice_is_a_headline_with_no_judge_and_chance_stands_beside_it(tmp_path, server, caplog):
    replies = {"100": "(a) or (b)", "101": "(c)"}
    server.script = lambda seen: replies.get(
        (re.findall(r"locker (\d+)", seen.prompt) or [""])[0], "So:\n(b)"
    )

    run = judged(dataset_of(tmp_path, 20, **CHOICE), tmp_path / "run", no_audit=False)

    overall = run.results.overall
    assert (overall.headline, overall.spread, overall.judges["builtin/choice"].correct) == (True, None, 18)
    assert dict(overall.matched) == {"questions": 20, "chance": 25, "longest_option": 100, "no_option": 1}
    assert {seen.model for seen in server.seen} == {"reader"} and "no judge is called" in caplog.text
    assert "(b) The second, at length." in server.seen[-1].prompt
    assert "Chance scores 25.0" in (tmp_path / "run/report.html").read_text()
    assert (
        "builtin-rule"
        in bench.run(tmp_path / "own.json", tmp_path / "keyless", system="none").results.overall.reasons
    )


def test_among_other_questions_multiple_choice_excuses_no_judge(tmp_path, server):
    histories = json.loads(own_histories(tmp_path, 21, ["choice"] * 20 + ["open"]).read_text())
    for history in histories[:20]:
        history["questions"][0] |= CHOICE
    server.script = lambda seen: "(b)" if seen.stage == "read" else "no"
    results = judged(write_json(tmp_path / "mixed.json", histories), tmp_path / "run").results
    assert results.categories["choice"].headline and results.overall.reasons == ("audit-skipped",)
    assert sum(seen.stage == "judge" for seen in server.seen) == 2
    assert [(each.both, each.neither) for each in results.overall.agreement] == [(0, 1)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({**CHOICE, "answer": "e"}, "none of its options"),
        ({"options": ["Iron", "Zinc"], "answer": "B vitamins"}, "none of its options"),
        ({"options": ["B", "A"], "answer": "A"}, "several of its options"),
        ({"options": ["Iron", {"text": "Zinc", "correct": True}], "answer": "b"}, "must be text"),
        ({"options": ["Iron", None], "answer": "a"}, "missing or blank"),
        ({"options": ["one"]}, "it has 1 option"),
        ({**CHOICE, "criteria": ["x"]}, "both `options` and `criteria`"),
        ({"ordered": True}, "fewer than two `criteria`"),
    ],
)
def test_a_question_that_cannot_be_marked_is_refused(tmp_path, fields, cause):
    with pytest.raises(BadInputError, match=cause):
        bench.retrieve(dataset_of(tmp_path, 1, **fields), tmp_path / "run")


def test_a_file_that_calls_an_answer_partial_gives_it_half(tmp_path):
    rows = [
        {"question": f"Q{n}?", "prediction": "x", "judge_label": said}
        for n, said in enumerate(["correct", "partial"])
    ]
    (judge,) = bench.grade(
        write_json(tmp_path / "a.json", rows), tmp_path / "out"
    ).results.overall.judges.values()
    assert (judge.correct, judge.score) == (1, 75)


def test_a_half_stands_in_a_file_with_a_row_for_each_judge_and_where_a_row_is_repeated(tmp_path):
    rows = [
        {"question_id": "q", "prediction": "x", "judge": judge, "verdict": said}
        for judge, said in [("a", "correct"), ("b", "partial"), ("c", 0.5), ("c", 0.5)]
    ]
    graded = bench.grade(write_json(tmp_path / "a.json", rows), tmp_path / "out")
    assert [each.score for each in graded.results.overall.judges.values()] == [100, 50, 50]
    with pytest.raises(BadInputError, match="contradict"):
        bench.gate(write_json(tmp_path / "b.json", [*rows, rows[1] | {"verdict": "incorrect"}]))


def test_criteria_may_be_kept_as_json_as_columnar_files_have_them(tmp_path):
    (case,) = load_dataset(dataset_of(tmp_path, 1, criteria=json.dumps(EVENTS))).cases()
    assert case.questions[0].criteria == tuple(EVENTS)


@pytest.fixture
def mixed(tmp_path, server):
    histories = json.loads(own_histories(tmp_path, 4, ["one", "events", "choice", "plain"]).read_text())
    kinds = [{"criteria": ["roof"]}, {"criteria": EVENTS, "ordered": True}, CHOICE, {}]
    for history, fields in zip(histories, kinds, strict=True):
        history["questions"][0] |= fields
    server.script = marker("wires roof? gate\n(b)")
    return judged(write_json(tmp_path / "mixed.json", histories), tmp_path / "run")


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_an_export_is_judged_again_on_its_criteria_and_options_with_no_dataset(tmp_path, mixed, name):
    bench.export(tmp_path / "run", tmp_path / name)
    again = bench.grade(tmp_path / name, tmp_path / "again", judges=["openai/new"], no_audit=True).results
    scores = {name: cell.judges["openai/new"].score for name, cell in again.categories.items()}
    assert scores == {"one": 50, "events": 50, "choice": 100, "plain": 0}
    assert again.overall.matched == mixed.results.overall.matched


def test_marks_that_are_not_one_for_each_criterion_do_not_verify(tmp_path, mixed):
    records = tmp_path / "run/records.jsonl"
    records.write_text(records.read_text().replace("[0.5]", "[0.5,0.5]"))
    with pytest.raises(CheckFailedError, match="for each criterion"):
        bench.verify(tmp_path / "run")
