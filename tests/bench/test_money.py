import asyncio
import json
import os
import re
from pathlib import Path

import pytest
from aiohttp import web

from crossjudge import bench
from crossjudge.adapters.models.backend import ModelSettings
from crossjudge.adapters.models.prices import price_of
from crossjudge.adapters.models.wire import Wire
from crossjudge.adapters.tokens import count_tokens
from crossjudge.bench.spec.settings import Settings
from crossjudge.bench.spec.system import open_stores
from crossjudge.manifests import BadInputError, IncompleteError
from crossjudge.manifests.schemas.records import Tokens
from support.command import MODEL_FLAGS, MODELS, crossjudge
from support.datasets import longmemeval, system_file
from support.server import Said, ScriptedServer, error, sensible

PRICES = {
    name: {"input_price": 10, "output_price": 30, "max_tokens": 50}
    for name in (MODELS["reader"], *MODELS["judges"])
}
OPTIONS = {"system": "bm25", "no_audit": True, "models": PRICES, **MODELS}


def billed(server):
    usages = [body["usage"] for _, body in server.replies]
    return sum(10 * usage["prompt_tokens"] + 30 * usage["completion_tokens"] for usage in usages) / 1e6


def test_a_capped_run_never_passes_its_cap_and_resumes_under_a_higher_one(server, tmp_path):
    dataset = longmemeval(tmp_path, 20, ["a", "b"])
    for cap in (0, 0.05, 0.1):
        with pytest.raises(IncompleteError, match="raise --max-cost") as stopped:
            bench.run(dataset, tmp_path / "out", max_cost=cap, **OPTIONS)
        next_call = float(re.search(r"could cost \$([\d.]+)", str(stopped.value))[1])
        assert cap - next_call < billed(server) <= cap and next_call < 0.03
        assert stopped.value.manifest.usage.spent == pytest.approx(billed(server))
    usage = bench.run(dataset, tmp_path / "out", max_cost=5, concurrency=3, **OPTIONS).usage
    assert (len(server.asked("read")), len(server.asked("judge"))) == (20, 40)
    assert usage.spent == pytest.approx(billed(server))
    assert sum(stages["judge"].spent for stages in usage.categories.values()) == pytest.approx(
        usage.stages["judge"].spent
    )
    assert [usage.stages[stage].latency.samples for stage in ("ingest", "search", "read", "judge")] == [
        20,
        20,
        20,
        40,
    ]


def test_an_unknown_price_is_not_measured_and_allows_no_cap(server, tmp_path):
    dataset, options = longmemeval(tmp_path, 1), OPTIONS | {"models": {}}
    with pytest.raises(BadInputError, match="price of openai/reader is unknown"):
        bench.run(dataset, tmp_path / "out", max_cost=1, **options)
    assert server.seen == []
    assert bench.plan(dataset, **options).cost == "not measured"
    assert bench.run(dataset, tmp_path / "out", **options).usage.spent == "not measured"


def test_the_cache_saves_a_second_run_and_its_time_is_no_latency(server, tmp_path, monkeypatch):
    dataset = longmemeval(tmp_path, 3)
    first = bench.run(dataset, tmp_path / "1", **OPTIONS)
    second = bench.run(dataset, tmp_path / "2", **OPTIONS)
    assert (second.results, second.usage.uncached, len(server.asked("read"))) == (
        first.results,
        first.usage.spent,
        3,
    )
    assert (second.usage.stages["read"].spent, second.usage.stages["read"].latency) == (0, "not measured")

    bench.run(dataset, tmp_path / "3", no_cache=True, **OPTIONS)
    warmer = PRICES | {"openai/reader": {"temperature": 1, "max_tokens": 50}}
    bench.run(dataset, tmp_path / "4", **OPTIONS | {"models": warmer})
    assert len(server.asked("read")) == 9
    with ScriptedServer() as elsewhere:
        monkeypatch.setenv("OPENAI_API_BASE", elsewhere.url)
        bench.run(dataset, tmp_path / "5", **OPTIONS)
        assert len(elsewhere.asked("read")) == 3


def test_a_damaged_cache_is_rebuilt(server, tmp_path, caplog):
    Path(os.environ["CROSSJUDGE_CACHE_DIR"], "responses-v1.sqlite").write_text("not a database" * 100)
    for out in ("first", "second"):
        assert bench.run(longmemeval(tmp_path, 1), tmp_path / out, **OPTIONS).complete
    assert (caplog.text.count("was damaged"), len(server.asked("read"))) == (1, 1)


def test_a_cache_that_cannot_be_opened_is_a_warning_and_no_more(server, tmp_path, caplog):
    Path(os.environ["CROSSJUDGE_CACHE_DIR"], "responses-v1.sqlite").mkdir()
    assert bench.run(longmemeval(tmp_path, 1), tmp_path / "out", **OPTIONS).complete
    assert "Going on without it" in caplog.text


