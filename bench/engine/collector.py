"""Following a run's open batches at their providers: looking, fetching results, giving up and removing."""

import math
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from crossjudge.adapters.models.backend import Backend, Reply, Request
from crossjudge.adapters.models.batch.api import NO_SUCH_ROUTE, BatchError, BatchResult, State
from crossjudge.adapters.models.calls import build_call
from crossjudge.adapters.models.faults import describe_fault
from crossjudge.bench.engine.ledger.batches import OpenBatch
from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.bench.engine.progress import Progress, Watcher
from crossjudge.bench.engine.queue_limits import QueueLimits, is_a_full_queue
from crossjudge.bench.spec.settings import Settings
from crossjudge.manifests.errors import log
from crossjudge.manifests.ledger import PendingError
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import BatchClosed, CutShort, Submitted
from crossjudge.manifests.text import counted

if TYPE_CHECKING:
    from crossjudge.adapters.models.batch.model import BatchedModel

# Seconds between looks at the provider, which grow by half each time.
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 60
# Seconds that a submission which got no reply is given to show in the provider's list.
GRACE = 10
# Seconds that a cancelled batch is given to hand over what it has. OpenAI says that it takes up to this long.
CANCELLING = 600
# Both providers end a batch after a day, and then take a while to write its results.
OVERDUE = timedelta(hours=26)
# Neither provider keeps results for longer.
KEPT = timedelta(days=31)


