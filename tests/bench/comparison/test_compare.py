import json

import pytest

from crossjudge import bench
from crossjudge.bench.api.compare import compare
from crossjudge.manifests.errors import BadInputError, CheckFailedError
from support.command import crossjudge
from support.datasets import write_json
from support.entrants import BUDGETS, folder, marks


@pytest.fixture
def good(tmp_path):
    return folder(tmp_path / "good", marks(160, 200))


@pytest.fixture
def poor(tmp_path):
    return folder(tmp_path / "poor", marks(80, 200))


def test_the_json_has_the_promised_shape_and_a_regression_exits_1(good, poor):
    done = crossjudge("compare", good, poor, "--json", "--fail-on-regression", exits=1)
    (pair,) = json.loads(done.stdout)["pairs"]
    assert [pair[key] for key in ("a", "b", "winner", "reasons")] == ["good", "poor", "good", []]
    assert pair["p"] < 0.05 and "regression" in done.stderr


def test_another_top_k_exits_2(good, tmp_path):
    narrow = folder(tmp_path / "narrow", marks(160, 200), budgets=BUDGETS | {"top_k": 10})
    assert "--top-k" in crossjudge("compare", good, narrow, exits=2).stderr


def test_a_citation_stands_apart_as_text_and_changes_no_figure(good, poor, tmp_path):
    cited = {"system": "Acme", "figure": "99.9", "url": "https://acme.example", "retrieved": "2025-03-14"}
    file = write_json(tmp_path / "cited.json", [cited | {"quotation": "[bold]We win[/bold]\x1b[2J"}])
    assert compare(good, poor, citations=file).model_copy(update={"citations": ()}) == compare(good, poor)

    shown = crossjudge("compare", poor, good, "--citations", file, "--fail-on-regression").stdout
    measured, apart = shown.split("not comparable")
    assert "good wins" in measured and "Acme" not in measured and "99.9" not in measured
    assert "[bold]We win[/bold]\\x1b[2J" in apart
    assert measured.splitlines()[2].startswith("No regression")


def test_a_forged_folder_is_refused(good, poor):
    manifest = poor / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"correct": 80', '"correct": 180'))
    with pytest.raises(CheckFailedError, match="poor"):
        compare(good, poor)


def test_two_folders_with_one_name_are_told_apart_by_their_parents(good, tmp_path):
    old, new = (folder(tmp_path / parent / "run", marks(n, 200)) for parent, n in (("old", 80), ("new", 160)))
    result = compare(old, new, good, good)
    assert [run.name for run in result.runs] == ["old/run", "new/run", "good", "good (2)"]
    assert result.pairs[0].winner == "new/run"


def test_a_folder_of_runs_stands_for_them_and_one_run_is_not_enough(good, poor, tmp_path):
    assert compare(tmp_path) == compare([good, poor])
    with pytest.raises(BadInputError, match="two runs or more"):
        compare(good)
    with pytest.raises(BadInputError, match="no manifest"):
        compare(good, tmp_path / "mistyped")


def test_injected_verdicts_of_two_systems_are_matched_by_id_and_are_not_publishable(tmp_path):
    for name, right in (("a", 40), ("b", 20)):
        rows = [
            {"question_id": at, "category": "all", "judge": judge, "verdict": at < right}
            for at in range(50)
            for judge in "xy"
        ]
        bench.gate(write_json(tmp_path / f"{name}.json", rows), tmp_path / name)
    result = compare(tmp_path / "a", tmp_path / "b")
    assert (result.pairs[0].winner, result.pairs[0].publishable) == ("a", False)
    assert "matched by id alone" in result.warnings[0]
