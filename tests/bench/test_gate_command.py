import json

import pytest

from crossjudge import bench
from crossjudge.manifests import BadInputError
from support.command import crossjudge

CLEAN = (
    "question_id,category,judge,verdict\n007,caf\u00e9,a,correct\n007,caf\u00e9,b,incorrect\n7,x,a,failed\n"
)
SAVED_AS = {
    "semicolons under a title": ("Verdicts, May\n\n" + CLEAN.replace(",", ";")).encode(),
    "tabs in utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows text": CLEAN.encode("cp1252"),
    "blank rows and spaces": CLEAN.replace(",", " , ").replace("\n", "\n,,,\n").encode("utf-8-sig"),
    "other words": CLEAN.replace("question_id", "Question ID")
    .replace("incorrect", "0")
    .replace("correct", "TRUE")
    .encode(),
    "names in mixed case": CLEAN.replace("caf\u00e9,a", "Caf\u00e9,A").encode(),
    "a repeated row": (CLEAN + "007,caf\u00e9,a,yes\n").encode(),
}


def test_the_shipped_example_has_three_stable_categories_and_one_that_is_not():
    done = crossjudge("gate", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    manifest = json.loads(done.stdout)
    cells = manifest["results"]["categories"].values()
    found = sorted(
        (*(score["correct"] for score in cell["judges"].values()), cell["stable"]) for cell in cells
    )
    assert found == [(6, 9, False), (9, 8, True), (15, 15, True), (20, 20, True)]
    assert (manifest["verdictSource"], manifest["fabricatedNumber"]) == ("injected", False)
    assert not any(cell["headline"] for cell in cells)
    assert not {"litellm", "datasets", "numpy"} & {
        line.rpartition("|")[2].strip() for line in done.stderr.splitlines()
    }


def test_strict_exits_1_and_names_the_cell():
    assert "not stable: single-session-preference" in crossjudge("gate", "--strict", exits=1).stderr


def test_three_real_judges_are_not_stable(data):
    overall = bench.gate(data / "verdicts/lobu.jsonl").results.overall
    assert ([score.correct for score in overall.judges.values()], overall.total, overall.stable) == (
        [145, 153, 140],
        180,
        False,
    )


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_gives_the_same_cells(tmp_path, form):
    (tmp_path / "clean").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "saved").write_bytes(SAVED_AS[form])
    results = bench.gate(tmp_path / "saved").results
    assert results == bench.gate(tmp_path / "clean").results
    assert (results.overall.total, results.overall.failed, results.overall.judges["b"].invalid) == (2, 1, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "7,x,a,yes\n", "line 5: question 7 has the verdict of a `correct` here and `failed`"),
        (CLEAN + "7,y,b,yes\n", "has the category `y`"),
        (CLEAN + "8,x,a,maybe\n", "'maybe' cannot be read as a verdict"),
        (CLEAN + "8,x,y,a,yes\n", "the row has 5 cells"),
        (CLEAN.replace("judge", "who"), "--column judge=who"),
        (CLEAN.replace("verdict", "verdict,note").replace("incorrect", 'no,"see'), "line 3: a quote opens"),
        ("", "the file is empty"),
    ],
)
def test_a_bad_table_is_refused_at_its_line(tmp_path, text, message):
    (tmp_path / "bad").write_text(text, encoding="utf-8")
    with pytest.raises(BadInputError, match=message):
        bench.gate(tmp_path / "bad")


def test_someone_elses_empty_journal_does_not_give_their_folder_away(tmp_path):
    (tmp_path / "journal.jsonl").touch()
    (tmp_path / "manifest.json").write_text("mine")
    with pytest.raises(BadInputError, match="holds something else"):
        bench.demo(tmp_path, system="none")
    assert (tmp_path / "manifest.json").read_text() == "mine"


def test_a_statement_typed_in_another_encoding_is_kept_as_far_as_it_can_be_read():
    for command in (bench.gate, lambda **given: bench.demo(system="none", sample=1, **given)):
        assert command(conflict_of_interest="caf\udce9").conflict_of_interest.startswith("caf\ufffd")


def test_a_folder_that_holds_something_else_is_never_written(tmp_path):
    (tmp_path / "manifest.json").write_text("mine")
    for command in (lambda: bench.gate(out=tmp_path), lambda: bench.demo(tmp_path, system="none")):
        with pytest.raises(BadInputError, match="holds something else"):
            command()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("manifest.json", "mine")]


def test_names_from_a_file_stay_text_in_the_terminal(tmp_path):
    (tmp_path / "v.csv").write_text("question_id,category,judge,verdict\n1,[/bold]\x1b[2J,[red]j,yes\n")
    shown = crossjudge("gate", tmp_path / "v.csv").stdout
    assert "[/bold]\\x1b[2J" in shown
    assert "[red]j" in shown