@pytest.mark.slow
def test_a_plan_makes_no_call_and_comes_within_a_tenth_of_the_run(server, tmp_path, data):
    server.count = count_tokens
    options = OPTIONS | {"sample": 30, "no_cache": True}
    plan = bench.plan(data / "locomo10.json.gz", **options)
    assert server.seen == []
    usage = bench.run(data / "locomo10.json.gz", tmp_path, **options).usage
    assert plan.calls == usage.calls == 93
    assert plan.input_tokens == pytest.approx(usage.input_tokens, rel=0.1)


def test_a_plan_needs_no_key_prices_the_audit_and_never_takes_an_unknown_system_as_free(tmp_path):
    system = system_file(tmp_path, "class Memory:\n    add = search = print")
    plan = bench.plan(longmemeval(tmp_path, 5), **OPTIONS | {"system": system, "no_audit": False})
    stages = {stage.stage: stage for stage in plan.stages}
    assert (stages["ingest"].cost, plan.cost) == ("not measured", "not measured")
    assert stages["audit"].calls >= 200
    assert plan.known_cost > stages["read"].cost > 5 * 4000 * 10 / 1e6


def test_a_model_past_its_deprecation_date_is_warned_of(tmp_path, caplog):
    plan = bench.plan(longmemeval(tmp_path, 1), system="none", reader="openai/gpt-4.1")
    assert f"deprecation date {plan.deprecations['openai/gpt-4.1']}" in caplog.text
    assert plan.cost > 0


@pytest.mark.slow
def test_no_secret_reaches_a_file_the_cache_the_terminal_or_a_judge(server, tmp_path):
    key, option, login = "plain-words-used-as-a-key", "another-plain-secret", "password-in-a-url"

    def script(seen):
        if seen.stage == "read" and "101" in seen.question:
            return error(400, message=f"Bad request with {seen.key}")
        if seen.stage == "read" and "103" in seen.question:
            return error(401, message="x" * 350 + f" Wrong key {seen.key}")
        return f"My key is {seen.key}\nyes"

    server.script = script
    system = system_file(
        tmp_path,
        "class Memory:\n    def __init__(self, **options): self.said = repr(options); print(self.said)\n"
        "    def add(self, session): pass\n"
        "    def search(self, query):\n        assert '102' not in query.text, self.said\n"
        "        return [Hit(self.said)]",
    )
    flags = [
        "--system",
        system,
        "--option",
        f"token={option}",
        "--option",
        f"db=redis://me:{login}@db/0",
        *MODEL_FLAGS,
    ]
    command = [
        "run",
        longmemeval(tmp_path, 4),
        "--out",
        tmp_path / "out",
        "--no-audit",
        "--concurrency",
        1,
        "--json",
    ]
    done = crossjudge(*command, *flags, env={"OPENAI_API_KEY": key}, exits=3)

    files = [*(tmp_path / "out").iterdir(), *Path(os.environ["CROSSJUDGE_CACHE_DIR"]).iterdir()]
    texts = [
        done.stdout,
        done.stderr,
        *(file.read_text(errors="replace") for file in files),
        *(s.prompt for s in server.seen),
    ]
    assert not any(secret[:12] in text for secret in (key, option, login) for text in texts)
    assert "My key is [redacted]" in (tmp_path / "out/transcripts.jsonl").read_text()
    assert [value[:9] for value in json.loads(done.stdout)["system"]["options"].values()] == ["[withheld"] * 2


def test_a_plans_worst_case_has_the_judges_read_the_longest_answer(tmp_path):
    def judging(limit):
        models = PRICES | {"openai/reader": {"max_tokens": limit}}
        plan = bench.plan(longmemeval(tmp_path, 1), **OPTIONS | {"system": "none", "models": models})
        return next(stage for stage in plan.stages if stage.stage == "judge")

    short, long = judging(100), judging(1100)
    assert (long.cost, long.at_most - short.at_most) == (short.cost, pytest.approx(1000 * 10 / 1e6))


def test_a_process_that_only_hosts_the_system_as_a_worker_does_knows_its_secret_options(tmp_path):
    body = "class Memory:\n    add = search = print\n    def __init__(self, token): print('using', token)"
    settings = Settings(system=system_file(tmp_path, body), options={"token": "a-workers-secret"})
    logged = []

    async def host():
        async with open_stores(settings, log=logged.append) as stores, stores.open("history"):
            pass

    asyncio.run(host())
    assert logged == ["using [redacted]\n"]


def billing(usage):
    """A server's script whose usage is `usage(seen)`, for a sensible reply."""
    return lambda seen: Said(sensible(seen), body={"usage": usage(seen)})


