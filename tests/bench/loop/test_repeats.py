import shutil
from collections import Counter
from statistics import stdev

import pytest

from crossjudge import bench
from crossjudge.manifests.errors import BadInputError, CheckFailedError, IncompleteError
from support.command import MODELS, crossjudge
from support.datasets import own_histories
from support.own_system import notes
from support.server import ScriptedServer, error

QUESTIONS = 12
# How many questions a reader with the evidence gets right, each time that they are asked anew.
RIGHT = (12, 9, 6)


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    """bm25 and no memory, three times each; then bm25 twice more, with the cache."""
    folder, asked = tmp_path_factory.mktemp("repeats"), Counter()

    def script(seen):
        if seen.stage == "read" and seen.context and "Locker" in seen.context:
            number = int(seen.question.split()[-1].rstrip("?")) - 100
            asked[number] += 1
            return f"code-{number}" if number < RIGHT[(asked[number] - 1) % 3] else "Something else."

    dataset = own_histories(folder, QUESTIONS)
    with ScriptedServer(script) as server, pytest.MonkeyPatch.context() as environment:
        environment.setenv("CROSSJUDGE_CACHE_DIR", str(folder / "cache"))
        environment.setenv("OPENAI_API_KEY", "none")
        model = {"endpoint": server.url, "input_price": 1, "output_price": 2}
        options = {
            "models": dict.fromkeys([MODELS["reader"], *MODELS["judges"]], model),
            "no_audit": True,
            **MODELS,
        }
        comparison = bench.head_to_head(
            dataset, folder / "both", system=["bm25", "none"], repeats=3, **options
        )
        for name in ("plain", "replay"):
            bench.run(dataset, folder / name, system="bm25", **options)
    return folder, comparison


def test_each_repeat_is_drawn_afresh_and_the_two_spreads_stay_apart(repeated):
    folder, comparison = repeated
    bm25, _ = comparison.repeats
    for spread in bm25.accuracy.values():
        assert (spread.values, spread.mean, spread.sd) == ((100, 75, 50), 75, stdev([100, 75, 50]))
    assert bm25.between_judges.values == (0, 0, 0)
    assert [bench.verify(folder / "both/bm25" / n).usage.cached for n in "123"] == [0, 0, 0]
    assert not comparison.warnings


def test_a_comparison_and_the_leaderboard_use_every_repeat(repeated, tmp_path):
    folder, comparison = repeated
    (pair,) = comparison.pairs
    assert (pair.winner, pair.judges["openai/judge-a"].points) == ("bm25", 75)
    assert bench.compare(folder / "both").pairs == comparison.pairs
    board = bench.report(folder / "both", out=tmp_path / "site")
    assert board.comparisons[0].pairs == comparison.pairs
    assert "| 75.0 | 25.0 | 50.0 to 100.0 |" in board.markdown.read_text()
    (named,) = bench.compare(folder / "both/bm25/1", folder / "both/bm25/3").pairs
    assert (named.a, named.judges["openai/judge-a"].points) == ("bm25/1", 50)


@pytest.mark.parametrize("left_out", ["1", "3"])
def test_leaving_a_repeat_out_costs_the_win(repeated, tmp_path, left_out):
    shutil.copytree(repeated[0] / "both", tmp_path / "both")
    shutil.rmtree(tmp_path / "both/bm25" / left_out)
    (pair,) = bench.compare(tmp_path / "both").pairs
    assert pair.winner is None and "incomplete" in pair.reasons


def test_a_replay_is_called_one(repeated):
    folder, _ = repeated
    (warning,) = bench.compare(folder / "plain", folder / "replay").warnings
    assert "plain and replay are replays of each other" in warning
    # The same answers again, from the model itself.
    assert not bench.compare(folder / "plain", folder / "both/bm25/1").warnings


def test_show_names_one_of_the_runs_in_a_folder_of_them(repeated):
    with pytest.raises(BadInputError, match=r"a folder of runs\. Give one of them, such as .*both/bm25/1\."):
        bench.show(repeated[0] / "both")


def test_repeats_take_no_folder_whose_other_runs_would_be_printed_as_theirs(repeated):
    folder, _ = repeated
    with pytest.raises(BadInputError, match=r"holds something else \(bm25, none\)"):
        bench.retrieve(folder / "own.json", folder / "both", system="none", repeats=2)


