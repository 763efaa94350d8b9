"""The one way to call a model: cache, reserve, send, record, and try again where that can help."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from crossjudge.adapters.models.backend import LOCAL, YES_OR_NO, Backend, ModelSettings, Reply, Request
from crossjudge.adapters.models.cache import ResponseCache, cache_key
from crossjudge.adapters.models.parameters import chosen_in, defaults_of
from crossjudge.adapters.models.traces import without_trace
from crossjudge.adapters.tokens import count_tokens
from crossjudge.manifests.errors import log
from crossjudge.manifests.ledger import Ledger, PendingError
from crossjudge.manifests.schemas.base import Stage, figure
from crossjudge.manifests.schemas.entries import Claim, Entry
from crossjudge.manifests.schemas.events import Call, Outcome, Purpose
from crossjudge.manifests.schemas.protocol import ModelInfo
from crossjudge.manifests.schemas.records import Tokens

# A provider that asks for a longer wait than this is out of service, as far as this run goes.
LONGEST_PAUSE = 300
# So many requests in a row that were left pending are a fault of the provider, and not bad luck.
_STREAK = 3
_BACK_OFF = wait_random_exponential(multiplier=0.25, max=20)


# What happened, and the remedy.
_FAULTS = {
    Outcome.QUOTA: ("has no quota left", "add credit, or wait until its quota is renewed"),
    Outcome.DENIED: ("was denied", "check its name, its key, its endpoint and its account"),
    Outcome.UNRECOGNISED: (
        "gave an error that is not known to be the prompt's",
        "check its account and parameters",
    ),
    Outcome.EMPTY: ("gave an empty reply", "check its server"),
    Outcome.OUTPUT_LIMIT: ("used up its output limit before it answered", "raise `max_tokens` under {table}"),
    Outcome.TIMED_OUT: (
        "is not answering",
        "if it is only slow, raise `timeout` under {table} or lower --concurrency",
    ),
    Outcome.CLIENT_FAULT: (
        "met a fault inside litellm",
        "check its parameters, and report it if they are sound",
    ),
    Outcome.REFUSED: ("refuses a harmless prompt too", "check its account"),
    Outcome.OVERFLOW: ("finds even a short prompt too long", "lower `max_tokens` under {table}"),
}
_OUTAGE = ("is not answering", "wait for it to come back")


class ModelFaultError(PendingError):
    def __init__(self, message: str, outcome: Outcome = Outcome.UNAVAILABLE) -> None:
        super().__init__(message)
        self.outcome = outcome


def harmless_request(model: str, embedding: bool) -> Request:
    if embedding:
        return Request({"input": ["ready"]}, "embedding", raw=True)
    # A local model may be a classifier, which can decide and cannot write.
    return Request.of("Reply with OK.", **{YES_OR_NO: True} if model.startswith(LOCAL) else {})


def open_backend(
    name: str, settings: ModelSettings, embedding: bool = False, earlier: ModelInfo | None = None
) -> Backend:
    """With `earlier`, what the operator leaves open is as it was then, whatever today's defaults are."""
    chosen, defaults = chosen_in(settings), defaults_of(earlier) if earlier else {}
    if "temperature" in defaults and "temperature" not in chosen:
        sent = defaults["temperature"]
        settings = settings.model_copy(update={"temperature": "default" if sent is None else sent})
    # Both kinds are slow to import, so each is imported only when it is named.
    if name.startswith(LOCAL):
        from crossjudge.adapters.models.local.language import LocalBackend

        return LocalBackend(name, settings, defaults.get("max_tokens"))
    from crossjudge.adapters.models.provider import ProviderBackend

    return ProviderBackend(name, settings, embedding, defaults.get("max_tokens"))


@dataclass(frozen=True)
class Order:
    """A request, and what to do with its reply."""

    model: str
    request: Request
    purpose: Purpose
    # The results to journal in the same write as the call that paid for them.
    keep: Callable[[Reply], Sequence[Entry]] = lambda _: ()
    # Whether a whole reply is worth caching.
    usable: Callable[[Reply], bool] = lambda _: True
    # What the ledger holds of this question already.
    stored: Sequence[Entry] = ()


