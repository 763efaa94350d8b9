"""How fast one model may be called: the operator's rates, and what the provider's 429s allow."""

from collections.abc import Hashable

from crossjudge.adapters.models.backend import ModelSettings
from crossjudge.manifests.schemas.entries import Claim
from crossjudge.manifests.schemas.events import Outcome


class Pace:
    """The window of requests in flight halves on a 429, and grows by one for each windowful of replies."""

    def __init__(self, settings: ModelSettings, concurrency: int) -> None:
        self._settings, self._concurrency = settings, concurrency
        self._window = float(concurrency)
        self._in_flight: set[Hashable] = set()
        # Those that were already in flight at the last halving, and so say nothing of the new window.
        self._from_before: set[Hashable] = set()
        self.not_before = 0.0

    @property
    def has_room(self) -> bool:
        return len(self._in_flight) < int(self._window)

    def start(self, claim: Claim, request: Hashable, now: float) -> None:
        self._in_flight.add(request)
        # Requests are spaced evenly, so no burst can pass a rate however the provider measures it.
        requests, tokens = self._settings.requests_per_minute, self._settings.tokens_per_minute
        self.not_before = now + max(
            60 / requests if requests else 0, 60 * claim.tokens / tokens if tokens else 0
        )

    def end(self, request: Hashable, outcome: Outcome, resume_at: float) -> None:
        if outcome is Outcome.RATE_LIMITED and request not in self._from_before:
            self._window = max(min(self._window, len(self._in_flight)) / 2, 1)
            self._from_before = {*self._in_flight}
        elif not outcome.transient:
            self._window = min(self._window + 1 / self._window, self._concurrency)
        self._in_flight.discard(request)
        self.not_before = max(self.not_before, resume_at)