class Collector:
    """A batch is removed at its provider only once all of its results are in the journal."""

    def __init__(
        self, backends: Mapping[str, Backend], ledger: LocalLedger, watch: Watcher, settings: Settings
    ) -> None:
        self._backends, self._ledger, self._watch, self._settings = backends, ledger, watch, settings
        # Only the batches of these stages are followed.
        self.stages: Collection[Stage] = ()
        # The batches whose results are at hand, by name.
        self.ended: dict[str, State] = {}
        # Whether --fail-pending has given up on a batch that did not end.
        self.has_lost_patience = False
        self.queue_limits = QueueLimits()
        self._models: dict[str, BatchedModel] = {}
        self._faults: Counter[str] = Counter()
        # What has come so far of results that arrive cut short, and how often they were fetched.
        self._partial: dict[str, dict[str, BatchResult]] = {}
        self._fetches: Counter[str] = Counter()
        # The batches that stay open for a later command, and those whose missing results are given up.
        self._set_aside: set[str] = set()
        self._given_up: set[str] = set()
        # By when each batch that was cancelled has to end.
        self._deadlines: dict[str, float] = {}
        # For the batches that have no id: since when, and which of the provider's they are not.
        self._looked_for: dict[str, float] = {}
        self._not_ours: set[tuple[str, str]] = set()

    def model(self, name: str) -> "BatchedModel":
        if name not in self._models:
            # Imported here, as litellm takes seconds to load.
            from crossjudge.adapters.models.batch.model import BatchedModel

            self._models[name] = BatchedModel(self._backends[name])
        return self._models[name]

    async def disconnect(self) -> None:
        for model in self._models.values():
            await model.api.close()

    def open(self) -> list[OpenBatch]:
        return [
            batch
            for batch in self._ledger.money.batches
            if batch.stage in self.stages and batch.name not in self._set_aside
        ]

    def result(self, batch: OpenBatch, ticket: int, request: Request) -> Reply:
        """Returns a request's reply from an ended batch. Raises PendingError if it may still be fetched."""
        state = self.ended[batch.name]
        if line := (state.lines or {}).get(batch.request_id(ticket)):
            return self.model(batch.model).reply(line, request)
        if batch.name in self._partial:
            raise PendingError(
                f"the results of the batch {batch.id} arrive cut short, so it is kept at the provider and "
                "fetched again. If the rest never comes, leave out --batch to buy those replies one by one"
            )
        return state.report_missing()

    async def look(self) -> None:
        """Asks for the state of each open batch, and fetches the results of those that have ended."""
        done, batches = 0, self.open()
        for batch in batches:
            try:
                state = await self._state(batch)
                self._faults.pop(batch.name, None)
            except BatchError as error:
                await self._note_no_state(batch, error)
                continue
            done += state.done
            if state.lines == {} and self.is_to_be_split(batch, state.ending):
                await self.close(batch)
            elif state.lines is not None:
                await self._note_results(batch, state)
            elif self._is_to_be_cancelled(batch):
                await self._cancel(batch)
        if batches:
            phase = f"Waiting for {counted(len(batches), 'batch')} (you may stop now, and resume later)"
            self._watch(Progress(phase, done, sum(each.size for each in batches), self._ledger.money.spent))

    def is_to_be_split(self, batch: OpenBatch, error: str) -> bool:
        """Tells whether the account's queue refused a batch that can be split, and learns its limit."""
        if batch.size == 1 or not is_a_full_queue(error):
            return False
        is_news = self.queue_limits.of(batch.model) == math.inf
        self.queue_limits.note_refusal(
            batch.model, error, sum(each.claim.tokens for each in batch.waiting.values())
        )
        if is_news:
            said = "The account's queue for %s is short, so batches of up to %s tokens go one after another."
            log.warning(
                f"{said} Each can take a day.", batch.model, f"{self.queue_limits.of(batch.model):,.0f}"
            )
        return True

    async def close(self, batch: OpenBatch) -> None:
        """Records the cost of each reply that nothing has asked for, and removes the batch if it is whole."""
        backend, nothing = self._backends[batch.model], Request.of("")
        for ticket, each in list(batch.waiting.items()) if batch.name in self.ended else ():
            with suppress(PendingError):
                reply = self.result(batch, ticket, nothing)
                call = build_call(
                    backend, nothing, each.claim, reply, reserved=each.claim.dollars, batched=True
                )
                self._ledger.write([call], ticket)
        self.ended.pop(batch.name, None)
        if batch.name in self._partial or not (batch.name in self._given_up or await self._remove(batch)):
            self._set_aside.add(batch.name)
        else:
            self._ledger.write([BatchClosed(name=batch.name)])

    async def _remove(self, batch: OpenBatch) -> bool:
        """Returns whether a resume has nothing left to remove."""
        try:
            await self.model(batch.model).api.remove(batch.name, batch.id)
        except BatchError as error:
            if batch.id:
                log.warning("The batch %s could not be removed (%s). A resume tries again.", batch.id, error)
                return False
        return True

    async def _note_results(self, batch: OpenBatch, state: State) -> None:
        """Fetches results that are cut short again at later looks, and then takes those that came."""
        own = {name: line for name, line in (state.lines or {}).items() if name.startswith(batch.name)}
        lines = self._partial.pop(batch.name, {}) | own
        state = replace(state, lines=lines)
        missing = sum(batch.request_id(ticket) not in lines for ticket in batch.waiting)
        self._fetches[batch.name] += 1
        # One that was never found has nothing to fetch again.
        if not missing or state.is_whole(batch.size) or not batch.id:
            self.ended[batch.name] = state
            self.queue_limits.note_success(batch.model)
        elif self._fetches[batch.name] <= self._backends[batch.model].settings.retries:
            self._partial[batch.name] = lines
        elif self._ledger.policy.gives_up_batches:
            self._give_up(batch, replace(state, ending="never gave all of its results"))
        elif batch.is_cut_short and not self._settings.batch and missing == len(batch.waiting):
            # An earlier command took all that comes, and told the operator that this buys the rest again.
            self._give_up(batch, state)
            await self.close(batch)
        else:
            self._partial[batch.name], self.ended[batch.name] = lines, state
            self._ledger.write([CutShort(name=batch.name)])

    async def _note_no_state(self, batch: OpenBatch, error: BatchError) -> None:
        self._faults[batch.name] += 1
        retries = self._backends[batch.model].settings.retries
        if error.status and datetime.now(UTC) - batch.time > KEPT:
            lines = self._partial.pop(batch.name, {})
            self.ended[batch.name] = State(0, lines, "is no longer kept", answered=batch.size)
        elif error.reply.outcome.transient and self._faults[batch.name] <= retries:
            return
        elif self._ledger.policy.gives_up_batches:
            self._give_up_unended(batch, f"cannot be fetched ({error})")
        else:
            more = ". A batch is found only with the key and the endpoint that it was sent with"
            why = f"the batch API of {describe_fault(batch.model, error.reply)}"
            await self._ledger.halt(why + more if error.status == 404 else why)

    def _is_to_be_cancelled(self, batch: OpenBatch) -> bool:
        """A batch that was itself sent under --fail-pending is the last try, and gets its day."""
        is_late = not batch.last_try or datetime.now(UTC) - batch.time > OVERDUE
        return self._ledger.policy.gives_up_batches and is_late and batch in self.open()

    async def _cancel(self, batch: OpenBatch) -> None:
        """Cancels the batch at the first call, and gives it up at a later one if it has still not ended."""
        self.has_lost_patience = True
        if batch.name in self._deadlines:
            if time.monotonic() >= self._deadlines[batch.name]:
                self._give_up_unended(batch, "did not end")
        elif not batch.id:
            # One of the same size that has not ended could be someone else's.
            if time.monotonic() >= self._looked_for[batch.name] + GRACE:
                self._give_up_unended(batch, "was not found")
        else:
            try:
                await self.model(batch.model).api.cancel(batch.id)
            except BatchError as error:
                log.warning("The batch %s could not be cancelled (%s).", batch.id, error)
                # It may have ended just now, which one more look shows.
                self._deadlines[batch.name] = time.monotonic()
            else:
                log.warning("--fail-pending has cancelled the batch %s, and waits for its replies.", batch.id)
                self._deadlines[batch.name] = time.monotonic() + CANCELLING

    def _give_up_unended(self, batch: OpenBatch, ending: str) -> None:
        self.has_lost_patience = True
        self._give_up(batch, State(0, self._partial.pop(batch.name, {}), ending, answered=batch.size))

    def _give_up(self, batch: OpenBatch, state: State) -> None:
        self._given_up.add(batch.name)
        self.ended[batch.name] = state
        said = "Replies of the batch %s are given up, and may be billed. It is not deleted at the provider."
        log.warning(said, batch.id or batch.name)

    async def _state(self, batch: OpenBatch) -> State:
        if not batch.id:
            return await self._find(batch)
        return await self.model(batch.model).api.state(batch.id) if batch.waiting else State(0, {})

    async def _find(self, batch: OpenBatch) -> State:
        """Looks in the provider's list for a batch whose submission got no reply. Closes it if none came."""
        api = self.model(batch.model).api
        may_come = time.monotonic() < self._looked_for.setdefault(batch.name, time.monotonic()) + GRACE
        known = {each.id for each in self._ledger.money.batches}
        try:
            candidates = await api.candidates(batch.name, batch.size, batch.time)
        except BatchError as error:
            if error.status not in NO_SUCH_ROUTE:
                raise
            ending = "cannot be looked for, as that address lists none (leave out --batch), and is given up"
            return State(0, {}, ending, answered=batch.size)
        for candidate in candidates:
            if candidate in known or (batch.name, candidate) in self._not_ours:
                continue
            state = await api.state(candidate)
            if api.keeps_names or any(request.startswith(batch.name) for request in state.lines or ()):
                self._ledger.write([Submitted(name=batch.name, id=candidate)])
                return state
            if state.lines is None:
                may_come = True
            elif state.lines:
                self._not_ours.add((batch.name, candidate))
            else:
                raise BatchError(None, f"no result came of the batch {candidate}, which may be this run's")
        if not may_come:
            await self.close(batch)
        return State(0)
