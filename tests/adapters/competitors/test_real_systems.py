"""The installed competitors against `copier`. These show that an adapter works; none of it is accuracy."""

import json
import os
import re
import subprocess
from datetime import date

import pytest

from crossjudge import bench
from crossjudge.adapters.competitors import SYSTEMS
from crossjudge.manifests import BadInputError, IncompleteError
from support import competitors
from support.command import lines
from support.datasets import locomo_item, undated_history, write_json
from support.extractor import copier
from support.proxy import dead_end
from support.server import error

pytestmark = pytest.mark.slow


def systems(**marks):
    """A system's tests take turns, since each checks that its server holds no more than before."""
    large = ("cognee", "hindsight", "openviking")
    marks = {name: [pytest.mark.large_system, *marks.get(name, ())] for name in large}
    return [
        pytest.param(
            each, id=each.name, marks=[pytest.mark.xdist_group(each.name), *marks.get(each.name, ())]
        )
        for each in SYSTEMS
        if each.needs_models
    ]


heavy = [pytest.mark.too_heavy_for_ci("its probes take minutes")]
probing = pytest.mark.parametrize(
    "name", systems(cognee=heavy, hindsight=heavy, openviking=heavy), indirect=True
)


@pytest.fixture(params=systems())
def name(request, server, monkeypatch):
    """An installed system. The test fails if it tried to reach anything but loopback."""
    system = request.param
    if not system.environment.installed:
        pytest.skip(f"needs `crossjudge systems install {system.name}`")
    if system.name == "hindsight" and not os.environ.get("CROSSJUDGE_POSTGRES_URL"):
        pytest.skip("needs Postgres with pgvector at CROSSJUDGE_POSTGRES_URL")
    server.script = copier
    with dead_end() as (variables, asked):
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)
        before = kept_on_servers(system)
        yield system.name
    assert asked == []
    assert kept_on_servers(system) == before


def kept_on_servers(system):
    """The databases or graphs on the server, which nothing else may be using meanwhile."""
    url = "".join(os.environ.get(variable, "") for variable in system.variables)
    listing = {
        "postgres": "import psycopg2; c = psycopg2.connect(url).cursor();"
        "c.execute('SELECT datname FROM pg_database'); print(sorted(c))",
        "redis": "import falkordb; print(sorted(falkordb.FalkorDB.from_url(url).list_graphs()))",
    }
    for scheme, statements in listing.items():
        if url.startswith(scheme):
            return subprocess.check_output([system.environment.python, "-c", f"url = {url!r}; {statements}"])


def test_it_passes_each_line_of_the_check_that_a_script_can_decide(name):
    statuses = {line.name: line.status for line in competitors.checked(name).lines}
    assert statuses.pop("assistant-turns") == "not measured"
    assert set(statuses.values()) == {"pass"}


def test_its_model_is_never_told_that_an_undated_session_was_in_1970(name, server, tmp_path):
    run = competitors.judged(name, undated_history(tmp_path), tmp_path / "out")
    told = "\n".join(seen.prompt for seen in server.seen)
    assert (run.complete, run.usage.failures) == (True, {})
    assert "My bicycle is purple." in told and not re.search("1970-01|January 1970|January 0?1, 1970", told)


def test_it_completes_a_judged_run_on_locomo_with_every_call_metered(name, server, data, tmp_path):
    dataset = competitors.short_conversation(data / "locomo10.json.gz", tmp_path)
    run = competitors.judged(name, dataset, tmp_path / "out")

    assert (run.complete, run.usage.failures, run.usage.requests.failed) == (True, {}, 0)
    assert bench.verify(tmp_path / "out").results == run.results
    own = [seen for seen in server.seen if seen.model in ("copier", "hashed-words")]
    ours = [
        seen for seen in own if seen.prompt.endswith("Reply with OK.") or seen.body.get("input") == ["ready"]
    ]
    assert run.usage.stages["ingest"].calls + run.usage.stages["search"].calls == len(own) - len(ours)
    assert all(record["retrieval"]["hits"] for record in lines(tmp_path / "out" / "records.jsonl"))

    told = "\n".join(seen.prompt for seen in own)
    if name == "openviking":
        # It cuts a long message into numbered parts.
        told = re.sub(r"\n\[\d+\]\[user\]\[user\]: ", "", told)
    conversation = json.loads(dataset.read_text())[0]["conversation"]
    for turn in conversation["session_1"] + conversation["session_2"]:
        assert f"{turn['speaker']}: {turn['text']}" in told and turn.get("blip_caption", "") in told
    assert re.search("2023-05-25|25 May 2023", told) and date.today().isoformat() not in told