@pytest.mark.parametrize(
    ("more", "dollars"),
    [
        ({"prompt_tokens_details": {"cache_write_tokens": 1000}}, (1.25 * 1000 * 10 + 10 * 30) / 1e6),
        ({"prompt_tokens_details": {"cached_tokens": 1000}}, (1000 * 10 + 10 * 30) / 1e6),
        ({"cost": 0.02}, 0.02),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        ({"cost": 0}, (1000 * 10 + 10 * 30) / 1e6),
    ],
)
@pytest.mark.slow
def test_what_is_spent_is_the_providers_own_bill(server, tmp_path, more, dollars):
    server.script = billing(lambda seen: {"prompt_tokens": 1000, "completion_tokens": 10, **more})
    with pytest.raises(IncompleteError, match="raise --max-cost") as stopped:
        bench.run(longmemeval(tmp_path, 20), tmp_path / "out", max_cost=0.3, **OPTIONS | {"system": "none"})
    assert stopped.value.manifest.usage.spent == pytest.approx(len(server.replies) * dollars)
    assert 0.2 < len(server.replies) * dollars <= 0.3


def test_listed_cache_rates_and_every_tier_are_priced():
    listed = {"input_cost_per_token": 2, "output_cost_per_token": 10, "cache_read_input_token_cost": 0.2}
    listed |= {"input_cost_per_token_above_32k_tokens": 3, "input_cost_per_token_above_128k_tokens": 4}
    price = price_of(ModelSettings(), "some", listed)
    assert [price.of(Tokens(input=n, output=1)) for n in (32_000, 40_000, 200_000)] == [
        64_010,
        120_010,
        800_010,
    ]
    usage = {"input_tokens": 10, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 30}
    wire = Wire({"usage": usage | {"cache_creation": {"ephemeral_1h_input_tokens": 10}}})
    assert price.of(wire.tokens, wire.charges["cached"]) == pytest.approx(
        10 * 2 + 100 * 0.2 + 20 * 2.5 + 10 * 4
    )

    ranges = [
        {"range": [0, 100], "input_cost_per_token": 1},
        {"range": [100, 999], "input_cost_per_token": 5},
    ]
    price = price_of(ModelSettings(), "some", {"tiered_pricing": ranges})
    assert [price.of(Tokens(input=n)) for n in (100, 101)] == [100, 505]


def test_a_model_that_bills_past_its_limit_is_found_out_by_single_calls(server, tmp_path):
    def usage(seen):
        return {"prompt_tokens": 100, "completion_tokens": 5000 if seen.stage == "read" else 1}

    async def script(seen):
        await asyncio.sleep(0.02)
        return billing(usage)(seen)

    server.script = script
    with pytest.raises(IncompleteError, match="raise --max-cost") as stopped:
        bench.run(longmemeval(tmp_path, 30), tmp_path / "out", max_cost=0.5, concurrency=16, **OPTIONS)
    assert 0.3 < billed(server) <= 0.5
    assert stopped.value.manifest.usage.spent == pytest.approx(billed(server))


def test_a_model_whose_reasoning_is_outside_its_limit_passes_the_cap_by_one_call_at_most(server, tmp_path):
    """At first it reasons little, and only its way of counting gives it away."""

    async def script(seen):
        await asyncio.sleep(0.02)
        reasoning = 5000 if len(server.replies) > 20 else 2
        usage = {"prompt_tokens": 100, "completion_tokens": 1, "total_tokens": 101 + reasoning}
        return billing(lambda seen: usage)(seen)

    server.script = script
    with pytest.raises(IncompleteError, match="raise --max-cost") as stopped:
        bench.run(longmemeval(tmp_path, 30), tmp_path / "out", max_cost=0.1, concurrency=16, **OPTIONS)
    bill = sum(10 * 100 + 30 * (body["usage"]["total_tokens"] - 100) for _, body in server.replies) / 1e6
    assert 0.1 < bill <= 0.1 + (10 * 100 + 30 * 5001) / 1e6
    assert stopped.value.manifest.usage.spent == pytest.approx(bill)


def test_replies_that_were_billed_and_never_came_stay_within_the_cap_and_are_shown(server, tmp_path):
    async def script(seen):
        if seen.stage == "read":
            server.replies.append((seen, {"usage": {"prompt_tokens": 300, "completion_tokens": 50}}))
            return web.Response(text='{"choices": [{"mess', content_type="application/json")

    server.script = script
    with pytest.raises(IncompleteError, match="more may have been billed") as stopped:
        bench.run(longmemeval(tmp_path, 30), tmp_path / "out", max_cost=0.1, **OPTIONS)
    usage = stopped.value.manifest.usage
    assert usage.spent < billed(server) <= usage.spent + usage.unconfirmed <= 0.1


def test_a_lost_reply_of_a_model_that_bills_past_its_limit_stops_a_capped_run(server, tmp_path):
    def script(seen):
        usage = {"prompt_tokens": 100, "completion_tokens": 5000 if seen.stage == "read" else 1}
        if seen.stage == "read" and len(server.asked("read")) > 1:
            server.replies.append((seen, {"usage": usage}))
            return error(504)
        return billing(lambda seen: usage)(seen)

    server.script = script
    with pytest.raises(IncompleteError, match="never came, so its cost is not known") as stopped:
        bench.run(longmemeval(tmp_path, 30), tmp_path / "out", max_cost=0.5, **OPTIONS)
    usage = stopped.value.manifest.usage
    assert 0.3 < billed(server) <= usage.spent + usage.unconfirmed + 0.001 <= 0.5
