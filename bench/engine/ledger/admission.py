"""Which request goes next. Runs that are open together share one queue, one cap and each model's pace."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from crossjudge.bench.engine.ledger.money import Cap, Money
from crossjudge.bench.engine.ledger.pace import Pace
from crossjudge.bench.engine.ledger.stopping import Stopping
from crossjudge.bench.spec.settings import Settings
from crossjudge.manifests.errors import IncompleteError
from crossjudge.manifests.ledger import PendingError, WaitingError
from crossjudge.manifests.schemas.entries import Claim
from crossjudge.manifests.schemas.events import Call


class Waiting(NamedTuple):
    """A request that has asked for a ticket, with the parts of its own run's ledger."""

    claim: Claim
    money: Money
    stopping: Stopping
    # Journals the claim, and returns its ticket.
    reserve: Callable[[Claim], int]
    granted: "asyncio.Future[int]"


class Admission:
    def __init__(self, settings: Settings, spent_elsewhere: float = 0) -> None:
        """`spent_elsewhere` is what runs under the same cap have used that are not open now."""
        self.cap = Cap(None if settings.max_cost is None else max(settings.max_cost - spent_elsewhere, 0))
        self._settings = settings
        self._paces: dict[str, Pace] = {}
        self._queue: deque[Waiting] = deque()
        self._timer: asyncio.TimerHandle | None = None

    def join(self, waiting: Waiting) -> None:
        if waiting.stopping.reason:
            waiting.granted.set_exception(PendingError(waiting.stopping.reason))
        else:
            self._queue.append(waiting)
            self.admit()

    def note_end(self, money: Money, ticket: int, call: Call, pause: float) -> None:
        if pace := self._paces.get(call.model):
            pace.end((money, ticket), call, time.monotonic(), pause)

    def admit(self) -> None:
        """Grants the waiting claims that now fit, oldest first."""
        now, held_back = time.monotonic(), []
        while self._queue and self.cap.requests_in_flight < self._settings.concurrency:
            waiting = self._queue.popleft()
            if not waiting.granted.done() and not self._answer(waiting, now):
                held_back.append(waiting)
        self._queue.extendleft(reversed(held_back))
        if self._timer:
            self._timer.cancel()
        paused = [pace.not_before - now for pace in self._paces.values() if pace.not_before > now]
        if paused and self._queue:
            self._timer = asyncio.get_running_loop().call_later(min(paused), self.admit)

    def turn_away(self, stopping: Stopping) -> None:
        """Answers every waiting request of a run that has stopped."""
        for waiting in self._queue:
            if waiting.stopping is stopping and not waiting.granted.done():
                waiting.granted.set_exception(PendingError(stopping.reason))

    def _answer(self, waiting: Waiting, now: float) -> bool:
        """Returns False if the claim has to go on waiting."""
        claim, money, stopping, reserve, granted = waiting
        if stopping.reason:
            granted.set_exception(PendingError(stopping.reason))
            return True
        if claim.model not in self._paces:
            own = self._settings.model(claim.model)
            self._paces[claim.model] = Pace(claim.model, own, self._settings.concurrency)
        pace = self._paces[claim.model]
        if not pace.has_room or pace.not_before > now:
            return False
        if money.allows(claim):
            try:
                ticket = reserve(claim)
            except IncompleteError as error:
                granted.set_exception(error)
            else:
                pace.start(claim, (money, ticket), now)
                granted.set_result(ticket)
        # Requests in flight will cost less than was set aside for them, so only with none is it over.
        elif self.cap.requests_in_flight:
            return False
        elif self.cap.is_held_by_batches:
            granted.set_exception(WaitingError("open batches hold what is left of the cap"))
        else:
            stopping.halt(money.refusal(claim))
            granted.set_exception(PendingError(stopping.reason))
            self.turn_away(stopping)
        return True
