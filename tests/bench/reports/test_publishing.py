import json
import shlex
import shutil
from pathlib import Path

import pytest

from crossjudge import bench
from crossjudge.bench.reports.checklist import checklist
from crossjudge.bench.reports.command import repeat_command
from crossjudge.manifests import BadInputError, CheckFailedError
from support.command import crossjudge, lines
from support.datasets import longmemeval, own_histories, system_file

PUBLISHED = Path(__file__).parents[3] / "manifests" / "published"
ANY_OPTIONS = (
    "class Memory:\n    def __init__(self, **options): pass\n    add = print\n    search = lambda *_: []"
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    bench.run(own_histories(folder, 4), folder / "out", system="bm25")
    return folder / "out"


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my run")


def test_publishing_copies_no_text_and_takes_a_statement_without_changing_the_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInputError, match="no conflict-of-interest statement"):
        bench.publish(run)
    before = bench.verify(run)
    published = bench.publish(run, conflict_of_interest="None.")
    assert published.folder == Path(f"manifests/published/{before.started_at.date()}-my-run")
    assert sorted(path.name for path in published.folder.iterdir()) == [
        "events.jsonl",
        "manifest.json",
        "records.jsonl",
    ]
    after = bench.verify(published.folder)
    assert (after.results, after.conflict_of_interest[:11]) == (before.results, "None. (bm25")
    assert bench.verify(run) == before
    with pytest.raises(BadInputError, match="holds something else"):
        bench.publish(run, conflict_of_interest="None.")


def test_transcripts_are_copied_on_request_with_a_word_on_the_licence(run, tmp_path, caplog):
    bench.publish(run, tmp_path / "to", conflict_of_interest="None.", transcripts=True)
    assert len(lines(tmp_path / "to/transcripts.jsonl")) == 4
    assert "licence" in caplog.text


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("manifest.json", lambda text: text.replace('"headline": false', '"headline": true', 1)),
        ("records.jsonl", lambda text: text.replace('"correct"', '"incorrect"', 1)),
        ("records.jsonl", lambda text: text.partition("\n")[2]),
        ("events.jsonl", lambda text: text[:-20]),
    ],
)
def test_a_forged_or_cut_run_is_refused_by_report_and_publish(run, tmp_path, file, change):
    (run / file).write_text(change((run / file).read_text()))
    with pytest.raises(CheckFailedError):
        bench.report(run, out=tmp_path / "out")
    with pytest.raises(CheckFailedError):
        bench.publish(run, tmp_path / "out", conflict_of_interest="None.")
    assert not (tmp_path / "out").exists()


def test_a_local_path_or_a_secret_stops_a_publication(tmp_path, monkeypatch):
    options = {"index": "/home/ana/index", "route": "/v1/search", "phrase": "open sesame"}
    bench.retrieve(
        longmemeval(tmp_path, 1),
        tmp_path / "run",
        system=system_file(tmp_path, ANY_OPTIONS),
        options=options,
        public=list(options),
    )
    publishing = {"to": tmp_path / "to", "conflict_of_interest": "None."}
    with pytest.raises(BadInputError, match="the local path '/home/ana/index'"):
        bench.publish(tmp_path / "run", **publishing)
    assert bench.publish(tmp_path / "run", allow_paths=True, **publishing).files
    flags = ["--to", tmp_path / "other", "--conflict-of-interest", "None.", "--allow-paths"]
    done = crossjudge("publish", tmp_path / "run", *flags, env={"MY_TOKEN": "open sesame"}, exits=2)
    assert "sesame" not in done.stderr
    assert not (tmp_path / "other").exists()


def test_a_leaderboard_overwrites_only_a_leaderboard(run, tmp_path):
    for _ in range(2):
        assert bench.report(run, out=tmp_path / "board.html").markdown == tmp_path / "board.md"
    (tmp_path / "README.md").write_text("mine")
    for taken in (tmp_path / "README.html", run / "report.html"):
        with pytest.raises(BadInputError, match="is no leaderboard"):
            bench.report(run, out=taken)


def test_the_checklist_names_what_is_missing_and_finds_baselines_published_beside(run, tmp_path):
    missing = {item.name: item.detail for item in checklist(bench.verify(run)) if not item.met}
    assert list(missing) == [
        "Reader and judges, with prompts",
        "Conflict-of-interest statement",
        "The full-context baseline",
        "The rag baseline",
    ]
    assert "--system rag" in missing["The rag baseline"]
    bench.run(own_histories(tmp_path, 4), tmp_path / "control", system="full-context")
    for folder in (tmp_path / "control", run):
        items = bench.publish(
            folder, tmp_path / "public" / folder.name, conflict_of_interest="None."
        ).checklist
    assert [item.name for item in items if not item.met] == [
        "Reader and judges, with prompts",
        "The rag baseline",
    ]


def test_the_command_in_the_checklist_repeats_the_protocol(tmp_path):
    options = {"text": "it's $HOME", "number": 3, "digits": "3", "word": "True", "list": [1]}
    dataset = longmemeval(tmp_path, 6).rename(tmp_path / "DATASET")
    first = bench.run(
        dataset,
        tmp_path / "first",
        system=system_file(tmp_path, ANY_OPTIONS),
        options=options,
        public="text",
        sample=3,
        seed=7,
        top_k=9,
    )
    again = json.loads(crossjudge(*shlex.split(repeat_command(first))[1:], "--json", cwd=tmp_path).stdout)
    stored = json.loads((tmp_path / "first/manifest.json").read_text())
    assert all(
        again[part] == stored[part] for part in ("dataset", "system", "budgets", "seed", "judges", "results")
    )


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in PUBLISHED.glob("*/manifest.json")), ids=lambda p: p.name
)
def test_every_published_folder_verifies_and_could_be_published_again(folder, tmp_path):
    assert "manifest.json" in bench.publish(folder, tmp_path / "again").files
