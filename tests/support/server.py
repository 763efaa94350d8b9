"""An OpenAI-compatible server on loopback, whose replies a test scripts."""

import asyncio
import inspect
import re
import threading
import zlib
from dataclasses import dataclass, field

from aiohttp import web

from crossjudge.judges.audit.probes import shipped_probes

_TRUTH = {
    (probe.item.question, probe.item.gold, probe.item.answer): probe.truth for probe in shipped_probes()
}


@dataclass
class Seen:
    """One request, with the parts of the shipped prompts picked out."""

    body: dict
    key: str

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        return "\n".join(str(message.get("content") or "") for message in self.body.get("messages", []))

    @property
    def stage(self):
        if self.answer is not None:
            return "judge" if self.truth is None else "audit"
        return (
            "read"
            if self.context is not None
            else "preflight"
            if self.prompt == "Reply with OK."
            else "other"
        )

    @property
    def question(self):
        return self._part(r"^Question: (.*?)\n(?:Reference: |\nAnswer from)")

    @property
    def gold(self):
        return self._part(r"^Reference: (.*?)\n\nThe answer to grade")

    @property
    def answer(self):
        return self._part(r"^<answer-\w+>\n(.*)\n</answer-")

    @property
    def context(self):
        return self._part(r"^<excerpts-\w+>\n(.*)\n</excerpts-")

    @property
    def truth(self):
        """Of an audit probe; None for anything else."""
        return _TRUTH.get((self.question, self.gold, self.answer))

    def _part(self, pattern):
        found = re.search(pattern, self.prompt, re.DOTALL | re.MULTILINE)
        return found[1] if found else None


@dataclass
class Said:
    """A reply that is more than its text."""

    content: str | None = None
    finish: str = "stop"
    message: dict = field(default_factory=dict)
    body: dict = field(default_factory=dict)


def error(status, code="error", message="scripted", headers=None):
    body = {"error": {"message": message, "type": code, "code": code}}
    return web.json_response(body, status=status, headers=headers)


def words(text):
    return set(re.findall(r"\w{3,}", text.lower()))


def sensible(seen):
    """Quotes the excerpt most like the question, passes the audit, and accepts an answer with the gold."""
    if seen.stage == "read":
        asked = words(seen.question or "")
        return (
            max(seen.context.split("\n"), key=lambda line: len(asked & words(line)))
            or "The history does not say."
        )
    if seen.stage == "audit":
        return "yes" if seen.truth else "no"
    if seen.stage == "judge":
        return "yes" if seen.gold.lower() in seen.answer.lower() else "no"
    return "OK"


def embed(text, size=64):
    """Words hashed into a vector, so that texts that share words are near each other."""
    vector = [0.001] * size
    for word in re.findall(r"\w+", str(text).lower()):
        vector[zlib.crc32(word.encode()) % size] += 1
    return vector


class ScriptedServer:
    """`script(seen)` gives text, a Said or an `error(...)`, and may be async. None means `sensible`."""

    def __init__(self, script=sensible, count=lambda text: len(text) // 4 + 1, port=0):
        self.script, self.count, self._port = script, count, port
        self.seen = []
        self.replies = []
        self.in_flight = self.most_in_flight = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        app = web.Application(client_max_size=2**28)
        self.route(app.router)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        self._thread.start()
        self._wait(self._runner.setup())
        self._wait(web.TCPSite(self._runner, "127.0.0.1", self._port).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    def __exit__(self, *_):
        self._wait(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def route(self, router):
        router.add_post("/v1/chat/completions", self._handle)
        router.add_post("/v1/embeddings", self._handle)

    def asked(self, stage):
        return [seen for seen in self.seen if seen.stage == stage]

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _handle(self, request):
        seen = Seen(await request.json(), request.headers.get("Authorization", "").removeprefix("Bearer "))
        self.seen.append(seen)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = self.script(seen)
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self.in_flight -= 1
        if isinstance(reply, web.Response):
            return reply
        if "input" in seen.body:
            return web.json_response(self._embeddings(seen))
        reply = sensible(seen) if reply is None else reply
        body = self._completion(seen, Said(reply) if isinstance(reply, str) else reply)
        self.replies.append((seen, body))
        return web.json_response(body)

    def _completion(self, seen, said):
        read, written = self.count(seen.prompt), self.count(said.content or "")
        message = {"role": "assistant", "content": said.content, **said.message}
        return {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "model": seen.model,
            "choices": [{"index": 0, "finish_reason": said.finish, "message": message}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
            **said.body,
        }

    def _embeddings(self, seen):
        texts = seen.body["input"] if isinstance(seen.body["input"], list) else [seen.body["input"]]
        size, read = seen.body.get("dimensions", 64), sum(self.count(str(text)) for text in texts)
        data = [{"object": "embedding", "index": i, "embedding": embed(t, size)} for i, t in enumerate(texts)]
        usage = {"prompt_tokens": read, "total_tokens": read}
        return {"object": "list", "model": seen.model, "data": data, "usage": usage}
