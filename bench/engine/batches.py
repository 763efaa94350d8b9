"""Getting replies through batches: work goes in rounds, each as far as the replies at hand allow."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from crossjudge.adapters.models.backend import LOCAL, Backend, Reply, Request
from crossjudge.adapters.models.batch.api import BatchError, Json, NotSubmittedError, State
from crossjudge.adapters.models.batch.batching import Unchecked
from crossjudge.adapters.models.calls import call_of, claim_of
from crossjudge.adapters.models.faults import in_words
from crossjudge.bench.engine.ledger.batches import OpenBatch
from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.bench.engine.progress import Progress, Watcher
from crossjudge.manifests.errors import log
from crossjudge.manifests.ledger import PendingError, WaitingError
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import BatchClosed, Claim, Submitted
from crossjudge.manifests.schemas.events import Purpose
from crossjudge.manifests.text import counted

if TYPE_CHECKING:
    from crossjudge.adapters.models.batch.model import BatchedModel

# Seconds between looks at the provider, which grow by half each time.
FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60
# Seconds that a submission which got no reply is given to show in the provider's list.
GRACE = 10
# Neither provider keeps results for longer.
_KEPT = timedelta(days=31)
# The bytes of a request's line that are not its body.
_ENVELOPE = 200
_NO_SUCH_ROUTE = (404, 405, 501)
_REFUSED = (*_NO_SUCH_ROUTE, 400, 401, 402, 403, 413, 422, 429)
_WITHOUT = ". Or leave out --batch, to go one by one at full price"


class _Queued(NamedTuple):
    key: str
    claim: Claim
    body: Json


@dataclass
class _Queue:
    requests: list[_Queued] = field(default_factory=list)
    size: int = 0


class Batches:
    """Without `submit`, it only collects the batches that an earlier command left open."""

    def __init__(
        self, backends: Mapping[str, Backend], ledger: LocalLedger, watch: Watcher, submit: bool
    ) -> None:
        self._backends, self._ledger, self._watch = backends, ledger, watch
        self._batched = set(backends) if submit else set()
        self._models: dict[str, BatchedModel] = {}
        self._queues: dict[tuple[str, Stage], _Queue] = defaultdict(_Queue)
        self._ended: dict[str, State] = {}
        # In this round, the requests in open batches that no order has asked for yet.
        self._unclaimed: dict[str, list[tuple[OpenBatch, int]]] = {}
        self._unchecked: dict[str, Unchecked] = {}
        self._given_up: dict[str, PendingError] = {}
        # For the batches that have no id: since when, and which of the provider's they are not.
        self._looked_for: dict[str, float] = {}
        self._not_ours: set[tuple[str, str]] = set()
        self._not_removed: set[str] = set()
        self._faults: Counter[str] = Counter()
        self._stages: Collection[Stage] = ()
        self._has_queued = False
        self._over_the_cap: str | None = None

    def holds(self, key: str) -> bool:
        return bool(self._unclaimed.get(key))

    async def reply(
        self, key: str, backend: Backend, request: Request, purpose: Purpose
    ) -> tuple[Reply, int, Claim] | Unchecked | None:
        if key in self._unchecked:
            return self._unchecked.pop(key)
        if self.holds(key):
            batch, ticket = self._unclaimed[key].pop()
            if batch.name in self._ended:
                return self._result(batch, ticket, request), ticket, batch.waiting[ticket].claim
        elif key in self._given_up:
            raise self._given_up[key]
        elif self._is_batched(backend):
            claim = claim_of(backend, request, purpose, batched=True)
            await self._enqueue(_Queued(key, claim, self._model(claim.model).body(request)))
        else:
            return None
        raise WaitingError("a batch has not ended")

    def keep(self, key: str, reply: Unchecked) -> None:
        self._unchecked[key] = reply

    def give_up(self, key: str, fault: PendingError) -> None:
        self._given_up[key] = fault
        self._ledger.left_pending(str(fault))

    async def in_rounds(self, stages: Collection[Stage], work: Callable[[], Awaitable[None]]) -> None:
        """Does `work` again and again, until none of it waits for a batch."""
        self._stages = stages
        await self._look()
        while True:
            was_open, self._has_queued, self._unclaimed = self._open(), False, defaultdict(list)
            for batch in was_open:
                for ticket, each in batch.waiting.items():
                    self._unclaimed[each.key].append((batch, ticket))
            try:
                await work()
            except PendingError:
                if not (was_open or self._has_queued):
                    raise
            if not (was_open or self._has_queued):
                return
            for batch in was_open:
                if batch.name in self._ended:
                    await self._close(batch)
            self._over_the_cap = None
            # Judges first, so that a cap ends on finished questions.
            for place in sorted(self._queues, key=lambda place: place[1] is Stage.READ):
                await self._submit(self._queues.pop(place).requests)
            if self._over_the_cap and not self._open():
                await self._ledger.halt(self._over_the_cap)
            await self._wait()
            if self._ledger.halted:
                raise PendingError(self._ledger.halted)

    async def close(self) -> None:
        for model in self._models.values():
            await model.api.close()

    def _is_batched(self, backend: Backend) -> bool:
        model, cap = backend.info.name, self._ledger.cap
        if not backend.has_batches:
            self._one_by_one(model, "has no batch API")
        elif backend.unbounded or (cap.limit is not None and cap.has_passed(model)):
            self._one_by_one(model, "can cost more than is reserved for a request")
        return model in self._batched

    def _one_by_one(self, model: str, why: str) -> None:
        if model in self._batched and not model.startswith(LOCAL):
            log.warning("%s %s, so its calls go one by one, at full price.", model, why)
        self._batched.discard(model)

    def _open(self) -> list[OpenBatch]:
        return [
            batch
            for batch in self._ledger.batches
            if batch.stage in self._stages and batch.name not in self._not_removed
        ]

    def _model(self, name: str) -> "BatchedModel":
        if name not in self._models:
            # Imported here, as litellm takes seconds to load.
            from crossjudge.adapters.models.batch.model import BatchedModel

            self._models[name] = BatchedModel(self._backends[name])
        return self._models[name]

    def _result(self, batch: OpenBatch, ticket: int, request: Request) -> Reply:
        state = self._ended[batch.name]
        if line := (state.lines or {}).get(batch.request_id(ticket)):
            return self._model(batch.model).reply(line, request)
        return state.without_a_line()

    async def _enqueue(self, queued: _Queued) -> None:
        place, size = (queued.claim.model, queued.claim.stage), len(json.dumps(queued.body)) + _ENVELOPE
        api, self._has_queued = self._model(queued.claim.model).api, True
        queue = self._queues[place]
        is_full = len(queue.requests) >= api.most_requests or queue.size + size > api.most_bytes
        if is_full:
            self._queues[place] = _Queue()
        self._queues[place].requests.append(queued)
        self._queues[place].size += size
        if is_full:
            await self._submit(queue.requests)

    async def _submit(self, requests: Sequence[_Queued]) -> None:
        """Those that do not fit the cap, or the account's queue, come up again in a later round."""
        if not requests or self._ledger.halted or (model := requests[0].claim.model) not in self._batched:
            return None
        if not (requests := self._within_quota(requests)):
            return None
        if not (batch := self._ledger.reserve_batch([(each.key, each.claim) for each in requests])):
            self._over_the_cap = self._ledger.cap.refusal(requests[0].claim)
            return None
        bodies = {batch.request_id(n): each.body for n, each in zip(batch.waiting, requests, strict=False)}
        try:
            submitted = Submitted(name=batch.name, id=await self._model(model).api.submit(batch.name, bodies))
        except BatchError as error:
            return await self._not_submitted(batch, error)
        self._ledger.write([submitted])
        self._faults.pop(f"submitting for {model}", None)

    def _within_quota(self, requests: Sequence[_Queued]) -> Sequence[_Queued]:
        model = requests[0].claim.model
        if (most := self._backends[model].settings.batch_tokens) is None:
            return requests
        # Nothing waits for another stage's batch here, so to count it would be to go round for ever.
        own = (batch for batch in self._open() if batch.model == model)
        queued = sum(each.claim.tokens for batch in own for each in batch.waiting.values())
        fitting = sum(queued + total <= most for total in accumulate(each.claim.tokens for each in requests))
        return requests[: max(fitting, not queued)]

    async def _not_submitted(self, batch: OpenBatch, error: BatchError) -> None:
        """Unless the provider said no, it may have the batch, which then stays open to be looked for."""
        doing = f"submitting for {batch.model}"
        if error.status in _NO_SUCH_ROUTE:
            self._one_by_one(batch.model, "has no batch API at its endpoint")
        elif error.status == 413:
            smaller = f'give a lower `batch_tokens` under [models."{batch.model}"] in the config'
            await self._ledger.halt(f"the batch API of {batch.model} takes no batch so large: {smaller}")
        else:
            await self._note_fault(doing, batch.model, error, _WITHOUT)
        if error.status in _REFUSED or isinstance(error, NotSubmittedError):
            await self._close(batch)
            if error.reply.outcome.transient and not self._ledger.halted:
                await asyncio.sleep(min(FIRST_PAUSE * 2 ** self._faults[doing], _LONGEST_PAUSE))

    async def _note_fault(self, doing: str, model: str, error: BatchError, more: str = "") -> None:
        self._faults[doing] += 1
        if not error.reply.outcome.transient or self._faults[doing] > self._backends[model].settings.retries:
            await self._ledger.halt(f"the batch API of {in_words(model, error.reply)}{more}")

    async def _wait(self) -> None:
        """Until a batch has ended, or has turned out never to have arrived."""
        pause, before = FIRST_PAUSE, len(self._open())
        while before and not self._ledger.halted:
            await asyncio.sleep(pause)
            await self._look()
            if self._ended or len(self._open()) < before:
                return
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    async def _look(self) -> None:
        done, batches = 0, self._open()
        for batch in batches:
            try:
                state = await self._state(batch)
                self._faults.pop(batch.name, None)
            except BatchError as error:
                if error.status and datetime.now(UTC) - batch.time > _KEPT:
                    self._ended[batch.name] = State(0, {}, "is no longer kept", answered=batch.size)
                else:
                    more = ". A batch is found only with the key and the endpoint that it was sent with"
                    await self._note_fault(batch.name, batch.model, error, more * (error.status == 404))
                continue
            done += state.done
            if state.lines is not None:
                self._ended[batch.name] = state
        if batches:
            phase = f"Waiting for {counted(len(batches), 'batch')} (you may stop now, and resume later)"
            self._watch(Progress(phase, done, sum(each.size for each in batches), self._ledger.cap.spent))

    async def _state(self, batch: OpenBatch) -> State:
        api = self._model(batch.model).api
        if batch.id:
            return await api.state(batch.id) if batch.waiting else State(0, {})
        may_come = time.monotonic() < self._looked_for.setdefault(batch.name, time.monotonic()) + GRACE
        known = {each.id for each in self._ledger.batches}
        try:
            candidates = await api.candidates(batch.name, batch.size, batch.time)
        except BatchError as error:
            if error.status not in _NO_SUCH_ROUTE:
                raise
            ending = "cannot be looked for, as that address lists none (leave out --batch), and is given up"
            return State(0, {}, ending, answered=batch.size)
        for candidate in candidates:
            if candidate in known or (batch.name, candidate) in self._not_ours:
                continue
            state = await api.state(candidate)
            if state.lines is None:
                may_come = True
            elif any(request.startswith(batch.name) for request in state.lines):
                self._ledger.write([Submitted(name=batch.name, id=candidate)])
                return state
            else:
                self._not_ours.add((batch.name, candidate))
        if not may_come:
            await self._close(batch)
        return State(0)

    async def _close(self, batch: OpenBatch) -> None:
        """A reply that nothing asked for any more is paid for all the same."""
        backend, nothing = self._backends[batch.model], Request.of("")
        for ticket, each in list(batch.waiting.items()) if batch.name in self._ended else ():
            reply = self._result(batch, ticket, nothing)
            call = call_of(backend, nothing, each.claim, reply, reserved=each.claim.dollars, batched=True)
            self._ledger.write([call], ticket)
        self._ended.pop(batch.name, None)
        try:
            await self._model(batch.model).api.remove(batch.name, batch.id)
        except BatchError as error:
            if batch.id:
                log.warning("The batch %s could not be removed (%s). A resume tries again.", batch.id, error)
                self._not_removed.add(batch.name)
                return
        self._ledger.write([BatchClosed(name=batch.name)])
