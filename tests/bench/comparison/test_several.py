import json

import pytest

from crossjudge import bench
from crossjudge.bench.api.run import head_to_head
from crossjudge.manifests.errors import BadInputError, IncompleteError
from support.command import MODELS, crossjudge
from support.datasets import longmemeval, system_file

PRICED = {
    name: {"input_price": 10, "output_price": 10, "max_tokens": 20}
    for name in (MODELS["reader"], *MODELS["judges"])
}
PAID = {**MODELS, "models": PRICED, "no_audit": True, "no_cache": True}
KEEPS_THE_FIRST = """
class Memory:
    def __init__(self, turns=1):
        self.hits, self.turns = [], turns
    def add(self, session):
        self.hits += [Hit(turn.text, (turn.id,)) for turn in session.turns]
    def search(self, query):
        return self.hits[: self.turns]
"""


@pytest.fixture
def own(tmp_path):
    return system_file(tmp_path, KEEPS_THE_FIRST)


def spent(out):
    return sum(bench.verify(run).usage.spent for run in out.iterdir() if run.is_dir())


@pytest.mark.slow
def test_the_command_runs_each_system_into_its_own_subfolder_and_compares_them(own, tmp_path):
    flags = ("--out", tmp_path / "out", "--system", own, "--system", "none", "--json")
    (pair,) = json.loads(crossjudge("run", longmemeval(tmp_path, 8), *flags).stdout)["pairs"]
    assert (pair["a"], pair["b"], pair["winner"]) == ("Memory", "none", "Memory")
    assert bench.verify(tmp_path / "out" / "none").system.name == "none"


def test_a_config_lists_named_systems_and_no_name_leads_out_of_the_folder(own, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text(
        'system = ["whole", "../empty"]\n'
        '[systems.whole]\nsystem = "own_memory.py:Memory"\n'
        '[systems."../empty"]\nsystem = "own_memory.py:Memory"\noptions = {turns = 0}\n'
    )
    result = head_to_head(longmemeval(tmp_path, 8), tmp_path / "out", judged=False, config=config)
    assert [(run.name, run.rank) for run in result.runs] == [("whole", 1), ("empty", 2)]
    assert (tmp_path / "out" / "empty" / "manifest.json").is_file()


@pytest.mark.slow
def test_one_cap_holds_for_the_total_and_the_same_call_resumes_without_paying_twice(server, own, tmp_path):
    dataset, options = longmemeval(tmp_path, 4), {**PAID, "system": [own, "none"]}
    first = bench.run(dataset, tmp_path / "alone", **PAID, system=own).usage.spent
    cap, out = 1.5 * first, tmp_path / "out"
    server.seen.clear()

    for _ in range(2):
        with pytest.raises(IncompleteError, match=r"(none|Memory): .*cap of .* raise --max-cost"):
            head_to_head(dataset, out, max_cost=cap, **options)
        assert 0.9 * first < spent(out) <= cap

    assert all(run.complete for run in head_to_head(dataset, out, max_cost=10, **options).runs)
    assert (len(server.asked("read")), len(server.asked("judge"))) == (8, 16)


@pytest.mark.parametrize(
    ("second", "cause"),
    [("bm52", "no such system"), ("no_such_module:Memory", "no_such_module"), ("none", "given twice")],
)
def test_a_fault_in_the_last_system_stops_the_first_from_spending(server, tmp_path, second, cause):
    with pytest.raises(BadInputError, match=cause):
        head_to_head(longmemeval(tmp_path, 2), tmp_path / "out", system=["none", second], **PAID)
    assert server.seen == []
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_something_else_is_refused_before_anything_is_spent(server, own, tmp_path):
    dataset, out = longmemeval(tmp_path, 2), tmp_path / "out"
    bench.retrieve(dataset, out / "none", system="none")
    for folder, cause in (
        (out, "holds another run"),
        (out / "none", "something else"),
        (tmp_path, "something else"),
    ):
        with pytest.raises(BadInputError, match=cause):
            head_to_head(dataset, folder, system=[own, "none"], **PAID)
    assert server.seen == []
