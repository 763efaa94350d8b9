"""A loopback endpoint through which a system's own model calls are counted, capped and retried."""

import asyncio
import json
import secrets
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from aiohttp import web

from crossjudge.adapters.models.backend import LOCAL, Request
from crossjudge.adapters.models.client import ModelClient, Order
from crossjudge.adapters.protocol import Endpoint, Models
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.ledger import PendingError
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.events import Outcome, Purpose
from crossjudge.manifests.secrets import watch

# Only these are passed on, so that a system cannot redirect a call or ask for more than was reserved.
_CHAT_FIELDS = (
    *("messages", "tools", "tool_choice", "parallel_tool_calls", "response_format"),
    *("temperature", "top_p", "stop", "seed", "max_tokens", "logprobs", "top_logprobs", "logit_bias"),
)
_EMBEDDING_FIELDS = ("input", "dimensions")
_LARGEST_REQUEST = 64 * 2**20

Span = tuple[float, float]


class Line:
    """One system process's connection to the meter, and what happened on it during the current step."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        # Why a call was refused for a reason that a resume could mend, even if the system swallowed it.
        self.refusal: str | None = None
        self.open_calls: list[float] = []
        self.begin(Purpose(stage=Stage.INGEST))

    def begin(self, purpose: Purpose) -> None:
        self.purpose = purpose
        self.began = time.monotonic()
        self.cached = False
        # Time in the harness's queues and back-off, and time with the provider.
        self.waits: list[Span] = []
        self.wires: list[Span] = []
        self._asked: Counter[int] = Counter()

    def told_apart(self, request: Request) -> Request:
        """A system that asks again disliked the reply, so the cache must not give it that reply again."""
        key = hash(json.dumps(request.body))
        self._asked[key] += 1
        if request.kind != "chat" or self._asked[key] == 1:
            return request
        return replace(request, body={**request.body, "user": f"try-{self._asked[key]}"})

    def answered(self, start: float, seconds: float) -> None:
        """A call that came at `start` has just ended, its last `seconds` spent with the model."""
        end = time.monotonic()
        self.waits.append((start, end - seconds))
        self.wires.append((end - seconds, end))

    def excused(self) -> float:
        """The seconds of this step that do not count towards the system's time-out."""
        return self._covered([*self.waits, *((start, time.monotonic()) for start in self.open_calls)])

    def own_seconds(self, seconds: float) -> float | None:
        """A step's time without the harness's part; None when the cache made it meaningless."""
        overhead = self._covered([*self.waits, *self.wires]) - self._covered(self.wires)
        return None if self.cached else max(seconds - overhead, 0)

    def _covered(self, spans: Iterable[Span]) -> float:
        total, reached = 0.0, self.began
        for start, end in sorted(spans):
            total += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return total


