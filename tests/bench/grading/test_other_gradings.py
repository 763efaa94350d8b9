import json
import re
from collections import Counter

import pytest

from crossjudge import bench
from crossjudge.manifests import BadInputError, CheckFailedError, IncompleteError
from support.command import MODEL_FLAGS, MODELS, crossjudge
from support.datasets import own_histories, system_file
from support.grading import counts, model_run
from support.server import error

A, B = MODELS["judges"]
THEIRS = 'THEIRS {question} / {gold_answer} / {generated_answer} / Reply as {"label": "CORRECT"} or WRONG.'
# It finds the lockers with an even number, and talks of soup for the others.
HALF = """
class Memory:
    def add(self, session):
        self.texts = [*getattr(self, "texts", ()), session.turns[0].text]
    def search(self, query):
        return [Hit(self.texts[int(query.text[-2]) % 2])]
"""


def script(seen):
    """Under `generous` everything passes, and under the operator's prompt nothing."""
    if seen.prompt.startswith("THEIRS"):
        return 'It will not do. {"label": "WRONG"}'
    return "yes" if "Be lenient" in seen.prompt else None


@pytest.fixture
def theirs(server, tmp_path):
    server.script = script
    (tmp_path / "theirs.txt").write_text(THEIRS)
    return f"theirs={tmp_path / 'theirs.txt'}"


@pytest.mark.slow
def test_one_run_shows_three_gradings_each_audited_with_the_reader_called_once(server, theirs, tmp_path):
    flags = ["--grading", "generous", "--grading", "longmemeval", "--grading", theirs, *MODEL_FLAGS[:4]]
    dataset, out = own_histories(tmp_path, 20), tmp_path / "out"
    said = crossjudge("run", dataset, "--system", system_file(tmp_path, HALF), "--out", out, *flags).stdout
    run = bench.verify(out)
    gradings = run.results.gradings

    assert len(server.asked("read")) == 20
    assert counts(run.results.overall) == {A: (10, 0)} and run.audit[A].passed
    assert {name: each.overall.judges[A].correct for name, each in gradings.items()} == {
        "generous": 20,
        "longmemeval": 10,
        "theirs": 0,
    }
    assert gradings["longmemeval"].overall.reasons == (*run.results.overall.reasons, "other-grading")
    assert [(each.audit[A].passed, each.audit[A].false_accepts.rate) for each in gradings.values()] == [
        (False, 100),
        (True, 0),
        (False, 0),
    ]
    assert [(each.gap[A].only_there, each.gap[A].only_ours) for each in gradings.values()] == [
        (10, 0),
        (0, 0),
        (0, 10),
    ]
    assert re.search(r"judge-a +generous +20: 100.0% .* \+10 +-0 +149 of 149", said)
    assert "our rendering" in said
    assert "10 answers with another verdict under generous" in (out / "report.html").read_text()
    assert [row.id for row in bench.show(out, grading="generous").questions] == [
        f"q{n:03d}" for n in range(1, 20, 2)
    ]
    sent = (
        'THEIRS What opens locker 101? / code-1 / Suggest a soup for supper. / Reply as {"label": "CORRECT"}'
    )
    assert any(re.sub(r"\[.*?\] ", "", seen.prompt).startswith(sent) for seen in server.seen)


def test_grade_adds_a_grading_and_asks_for_nothing_else(server, theirs, tmp_path):
    run = model_run(own_histories(tmp_path, 3), tmp_path / "run", gradings="generous")
    server.seen.clear()
    options = {"no_audit": True, "no_cache": True}
    graded = bench.grade(tmp_path / "run", tmp_path / "out", gradings=[theirs], **options)

    assert Counter(seen.prompt[:6] for seen in server.seen) == {"Reply ": 2, "THEIRS": 6}
    assert graded.results.overall == run.results.overall
    assert graded.results.gradings["generous"] == run.results.gradings["generous"]
    assert counts(graded.results.gradings["theirs"].overall) == {A: (0, 0), B: (0, 0)}
    assert bench.grade(tmp_path / "out", tmp_path / "again").results == graded.results
    reread = model_run(own_histories(tmp_path, 3), tmp_path / "reread", hits_from=tmp_path / "out")
    assert reread.results.gradings is None


def test_a_gradings_fault_is_pending_and_its_unreadable_reply_invalid(server, theirs, tmp_path):
    server.script = lambda seen: error(400) if "THEIRS What opens locker 101" in seen.prompt else script(seen)
    with pytest.raises(IncompleteError, match="1 question pending"):
        model_run(own_histories(tmp_path, 2), tmp_path / "out", gradings=theirs)
    server.seen.clear()
    server.script = lambda seen: "Hard to say." if seen.prompt.startswith("THEIRS") else None
    run = model_run(own_histories(tmp_path, 2), tmp_path / "out", gradings=theirs)

    assert not server.asked("judge") and counts(run.results.overall) == {A: (2, 0), B: (2, 0)}
    assert counts(run.results.gradings["theirs"].overall) == {A: (0, 1), B: (0, 1)}
    manifest = json.loads((path := tmp_path / "out/manifest.json").read_text())
    manifest["results"]["gradings"]["theirs"]["overall"]["judges"][A]["correct"] = 1
    path.write_text(json.dumps(manifest))
    with pytest.raises(CheckFailedError, match=r"gradings\.theirs"):
        bench.verify(tmp_path / "out")


