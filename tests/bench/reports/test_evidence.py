import json

import pytest

from crossjudge import bench
from crossjudge.bench.reports.evidence import pieces
from support.datasets import longmemeval, own_histories, system_file, write_json

MEMORY = """
class Memory:
    sessions = ()

    def add(self, session):
        self.sessions += (session,)

    def search(self, query):
        first, other = self.sessions[0], self.sessions[1].turns[0]
        turn = first.turns[0]
        evidence, filler = Hit(turn.text, (turn.id,)), Hit(other.text, (other.id,))
        session = Hit(turn.text, (first.id,))
        return {
            "1": [filler, evidence],
            "2": [filler],
            "3": [Hit("soup " * 200, filler.sources), evidence],
            "4": [Hit(turn.text + " soup" * 200, evidence.sources)],
            "5": [session],
            "6": [filler, session],
            "7": [Hit("...", evidence.sources)],
            "8": [Hit("no source")],
        }[query.text[-2]]
"""


def fates(run):
    rows = (bench.show(run, row.id).questions[0] for row in bench.show(run).questions)
    return [(row.cause, *(piece.fate.text.partition(": ")[2] for piece in pieces(row))) for row in rows]


def test_each_piece_of_evidence_has_a_fate_that_agrees_with_the_cause_with_or_without_text(tmp_path):
    system, run = system_file(tmp_path, MEMORY), tmp_path / "run"
    bench.retrieve(own_histories(tmp_path, 9), run, system=system, context_tokens=100)
    for _ in ("with transcripts", "as published"):
        assert fates(run) == [
            ("failed", "not found, as the search failed."),
            (None, "found at hit 2, and is in the context."),
            ("not-retrieved", "not among the hits."),
            ("cut-by-budget", "found at hit 2, past the token budget, so it is not in the context."),
            ("cut-by-budget", "found at hit 1, which the token budget cut short."),
            (None, "its session was found at hit 1, and is in the context."),
            ("not-retrieved", "not among the hits (hit 2 names only its session)."),
            ("not-retrieved", "not found: hit 1 names it, but cannot hold it."),
            ("unattributed", "not measured, as the hits name no sources."),
        ]
        (run / "transcripts.jsonl").unlink(missing_ok=True)


def test_the_control_gives_its_evidence_no_rank(tmp_path):
    bench.run(own_histories(tmp_path, 1), tmp_path / "run", system="full-context")
    assert fates(tmp_path / "run") == [
        (None, "given with the whole history, which is not ranked, and reached the reader.")
    ]


def test_evidence_that_is_marked_by_session_is_traced_by_session(tmp_path):
    dataset = longmemeval(tmp_path, 1)
    dataset.write_text(dataset.read_text().replace("true", "false"))
    bench.retrieve(dataset, tmp_path / "run", system="bm25")
    (piece,) = pieces(bench.show(tmp_path / "run", "q000").questions[0])
    assert piece.fate.text.startswith("Session ") and "found at hit 1" in piece.fate.text


@pytest.mark.parametrize("evidence", [["t0", "t3"], ["t3", "t0"]])
def test_each_fate_stands_with_its_own_text_in_whatever_order_the_dataset_lists_them(tmp_path, evidence):
    items = json.loads(own_histories(tmp_path, 1).read_text())
    items[0]["questions"][0]["evidence"] = evidence
    bench.retrieve(write_json(tmp_path / "d.json", items), tmp_path / "run", system="bm25", top_k=1)
    found = {text: fate.tone for fate, text in pieces(bench.show(tmp_path / "run", "q000").questions[0])}
    assert found == {"user: Locker 100 opens with code-0.": "good", "user: Suggest a soup for supper.": "bad"}