@pytest.mark.slow
def test_a_repeat_that_was_cut_short_is_in_no_mean(tmp_path, server):
    def script(seen):
        if seen.stage == "read" and len(server.asked("read")) > 4:
            return "Something else." if len(server.asked("read")) == 5 else error(401)

    server.script, options = script, {"system": "bm25", "reader": "openai/reader", "concurrency": 1}
    with pytest.raises(IncompleteError, match=r"^repeat 2: Stopped with 3 questions pending"):
        bench.run(own_histories(tmp_path, 4), tmp_path / "runs", repeats=2, **options)

    (repeats,) = bench.compare(tmp_path / "runs").repeats

    assert (repeats.runs, repeats.asked_for, repeats.complete) == (("runs/1",), 2, False)
    assert repeats.accuracy["builtin/facts"].values == (100,)


def test_the_gate_points_to_the_repeat_that_failed(tmp_path):
    fails_once = """
    import os
    def best(turns, query):
        os.mkdir(__file__ + ".searched")
        return turns
    """
    dataset = own_histories(tmp_path, 1)
    bench.retrieve(dataset, tmp_path / "before", system="bm25")
    bench.retrieve(dataset, tmp_path / "after", system=notes(tmp_path, fails_once), repeats=2)
    with pytest.raises(CheckFailedError, match=r"crossjudge show \S+/after/2 --against \S+/before"):
        bench.compare(tmp_path / "before", tmp_path / "after", max_drop=100, fail_on_regression=True)


@pytest.mark.slow
def test_one_cap_covers_the_repeats_and_more_can_be_added(tmp_path, server):
    dataset, out = own_histories(tmp_path, 4), tmp_path / "runs"
    price = {"openai/reader": {"input_price": 1000, "output_price": 0}}
    options = {"system": "none", "reader": "openai/reader", "models": price, "concurrency": 1}
    with pytest.raises(IncompleteError, match="The other runs have used"):
        bench.run(dataset, out, repeats=3, max_cost=5, **options)
    plan = bench.plan(dataset, repeats=4, **options)

    (repeats,) = bench.run(dataset, out, repeats=4, **options).repeats

    assert (repeats.runs, repeats.complete) == (("runs/1", "runs/2", "runs/3", "runs/4"), True)
    (read,) = (stage for stage in plan.stages if stage.stage == "read")
    assert sum(seen.stage == "read" for seen in server.seen) == read.calls == 16


def test_a_plan_adds_up_its_systems_and_pays_for_one_audit(tmp_path):
    dataset = own_histories(tmp_path, 4)
    plan = bench.plan(dataset, system=["none", "window"], repeats=2, vary="top-k=1,2", **MODELS)
    calls = Counter()
    for stage in plan.stages:
        calls[stage.stage] += stage.calls
    assert calls == {"preflight": 3 * 8, "audit": 2 * 240, "read": 4 * 8, "judge": 2 * 4 * 8}
    assert "window/top-k-2" in {stage.run for stage in plan.stages}


@pytest.mark.slow
def test_the_pilots_of_a_plan_share_its_cap(tmp_path, server):
    calls_a_model = """
    import json, os, urllib.request
    def best(turns, query, depth):
        said = {"messages": [{"role": "user", "content": f"{depth} {query.text}"}], "model": "any"}
        key = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        urllib.request.urlopen(urllib.request.Request(url, json.dumps(said).encode(), key)).read()
        return turns
    """
    # A dollar a call, the first of each pilot too.
    price = {"input_price": 0, "output_price": 1e6, "max_tokens": 1}
    options = {"system_model": "openai/system", "models": {"openai/system": price}, "vary": "depth=1,2,3"}
    options["public"] = "depth"

    with pytest.raises(IncompleteError, match=r"^pilot of depth-2: .*other pilots have used") as stopped:
        bench.plan(
            own_histories(tmp_path, 2), system=notes(tmp_path, calls_a_model), pilot=2, max_cost=5, **options
        )

    assert len(server.seen) <= 5 and stopped.value.manifest is None


def test_a_flag_given_twice_warns_and_the_last_wins(tmp_path):
    flags = ["--out", tmp_path / "a", "--top-k", 1, "--top-k=2", "--system", "none", "--out", tmp_path / "b"]
    said = crossjudge("retrieve", own_histories(tmp_path, 1), *flags).stderr
    assert "--top-k is given more than once" in said and "--out is given more than once" in said
    assert bench.verify(tmp_path / "b").budgets.top_k == 2
