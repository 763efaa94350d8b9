"""The lanes: BM25 over turns and over whole sessions, and the cosine between embeddings."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crossjudge.adapters.recall.language.question import Question
from crossjudge.adapters.recall.store import Counts, Scores, Store, scaled
from crossjudge.adapters.vectors.index import VectorIndex

_SATURATION = 1.2
_TURN_LENGTH_PENALTY, _SESSION_LENGTH_PENALTY = 0.6, 0.75
_SHORT_TURN, _SHORTNESS_PENALTY = 15, 0.2


def turn_scores(store: Store, question: Question) -> Scores:
    columns = ((weight, store.counts(term)) for term, weight in question.weights.items())
    return _bm25(columns, store.length, _TURN_LENGTH_PENALTY)


def session_scores(store: Store, question: Question) -> Scores:
    """For each turn, how well its whole session matches."""
    session = store.session

    def by_session(turns: NDArray[np.intp], counts: Scores) -> Counts:
        totals = np.bincount(session[turns], counts).astype(np.float64)
        return (held := np.flatnonzero(totals)), totals[held]

    columns = ((weight, by_session(*store.counts(term))) for term, weight in question.weights.items())
    lengths = np.bincount(session, store.length).astype(np.float64)
    return _bm25(columns, lengths, _SESSION_LENGTH_PENALTY)[session]


def vector_scores(store: Store, question: Question, index: VectorIndex) -> Scores:
    """A turn of very few terms is marked down: "Thanks, Ada!" lies near every question about Ada."""
    substance = (store.length.clip(max=_SHORT_TURN) + 1) ** _SHORTNESS_PENALTY
    scores: Scores = index.scores(question.text).clip(min=0) * substance
    return scores


def _bm25(columns: Iterable[tuple[float, Counts]], lengths: Scores, penalty: float) -> Scores:
    # bm25s cannot add to an index, nor weigh a query's terms.
    scores, mean = np.zeros(len(lengths)), max(lengths.mean(), 1)
    for weight, (at, counts) in columns:
        rarity = np.log1p((len(lengths) - len(at) + 0.5) / (len(at) + 0.5))
        damping = _SATURATION * (1 - penalty + penalty * lengths[at] / mean)
        scores[at] += weight * rarity * counts / (counts + damping)
    return scaled(scores)
