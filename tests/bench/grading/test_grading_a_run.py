import json
from collections import Counter

import pytest

from crossjudge import bench
from crossjudge.bench.api.grade import grade
from crossjudge.manifests import BadInputError, CheckFailedError, IncompleteError
from support.command import lines
from support.datasets import longmemeval, own_histories
from support.grading import counts, model_run, write_lines
from support.server import Said, error

A, B, C = (f"openai/judge-{letter}" for letter in "abc")


def regrade(source, out, judges, **options):
    return grade(source, out, judges=judges, **{"no_audit": True, "no_cache": True, **options})


@pytest.mark.slow
def test_a_second_judge_can_come_later_and_earn_a_headline_with_nothing_asked_twice(server, tmp_path):
    run = model_run(
        own_histories(tmp_path, 20), tmp_path / "run", judges=[A], no_audit=False, conflict_of_interest="none"
    )
    server.seen.clear()
    graded = regrade(tmp_path / "run", tmp_path / "out", [A, B], no_audit=False)

    assert (run.results.overall.headline, graded.results.overall.headline) == (False, True)
    assert {seen.model for seen in server.seen} == {"judge-b"}
    assert Counter(seen.stage for seen in server.seen) == {
        "preflight": 1,
        "audit": run.audit_set.probes,
        "judge": 20,
    }
    assert (graded.verdict_source, graded.origin.kept_judges) == ("judged", (A,))
    for same in ("retrieval", "system", "reader", "dataset", "prompts", "conflict_of_interest"):
        assert getattr(graded, same) == getattr(run, same)
    assert graded.audit[A] == run.audit[A]
    assert bench.verify(tmp_path / "out") == graded
    assert grade(tmp_path / "out", tmp_path / "own").results == graded.results


def test_failed_answers_and_invalid_verdicts_get_no_second_chance(server, tmp_path):
    def script(seen):
        if seen.stage == "read" and "100" in seen.question:
            return Said("", "content_filter")
        if seen.stage == "judge" and seen.model == "judge-a":
            return {"code-1": "Hard to say.", "code-2": "no"}.get(seen.gold)

    server.script = script
    run = model_run(longmemeval(tmp_path, 4), tmp_path / "run")
    server.script = lambda seen: "yes"
    overall = regrade(tmp_path / "run", tmp_path / "out", [A, C]).results.overall

    assert counts(run.results.overall)[A] == (1, 1)
    assert (overall.failed, counts(overall)) == (1, {A: (1, 1), C: (3, 0)})
    assert lines(tmp_path / "out/transcripts.jsonl")[1]["replies"][A] == ["Hard to say."] * 2


def test_every_judge_tried_stays_in_the_manifest_with_its_score(server, tmp_path):
    server.script = lambda seen: "no" if seen.model == "judge-b" else None
    model_run(longmemeval(tmp_path, 3), tmp_path / "run")
    regrade(tmp_path / "run", tmp_path / "second", [A, C])
    grade(tmp_path / "second", tmp_path / "rescored")
    last = regrade(tmp_path / "rescored", tmp_path / "third", [A, "builtin/facts"])

    assert last.origin.earlier_judges == (A, B, C)
    assert {judge: score.correct for judge, score in last.results.dropped.items()} == {B: 0, C: 3}


def test_a_judge_with_other_parameters_grades_every_answer_again(server, tmp_path):
    server.script = lambda seen: "no" if seen.gold == "code-0" else None
    model_run(longmemeval(tmp_path, 3), tmp_path / "run")
    server.seen.clear()
    graded = regrade(tmp_path / "run", tmp_path / "out", [A, B], models={A: {"temperature": 0.7}})
    assert Counter(seen.model for seen in server.asked("judge")) == {"judge-a": 3}
    assert (graded.origin.kept_judges, list(graded.results.dropped)) == ((B,), [A])


def test_a_reader_that_was_an_alias_is_still_known_for_the_new_judge(server, tmp_path):
    server.script = lambda seen: Said("OK", body={"model": "gpt-4o"}) if seen.model == "reader" else None
    model_run(longmemeval(tmp_path, 1), tmp_path / "run")
    graded = regrade(tmp_path / "run", tmp_path / "out", [A, "openai/gpt-4o"])
    assert "judge-is-reader" in graded.results.overall.reasons


def test_a_stopped_grading_resumes_and_a_mistyped_judge_does_not_take_the_folder(server, tmp_path):
    model_run(longmemeval(tmp_path, 3), tmp_path / "run")
    server.script = lambda seen: error(404, "model_not_found")
    with pytest.raises(BadInputError, match="the first call"):
        regrade(tmp_path / "run", tmp_path / "out", [A, "openai/typo"])
    server.script = lambda seen: error(429, "insufficient_quota") if seen.gold == "code-2" else None
    with pytest.raises(IncompleteError):
        regrade(tmp_path / "run", tmp_path / "out", [A, C], concurrency=1)
    with pytest.raises(BadInputError, match="not finished"):
        grade(tmp_path / "out", tmp_path / "own")
    server.script = lambda seen: None
    assert regrade(tmp_path / "out", tmp_path / "other", [A, B]).complete
    server.seen.clear()

    assert counts(regrade(tmp_path / "run", tmp_path / "out", [A, C]).results.overall) == {
        A: (3, 0),
        C: (3, 0),
    }
    assert [seen.gold for seen in server.asked("judge")] == ["code-2"]


@pytest.fixture
def run(tmp_path):
    bench.run(longmemeval(tmp_path, 3), tmp_path / "run", system="bm25")
    return tmp_path / "run"


def test_a_run_whose_text_or_figures_were_edited_is_refused(run, tmp_path):
    rows = lines(run / "transcripts.jsonl")
    for field, value in {"answer": "code-2", "gold": "x", "question": "x", "context": []}.items():
        write_lines(run / "transcripts.jsonl", [*rows[:2], rows[2] | {field: value}])
        with pytest.raises(CheckFailedError, match="question q002 was changed"):
            grade(run, tmp_path / "out", judges=["builtin/facts"])
    write_lines(run / "transcripts.jsonl", rows)
    assert grade(run, tmp_path / "saved-again").complete

    manifest = json.loads((run / "manifest.json").read_text())
    (run / "manifest.json").write_text(json.dumps(manifest | {"pending": 1}))
    with pytest.raises(CheckFailedError, match="pending is 1"):
        grade(run, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_run_is_graded_whole_into_another_folder_and_needs_its_answers(run, tmp_path):
    (tmp_path / "other").mkdir()
    for options, message in [
        ({"out": run}, "a run is never changed"),
        ({"sample": 2}, "graded whole"),
        ({"dataset": longmemeval(tmp_path / "other", 4)}, "not the dataset of that run"),
    ]:
        with pytest.raises(BadInputError, match=message):
            grade(run, **{"out": tmp_path / "out", **options})
    (run / "transcripts.jsonl").unlink()
    with pytest.raises(BadInputError, match="no answers to judge"):
        grade(run, tmp_path / "out", judges=["builtin/facts"])
    assert grade(run, tmp_path / "out").results == bench.verify(run).results