class ModelClient:
    def __init__(
        self, backends: Mapping[str, Backend], ledger: Ledger, cache: bool = True, last_try: bool = False
    ) -> None:
        """On a run's `last_try`, every question is tried, whatever came of the ones before it."""
        self._last_try = last_try
        self.backends = backends
        self._ledger = ledger
        self._cache = ResponseCache() if cache else None
        self._streaks = dict.fromkeys(backends, 0)

    async def call(self, order: Order) -> tuple[Reply, Call]:
        """An answer, or a failure that is known to be this prompt's own. All else raises PendingError."""
        backend = self.backends[order.model]
        cache = self._cache if order.purpose.stage is not Stage.PREFLIGHT else None
        key = cache_key(backend, order.request) if cache else ""
        cached = cache.get(key) if cache else None
        known = _too_long(backend, order.request) or (cached and _as_said(cached, order.request))
        if known and (known.outcome.answered or known.outcome.blames_the_prompt):
            call = _call(backend, order, known, cached=known.billed)
            await self._ledger.store([call, *order.keep(known)])
            return known, call

        reply, call = await self._tried(backend, order)
        allowed = backend.settings.max_tokens or 0
        if reply.outcome is Outcome.OUTPUT_LIMIT and order.request.body.get("max_tokens", allowed) < allowed:
            # A system's own limit was used up, and the operator's is higher.
            roomier = replace(order.request, body=order.request.body | {"max_tokens": allowed})
            reply, call = await self._tried(backend, replace(order, request=roomier))
        if reply.outcome.answered:
            self._streaks[order.model] = 0
            if cache and reply.outcome is Outcome.OK and order.usable(reply):
                cache.put(key, reply)
            return reply, call
        if reply.outcome.blames_the_prompt and order.purpose.stage is not Stage.PREFLIGHT:
            # A blocked account or a wrong parameter can be worded as a refusal or an overflow.
            harmless = harmless_request(order.model, order.request.kind == "embedding")
            other, _ = await self._tried(
                backend, Order(order.model, harmless, Purpose(stage=Stage.PREFLIGHT))
            )
            if other.outcome.answered or other.outcome is Outcome.EMPTY:
                await self._ledger.store(order.keep(reply))
                return reply, call
            reply = other
        raise await self._left_pending(order, reply)

    async def close(self) -> None:
        for backend in self.backends.values():
            await backend.close()
        if self._cache:
            self._cache.close()

    async def _attempt(self, backend: Backend, order: Order) -> tuple[Reply, Call]:
        request = order.request
        most = Tokens(input=request.most_input_tokens(), output=backend.output_limit(request))
        dollars = backend.price.most(most) if backend.price else None
        # Providers count a request's output limit against the token rate, whatever is then written.
        rated = request.input_tokens() + most.output if backend.settings.tokens_per_minute else 0
        claim = Claim(
            **dict(order.purpose), model=order.model, tokens=rated, dollars=dollars, output_limit=most.output
        )
        ticket = await self._ledger.reserve(claim)
        started = time.perf_counter()
        reply = _as_said(await backend.send(request), request)
        call = _call(backend, order, reply, seconds=time.perf_counter() - started, reserved=dollars)
        kept = order.keep(reply) if reply.outcome.answered else ()
        pause = reply.retry_after if reply.retry_after <= LONGEST_PAUSE else 0
        await self._ledger.store([call, *kept], ticket, pause)
        if reply.outcome is Outcome.TIMED_OUT:
            log.warning("%s.", _in_words(order.model, reply))
        return reply, call

    async def _tried(self, backend: Backend, order: Order) -> tuple[Reply, Call]:
        retrying = AsyncRetrying(
            retry=retry_if_result(lambda result: result[0].outcome.transient),
            wait=_BACK_OFF,
            stop=lambda state: _has_tried_enough(state, backend.settings.retries),
            retry_error_callback=_result,
        )
        return await retrying(self._attempt, backend, order)

    async def _left_pending(self, order: Order, reply: Reply) -> ModelFaultError:
        # Questions that failed before come first in a resume, and must not keep the others from being tried.
        earlier = (entry for entry in order.stored if isinstance(entry, Call) and entry.model == order.model)
        if reply.outcome.transient or not self._last_try:
            self._streaks[order.model] += all(call.outcome.answered for call in earlier)
        fault = ModelFaultError(_in_words(order.model, reply), reply.outcome)
        if reply.outcome in (Outcome.QUOTA, Outcome.DENIED) or self._streaks[order.model] >= _STREAK:
            await self._ledger.halt(str(fault))
        return fault


def _as_said(reply: Reply, request: Request) -> Reply:
    """Without any reasoning trace. A system's own calls get their replies whole."""
    if request.raw or not reply.outcome.answered:
        return reply
    if (said := without_trace(reply.text)).strip():
        return reply if said == reply.text else reply.model_copy(update={"text": said})
    outcome = Outcome.OUTPUT_LIMIT if reply.outcome is Outcome.CUT_OFF else Outcome.EMPTY
    return reply.model_copy(update={"outcome": outcome, "text": ""})


def _in_words(model: str, reply: Reply) -> str:
    what, remedy = _FAULTS.get(reply.outcome, _OUTAGE)
    said = f" ({reply.text.strip()})" if reply.text.strip() else ""
    return f"{model} {what}{said}: " + remedy.replace("{table}", f'[models."{model}"] in the config')


def _result(state: RetryCallState) -> tuple[Reply, Call]:
    assert state.outcome is not None
    result: tuple[Reply, Call] = state.outcome.result()
    return result


def _has_tried_enough(state: RetryCallState, retries: int) -> bool:
    """A provider that is only busy gets half as many tries again, while the ledger sends it less at once."""
    reply = _result(state)[0]
    allowed = retries * 3 // 2 if reply.outcome is Outcome.RATE_LIMITED else retries
    return state.attempt_number > allowed or reply.retry_after > LONGEST_PAUSE


def _too_long(backend: Backend, request: Request) -> Reply | None:
    """Some servers cut a prompt that does not fit, and say nothing."""
    window = backend.settings.context_window
    if window and request.kind == "chat" and (tokens := request.input_tokens()) > window:
        return Reply.fault(Outcome.OVERFLOW, f"about {tokens} tokens do not fit a context window of {window}")
    return None


def _call(
    backend: Backend,
    order: Order,
    reply: Reply,
    cached: bool = False,
    seconds: float | None = None,
    reserved: float | None = None,
) -> Call:
    tokens = Tokens()
    cost: float | None = 0.0
    if reply.billed:
        tokens = reply.tokens or Tokens(input=order.request.input_tokens(), output=count_tokens(reply.text))
        cost = figure(backend.price.of(tokens, reply.cached), 12) if backend.price else None
        cost = reply.stated_cost or cost
    return Call(
        **dict(order.purpose),
        model=order.model,
        outcome=reply.outcome,
        cached=cached,
        tokens=tokens,
        estimated=reply.billed and reply.tokens is None,
        cost=cost,
        unconfirmed=reserved if reply.unconfirmed else None,
        seconds=None if seconds is None else figure(seconds),
        served=reply.served if order.purpose.stage is Stage.PREFLIGHT else None,
    )
