import json

import pytest

from crossjudge import bench
from crossjudge.bench.api.show import show
from crossjudge.bench.reports.questions import list_blocks
from crossjudge.bench.scoring.causes import cause_of
from crossjudge.manifests import BadInputError
from crossjudge.manifests.schemas.records import Record
from support.command import crossjudge
from support.datasets import longmemeval, system_file
from support.grading import model_run, write_lines

MEMORY = """
class Memory:
    turns = ()

    def add(self, session):
        self.turns += session.turns

    def search(self, query):
        evidence, filler = (Hit(self.turns[n].text, (self.turns[n].id,)) for n in (0, 2))
        long = Hit("soup " * 200, filler.sources)
        return {"1": [filler], "2": [long, evidence], "3": [evidence], "4": [evidence], "5": [evidence],
                "6": [Hit("no source")]}[query.text[-2]]
"""
CAUSES = ["failed", "not-retrieved", "cut-by-budget", "reader-erred", "judges-split", None, "unattributed"]


def test_each_miss_of_a_run_gets_its_cause_and_the_list_can_be_filtered(server, tmp_path):
    def script(seen):
        if seen.stage == "judge":
            return (
                "yes" if seen.gold == "code-5" or (seen.gold, seen.model) == ("code-4", "judge-a") else "no"
            )

    def ids(**filters):
        return [int(row.id[1:]) for row in show(run, **filters).questions]

    server.script = script
    dataset, run = longmemeval(tmp_path, 7, ["multi-session", "knowledge-update"]), tmp_path / "run"
    manifest = model_run(dataset, run, system=system_file(tmp_path, MEMORY), context_tokens=100)

    assert manifest.misses.overall == dict.fromkeys(filter(None, CAUSES), 1)
    assert sum(manifest.misses.categories["knowledge-update"].values()) == 2
    assert "code-3" in show(run, "q003").questions[0].transcript.context[0]
    for _ in ("with transcripts", "as published"):
        assert [row.cause for row in show(run).questions] == CAUSES
        assert (ids(cause="cut-by-budget"), ids(disagreement=True)) == ([2], [4])
        assert ids(category="Knowledge-Update", missed=True) == [1, 3]
        (run / "transcripts.jsonl").unlink(missing_ok=True)
    for filters in ({"cause": "fate"}, {"category": "none"}, {"question": "q999"}):
        with pytest.raises(BadInputError):
            show(run, **filters)


def test_a_retrieve_run_has_causes_and_a_hit_with_no_source_is_no_miss(tmp_path):
    system, run = system_file(tmp_path, MEMORY), tmp_path / "run"
    manifest = bench.retrieve(longmemeval(tmp_path, 7), run, system=system, context_tokens=100)

    causes = ["failed", "not-retrieved", "cut-by-budget", None, None, None, "unattributed"]
    assert [row.cause for row in show(run).questions] == causes
    assert [row.evidence_rank for row in show(run).questions] == [None, None, 2, 1, 1, 1, None]
    for cause, count in manifest.misses.overall.items():
        assert len(show(run, cause=cause).questions) == count == causes.count(cause)
    missed = show(run, missed=True)
    assert [row.id for row in missed.questions] == ["q000", "q001", "q002"]
    assert [*list_blocks(missed)][-1].text.startswith("Not measured: 1 question")
    assert "Misses: 1 failed, 1 not-retrieved, 1 cut-by-budget<" in (run / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("hits", "delivered", "changes", "cause"),
    [
        ([["s-1"], ["s-2"]], 2, {}, "reader-erred"),
        ([["s-1"]], 1, {}, "not-retrieved"),
        ([], 0, {}, "not-retrieved"),
        ([["s-1"], ["s-2"]], 1.5, {}, "cut-by-budget"),
        ([["s-1", "s-2"], ["t-1"]], 1.5, {}, "reader-erred"),
        ([["s"]], 1, {}, "reader-erred"),
        ([["t"], ["s"]], 1, {}, "cut-by-budget"),
        ([["?"]], 1, {}, "unattributed"),
        ([["t-1"]], 1, {"evidence": None}, "unattributed"),
        ([], 0, {"rubric": "abstention"}, "reader-erred"),
        ([], 0, {"verdicts": {"a": "correct", "b": "invalid"}}, None),
        ([], 0, {"verdicts": {}, "pending": True}, None),
    ],
)
def test_the_reader_erred_only_if_all_the_evidence_reached_it_whole(hits, delivered, changes, cause):
    found = {"returned": 9, "hits": hits, "delivered": [5] * round(delivered), "truncated": delivered == 1.5}
    record = {"id": "q", "history": "h", "category": "c", "verdicts": {"a": "incorrect", "b": "invalid"}}
    record |= {"evidence": {"turns": ["s-1", "s-2"], "sessions": ["s"]}, "retrieval": found}
    assert cause_of(Record.model_validate(record | changes)) == cause


@pytest.mark.slow
def test_the_commands_report_coverage_and_show_an_answer_as_plain_text(tmp_path):
    answer, out = "[bold]\x1b[2Jcode-0", tmp_path / "out"
    path = write_lines(
        tmp_path / "a.jsonl", [{"id": name, "answer": answer, "correct": 0} for name in ("q000", "z")]
    )
    graded = crossjudge("grade", path, "--dataset", longmemeval(tmp_path, 4), "--out", out)

    assert "covers 1 of the 4 questions" in graded.stdout and "0 repeated, 1 unmatched" in graded.stdout
    assert "'z'" in graded.stderr
    whole = crossjudge("show", out, "q000").stdout
    assert r"[bold]\x1b[2Jcode-0" in whole and "Locker 100 opens with code-0." in whole
    assert "1 of 1 question: 1 unattributed." in crossjudge("show", out, "--missed").stdout
    exported = json.loads(crossjudge("export", out, "--json", cwd=tmp_path).stdout)
    assert (tmp_path / exported["path"]).name == "out.csv"
    assert exported["questions"] == bench.verify(out).dataset.questions == 1
