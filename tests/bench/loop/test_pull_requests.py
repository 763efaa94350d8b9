"""A pull request's comment, limits on what may rise, and the workflow that ships."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from crossjudge import bench
from crossjudge.bench.results.run import opening, write_run
from crossjudge.manifests import BadInputError, CheckFailedError
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.events import Ingested
from support import entrants
from support.command import COMMAND, crossjudge
from support.datasets import own_histories

WORKFLOW = Path(__file__).parents[3] / "examples/github-workflow.yml"
# It imports nothing, as a project's own tests could then load it.
ADAPTER = """
class MyMemory:
    def __init__(self):
        self.turns = []
    def add(self, session):
        self.turns += session.turns
    def search(self, query):
        return [{"text": turn.text, "sources": [turn.id]} for turn in self.turns[:2]]
"""
PASSED = """### Pass: no regression of after against before

- Checked for: no significant loss, no new failure, context up by at most 25% and latency up by at most 50%.
"""


def run_workflow(repository, change):
    """Runs each of its commands but those that reach GitHub. Returns the failed steps and the summary."""
    workflow = yaml.safe_load(WORKFLOW.read_text())

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *words], cwd=repository, text=True).strip()

    (repository / "tests").mkdir(parents=True)
    own_histories(repository, 30, filler=7).rename(repository / workflow["env"]["DATASET"])
    (adapter := repository / "tests/adapter.py").write_text(ADAPTER)
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Base")
    adapter.write_text(ADAPTER.replace(*change))
    summary = repository.parent / "summary.md"
    given = {
        "BASE": git("rev-parse", "HEAD"),
        "GITHUB_WORKSPACE": repository,
        "RUNNER_TEMP": repository.parent,
    }
    env = {
        name: str(value)
        for name, value in (os.environ | workflow["env"] | given | {"GITHUB_STEP_SUMMARY": summary}).items()
    }
    failed = []
    for step in workflow["jobs"]["compare"]["steps"]:
        if "run" in step and not step["run"].startswith(("pipx ", "gh ")):
            script = f'crossjudge() {{ {shlex.join(COMMAND)} "$@"; }}\n{step["run"]}'
            done = subprocess.run(
                ["bash", "-ec", script], cwd=repository, env=env, capture_output=True, text=True
            )
            failed += [(step["name"], done.returncode)] * bool(done.returncode)
    return failed, summary.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("self.turns = []", "self.turns = list()"), PASSED),
        (("[:2]", "[2:4]"), "the turn recall@10 of after is 100.0 points below"),
        (("[:2]", "[:4]"), "A regression: the context is"),
        (("return [", "return 1 / 0 or ["), "questions of 30 that before did not fail"),
    ],
    ids=["harmless", "ruined", "doubled context", "crashing"],
)
def test_the_workflow_passes_a_harmless_change_and_fails_a_harmful_one(tmp_path, change, said):
    failed, comment = run_workflow(tmp_path / "repository", change)
    assert failed == ([] if "Pass" in said else [("Compare them", 1)])
    assert said in comment and comment.split("\n")[2].startswith("### Pass" if "Pass" in said else "### Fail")
    assert len(comment.splitlines()) < 45 and "locker" not in comment
    assert not re.search(r"\]\(|headline|baselines|publish", comment) and str(tmp_path) not in comment


def timed(path, seconds, machine=1e-4, **more):
    records, events = entrants._run(path.name, None, found="+" * len(seconds), **more)
    records = [
        each.model_copy(update={"seconds": {Stage.SEARCH: time}})
        for each, time in zip(records, seconds, strict=True)
    ]
    path.mkdir()
    filled = Ingested(history="h0", sessions=1, seconds=1, reference_seconds=machine)
    write_run(path, [(each, None) for each in records], [opening(events[0].spec), *events[1:], filled])
    return path


@pytest.mark.parametrize(
    ("before", "after", "machine", "outcome"),
    [
        ([0.05] * 20, [0.055] * 20, 1e-4, "within"),
        ([0.05] * 20, [0.1] * 20, 1e-4, "over"),
        ([0.05] * 3, [0.1] * 3, 1e-4, "over"),
        ([0.05] * 20, [0.1] * 20, 2e-4, "noise"),
        ([0.05] * 20, [0.3] * 20, 2e-4, "over"),
        ([0.0002] * 20, [0.001] * 20, 1e-4, "noise"),
        ([0.05] * 20, [0.05] * 14 + [2] * 6, 1e-4, "within"),
        ([0.05] * 20, [0.05] * 9 + [2] * 11, 1e-4, "noise"),
    ],
    ids=["a little", "doubled", "few", "slower machine", "both", "jitter", "some stalls", "a long stall"],
)
def test_latency_fails_only_on_what_the_machine_cannot_explain(tmp_path, before, after, machine, outcome):
    runs = timed(tmp_path / "before", before), timed(tmp_path / "after", after, machine)
    check = bench.compare(runs, max_rise={"latency": 20}).check
    assert ([rise.outcome for rise in check.rises], check.passed) == ([outcome], outcome != "over")


def test_a_cost_over_its_limit_fails_and_one_that_is_not_measured_does_not_pass(tmp_path):
    def run(name, cost, **system):
        return entrants.folder(
            tmp_path / name, entrants.marks(20, 30), costs={"read": cost, "judge": 9}, system=system
        )

    before, limit = run("before", 1.0), {"fail_on_regression": True, "max_rise": {"cost": 10}}
    assert bench.compare(before, run("level", 1.1), **limit).check.passed
    with pytest.raises(CheckFailedError, match=r"the cost is \$1.00 in before and \$1.20 in dear"):
        bench.compare(before, run("dear", 1.2), **limit)
    with pytest.raises(BadInputError, match=r"not measured in unseen.*metered = True"):
        bench.compare(before, run("unseen", 0.5, unmetered=True), **limit)

    (config := tmp_path / "limits.toml").write_text("max_rise = { cost = 10 }")
    assert (
        "--max-rise allows 10%"
        in crossjudge("compare", before, tmp_path / "dear", "--config", config, exits=1).stderr
    )


@pytest.mark.parametrize("limit", [{"speed": 10}, {"cost": -1}, {"cost": "a lot"}])
def test_a_limit_that_means_nothing_is_refused(tmp_path, limit):
    with pytest.raises(BadInputError, match="--max-rise"):
        bench.compare(tmp_path, tmp_path, max_rise=limit)


def test_the_questions_are_folded_and_quoted_only_if_asked_and_then_as_text(tmp_path):
    question = {"question": "Ask @octocat about <b>#1</b> | `lockers`?", "answer": "x", "evidence": ["t"]}
    data = [
        {
            "id": "h",
            "sessions": [{"time": "2024-01-01", "turns": [{"id": "t", "text": "Lockers."}]}],
            "questions": [question],
        }
    ]
    runs = [tmp_path / name for name in ("window", "none")]
    for run in runs:
        bench.retrieve(data, run, system=run.name)
    pages = []
    for quoted in (False, True):
        bench.compare(runs, max_drop=0, out=tmp_path / "comment.md", transcripts=quoted)
        pages.append(MarkdownIt("gfm-like", {"linkify": False}).render((tmp_path / "comment.md").read_text()))
    assert (
        "<details><summary>The questions that changed most (1 worse" in pages[0] and "lockers" not in pages[0]
    )
    assert "Ask @\u2060octocat about &lt;b&gt;#1&lt;/b&gt; | `lockers`?</td>" in pages[1]
