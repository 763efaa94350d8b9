import json

import pytest

from crossjudge import bench
from crossjudge.bench.cli.terminal import draw
from crossjudge.bench.reports.changes import change_blocks, changes_blocks
from crossjudge.manifests.errors import BadInputError
from support.command import crossjudge
from support.datasets import own_histories, system_file
from support.entrants import BUDGETS, folder

# The evidence is a history's first turn, and `ranks` has its place for each question.
MEMORY = """
class Memory:
    def __init__(self, ranks):
        self.turns, self.ranks = (), ranks

    def add(self, session):
        self.turns += session.turns

    def search(self, query):
        evidence, *others = self.turns
        others.insert(self.ranks[int(query.text[-2])] - 1, evidence)
        return [Hit(turn.text, [turn.id]) for turn in others]
"""


def ids(found):
    return [[change.id for change in listed] for listed in (found.better, found.worse)]


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    here = tmp_path_factory.mktemp("ranked")
    dataset, system = own_histories(here, 5, filler=15), system_file(here, MEMORY)
    for name, ranks in (("old", [1, 1, 1, 15, 15]), ("new", [3, 16, 11, 2, 16])):
        bench.run(dataset, here / name, system=system, options={"ranks": ranks}, top_k=12)
    return here / "old", here / "new"


def test_judged_runs_go_by_verdicts_and_what_is_pending_or_invalid_is_neither(tmp_path, capsys):
    old = folder(tmp_path / "old", "+-+-+?+.+", "+-+-++-.+")
    new = folder(tmp_path / "new", "++-!.---+", "-+-!.-+-+")
    found = bench.show(new, against=old)
    assert ids(found) == [["q1"], ["q3", "q2", "q0"]]
    assert (found.unchanged, found.pending, found.invalid) == (2, 2, 1)
    assert ids(bench.show(new, against=old, category="temporal")) == [[], ["q2", "q0"]]
    draw([*changes_blocks(found), *change_blocks(bench.show(new, "q4", against=old))])
    shown = capsys.readouterr().out
    assert "2 pending on a side\n  1 with an invalid verdict" in shown and "old: pending on a side" in shown


def test_the_json_has_the_rank_and_the_answer_on_each_side(ranked):
    old, new = ranked
    found = json.loads(crossjudge("show", new, "--against", old, "--json").stdout)
    assert [[item["id"] for item in found[side]] for side in ("better", "worse")] == [["q003"], ["q001"]]
    before, after = (found["worse"][0][side] for side in ("old", "new"))
    assert (before["evidenceRank"], after["evidenceRank"]) == (1, None)
    assert "code-1" in before["transcript"]["answer"] and "code-1" not in after["transcript"]["answer"]


def test_by_retrieval_a_lower_recall_comes_before_a_lower_rank(ranked, capsys):
    old, new = ranked
    found = bench.show(new, against=old, retrieval=True)
    assert [(each.id, each.by) for each in found.worse] == [
        ("q001", "recall"),
        ("q002", "recall"),
        ("q000", "rank"),
    ]
    draw(changes_blocks(found))
    assert "After     correct / correct; evidence at hit 11\n" in capsys.readouterr().out


def test_one_question_is_shown_whole_on_both_sides_though_it_did_not_change(ranked):
    old, new = ranked
    change = bench.show(new, "q000", against=old).question
    assert change.outcome == "unchanged"
    assert "code-0" in change.old.transcript.context[0] and "code-0" in change.new.transcript.context[2]
    with pytest.raises(BadInputError, match="no question 'q9'"):
        bench.show(new, "q9", against=old)


def test_a_retrieve_run_is_held_to_either_kind_on_the_shared_questions_and_what_differs_is_said(
    tmp_path, capsys
):
    new = folder(tmp_path / "new", None, found="-+!+")
    searched = folder(tmp_path / "searched", None, found="+--+")
    judged = folder(tmp_path / "judged", "------", found="+--+++", budgets=BUDGETS | {"top_k": 5})
    assert (
        ids(bench.show(new, against=searched))
        == ids(bench.show(new, against=judged))
        == [["q1"], ["q2", "q0"]]
    )
    assert bench.show(new, against=searched).differences == ()
    draw(changes_blocks(bench.show(new, against=judged)))
    shown = capsys.readouterr().out
    assert (
        "4 shared questions. Left out: 2 only in judged." in shown
        and "is 5 in judged and 100 in new" in shown
    )


def test_runs_on_different_datasets_are_refused(tmp_path, ranked):
    with pytest.raises(BadInputError, match="different datasets"):
        bench.show(folder(tmp_path / "other", "+-"), against=ranked[0])
