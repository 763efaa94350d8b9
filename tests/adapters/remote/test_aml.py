from datetime import UTC, datetime

import pytest

from crossjudge import bench
from crossjudge.adapters.remote import http
from crossjudge.adapters.remote.aml import Aml
from crossjudge.adapters.remote.mapping.replies import ReplyError
from support.datasets import own_histories
from support.loopback import Loopback
from support.remote import WHEN, opened, query, session

KEY = "an-entrants-own-key"


class Entrant(Loopback):
    def __init__(self, header="x-api-key", stamp=lambda message: message["timestamp"]):
        super().__init__()
        self.header, self.stamp, self.added, self.faults = header, stamp, {}, []

    def answer(self, request):
        body = request.body
        if request.headers.get(self.header, "").removeprefix("Bearer ") != KEY:
            return 401, {}
        if request.path == "/add":
            assert body.keys() == {"request_id", "user_id", "session_id", "messages"}
            self.added.setdefault(body["request_id"], body)
            return self.faults.pop() if self.faults else {"success": True}
        if request.path != "/search":
            return 404, {}
        own = [
            m for each in self.added.values() if each["user_id"] == body["user_id"] for m in each["messages"]
        ]
        found = ({"id": "m", "content": m["content"], "score": 1, "created_at": self.stamp(m)} for m in own)
        return {"data": [*found][: body["top_k"]]}


@pytest.mark.parametrize(("header", "verbatim"), [("x-api-key", False), ("authorization", True)])
def test_an_entrant_runs_with_an_address_and_a_key(tmp_path, monkeypatch, header, verbatim):
    monkeypatch.setenv("MEMORY_KEY", KEY)
    with Entrant(header) as entrant:
        options = {"url": entrant.url, "api_key": "env:MEMORY_KEY"} | ({"verbatim": True} if verbatim else {})
        manifest = bench.run(own_histories(tmp_path, 2), tmp_path / "run", system="aml", options=options)
    assert {judge.correct for judge in manifest.results.overall.judges.values()} == {2}
    assert (manifest.retrieval.turn == "unsupported") != verbatim
    assert len(entrant.added) == 8 and KEY not in (tmp_path / "run/manifest.json").read_text()


def test_a_retry_keeps_its_request_id_and_a_reply_without_success_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(http, "_LONGEST_WAIT", 0)
    with Entrant() as entrant, opened(Aml(entrant.url, KEY), tmp_path) as memory:
        entrant.faults = [(502, {})]
        memory.add(session("I bought a kayak."))
        first, second = (request.body for request in entrant.seen)
        said = {"role": "user", "content": "Ana: I bought a kayak.", "timestamp": 1683554160000}
        assert first == second and first["messages"] == [said]
        assert [hit.time for hit in memory.search(query("kayak"))] == [WHEN]
        entrant.faults = [{"status": "queued"}]
        with pytest.raises(ReplyError, match="queued"):
            memory.add(session("More.", id="s2"))


def test_the_time_at_which_a_memory_was_stored_is_not_shown_as_when_it_was_said(tmp_path):
    stored = Entrant(stamp=lambda _: datetime.now(UTC).isoformat())
    with stored as entrant, opened(Aml(entrant.url, KEY), tmp_path) as memory:
        memory.add(session("I bought a kayak."))
        assert [hit.time for hit in memory.search(query("kayak"))] == [None]
