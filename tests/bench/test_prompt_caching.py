"""The provider's cache under `full-context`, and what a plan makes of that and of our own."""

import asyncio

import pytest

from crossjudge import bench
from crossjudge.adapters.tokens import count_tokens
from support import providers
from support.billing import long_histories
from support.command import MODELS, crossjudge
from support.datasets import own_histories
from support.loopback import Loopback

CLAUDE = "anthropic/claude-sonnet-4-5"
PRICED = MODELS | {
    "models": {name: {"input_price": 1, "output_price": 2} for name in (MODELS["reader"], *MODELS["judges"])}
}


class Claude(Loopback):
    def __init__(self):
        super().__init__()
        self.kept, self.uses = set(), []

    def answer(self, request):
        [message] = request.body["messages"]
        marked = "".join(part["text"] for part in message["content"] if "cache_control" in part)
        rest = count_tokens(providers.text_of(message).removeprefix(marked))
        use = "cache_read_input_tokens" if marked in self.kept else "cache_creation_input_tokens"
        self.uses += [use.split("_")[1] if marked else "none"] * ("Locker" in providers.text_of(message))
        self.kept.add(marked)
        reply = providers.anthropic("No idea.", rest, written=40)
        reply["usage"][use] = count_tokens(marked)
        return reply


def test_claude_keeps_a_history_that_has_several_questions_and_the_plan_prices_that(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key-of-the-scripted-server")
    dataset = long_histories(tmp_path, 8, 1)
    with Claude() as claude:
        options = {"reader": CLAUDE, "models": {CLAUDE: {"endpoint": claude.url}}, "no_cache": True}
        read = bench.run(dataset, tmp_path / "whole", system="full-context", **options).usage.stages["read"]
        assert sorted(claude.uses) == ["creation", "none", *["read"] * 7]
        claude.uses.clear()
        bench.run(dataset, tmp_path / "searched", system="bm25", **options)
        assert claude.uses == ["none"] * 9
    planned = next(
        s for s in bench.plan(dataset, system="full-context", **options).stages if s.stage == "read"
    )
    assert planned.cost == pytest.approx(read.spent, rel=0.05)
    assert read.spent < 0.45 * 3e-6 * read.input_tokens < planned.at_most


def test_a_plan_does_not_count_on_the_providers_cache_in_a_batch(tmp_path):
    plan = bench.plan(
        long_histories(tmp_path, 8), system="full-context", reader=CLAUDE, batch=True, no_cache=True
    )
    [read] = (stage for stage in plan.stages if stage.stage == "read")
    at_list_price = (3 * read.input_tokens + 15 * read.output_tokens) / 1e6
    assert read.plain_cost < read.cost == read.batch_cost == pytest.approx(at_list_price / 2, abs=1e-6)


def test_one_question_of_a_whole_history_goes_before_the_others(server, tmp_path):
    beside = []

    async def script(seen):
        await asyncio.sleep(0.2)
        beside.extend([server.in_flight] * (seen.stage == "read"))

    server.script = script
    bench.run(long_histories(tmp_path, 5), tmp_path / "run", system="full-context", reader="openai/reader")
    assert beside[0] == 1 < max(beside)


@pytest.mark.parametrize("reader", ["openai/reader", "builtin/extractive"])
@pytest.mark.slow
def test_a_plan_for_a_larger_sample_leaves_out_what_the_smaller_one_paid_for(server, tmp_path, reader):
    dataset, options = (
        own_histories(tmp_path, 30),
        PRICED | {"system": "bm25", "reader": reader, "no_audit": True},
    )
    bench.run(dataset, tmp_path / "small", sample=10, **options)
    plan, afresh = (bench.plan(dataset, sample=28, no_cache=no, **options) for no in (False, True))
    usage = bench.run(dataset, tmp_path / "large", sample=28, **options).usage
    assert (plan.cached, plan.calls) == (usage.cached, usage.calls - usage.cached)
    assert plan.cached == 10 * (3 if reader.startswith("openai") else 2) == afresh.calls - plan.calls


def test_a_plan_shows_both_prices_and_halves_only_the_models_that_have_batches(tmp_path):
    dataset, options = own_histories(tmp_path, 2), {"reader": "gemini/gemini-2.5-flash", "judges": [CLAUDE]}
    plain, batched = (bench.plan(dataset, system="none", batch=batch, **options) for batch in (False, True))
    shares = {(a.stage, a.model): b.cost / a.cost for a, b in zip(plain.stages, batched.stages, strict=True)}
    assert {place for place in shares if shares[place] < 0.9} == {("audit", CLAUDE), ("judge", CLAUDE)}
    assert shares["audit", CLAUDE] == pytest.approx(0.5, abs=1e-4)
    assert (plain.plain_cost, plain.batch_cost) == (plain.cost, batched.cost)


@pytest.mark.slow
def test_the_terminal_gives_both_prices(tmp_path):
    assert "with --batch" in crossjudge("plan", own_histories(tmp_path, 2), "--judge", CLAUDE).stdout