def test_an_empty_quota_during_ingestion_leaves_the_history_pending(name, server, tmp_path):
    def script(seen):
        # Hindsight's consolidation, unlike its extraction, goes on behind the adapter's back.
        wanted = "You keep a long-term memory." if name == "hindsight" else "I sold the kayak."
        return error(429, "insufficient_quota") if wanted in seen.prompt else copier(seen)

    server.script = script
    dataset = write_json(tmp_path / "locomo.json", [locomo_item()])
    options = {"observations": True} if name == "hindsight" else {}
    with pytest.raises(IncompleteError, match="no quota left") as stopped:
        competitors.judged(name, dataset, tmp_path / "out", options=options)
    assert (stopped.value.manifest.pending, stopped.value.manifest.usage.failures) == (4, {})


def only(wanted):
    return pytest.mark.parametrize("name", [each for each in systems() if each.id == wanted], indirect=True)


def first_context(name, folder, **settings):
    """Runs a history that opens with four turns, and returns the manifest and the first question's hits."""
    said = ["I bought a kayak.", "Which colour?", "It is purple.", "Enjoy the lake."]
    item = locomo_item()
    speakers = [item["conversation"][key] for key in ("speaker_a", "speaker_b")] * 2
    item["conversation"]["session_1_date_time"] = "1:56 pm on 8 January, 2023"
    item["conversation"]["session_1"] = [
        {"speaker": speaker, "dia_id": f"D1:{at}", "text": text}
        for at, (speaker, text) in enumerate(zip(speakers, said, strict=True), 1)
    ]
    run = competitors.judged(name, write_json(folder / "locomo.json", [item]), folder / "out", **settings)
    return run, lines(folder / "out/transcripts.jsonl")[0]["context"]


@only("hindsight")
@pytest.mark.parametrize("options", [{}, {"observations": True}], ids=str)
def test_hindsight_shows_each_source_chunk_once_and_consolidates_only_if_asked(
    name, server, tmp_path, options
):
    run, context = first_context(name, tmp_path, options=options)
    chunks = [hit.partition("From the conversation:")[2] for hit in context]
    (chunk,) = [chunk for chunk in chunks if "Enjoy the lake." in chunk]
    assert "Which colour?" in chunk and run.system.notes["budget"] == "high"
    assert any("You keep a long-term memory." in seen.prompt for seen in server.seen) == bool(options)


@only("cognee")
@pytest.mark.parametrize(("options", "is_whole"), [({}, False), ({"chunk_tokens": 500}, True)], ids=str)
def test_a_passage_of_cognees_is_an_exchange_unless_a_size_is_given(
    name, server, tmp_path, options, is_whole
):
    first_context(name, tmp_path, options=options)
    read = [seen.prompt for seen in server.seen if seen.model == "copier" and "Which colour?" in seen.prompt]
    assert {("I bought a kayak." in text, "It is purple." in text) for text in read} == {(True, is_whole)}


@probing
def test_the_erasure_probe_sees_its_canaries_and_search_loses_the_erased_ones(name, tmp_path):
    result = competitors.erased(name, tmp_path / "out")
    asked = {surface.name: surface for surface in result.reproducible.surfaces}
    for surface in (asked["search"], asked["read by id"]):
        assert (surface.found_before, surface.kept_found, surface.gone) == (5, 2, 3)
    assert result.outcome != "clean"


@probing
def test_the_portability_probe_measures_what_it_has_calls_for(name, tmp_path):
    results = competitors.ported(name, tmp_path / "out").results
    passed = {"hindsight": {"P4"}, "openviking": {"P4"}, "cognee": {"P1", "P2", "P3", "P4"}}.get(name, ())
    assert {key: result.status for key, result in results.items()} == {
        key: "pass" if key in passed else "unsupported" for key in ("P1", "P2", "P3", "P4")
    }


def test_a_wrong_option_is_refused_before_anything_is_spent(name, server, tmp_path):
    wrong = {"mem0": "turns", "graphiti": "recipe", "hindsight": "budget", "cognee": "chunk_tokens"}
    option = (wrong | {"openviking": "turns"}).get(name, "unknown")
    dataset = write_json(tmp_path / "locomo.json", [locomo_item()])
    with pytest.raises(BadInputError, match=option):
        competitors.judged(name, dataset, tmp_path / "out", options={option: 0})
    assert server.seen == []
