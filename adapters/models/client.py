"""The one way to call a model: cache, reserve, send, record, and try again where that can help."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from crossjudge.adapters.models.backend import LOCAL, Backend, ModelSettings, Reply, Request
from crossjudge.adapters.models.cache import ResponseCache, cache_key
from crossjudge.adapters.models.parameters import chosen_in, defaults_of
from crossjudge.adapters.tokens import count_tokens
from crossjudge.manifests.ledger import Ledger, PendingError
from crossjudge.manifests.schemas.base import Stage, figure
from crossjudge.manifests.schemas.entries import Claim, Entry
from crossjudge.manifests.schemas.events import Call, Outcome, Purpose
from crossjudge.manifests.schemas.protocol import ModelInfo
from crossjudge.manifests.schemas.records import Tokens

# A provider that asks for a longer wait than this is out of service, as far as this run goes.
LONGEST_PAUSE = 300
# So many requests in a row that used up their retries are an outage, and not bad luck.
_OUTAGE = 3
_BACK_OFF = wait_random_exponential(multiplier=0.25, max=20)


class ModelDeniedError(PendingError):
    """The provider will not serve this model at all: a wrong key, name or address."""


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


class ModelClient:
    def __init__(self, backends: Mapping[str, Backend], ledger: Ledger, cache: bool = True) -> None:
        self.backends = backends
        self._ledger = ledger
        self._cache = ResponseCache() if cache else None
        self._given_up = dict.fromkeys(backends, 0)

    async def call(self, order: Order) -> tuple[Reply, Call]:
        """A reply or a refusal for good. Anything that a later try could mend raises PendingError."""
        backend = self.backends[order.model]
        cache = self._cache if order.purpose.stage is not Stage.PREFLIGHT else None
        key = cache_key(backend, order.request) if cache else ""
        reply = _too_long(backend, order.request) or (cache.get(key) if cache else None)
        if reply:
            call = _call(backend, order, reply, cached=reply.billed)
            await self._ledger.store([call, *order.keep(reply)])
            return reply, call

        retrying = AsyncRetrying(
            retry=retry_if_result(lambda result: result[0].outcome.transient),
            wait=_BACK_OFF,
            stop=lambda state: _has_tried_enough(state, backend.settings.retries),
            retry_error_callback=_result,
        )
        result: tuple[Reply, Call] = await retrying(self._attempt, backend, order)
        reply = result[0]
        await self._raise_unless_final(order.model, reply)
        if cache and reply.outcome is Outcome.OK and order.usable(reply):
            cache.put(key, reply)
        return result

    async def close(self) -> None:
        for backend in self.backends.values():
            await backend.close()
        if self._cache:
            self._cache.close()

    async def _attempt(self, backend: Backend, order: Order) -> tuple[Reply, Call]:
        request = order.request
        most = Tokens(input=request.most_input_tokens(), output=backend.output_limit(request))
        dollars = backend.price.of(most) if backend.price else None
        # Providers count a request's output limit against the token rate, whatever is then written.
        rated = request.input_tokens() + most.output if backend.settings.tokens_per_minute else 0
        claim = Claim(**dict(order.purpose), model=order.model, tokens=rated, dollars=dollars)
        ticket = await self._ledger.reserve(claim)
        started = time.perf_counter()
        reply = await backend.send(request)
        call = _call(backend, order, reply, seconds=time.perf_counter() - started, reserved=dollars)
        kept = order.keep(reply) if _is_final(reply) else ()
        pause = reply.retry_after if reply.retry_after <= LONGEST_PAUSE else 0
        await self._ledger.store([call, *kept], ticket, pause)
        return reply, call

    async def _raise_unless_final(self, model: str, reply: Reply) -> None:
        if _is_final(reply):
            self._given_up[model] = 0
            return
        self._given_up[model] += 1
        what = {Outcome.QUOTA: "has no quota left", Outcome.DENIED: "was denied"}
        reason = f"{model} {what.get(reply.outcome, 'is not answering')} ({reply.text})"
        if not reply.outcome.transient or self._given_up[model] >= _OUTAGE:
            await self._ledger.halt(reason)
        raise ModelDeniedError(reason) if reply.outcome is Outcome.DENIED else PendingError(reason)


def _is_final(reply: Reply) -> bool:
    return not reply.outcome.transient and reply.outcome not in (Outcome.QUOTA, Outcome.DENIED)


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
        cost = figure(backend.price.of(tokens), 12) if backend.price else None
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
