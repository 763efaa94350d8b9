"""A model writes questions for logs: checked, planned, capped, resumable, and marked in every report."""

import json
import re

import pytest

from crossjudge import bench
from crossjudge.bench.datasets.dataset import load_dataset
from crossjudge.bench.datasets.filler import Filler
from crossjudge.bench.datasets.resize import resized
from crossjudge.manifests.errors import BadInputError, IncompleteError
from support.server import error

WRITER = "openai/writer"
SAID = [
    "I live in Oslo, with my ferret Biscuit.",
    "I have moved to Bergen.",
    "My sister keeps a parrot, Kiwi.",
]
GOOD = [
    {"kind": "fact", "question": "What is the ferret called?", "answer": "Biscuit", "evidence": [1]},
    {
        "kind": "update",
        "question": "Where do I live?",
        "answer": "Bergen",
        "evidence": [2],
        "superseded": [1],
    },
    {"kind": "date", "question": "When did I move?", "answer": "2025-03-02", "evidence": [2]},
    {"kind": "multi-session", "question": "Which pet came second?", "answer": "Kiwi", "evidence": [1, 3]},
    {"kind": "unanswerable", "question": "What car do I drive?"},
]


def scripted(drafts):
    def script(seen):
        lines = re.search(r"<lines-\w+>\n(.*)\n</lines-", seen.prompt, re.DOTALL)
        if seen.prompt.startswith("Write questions"):
            return "```json\n" + "\n".join(map(json.dumps, drafts)) if "Oslo" in lines[1] else "Nothing."
        if "best guess" in seen.prompt:
            return "Oslo"
        if "Do the excerpts alone" in seen.prompt:
            return "yes" if re.search(r"Proposed answer: (.*)", seen.prompt)[1] in lines[1] else "no"
        if "no longer holds" in seen.prompt:
            return "yes" if "renamed" in lines[1] else "no"
        if "even in part" in seen.prompt:
            return "yes" if "car is" in lines[1] or "Question: What is the parrot" in seen.prompt else "no"

    return script


@pytest.fixture
def write(server, tmp_path):
    server.script = scripted(GOOD)

    def do(said=SAID, model=(), **options):
        rows = (f'{n},2025-03-{n:02d},user,"{text}"\n' for n, text in enumerate(said, 1))
        (tmp_path / "log.csv").write_text("session,date,role,text\n" + "".join(rows))
        models = {
            WRITER: {"input_price": 1, "output_price": 1, "max_tokens": 500, "retries": 0, **dict(model)}
        }
        return bench.import_logs(
            tmp_path / "log.csv", tmp_path / "out.json", writer=WRITER, models=models, **options
        )

    return do


def paid(server):
    return [seen.prompt for seen, _ in server.replies if seen.stage != "preflight"]


def test_every_kind_is_written_and_every_report_says_by_which_model(write, tmp_path):
    assert write().model_written.kept == {draft["kind"]: 1 for draft in GOOD}
    [case] = load_dataset(tmp_path / "out.json").cases()
    questions = resized(case, 1, Filler(tmp_path / "out.json", 0), 0)["questions"]
    assert {question["model-written-by"] for question in questions} == {WRITER}
    assert [len(question["superseded"]) for question in questions] == [0, 1, 0, 0, 0]
    bench.run(tmp_path / "out.json", tmp_path / "run", system="window")
    bench.report(tmp_path / "run", out=tmp_path / "site")
    for page in ("run/report.html", "site/leaderboard.md"):
        assert f"5 questions, model-written by {WRITER}" in (tmp_path / page).read_text(encoding="utf-8")


def test_a_question_that_fails_a_check_is_dropped_and_counted(write, server):
    server.script = scripted(
        [
            GOOD[0] | {"answer": "Waffle"},
            GOOD[0] | {"question": "Where did I live first?", "answer": "Oslo"},
            GOOD[2] | {"evidence": [9]},
            GOOD[3] | {"evidence": [3]},
            GOOD[4] | {"question": "What is the parrot called?"},
        ]
    )
    result = write()
    assert result.questions == 0
    assert result.model_written.dropped == {
        "questions whose gold is not in their evidence": 1,
        "questions that were answered with no history": 1,
        "questions that lack a field, or the evidence of their kind": 2,
        "unanswerable questions that the history answers": 1,
    }


def test_a_check_that_cannot_be_read_keeps_no_question(write, server):
    server.script = lambda seen: "Perhaps." if seen.model == "judge" else scripted(GOOD)(seen)
    assert write(judges="openai/judge").model_written.dropped == {"questions with no readable check": 5}


def test_a_long_history_is_cut_to_fit_and_checked_past_the_window(write, server):
    said = [*SAID, "Rain again today. " * 300, "The ferret was renamed Waffle. My car is a Saab."]
    written = write(said, {"context_window": 1500}).model_written
    assert written.windows > 3 and max(server.count(prompt) for prompt in paid(server)) < 1000
    assert written.dropped["questions whose gold changes later"] == 1
    assert written.dropped["unanswerable questions that the history answers"] == 1


def test_a_plan_makes_no_call_and_bounds_the_price(write, server, tmp_path):
    plan = write(plan=True).plan
    assert (server.seen, [path.name for path in tmp_path.iterdir()]) == ([], ["log.csv"])
    assert 0 < write().model_written.spent <= plan.at_most and len(server.seen) <= plan.calls


def test_an_outage_and_the_cap_stop_it_and_no_reply_is_paid_for_twice(write, server, tmp_path):
    server.script = lambda seen: error(503) if "best guess" in seen.prompt else scripted(GOOD)(seen)
    with pytest.raises(IncompleteError, match="same command"):
        write(no_cache=True)
    server.script = scripted(GOOD)
    # Enough for any one call, were the first attempt's not counted.
    with pytest.raises(IncompleteError, match="the cap"):
        write(no_cache=True, max_cost=0.0015)
    assert not (tmp_path / "out.json").exists()
    result, calls = write(no_cache=True, max_cost=1), len(server.seen)
    assert result.questions == 5 and len(paid(server)) == len(set(paid(server)))
    assert write(no_cache=True) == result and len(server.seen) == calls


def test_the_cache_spares_an_import_whose_journal_is_gone(write, server, tmp_path):
    first, calls = write(), len(paid(server))
    (tmp_path / "out.json.writing/journal.jsonl").unlink()
    assert write().sha256 == first.sha256 and len(paid(server)) == calls


def test_a_wrong_key_or_a_file_in_the_way_is_refused_before_any_writing(write, server, tmp_path):
    server.script = lambda _: error(401, "invalid_api_key")
    with pytest.raises(BadInputError, match="the first call"):
        write()
    (tmp_path / "out.json").write_text("My only copy.")
    with pytest.raises(BadInputError, match="would lose"):
        write()
    assert len(server.seen) == 1
