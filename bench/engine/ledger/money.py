"""A run's money: what it has spent, what is set aside for open requests, and the cap on both."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from crossjudge.bench.engine.ledger.batches import OpenBatches
from crossjudge.bench.engine.ledger.sizes import Sizes
from crossjudge.manifests.errors import log
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import (
    BatchClosed,
    Claim,
    CutShort,
    Entry,
    Reserved,
    Settled,
    Submitted,
    Submitting,
)
from crossjudge.manifests.schemas.events import Call

# A model's first calls at each kind of work show whether it keeps to its output limit.
_SINGLE_CALLS = 3


class Cap:
    """One limit on the money of all the runs that are open under it."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.runs: list[Money] = []

    @property
    def room(self) -> float:
        """What is neither spent nor set aside."""
        return (
            math.inf if self.limit is None else max(self.limit - sum(run.committed for run in self.runs), 0)
        )

    @property
    def requests_in_flight(self) -> int:
        return sum(len(run.in_flight) for run in self.runs)

    @property
    def is_held_by_batches(self) -> bool:
        return any(run.batches.held for run in self.runs)


class Money:
    """A request goes only if its worst case fits the cap, beside what is spent and in flight."""

    def __init__(self, cap: Cap) -> None:
        self.cap, self.limit = cap, cap.limit
        cap.runs.append(self)
        # The requests that money is set aside for: the plain ones by ticket, and those in batches.
        self.in_flight: dict[int, Claim] = {}
        self.batches = OpenBatches()
        self.sizes = Sizes()
        self.last_ticket = 0
        self.spent = 0.0
        self.unconfirmed = 0.0
        # Whether any call so far had no price, so that `spent` is not the whole of it.
        self.unpriced = False
        # How far a model has ever billed past the worst case, as a gateway that adds its own prompt can.
        self._excess: dict[str, float] = {}
        self._calls: Counter[tuple[str, Stage]] = Counter()
        # The models that have billed for more output than they were allowed, as some do for reasoning.
        self._past_limit: set[str] = set()
        self._slowed: set[str] = set()

    def note(self, entries: Sequence[Entry]) -> None:
        """Takes in one line of the journal. A line that settles a ticket begins with its call."""
        for entry in entries:
            match entry:
                case Reserved():
                    self.in_flight[entry.ticket], self.last_ticket = entry.claim, entry.ticket
                case Submitting() | Submitted() | CutShort() | BatchClosed():
                    self.batches.note(entry)
                    if isinstance(entry, Submitting):
                        self.last_ticket = entry.requests[-1].ticket
                case Call():
                    claim = None
                    if isinstance(last := entries[-1], Settled):
                        claim = self.in_flight.pop(last.ticket, None) or self.batches.settle(last.ticket)
                    self._charge(entry, claim)

    def most(self, claim: Claim) -> float:
        """Returns the most that a request can cost, with any excess that its model has billed before."""
        return (claim.dollars or 0) + self._excess.get(claim.model, 0)

    def allows(self, claim: Claim) -> bool:
        if self.limit is None or not self.most(claim):
            return True
        in_flight = (run._is_unbounded(each) for run in self.cap.runs for each in run.in_flight.values())
        if self._is_unbounded(claim) and any(in_flight):
            if not self.is_untried(claim.model, claim.stage) and claim.model not in self._slowed:
                self._slowed.add(claim.model)
                log.warning(
                    "%s can bill past its limit, so under a cap its calls go one at a time.", claim.model
                )
            return False
        return self.most(claim) <= self.cap.room

    @property
    def committed(self) -> float:
        """What was spent, and the most that may have been."""
        return (
            self.spent + self.unconfirmed + self.batches.held + sum(map(self.most, self.in_flight.values()))
        )

    def fitting(self, claims: Sequence[Claim]) -> int:
        """Returns how many of these, from the first, can go in one batch."""
        room = self.cap.room
        return sum(total <= room for total in accumulate(map(self.most, claims)))

    def _charge(self, call: Call, claim: Claim | None) -> None:
        if call.cached:
            return
        self.spent += call.cost or 0
        self.unconfirmed += call.unconfirmed or 0
        self.unpriced |= call.cost is None
        if claim and claim.dollars is not None and call.cost is not None:
            self._excess[call.model] = max(self._excess.get(call.model, 0), call.cost - claim.dollars)
        if claim:
            self.sizes.note(call, claim)
        if claim and call.tokens.input:
            self._calls[call.model, call.stage] += 1
            if claim.output_limit and call.tokens.output > claim.output_limit:
                self._past_limit.add(call.model)

    def after_a_loss(self, claim: Claim) -> str | None:
        """Returns why no further call may go: the bill for one whose reply never came has no bound."""
        if (
            self.limit is None
            or not claim.dollars
            or not (claim.unbounded or claim.model in self._past_limit)
        ):
            return None
        return (
            f"a reply of {claim.model}, which can bill past its limit, never came, so its cost is not known: "
            "check the provider's bill, and raise that model's `timeout` if it is only slow"
        )

    def _is_unbounded(self, claim: Claim) -> bool:
        """Such calls go one at a time, so that only one of them can pass the cap."""
        return claim.unbounded or self.has_passed(claim.model) or self.is_untried(claim.model, claim.stage)

    def is_untried(self, model: str, stage: Stage) -> bool:
        """Whether there is a cap, and the model has yet to show at this stage that it keeps to its limit."""
        return self.limit is not None and self._calls[model, stage] < _SINGLE_CALLS

    def has_passed(self, model: str) -> bool:
        """Whether it has billed past its output limit, or past a request's worst case."""
        return model in self._past_limit or self._excess.get(model, 0) > 0

    def refusal(self, claim: Claim) -> str:
        spent, unsure = (
            sum(getattr(run, name) for run in self.cap.runs) for name in ("spent", "unconfirmed")
        )
        unconfirmed = f" and ${unsure:.4f} more may have been billed" if unsure else ""
        limit = f" at its `max_tokens` of {claim.output_limit:,}" if claim.output_limit else ""
        return (
            f"the cap of ${self.limit:g} is reached: ${spent:.4f} is spent{unconfirmed}, "
            f"and the next call could cost ${self.most(claim):.4f}{limit}, so raise --max-cost"
        )
