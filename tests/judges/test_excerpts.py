"""What the reader is shown, and what a change of the default prompts does to a comparison."""

import hashlib

from crossjudge import bench
from crossjudge.bench.comparison.standings import standings
from crossjudge.judges import templates
from crossjudge.judges.excerpts import in_order_said
from crossjudge.manifests.schemas.records import Retrieval
from support.command import MODELS
from support.datasets import system_file, write_json
from support.entrants import entrant, marks

NEWEST_FIRST = """
class Memory:
    def __init__(self):
        self.hits = []
    def add(self, session):
        self.hits += [Hit(turn.text, (turn.id,)) for turn in session.turns]
    def search(self, query):
        return self.hits[::-1]
"""


def shown(server, tmp_path, **options):
    turns = {"2023-05-01": ["Oldest.", "Long. " * 100], "2023-06-01": ["Asked.", "Replied."]}
    sessions = [{"time": time, "turns": [{"text": text} for text in said]} for time, said in turns.items()]
    data = write_json(
        tmp_path / "own.json",
        [{"id": "h", "sessions": sessions, "questions": [{"question": "Who?", "answer": "Bo"}]}],
    )
    system = system_file(tmp_path, NEWEST_FIRST)
    bench.run(data, tmp_path / "out", system=system, context_tokens=70, no_audit=True, **MODELS, **options)
    return [line.partition("] ")[2] for line in server.asked("read")[0].context.split("\n")]


def test_the_budget_is_filled_by_rank_and_then_shown_as_it_was_said_with_the_cut_marked(server, tmp_path):
    cut, *whole = shown(server, tmp_path)
    assert cut.startswith("Long. Long.") and cut.endswith(" [cut short]") and whole == ["Asked.", "Replied."]


def test_sessions_of_one_day_are_shown_in_the_historys_order_and_not_by_rank(server, tmp_path):
    said = [f"I now live at number {number}." for number in range(4)]
    sessions = [{"time": "2023-05-01", "turns": [{"text": text}]} for text in said]
    history = {"id": "h", "sessions": sessions, "questions": [{"question": "Where?", "answer": "3"}]}
    data, system = write_json(tmp_path / "own.json", [history]), system_file(tmp_path, NEWEST_FIRST)
    bench.run(data, tmp_path / "out", system=system, no_audit=True, **MODELS)
    assert [line.partition("] ")[2] for line in server.asked("read")[0].context.split("\n")] == said


def test_a_hit_of_several_sessions_stands_in_its_latest():
    lines = [f"[2023-05-01 Mon 00:00] {text}" for text in "cdba"]
    hits = [["x-005", "y-003", "y-002"], ["y-004"], ["y-001"], ["?1", "x-009"]]
    retrieval = Retrieval(returned=4, hits=hits, delivered=[1] * 4)
    assert [line[-1] for line in in_order_said(lines, retrieval, {"x": 0, "y": 1})] == ["a", "b", "c", "d"]


def test_a_prompt_that_takes_the_context_still_gets_it_by_rank(server, tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/reader.j2").write_text('{{ context | fenced("excerpts") }}\n{{ question }}')
    *whole, cut = shown(server, tmp_path, prompts=tmp_path / "prompts")
    assert whole == ["Replied.", "Asked."] and "[cut short]" not in cut


def test_numbers_sort_as_numbers_and_a_line_with_no_time_comes_first():
    lines = ["[undated, session 10] d", "[undated, session 2] c", "[undated] a", "[undated, session 2] b"]
    retrieval = Retrieval(returned=4, hits=[["x-001"], ["y-1000"], [], ["y-999"]], delivered=[1] * 4)
    assert [line[-1] for line in in_order_said(lines, retrieval, {"y": 1, "x": 9})] == ["a", "b", "c", "d"]


def test_runs_under_the_default_prompts_of_different_releases_compare_and_have_no_winner(monkeypatch):
    def run(name, right, text):
        prompt = {"template": text, "sha256": hashlib.sha256(text.encode()).hexdigest()}
        return entrant(name, marks(right, 100), prompts={"reader.j2": prompt})

    monkeypatch.setattr(templates, "is_released", lambda _name, _prompt: True)
    before, after = run("before", 90, "An earlier default."), run("after", 40, "Today's default.")
    comparison = standings([before, after])
    assert (comparison.pairs[0].winner, comparison.pairs[0].reasons) == (None, ("other-rules",))
    assert comparison.regressions == "not measured"
    assert standings([before, run("after", 40, "An earlier default.")]).pairs[0].winner == "before"
