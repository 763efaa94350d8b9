"""The layer that tries a call again: after a fault that may pass, or without a parameter that was refused."""

import asyncio
import random
import time
from collections import defaultdict
from dataclasses import dataclass, field

from crossjudge.adapters.models.backend import Backend, Reply
from crossjudge.adapters.models.order import Layer, Order
from crossjudge.manifests.schemas.events import Call, Outcome

# In seconds: the time over which providers measure a rate. Every wait for a rate limit is a share of it.
MINUTE = 60.0
# A provider that asks for a longer wait than this is out of service, as far as this run goes.
LONGEST_PAUSE = 300
# In minutes. The wait that a provider asks for comes on top, and the ledger sees to that.
_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 1 / 240, 1 / 3
# The minutes for which a model may refuse every request as over its rate. A quota is renewed within one.
_PATIENCE = 3


@dataclass
class Retrying:
    """Returns the first reply that another try would not mend, or the last one when the tries are used up."""

    inner: Layer
    # By model, the time of each refusal for its rate since it last answered.
    _throttled: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    async def call(self, backend: Backend, order: Order) -> tuple[Reply, Call]:
        retried, back_off, left_out = 0, _FIRST_BACK_OFF, set()
        while True:
            reply, call = await self.inner.call(backend, order)
            refused = reply.refused_parameter
            if refused and refused not in left_out and backend.adapt(refused, order.request, order.is_first):
                left_out.add(refused)
                continue
            if reply.outcome.answered:
                self._throttled.pop(order.model, None)
            if reply.outcome is Outcome.RATE_LIMITED:
                goes_on = self._waits_out(order.model, backend.settings.retries)
            else:
                goes_on, retried = reply.outcome.transient and retried < backend.settings.retries, retried + 1
            if not goes_on or reply.retry_after > LONGEST_PAUSE:
                return reply, call
            await asyncio.sleep(random.uniform(0, back_off * MINUTE))
            back_off = min(2 * back_off, _LONGEST_BACK_OFF)

    def _waits_out(self, model: str, retries: int) -> bool:
        """Notes a refusal for the rate. While the model answers anything, a request only awaits its turn."""
        times = self._throttled[model]
        times.append(time.monotonic())
        return bool(retries) and (len(times) <= retries or times[-1] - times[0] < _PATIENCE * MINUTE)
