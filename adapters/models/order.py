"""An order for one model call, and the interface that every layer of the client has."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from crossjudge.adapters.models.backend import LOCAL, YES_OR_NO, Backend, Reply, Request
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Entry
from crossjudge.manifests.schemas.events import Call, Purpose

# The purpose of a call that only tests the model. Its reply is never cached, batched or scored.
TRIAL = Purpose(stage=Stage.PREFLIGHT)


@dataclass(frozen=True)
class Order:
    """A request to a model, and what to do with its reply."""

    model: str
    request: Request
    purpose: Purpose
    # Returns the results to journal in the same write as the call that paid for them.
    keep: Callable[[Reply], Sequence[Entry]] = lambda _: ()
    # Tells whether a whole reply is worth caching.
    usable: Callable[[Reply], bool] = lambda _: True
    # What the ledger already holds about this question.
    stored: Sequence[Entry] = ()
    # The parameters that a system asked for and the meter left out of the request.
    dropped: Sequence[str] = ()
    # It is the model's first call, at which the provider's refusals may still change its parameters.
    is_first: bool = False

    @cached_property
    def batch_key(self) -> str:
        """Identifies the order in a batch. It is empty for an order that is never batched.

        The model's output limit is no part of the key, because it can be lowered during a run.
        """
        if self.purpose.stage not in (Stage.AUDIT, Stage.READ, Stage.JUDGE):
            return ""
        whole = json.dumps([self.model, self.purpose.stage, self.purpose.question, self.request.body])
        return hashlib.sha256(whole.encode()).hexdigest()[:32]


class Layer(Protocol):
    """One concern of the model client. A layer answers an order itself, or asks the layer inside it."""

    async def call(self, backend: Backend, order: Order) -> tuple[Reply, Call]:
        """Returns the reply, and the Call that the ledger has stored for it."""


def harmless_request(model: str, embedding: bool) -> Request:
    """Returns a short request that any working model answers."""
    if embedding:
        return Request({"input": ["ready"]}, "embedding", raw=True)
    # A local model may be a classifier, which can decide and cannot write.
    return Request.of("Reply with OK.", **{YES_OR_NO: True} if model.startswith(LOCAL) else {})