class Meter:
    def __init__(self, client: ModelClient, models: Models) -> None:
        self._client, self._models = client, models
        self._lines: dict[str, Line] = {}
        self._starting, self._embedding = asyncio.Lock(), asyncio.Lock()
        app = web.Application(client_max_size=_LARGEST_REQUEST)
        app.router.add_post("/v1/{kind:chat/completions|embeddings}", self._handle)
        self._server = web.AppRunner(app, access_log=None, shutdown_timeout=5)

    async def open_line(self) -> Line:
        async with self._starting:
            if not self._server.addresses:
                await self._server.setup()
                await web.TCPSite(self._server, "127.0.0.1", 0).start()
        token = secrets.token_hex(24)
        watch([token])
        url = f"http://127.0.0.1:{self._server.addresses[0][1]}/v1"
        self._lines[token] = Line(Endpoint(url, token, self._models))
        return self._lines[token]

    async def close(self) -> None:
        if self._server.addresses:
            await self._server.cleanup()

    async def _handle(self, http: web.Request) -> web.Response:
        line = self._lines.get(http.headers.get("Authorization", "").removeprefix("Bearer "))
        if line is None:
            return _error(401, "invalid_api_key", "This endpoint accepts only this run's token.")
        embedding = http.match_info["kind"] == "embeddings"
        model = self._models.embedder if embedding else self._models.chat
        is_local = embedding and str(model).startswith(LOCAL)
        if model is None or not (is_local or model in self._client.backends):
            flag = "--system-embedder" if embedding else "--system-model"
            return _error(404, "model_not_found", f"The run has no {flag} that this endpoint serves.")
        try:
            body = await http.json()
            request = _request(
                body, embedding, None if is_local else self._client.backends[model].settings.max_tokens
            )
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            return _error(400, "invalid_request", f"This is no request in OpenAI's form: {error!r}")
        if is_local:
            return await self._embed_here(line, model, request.body["input"])
        order = Order(model, line.told_apart(request), line.purpose)
        return await self._forward(line, order, bool(body.get("stream")))

    async def _embed_here(self, line: Line, model: str, given: Any) -> web.Response:
        """A `local/` embedder costs nothing. It is served for systems whose environment cannot load it."""
        texts = given if isinstance(given, list) else [given]
        if not all(isinstance(text, str) for text in texts):
            return _error(400, "invalid_request", "A local embedder takes text, not token ids.")
        start = time.monotonic()
        line.open_calls.append(start)
        try:
            async with self._embedding:
                vectors, seconds = await asyncio.to_thread(_embed, model, texts)
        except BadInputError as error:
            line.refusal = str(error)
            return _error(402, "run_paused", str(error))
        finally:
            line.open_calls.remove(start)
        line.answered(start, seconds)
        data = [{"object": "embedding", "index": at, "embedding": row} for at, row in enumerate(vectors)]
        usage = {"prompt_tokens": 0, "total_tokens": 0}
        return web.json_response({"object": "list", "model": model, "data": data, "usage": usage})

    async def _forward(self, line: Line, order: Order, stream: bool) -> web.Response:
        start = time.monotonic()
        line.open_calls.append(start)
        try:
            reply, call = await self._client.call(order)
        except PendingError as error:
            line.refusal = str(error)
            return _error(402, "run_paused", str(error))
        finally:
            line.open_calls.remove(start)
        line.answered(start, call.seconds or 0)
        line.cached |= call.cached
        if reply.raw is None or not reply.outcome.answered:
            code = "context_length_exceeded" if reply.outcome is Outcome.OVERFLOW else "refused"
            return _error(400, code, reply.text)
        return _as_stream(reply.raw) if stream else web.json_response(reply.raw)


def _embed(model: str, texts: list[str]) -> tuple[list[list[float]], float]:
    from crossjudge.adapters.models.local.encoders import embedder

    loaded = embedder(model)
    start = time.monotonic()
    return loaded.embed(texts).tolist(), time.monotonic() - start


def _request(body: dict[str, Any], embedding: bool, most_tokens: int | None) -> Request:
    body = {**body, "max_tokens": body.get("max_completion_tokens") or body.get("max_tokens")}
    fields = _EMBEDDING_FIELDS if embedding else _CHAT_FIELDS
    chosen = {name: body[name] for name in fields if body.get(name) is not None}
    if not chosen[fields[0]] or int(chosen.get("max_tokens", 1)) < 1:
        raise ValueError(f"`{fields[0]}` and `max_tokens` cannot be empty")
    if "max_tokens" in chosen and most_tokens:
        # Some systems ask for 64,000 tokens, which a smaller model refuses and a cap must reserve.
        chosen["max_tokens"] = min(int(chosen["max_tokens"]), most_tokens)
    request = Request(chosen, "embedding" if embedding else "chat", raw=True)
    request.most_input_tokens()
    return request


def _as_stream(raw: dict[str, Any]) -> web.Response:
    """The whole reply as a stream of one chunk: it has to be metered before any of it is passed on."""
    choices = []
    for choice in raw["choices"]:
        calls = [{**call, "index": at} for at, call in enumerate(choice["message"].get("tool_calls") or [])]
        delta = {**choice["message"], "tool_calls": calls or None}
        choices.append({"index": choice["index"], "delta": delta, "finish_reason": choice["finish_reason"]})
    chunk = json.dumps({**raw, "object": "chat.completion.chunk", "choices": choices})
    return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")


def _error(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"error": {"type": code, "code": code, "message": message}}, status=status)
