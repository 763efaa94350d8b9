"""Making a round's requests fit the cap at once, where their worst case would spread them over many days.

The output limit is lowered, which the provider enforces. If that is not enough, a prompt is reserved by how
the model has counted others, and no longer at a token for every byte.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from crossjudge.adapters.models.backend import Backend, Request
from crossjudge.bench.engine.ledger.sizes import Sizes
from crossjudge.manifests.schemas.entries import Claim
from crossjudge.manifests.schemas.records import Tokens

# A lowered limit is at least this, and at least so many times the longest reply so far.
LOWEST_LIMIT, ROOM_TO_GROW = 128, 2
INPUT_MARGIN = 1.25
# Tokenizers differ most on digits and outside ASCII, so each byte of these is reserved as a token besides.
_COUNTED_ALIKE = re.compile(r"[\x00-/:-\x7f]+")
# The roomiest of these multiples of the least limit is taken that lets everything go.
_SCALES = (math.inf, 16, 8, 4, 2, 1)
# Some of the cap stays free for the plain calls that check a reply.
USABLE = 0.95


@dataclass(frozen=True)
class Queued:
    """A request that waits to go in a batch, with the claim of its worst case."""

    key: str
    claim: Claim
    request: Request
    backend: Backend
    sizes: Sizes
    # The tokens that its parameters set aside for reasoning, which the output limit has to exceed.
    reasoning_budget: int = 0

    def cost(self, scale: float, by_count: bool) -> float:
        """Returns the most that it costs with a limit of this scale, and its prompt by count or by bytes."""
        price = self.backend.price
        tokens = Tokens(
            input=self._input_by_count if by_count else self._input_by_bytes, output=self._limit(scale)
        )
        return price.most(tokens) * self.backend.settings.batch_rate if price else 0

    def fitted(self, scale: float, by_count: bool) -> "Queued":
        limit = self._limit(scale)
        claim = self.claim.model_copy(update={"dollars": self.cost(scale, by_count), "output_limit": limit})
        return replace(
            self, claim=claim, request=replace(self.request, body={**self.request.body, "max_tokens": limit})
        )

    def _limit(self, scale: float) -> int:
        if self.sizes.needs_the_full_limit(self.claim):
            return self.claim.output_limit
        least = max(ROOM_TO_GROW * self.sizes.longest[self.claim.model, self.claim.stage], LOWEST_LIMIT)
        return int(min(scale * least + self.reasoning_budget, self.claim.output_limit))

    @cached_property
    def _input_by_bytes(self) -> int:
        return self.request.most_input_tokens()

    @cached_property
    def _input_by_count(self) -> int:
        if (ratio := self.sizes.input_ratio.get(self.claim.model)) is None:
            return self._input_by_bytes
        odd = sum(len(_COUNTED_ALIKE.sub("", text).encode(errors="replace")) for text in self.request.texts())
        return min(math.ceil(INPUT_MARGIN * ratio * self.claim.tokens) + odd, self._input_by_bytes)


def fit_to(room: float, queues: Sequence[Sequence[Queued]]) -> list[Sequence[Queued]]:
    """Returns the queues with the safest claims that all fit the room, or else with the tightest."""
    if sum(each.claim.dollars or 0 for each in _every(queues)) <= room:
        return [*queues]
    for by_count, scale in product((False, True), _SCALES):
        if sum(each.cost(scale, by_count) for each in _every(queues)) <= USABLE * room:
            break
    return [[each.fitted(scale, by_count) for each in queue] for queue in queues]


def _every(queues: Iterable[Sequence[Queued]]) -> Iterator[Queued]:
    return (each for queue in queues for each in queue)
