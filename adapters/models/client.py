"""The one way to call a model: a stack of layers, each of which has one concern and one file.

Cached        cache.py     answers from the cache, and fills it
Checked       checks.py    lets through an answer or the prompt's own failure; all else is left pending
LimitFitted   limits.py    tries again with another output limit, where that limit was the trouble
Batched       batched.py   takes the reply from a batch, in a run that has batches
Staggered     stagger.py   sends first one of the prompts that share a start, for the provider's cache
Retrying      retries.py   tries again after a passing fault, or without a parameter that was refused
Paid          payment.py   reserves the money, sends the request to the backend, and stores the call
"""

from collections.abc import Mapping

from crossjudge.adapters.models.backend import Backend, Reply
from crossjudge.adapters.models.batch.batching import Batching
from crossjudge.adapters.models.batched import Batched
from crossjudge.adapters.models.cache import Cached, ResponseCache
from crossjudge.adapters.models.calls import build_call
from crossjudge.adapters.models.checks import Checked, ModelFaultError
from crossjudge.adapters.models.limits import LimitFitted
from crossjudge.adapters.models.order import Layer, Order, harmless_request
from crossjudge.adapters.models.payment import Paid
from crossjudge.adapters.models.retries import Retrying
from crossjudge.adapters.models.sent import SentParameters
from crossjudge.adapters.models.stagger import Staggered
from crossjudge.adapters.models.window import ContextWindow
from crossjudge.manifests.ledger import Ledger
from crossjudge.manifests.schemas.events import Call, Outcome

__all__ = ["ModelClient", "ModelFaultError", "Order", "harmless_request"]


class ModelClient:
    def __init__(
        self,
        backends: Mapping[str, Backend],
        ledger: Ledger,
        cache: bool = True,
        last_try: bool = False,
        afresh: bool = False,
        batches: Batching | None = None,
    ) -> None:
        """Stacks the layers. `Checked` explains `last_try`, and `Cached` explains `afresh`."""
        self.backends = backends
        self._ledger, self._batches = ledger, batches
        self._cache = ResponseCache() if cache else None
        windows = {name: ContextWindow(each.settings.context_window) for name, each in backends.items()}
        sent = SentParameters()

        paid = Paid(ledger, windows, sent, batches)
        retried = Retrying(paid)
        layer: Layer = Staggered(retried)
        if batches:
            layer = Batched(layer, batches, paid)
        layer = LimitFitted(layer, retried)
        layer = Checked(layer, ledger, batches, last_try)
        self._layers = Cached(layer, self._cache, ledger, windows, sent, batches, afresh)

    @property
    def in_rounds(self) -> bool:
        """Whether the run has batches, whose replies must be asked for in the round after they end."""
        return self._batches is not None

    async def call(self, order: Order) -> tuple[Reply, Call]:
        """Returns an answer, or a failure that is known to be the prompt's own, or raises PendingError."""
        return await self._layers.call(self.backends[order.model], order)

    async def count_as_cached(self, order: Order) -> None:
        """Records the tokens of a request that a system answered from its own cache."""
        spared = Reply(outcome=Outcome.OK)
        call = build_call(self.backends[order.model], order.request, order.purpose, spared, cached=True)
        await self._ledger.store([call])

    async def close(self) -> None:
        for backend in self.backends.values():
            await backend.close()
        if self._batches:
            await self._batches.close()
        if self._cache:
            self._cache.close()
