"""Each guide can be followed from its first command to its last, and prints what it shows."""

import gzip
import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from crossjudge import bench
from support.datasets import longmemeval
from support.guides import follow, holds, refreshed

ROOT = Path(__file__).parent.parent


@pytest.fixture
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture
def follow_on_locomo(tmp_path, downloads, data):
    def walk(name):
        locomo = gzip.decompress((data / "locomo10.json.gz").read_bytes())
        (downloads / "locomo10.json").write_bytes(locomo)
        printed = follow(page := ROOT / "docs" / name, tmp_path, downloads)
        text = page.read_text("utf-8")
        questions = (each["question"] for history in json.loads(locomo) for each in history["qa"])
        assert [question for question in questions if question in text] == [], "a guide quotes no dataset"
        return printed

    return walk


@pytest.mark.slow
def test_a_sceptic_checks_the_gate_and_a_published_run(tmp_path, follow_on_locomo):
    (tmp_path / "manifests").symlink_to(ROOT / "manifests")
    follow_on_locomo("checking.md")


@pytest.mark.slow
def test_an_operator_plans_caps_resumes_and_publishes_a_judged_run(tmp_path, downloads, server):
    longmemeval(downloads, 4).rename(downloads / "longmemeval_s_cleaned.json")

    @cache
    def golds(files):
        histories = (history for file in files for history in json.loads(file.read_text()))
        found = defaultdict(set)
        for each in (each for history in histories for each in history["questions"]):
            found[each["question"]].add(str(each.get("answer")))
        return found

    def quote_the_answer(seen):
        """Reads as if it never overlooked an answer."""
        if seen.stage != "read":
            return None
        wanted = golds(
            tuple(path for name in ("support", "team") if (path := tmp_path / f"{name}.json").exists())
        )
        lines = seen.context.split("\n")
        return next(
            (line for line in lines[::-1] if any(gold in line for gold in wanted[seen.question])), None
        )

    server.script = quote_the_answer
    follow(ROOT / "docs/judged-run.md", tmp_path, downloads)
    assert bench.verify(tmp_path / "runs/first").results.overall.headline
    assert server.asked("audit") and server.asked("read") and server.asked("judge")


@pytest.mark.slow
def test_a_team_breaks_debugs_improves_and_gates_a_system(tmp_path, follow_on_locomo):
    assert 'ranking.py", line' in follow_on_locomo("building.md")
    steps = ("v0", "v1", "v2", "v3", "v4", "v5/neighbours-0.6")
    found = [bench.verify(tmp_path / "runs" / step).retrieval.turn["recall@10"] for step in steps]
    assert found == sorted({*found})


PRINTED = ["Title", "", "recall   0.61", "search   12 ms", "", "Done in 3 s."]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (PRINTED, True),
        (["...", "recall 0.61", "search   ...", "..."], True),
        (["...", "recall   0.62", "..."], False),
        (["recall   0.61", "..."], False),
        (["...", "recall   0.61"], False),
        (["...", "Done in ...", "...", "Title", "..."], False),
        ([], False),
    ],
)
def test_shown_output_holds_only_if_all_that_it_leaves_out_is_marked(shown, expected):
    assert holds(shown, PRINTED) == expected


def test_a_rewrite_keeps_the_same_excerpt_and_hides_times():
    assert refreshed(["...", "recall   0.55", "search   ...", "..."], PRINTED) == [
        *("...", "recall   0.61", "search   ...", "...")
    ]
    assert refreshed([], PRINTED) == [*PRINTED[:3], "search     ...", "", "Done in ...."]


def test_a_guide_that_shows_other_output_fails_until_it_is_rewritten(tmp_path, monkeypatch):
    monkeypatch.delenv("CROSSJUDGE_REWRITE_GUIDES", raising=False)
    (page := tmp_path / "guide.md").write_text("```sh\necho new\n```\n\n```text\nold\n```\n")
    with pytest.raises(AssertionError, match="but the command printed"):
        follow(page, tmp_path, tmp_path)
    monkeypatch.setenv("CROSSJUDGE_REWRITE_GUIDES", "1")
    follow(page, tmp_path, tmp_path)
    assert page.read_text() == "```sh\necho new\n```\n\n```text\nnew\n```\n"
