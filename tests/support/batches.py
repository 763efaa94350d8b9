"""OpenAI's and Anthropic's batch APIs on loopback, as their references describe them."""

import asyncio
import itertools
import json
import random
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

from support import providers
from support.server import ScriptedServer, Seen, error, sensible

_ERRORS = {400: "invalid_request_error", 402: "billing_error", 500: "api_error"}
MISSING, EXPIRED, CANCELLED = "missing", "expired", "canceled"


@dataclass
class Batch:
    id: str
    # By custom_id.
    bodies: dict
    given: dict
    created: float = field(default_factory=time.time)
    looks: int = 0
    # By custom_id: a reply's body, an error's (status, message), or EXPIRED.
    results: dict = field(default_factory=dict)
    answered: int = 0
    deleted: bool = False
    cancelled: bool = False


class BatchServer(ScriptedServer):
    """`in_batch(seen)` gives text, None, a providers.Ending, (status, message), MISSING or EXPIRED.

    `at(moment, batch)` is awaited at "upload", "creating", "created", "list", "look", "cancel" and "remove".
    It may give a response. A MISSING result is billed and counted, and is in no file.
    A CANCELLED request is one that a held batch had not reached when it was cancelled.
    """

    def __init__(self):
        super().__init__()
        self.batches, self.files, self.batched, self.paid = {}, {}, [], []
        self.in_batch, self.is_held, self.fails = lambda seen: None, lambda batch: False, lambda batch: None
        self._numbers = itertools.count()
        # A gateway passes on the address that the provider gives for the results.
        self.results_at = None
        # What becomes of a file of results as it is fetched.
        self.on_the_way = lambda text: text
        self.organizations = set()
        self.at = lambda moment, batch: asyncio.sleep(0)

    def route(self, router):
        super().route(router)
        router.add_post("/v1/messages", self._message)
        router.add_post("/v1/files", self._upload)
        router.add_get("/v1/files", self._list_files)
        router.add_get("/v1/files/{id}/content", self._content)
        router.add_delete("/v1/files/{id}", self._delete_file)
        for path in ("/v1/batches", "/v1/messages/batches"):
            router.add_post(path, self._create)
            router.add_get(path, self._list)
            router.add_get(path + "/{id}", self._look)
            router.add_post(path + "/{id}/cancel", self._cancel)
        router.add_get("/v1/messages/batches/{id}/results", self._results)
        router.add_delete("/v1/messages/batches/{id}", self._delete)

    @property
    def kept(self):
        """What still holds the text of requests."""
        return [
            *self.files,
            *(b.id for b in self.batches.values() if "requests" in b.given and not b.deleted),
        ]

    async def _message(self, request):
        self.seen.append(seen := _seen(await request.json()))
        self.replies.append((seen, reply := self._reply(providers.anthropic, seen, self.script(seen))))
        return web.json_response(reply)

    def _reply(self, dialect, seen, said):
        read = self.count(seen.prompt)
        if isinstance(said, providers.Ending):
            return dialect(said.text, read, said.reason)
        text = said or sensible(seen)
        return dialect(text, read, written=self.count(text))

    async def _upload(self, request):
        form = await request.post()
        assert form["purpose"] == "batch" and form["file"].filename.endswith(".jsonl")
        if (instead := await self.at("upload", None)) is not None:
            return instead
        return web.json_response(self._file(self._store(form["file"].filename, form["file"].file.read())))

    def _store(self, name, content):
        self.files[id_ := f"file-{random.getrandbits(64):x}"] = (name, content)
        return id_

    def _file(self, id_):
        return {"id": id_, "object": "file", "filename": self.files[id_][0], "purpose": "batch"}

    async def _list_files(self, _request):
        return web.json_response(
            {"object": "list", "data": [*map(self._file, self.files)], "has_more": False}
        )

    async def _content(self, request):
        return web.Response(text=self.on_the_way(self.files[request.match_info["id"]][1].decode()))

    async def _delete_file(self, request):
        if (instead := await self.at("remove", None)) is not None:
            return instead
        gone = self.files.pop(request.match_info["id"], None)
        return web.json_response({"id": request.match_info["id"], "deleted": True}) if gone else error(404)

    async def _create(self, request):
        given = await request.json()
        self.organizations.add(request.headers.get("OpenAI-Organization"))
        if "requests" in given:
            lines, key = given["requests"], "params"
        else:
            lines, key = [*map(json.loads, self.files[given["input_file_id"]][1].splitlines())], "body"
            assert given["completion_window"] == "24h"
            assert {(line["method"], line["url"]) for line in lines} == {("POST", given["endpoint"])}
        bodies = {line["custom_id"]: line[key] for line in lines}
        assert len(bodies) == len(lines) and all(re.fullmatch(r"[\w-]{1,64}", name) for name in bodies)
        assert len({body["model"] for body in bodies.values()}) == 1
        batch = Batch(f"batch_{next(self._numbers)}", bodies, given)
        if (instead := await self.at("creating", batch)) is not None:
            return instead
        self.batches[batch.id] = batch
        if not self.fails(batch):
            self._work_on(batch)
        instead = await self.at("created", batch)
        return web.json_response(self._shown(batch)) if instead is None else instead

    def _work_on(self, batch):
        dialect = providers.anthropic if "requests" in batch.given else providers.openai
        for name in random.Random(0).sample([*batch.bodies], len(batch.bodies)):
            self.batched.append(seen := _seen(batch.bodies[name]))
            said = self.in_batch(seen)
            if said in (EXPIRED, CANCELLED) or isinstance(said, tuple):
                batch.results[name] = said
                continue
            batch.answered += 1
            self.paid.append((seen, reply := self._reply(dialect, seen, said)))
            if said != MISSING:
                batch.results[name] = reply

    def _has_ended(self, batch):
        return batch.looks > 1 and (batch.cancelled or not self.is_held(batch))

    def _shown(self, batch):
        ended, size = self._has_ended(batch), len(batch.bodies)
        if "requests" in batch.given:
            results = f"{self.results_at or self.url}/messages/batches/{batch.id}/results"
            counts = {"processing": size * (not ended), "succeeded": batch.answered * ended, "canceled": 0}
            return {
                **{"id": batch.id, "type": "message_batch"},
                "processing_status": "ended" if ended else "in_progress",
                "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
                "request_counts": counts | {"errored": (size - batch.answered) * ended, "expired": 0},
                "results_url": results if ended else None,
            }
        status = "expired" if EXPIRED in batch.results.values() else "completed"
        status = "cancelled" if batch.cancelled else status
        errors = sum(each == EXPIRED or isinstance(each, tuple) for each in batch.results.values())
        if ended and "output_file_id" not in batch.given:
            lines = [_openai_line(*each) for each in batch.results.items() if each[1] != CANCELLED]
            for field_name, is_good in (("output_file_id", True), ("error_file_id", False)):
                own = [json.dumps(line) for good, line in lines if good is is_good]
                batch.given[field_name] = self._store("out.jsonl", "\n".join(own).encode()) if own else None
        failure = ended and self.fails(batch)
        return {
            **{**batch.given, "id": batch.id, "object": "batch", "created_at": int(batch.created)},
            "status": "failed" if failure else status if ended else "in_progress",
            "errors": {"object": "list", "data": [failure]} if failure else None,
            "request_counts": {"total": size, "completed": batch.answered * ended, "failed": errors * ended},
        }

    async def _list(self, request):
        """One to a page, newest first."""
        if (instead := await self.at("list", None)) is not None:
            return instead
        own = (b for b in self.batches.values() if ("requests" in b.given) == ("messages" in request.path))
        listed, after = [*own][::-1], request.query.get("after") or request.query.get("after_id")
        listed = listed[[b.id for b in listed].index(after) + 1 :] if after else listed
        page = [self._shown(batch) for batch in listed if not batch.deleted]
        last = page[0]["id"] if page else None
        return web.json_response(
            {"data": page[:1], "has_more": len(page) > 1, "first_id": last, "last_id": last}
        )

    async def _look(self, request):
        batch = self.batches.get(request.match_info["id"])
        if (instead := await self.at("look", batch)) is not None:
            return instead
        if not batch or batch.deleted:
            return error(404)
        batch.looks += 1
        return web.json_response(self._shown(batch))

    async def _cancel(self, request):
        batch = self.batches[request.match_info["id"]]
        if (instead := await self.at("cancel", batch)) is not None:
            return instead
        batch.cancelled = True
        return web.json_response(self._shown(batch))

    async def _results(self, request):
        results = self.batches[request.match_info["id"]].results
        return web.Response(
            text=self.on_the_way(
                "".join(f"{json.dumps(_anthropic_line(*each))}\n" for each in results.items())
            )
        )

    async def _delete(self, request):
        batch = self.batches[request.match_info["id"]]
        if (instead := await self.at("remove", batch)) is not None:
            return instead
        was_there, batch.deleted = not batch.deleted, True
        return (
            web.json_response({"id": batch.id, "type": "message_batch_deleted"}) if was_there else error(404)
        )


def _seen(body):
    seen = Seen({**body, "messages": [{"content": providers.text_of(each)} for each in body["messages"]]}, "")
    seen.sent = body
    return seen


def _openai_line(name, result):
    if result == EXPIRED:
        expired = {"code": "batch_expired", "message": "The completion window ended first."}
        return False, {"id": "1", "custom_id": name, "response": None, "error": expired}
    status, body = (
        (result[0], {"error": {"message": result[1]}}) if isinstance(result, tuple) else (200, result)
    )
    response = {"status_code": status, "request_id": "1", "body": body}
    return status == 200, {"id": "1", "custom_id": name, "response": response, "error": None}


def _anthropic_line(name, result):
    if result in (EXPIRED, CANCELLED):
        return {"custom_id": name, "result": {"type": result}}
    if isinstance(result, tuple):
        stated = {"type": "error", "error": {"type": _ERRORS[result[0]], "message": result[1]}}
        return {"custom_id": name, "result": {"type": "errored", "error": stated}}
    return {"custom_id": name, "result": {"type": "succeeded", "message": result}}
