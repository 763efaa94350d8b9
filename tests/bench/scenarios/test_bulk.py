import pytest

from crossjudge import bench
from crossjudge.adapters.tokens import count_tokens
from crossjudge.bench.datasets.scenarios.domain import NAMES
from crossjudge.bench.datasets.scenarios.generator import history
from crossjudge.manifests.errors import BadInputError


def texts(made):
    return [turn["text"] for session in made["sessions"] for turn in session["turns"]]


@pytest.mark.parametrize("name", NAMES)
def test_bulk_fills_the_same_turns_and_changes_no_fact_or_question(name):
    plain, filled = history(name, 3), history(name, 3, 30_000)
    assert sum(map(count_tokens, texts(filled))) == pytest.approx(30_000, rel=0.01)
    assert {**filled, "sessions": None} == {**plain, "sessions": None}
    bulk = [long.removeprefix(short) for short, long in zip(texts(plain), texts(filled), strict=True)]
    assert all(each.startswith("\n\n") for each in filter(None, bulk))
    assert not [
        fact["subject"] for fact in plain["facts"] if fact["subject"].lower() in "".join(bulk).lower()
    ]


def test_fewer_tokens_than_the_talk_has_are_refused(tmp_path):
    with pytest.raises(BadInputError, match="own talk has"):
        bench.scenario("software-dev", tmp_path / "dev.json", tokens=100)


@pytest.mark.slow
def test_at_100000_tokens_the_window_forgets_nearly_everything(tmp_path):
    first = bench.scenario("software-dev", tmp_path / "dev.json", tokens=100_000)
    assert bench.scenario("software-dev", tmp_path / "dev.json", tokens=100_000) == first
    misses = bench.retrieve(tmp_path / "dev.json", tmp_path / "run", system="window").misses.overall
    assert misses["not-retrieved"] + misses["cut-by-budget"] > 0.9 * first.queries
