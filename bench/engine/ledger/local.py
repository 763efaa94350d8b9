"""The Ledger of the process that owns the run folder. It writes the journal, and gives out tickets."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from crossjudge.bench.engine.ledger.admission import Admission, Waiting
from crossjudge.bench.engine.ledger.batches import OpenBatch
from crossjudge.bench.engine.ledger.index import JournalIndex
from crossjudge.bench.engine.ledger.money import Money
from crossjudge.bench.engine.ledger.stopping import Stopping
from crossjudge.bench.engine.pending import pending_policy
from crossjudge.bench.spec.settings import Settings
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import SYSTEM_LOG, unwritable
from crossjudge.manifests.journal import Journal
from crossjudge.manifests.ledger import PendingError
from crossjudge.manifests.schemas.entries import (
    BatchedRequest,
    Claim,
    Entry,
    Imported,
    Reserved,
    Settled,
    Submitting,
)
from crossjudge.manifests.schemas.events import Call, Outcome
from crossjudge.manifests.secrets import scrub_said


class LocalLedger:
    """Every line of the journal, old or new, is shown to its `index`, its `money` and its `stopping`."""

    def __init__(self, path: Path, settings: Settings, admission: Admission | None = None) -> None:
        """Runs that are open together are given one `admission`."""
        try:
            self._journal = Journal(path)
        except OSError as error:
            raise unwritable(path, error) from None
        self.index = JournalIndex(self._journal)
        self._admission = admission or Admission(settings)
        self.money = Money(self._admission.cap)
        self.stopping = Stopping()
        self.policy = pending_policy(settings)
        self.on_change: Callable[[], None] | None = None
        self._path = path
        self._write_error: OSError | None = None
        try:
            for offset, entries in self._journal:
                self._note(offset, entries, may_stop=False)
            if self.money.limit is not None and self.money.unpriced:
                cause = f"earlier calls in {path.parent} had no price, so no cap can be held"
                raise BadInputError("--max-cost", cause, "Resume without it, or run into a new folder.")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._journal.close()
        with suppress(ValueError):  # It may be closed twice.
            self.money.cap.runs.remove(self.money)

    # The four methods of a Ledger, which are all that a Case uses.

    async def lookup(self, subjects: Sequence[str]) -> dict[str, list[Entry]]:
        return {subject: entries for subject in subjects if (entries := self.index.entries(subject))}

    async def reserve(self, claim: Claim) -> int:
        granted: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._admission.join(Waiting(claim, self.money, self.stopping, self._reserve_now, granted))
        try:
            return await granted
        except asyncio.CancelledError:
            # Cancelled in the moment of being granted: nobody is left to settle the ticket.
            if granted.done() and not granted.cancelled() and not granted.exception():
                self.write_off([granted.result()])
            raise

    async def store(self, entries: Sequence[Entry], ticket: int | None = None, pause: float = 0) -> None:
        if not entries:
            return
        if isinstance(read := entries[0], Imported) and (edited := self.index.files.edited_among(read.files)):
            remedy = "undo that to resume. If it is a store, keep it in `scope.folder`, and use a new folder"
            await self.halt(why := f"the system was edited during the run ({', '.join(edited)}): {remedy}")
            raise PendingError(why)
        self.write(entries, ticket, pause)

    async def halt(self, reason: str) -> None:
        self.stopping.halt(reason)
        self._admit()

    # What only the process that owns the folder does.

    def write(self, entries: Sequence[Entry], ticket: int | None = None, pause: float = 0) -> None:
        """Appends one line. With a ticket, its first entry is the call that settles that ticket."""
        money, was_halted = self.money, self.stopping.reason
        if ticket in money.in_flight and isinstance(call := entries[0], Call):
            if call.unconfirmed:
                call = call.model_copy(update={"unconfirmed": money.most(money.in_flight[ticket])})
                if call.outcome is not Outcome.LOST:
                    self.stopping.halt(money.after_a_loss(money.in_flight[ticket]))
            entries = [call, *entries[1:], Settled(ticket=ticket)]
            self._admission.note_end(money, ticket, call, pause)
        elif ticket and money.batches.holds(ticket):
            entries = [*entries, Settled(ticket=ticket)]
        self._append(entries)
        if ticket is not None or self.stopping.reason != was_halted:
            self._admit()
        if self.on_change:
            self.on_change()

    def write_off(self, tickets: Sequence[int] | None = None) -> None:
        """Settles requests that nobody waits for any more, by default all, at their worst case."""
        for ticket in list(self.money.in_flight) if tickets is None else tickets:
            if claim := self.money.in_flight.get(ticket):
                purpose = claim.model_dump(include={"stage", "history", "question", "model"})
                self.write([Call(**purpose, outcome=Outcome.LOST, unconfirmed=claim.dollars)], ticket)

    def reserve_batch(self, requests: Sequence[tuple[str, Claim]]) -> OpenBatch | None:
        """Opens a batch for as many of these keys and claims as fit the cap, if any does."""
        fitting = requests[: self.money.fitting([claim for _, claim in requests])]
        if not fitting:
            return None
        numbered = enumerate(fitting, self.money.last_ticket + 1)
        batched = tuple(
            BatchedRequest(ticket=ticket, key=key, claim=claim) for ticket, (key, claim) in numbered
        )
        name, last_try = f"crossjudge_{uuid.uuid4().hex}", self.policy.gives_up_batches or None
        self._append([Submitting(name=name, time=datetime.now(UTC), requests=batched, last_try=last_try)])
        # A machine that went down and lost this line would pay for the batch again.
        with suppress(OSError):  # Not every file system can.
            self._journal.sync()
        return self.money.batches[name]

    def log(self, text: str) -> None:
        """Keeps what the system printed."""
        with suppress(OSError), self._path.with_name(SYSTEM_LOG).open("a", encoding="utf-8") as file:
            file.write(scrub_said(text))

    def _append(self, entries: Sequence[Entry]) -> None:
        # After one failed write none is tried: a later, shorter one could fit and leave a gap.
        if self._write_error is None:
            # Results that were given to the run say nothing of how the system is now.
            may_stop = self.policy.stops_after_a_streak and not (self.index.spec and self.index.spec.origin)
            try:
                return self._note(self._journal.append(entries), entries, may_stop)
            except OSError as error:
                self._write_error = error
        raise unwritable(self._path, self._write_error)

    def _note(self, offset: int, entries: Sequence[Entry], may_stop: bool) -> None:
        self.index.note(offset, entries)
        self.money.note(entries)
        self.stopping.note(entries, may_stop)

    def _reserve_now(self, claim: Claim) -> int:
        self._append([Reserved(ticket=self.money.last_ticket + 1, claim=claim)])
        return self.money.last_ticket

    def _admit(self) -> None:
        if self.stopping.reason:
            self._admission.turn_away(self.stopping)
        self._admission.admit()
