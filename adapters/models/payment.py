"""The innermost layer, which sends one request and accounts for it in the ledger."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from crossjudge.adapters.models.backend import LOCAL, Backend, Reply, Request
from crossjudge.adapters.models.batch.batching import Batching, Unchecked, keep_while_waiting
from crossjudge.adapters.models.calls import build_call, build_claim
from crossjudge.adapters.models.faults import describe_fault
from crossjudge.adapters.models.order import TRIAL, Order
from crossjudge.adapters.models.retries import LONGEST_PAUSE, Retrying
from crossjudge.adapters.models.sent import SentParameters
from crossjudge.adapters.models.traces import is_opened_by_the_template, strip_reply
from crossjudge.adapters.models.window import ContextWindow
from crossjudge.manifests.errors import log
from crossjudge.manifests.ledger import Ledger
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Claim, Entry
from crossjudge.manifests.schemas.events import Call, Outcome

_NO_USAGE = "it reported no usage"
_NO_CACHE_PRICE = (
    "the price of its prompt cache is not known: give `cache_read_price` and `cache_write_price` "
    "beside its `input_price` in the config"
)


@dataclass
class Paid:
    """Reserves the most that a request can cost, sends it, and stores the call together with its results."""

    ledger: Ledger
    windows: Mapping[str, ContextWindow]
    sent: SentParameters
    batches: Batching | None
    # The models whose chat template has been seen to open a reasoning trace by itself.
    _always_reason: set[str] = field(default_factory=set)
    # The models of whose guessed cost the operator has been warned.
    _guessed: set[str] = field(default_factory=set)

    async def call(self, backend: Backend, order: Order) -> tuple[Reply, Call]:
        claim = build_claim(backend, order.request, order.purpose)
        if self.batches and order.batch_key:
            claim = claim.model_copy(update={"counted": order.request.input_tokens()})
        ticket = await self.ledger.reserve(claim)
        started = time.perf_counter()
        reply = await backend.send(order.request)
        return await self.settle(backend, order, reply, ticket, claim, time.perf_counter() - started)

    async def settle(
        self,
        backend: Backend,
        order: Order,
        reply: Reply,
        ticket: int,
        claim: Claim,
        seconds: float | None = None,
    ) -> tuple[Reply, Call]:
        """Stores the call that settles the ticket. A reply from a batch has no `seconds`."""
        request, purpose = order.request, order.purpose
        if is_opened_by_the_template(reply.text):
            self._always_reason.add(order.model)
        reply = strip_reply(reply, request, order.model in self._always_reason)
        call = build_call(
            backend, request, purpose, reply, seconds=seconds, reserved=claim.dollars, batched=seconds is None
        )
        if call.guessed and order.model not in self._guessed:
            self._guessed.add(order.model)
            why = _NO_USAGE if call.estimated else _NO_CACHE_PRICE
            log.warning("The cost of %s is in part a guess, as %s.", order.model, why)

        window = self.windows[order.model]
        # A trial's reply decides nothing, and a local model refuses a prompt that does not fit.
        needs_no_check = purpose.stage is Stage.PREFLIGHT or order.model.startswith(LOCAL)
        may_be_cut = not needs_no_check and window.is_suspect(request.as_prose(), reply)
        window.note(request, reply)

        entries: list[Entry] = [call]
        if reply.outcome.answered and not may_be_cut:
            entries += [*order.keep(reply), *self.sent.list_new(backend, order)]
        await self.ledger.store(
            entries, ticket, reply.retry_after if reply.retry_after <= LONGEST_PAUSE else 0
        )
        if reply.outcome is Outcome.TIMED_OUT:
            log.warning("%s.", describe_fault(order.model, reply))
        return await self.check_for_a_cut(backend, order, reply, call) if may_be_cut else (reply, call)

    async def check_for_a_cut(
        self, backend: Backend, order: Order, reply: Reply, call: Call
    ) -> tuple[Reply, Call]:
        """Stores a settled reply's results if the server read its whole prompt, or else returns a fault."""

        async def send_trial(request: Request) -> Reply:
            trial, _ = await Retrying(self).call(backend, Order(order.model, request, TRIAL))
            return trial

        with keep_while_waiting(self.batches, order.batch_key, Unchecked(reply, call, may_be_cut=True)):
            reply = await self.windows[order.model].test_suspect(order.request.as_prose(), reply, send_trial)
        if reply.outcome.answered:
            await self.ledger.store([*order.keep(reply), *self.sent.list_new(backend, order)])
        return reply, call
