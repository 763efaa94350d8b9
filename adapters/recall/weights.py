"""The weights of each revision. A released one never changes, as its unfinished runs go on under it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    """Where a part has a weight of 0, the revision lacks it."""

    # The share of a term's score that is earned in the turn's opening alone.
    opening: float
    # Two successive terms of the question: side by side in a turn, and within a few terms of each other.
    adjacent: float
    near: float
    # Whether the searches are fused by their ranks, or by their scores.
    by_rank: bool
    reranker: float
    # The share of a turn's score that goes to the turn this many places after it, and more after a question.
    shares: Mapping[int, float]
    reply: float
    # The question's terms wherever they stand in the exchange, and those that a reply leaves unsaid.
    exchange: float
    unsaid: float
    # The whole session's match, and that of its best turn.
    session: float
    session_best: float
    period: float
    recency: float
    speaker: float
    feedback: float
    first_person: float
    # What a turn loses when it asks, and tells nothing of its speaker.
    asking: float
    # The powers by which a turn is marked down: a very short one, a long one, and further a model's long one.
    substance: float
    length: float
    model_length: float
    model_trust: float


REVISIONS = {
    1: Weights(
        opening=0,
        adjacent=0,
        near=0,
        by_rank=True,
        reranker=2,
        shares={-1: 0.2, 1: 0.2, 2: 0.2},
        reply=0.4,
        exchange=0,
        unsaid=0,
        session=0.5,
        session_best=0,
        period=0.8,
        recency=0.15,
        speaker=0.6,
        feedback=0,
        first_person=0,
        asking=0,
        substance=0,
        length=0,
        model_length=0,
        model_trust=0.65,
    ),
    2: Weights(
        opening=0.75,
        adjacent=0.6,
        near=0.6,
        by_rank=False,
        reranker=3,
        shares={-1: 0.3, 2: 0.15},
        reply=0,
        exchange=0.8,
        unsaid=0.7,
        session=0.1,
        session_best=0.8,
        period=1.5,
        recency=0.6,
        speaker=0.75,
        feedback=0.17,
        first_person=0.13,
        asking=0.3,
        substance=0.2,
        length=0.07,
        model_length=0.1,
        model_trust=0.95,
    ),
}
LATEST = max(REVISIONS)
