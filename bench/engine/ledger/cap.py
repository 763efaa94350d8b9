"""The hard cap on what a run may spend."""

from crossjudge.manifests.schemas.entries import Claim
from crossjudge.manifests.schemas.events import Call


class Cap:
    """What is spent, and the most that the requests in flight can add, never exceed the limit together."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.spent = 0.0
        self.unconfirmed = 0.0
        # Whether any call so far had no price, so that `spent` is not the whole of it.
        self.unpriced = False
        # How far a model has ever billed past the worst case, as a gateway that adds its own prompt can.
        self._excess: dict[str, float] = {}

    def most(self, claim: Claim) -> float:
        return (claim.dollars or 0) + self._excess.get(claim.model, 0)

    def allows(self, claim: Claim, in_flight: list[Claim]) -> bool:
        if self.limit is None or not self.most(claim):
            return True
        return self.spent + self.unconfirmed + sum(map(self.most, [claim, *in_flight])) <= self.limit

    def charge(self, call: Call, claim: Claim | None) -> None:
        if call.cached:
            return
        self.spent += call.cost or 0
        self.unconfirmed += call.unconfirmed or 0
        self.unpriced |= call.cost is None
        if claim and claim.dollars is not None and call.cost is not None:
            self._excess[call.model] = max(self._excess.get(call.model, 0), call.cost - claim.dollars)

    def refusal(self, claim: Claim) -> str:
        unconfirmed = f" and ${self.unconfirmed:.4f} more may have been billed" if self.unconfirmed else ""
        return (
            f"the cap of ${self.limit:g} is reached: ${self.spent:.4f} is spent{unconfirmed}, "
            f"and the next call could cost ${self.most(claim):.4f}, so raise --max-cost"
        )