def test_giving_up_on_a_gradings_verdict_leaves_our_own_figure_alone(server, theirs, tmp_path):
    server.script = lambda seen: error(400) if "THEIRS What opens locker 101" in seen.prompt else script(seen)
    run = model_run(own_histories(tmp_path, 2), tmp_path / "out", gradings=theirs, fail_pending=True)
    assert counts(run.results.overall) == {A: (2, 0), B: (2, 0)}
    assert "pending-failed" not in run.results.overall.reasons
    assert counts(run.results.gradings["theirs"].overall) == {A: (0, 1), B: (0, 1)}
    server.seen.clear()
    assert model_run(own_histories(tmp_path, 2), tmp_path / "out", gradings=theirs).results == run.results
    assert not server.seen


@pytest.mark.slow
def test_a_comparison_says_under_which_gradings_its_ranking_holds(server, theirs, tmp_path):
    options = {"gradings": ["generous", "longmemeval"], "no_audit": True, **MODELS}
    found = bench.head_to_head(
        own_histories(tmp_path, 8), tmp_path / "runs", system=["bm25", "none"], **options
    )
    assert found.pairs[0].winner == "bm25"
    assert {name: (each.holds, each.ranks) for name, each in found.gradings.items()} == {
        "generous": (False, {"bm25": 1, "none": 1}),
        "longmemeval": (True, {"bm25": 1, "none": 2}),
    }
    bench.report(tmp_path / "runs", out=tmp_path / "site")
    page = (tmp_path / "site/leaderboard.md").read_text()
    assert "does not hold under generous" in page and "ranking holds under longmemeval" in page
    assert "no longer a win, as the difference is not significant" in page
    bench.grade(tmp_path / "runs/none", tmp_path / "more", gradings=theirs, no_audit=True)
    assert bench.compare(tmp_path / "runs/bm25", tmp_path / "more").gradings["theirs"] == "not measured"


@pytest.mark.parametrize("judges", [[A], [A, "builtin/facts"], [A, B]])
@pytest.mark.slow
def test_a_ranking_that_could_not_be_tested_neither_holds_nor_fails(server, theirs, tmp_path, judges):
    if B in judges:
        server.script = lambda seen: "Hard to say." if seen.prompt.startswith("THEIRS") else None
    options = {"gradings": theirs, "no_audit": True, **MODELS, "judges": judges}
    found = bench.head_to_head(own_histories(tmp_path, 8), tmp_path / "r", system=["bm25", "none"], **options)
    assert found.gradings == {"theirs": "not measured"}


def test_adding_a_grading_never_has_our_own_verdicts_asked_for_again(server, tmp_path):
    models = {A: {"extra": {"top_p": 0.5}}}
    run = model_run(own_histories(tmp_path, 2), tmp_path / "run", models=models)
    server.seen.clear()
    options = {"gradings": "generous", "no_audit": True}
    with pytest.raises(BadInputError, match=f"parameters of {A} are not the run's.*--config"):
        bench.grade(tmp_path / "run", tmp_path / "out", **options)
    assert not server.seen
    graded = bench.grade(tmp_path / "run", tmp_path / "out", models=models, **options)
    assert graded.results.overall == run.results.overall and graded.origin.kept_judges == (A, B)


def test_a_grading_that_is_replaced_or_left_out_is_named(server, theirs, tmp_path, caplog):
    model_run(own_histories(tmp_path, 1), tmp_path / "run", gradings=theirs)
    (tmp_path / "theirs.txt").write_text(f"{THEIRS} Be brief.")
    bench.grade(tmp_path / "run", tmp_path / "other", gradings=theirs, no_audit=True)
    bench.grade(tmp_path / "run", tmp_path / "rules", judges="builtin/facts")
    assert "theirs has another prompt now" in caplog.text and "theirs needs a judge" in caplog.text


@pytest.mark.slow
def test_unreadable_replies_on_the_audit_are_not_shown_as_false_accepts(server, theirs, tmp_path):
    server.script = lambda seen: "Four stars." if seen.prompt.startswith("THEIRS") else None
    flags = ["--system", "bm25", "--grading", theirs, *MODEL_FLAGS[:4]]
    done = crossjudge("run", own_histories(tmp_path, 1), "--out", tmp_path / "out", *flags)
    assert re.search(r"theirs +no verdict +no verdict +no verdict", done.stdout)
    assert "under theirs gave no readable verdict on 240 of the audit's 240" in done.stderr


def test_a_plan_counts_the_calls_of_every_grading(server, tmp_path):
    options = {"system": "none", "gradings": ["generous", "longmemeval"], **MODELS}
    stages = bench.plan(own_histories(tmp_path, 2), **options).stages
    assert [(each.stage, each.calls) for each in stages if each.model == A][1:] == [
        ("audit", 720),
        ("judge", 6),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gradings": "kind"}, "Use generous or longmemeval"),
        ({"gradings": "ours=file.txt"}, "this name cannot be used"),
        ({"gradings": "generous", "judges": ()}, "no judge of this run follows one"),
    ],
)
def test_a_grading_that_cannot_work_is_refused_before_any_call(server, tmp_path, options, cause):
    with pytest.raises(BadInputError, match=cause):
        model_run(own_histories(tmp_path, 1), tmp_path / "out", **options)
    assert not server.seen
