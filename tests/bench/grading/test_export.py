import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossjudge import bench
from crossjudge.bench.api.export import export
from crossjudge.bench.api.grade import grade
from crossjudge.bench.files.columnar import import_datasets
from crossjudge.bench.files.table import as_text_cell, from_text_cell
from crossjudge.manifests import BadInputError
from support.command import lines
from support.datasets import longmemeval
from support.entrants import folder
from support.grading import counts, model_run
from support.server import Said

ANSWERS = [
    "",
    "=1+1 code-1",
    "'=code-2",
    'two\r\nlines, "code-3"\u2028; x',
    "-5 °C, 日本 😀",
    "@code-5",
    "007",
]


@pytest.fixture
def run(server, tmp_path):
    def script(seen):
        if seen.stage == "read":
            answer = ANSWERS[int(seen.question[-2])]
            return Said(answer, "stop" if answer else "content_filter")
        return "Perhaps." if (seen.model, seen.gold) == ("judge_a", "code-5") else None

    server.script = script
    dataset = longmemeval(tmp_path, len(ANSWERS), ["multi-session", "knowledge-update"])
    model_run(dataset, tmp_path / "run", judges=["openai/judge-a", "openai/judge_a"])
    return tmp_path / "run"


def cells(manifest):
    named = {"overall": manifest.results.overall, **manifest.results.categories}
    return {name: (cell.total, cell.failed, counts(cell)) for name, cell in named.items()}


@pytest.mark.slow
def test_grading_any_export_gives_the_same_counts_per_judge_and_the_same_answers(run, tmp_path):
    wanted = cells(bench.verify(run))
    assert wanted["overall"] == (7, 1, {"openai/judge-a": (4, 0), "openai/judge_a": (3, 1)})
    for number, name in enumerate(["a.csv", "a.parquet", "folder"]):
        export(run, tmp_path / name)
        assert cells(grade(tmp_path / name, out := tmp_path / f"out{number}")) == wanted
        assert [row["answer"] or "" for row in lines(out / "transcripts.jsonl")] == ANSWERS
    assert import_datasets().load_from_disk(str(tmp_path / "folder"))[6]["answer"] == "007"

    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@\t\r"))]
    row, record = (
        import_datasets().load_from_disk(str(tmp_path / "folder"))[1],
        lines(run / "records.jsonl")[1],
    )
    assert (row["system"], row["run"], row["evidence_rank"]) == ("bm25", "run", 1)
    assert row["read_input_tokens"] == record["tokens"]["read"]["input"] > 0
    assert row["search_seconds"] == record["seconds"]["search"] and row["search_input_tokens"] is None
    export(run, tmp_path / "a.jsonl")
    assert lines(tmp_path / "a.jsonl") == [
        {"question_id": f"q00{n}", "hypothesis": a} for n, a in enumerate(ANSWERS)
    ]

    (run / "transcripts.jsonl").unlink()
    export(run, tmp_path / "published.csv")
    assert cells(grade(tmp_path / "published.csv", tmp_path / "published")) == wanted
    with pytest.raises(BadInputError, match=r"no transcripts\.jsonl"):
        export(run, tmp_path / "b.jsonl")


def test_export_replaces_something_else_only_when_forced_and_never_a_run(tmp_path):
    bench.gate(out=(run := tmp_path / "run"))
    (notes := tmp_path / "notes.csv").write_text("mine")
    with pytest.raises(BadInputError, match="or give --force"):
        export(run, notes)
    assert notes.read_text() == "mine"
    assert export(run, notes, force=True) == export(run, notes)
    for path, format in [(run / "records.jsonl", "csv"), (run, "datasets"), (run, "csv")]:
        with pytest.raises(BadInputError, match="it exists, and differs"):
            export(run, path, format=format, force=True)
    assert cells(grade(notes, tmp_path / "out")) == cells(bench.verify(run))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.csv", "out", "run"]


def test_a_folder_of_runs_is_one_table_in_which_the_unknown_is_blank(tmp_path):
    both = tmp_path / "both"
    folder(both / "judged", "+-", found="+-", judges=[{"name": "j"}], system={"name": "same"})
    folder(both / "searched/1", None, found="-!", system={"name": "same"})
    assert export(both, tmp_path / "both.csv").runs == 2

    with (tmp_path / "both.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[7:14] == [
        "answer",
        "verdict:j",
        "failure",
        "cause",
        "key_fault",
        "f1",
        "evidence_rank",
    ]
    columns = ("run", "system", "verdict:j", "cause", "evidence_rank", "context_tokens", "read_seconds")
    assert [tuple(map(row.get, columns)) for row in rows] == [
        ("judged", "same", "correct", "", "1", "10", ""),
        ("judged", "same", "incorrect", "not-retrieved", "", "10", ""),
        ("searched/1", "same", "", "not-retrieved", "", "10", ""),
        ("searched/1", "same", "", "failed", "", "", ""),
    ]
    with pytest.raises(BadInputError, match="an export of 2 runs"):
        grade(tmp_path / "both.csv", tmp_path / "mixed")
    for source, cause in ((both, "can hold only one"), (both / "searched", "has no answers")):
        with pytest.raises(BadInputError, match=cause):
            export(source, tmp_path / "hypotheses.jsonl")


@given(st.text("'=+-@ \t\r\na＝", max_size=5))  # noqa: RUF001
def test_a_cell_is_never_a_formula_and_reads_back_as_it_was(text):
    cell = as_text_cell(text)
    assert from_text_cell(cell) == text
    assert not cell.lstrip().startswith(tuple("=+-@"))
