"""What a turn's own words do not say: the turns around it, its time and its speaker."""

import numpy as np

from crossjudge.adapters.recall.language.question import Question
from crossjudge.adapters.recall.store import Scores, Store

# The share of a turn's score that goes to the turn this many places after it.
_SHARES = {-1: 0.2, 1: 0.2, 2: 0.2}
# A reply seldom repeats the words of the question that it answers.
_REPLY_SHARE = 0.4
_SESSION_WEIGHT = 0.5
_PERIOD_WEIGHT, _PERIOD_GAIN = 0.8, 0.3
# A period counts in full when it holds at most this share of the history.
_NARROW = 1 / 20
_RECENCY_GAIN = 0.15
_SPEAKER_GAIN = 0.6


def neighbours(store: Store, scores: Scores, session_scores: Scores) -> Scores:
    session, asks = store.session, store.asks
    spread = scores + _SESSION_WEIGHT * session_scores
    for step, share in _SHARES.items():
        giver, taker = (slice(max(0, -way), min(0, -way) or None) for way in (step, -step))
        given = scores[giver] * (share + _REPLY_SHARE * asks[giver] if step == 1 else share)
        spread[taker] += given * (session[giver] == session[taker])
    return spread


def time(store: Store, question: Question, scores: Scores) -> Scores:
    """A period in the question counts like one more word of it: the more, the fewer turns that it holds."""
    if question.period and (inside := store.within(question.period)).any():
        match = inside * min(1.0, np.log(inside.mean()) / np.log(_NARROW))
        scores = (scores + _PERIOD_WEIGHT * match) * (1 + _PERIOD_GAIN * match)
    if question.wants_latest:
        session = store.session
        scores = scores * (1 + _RECENCY_GAIN * session / max(session[-1], 1))
    return scores


def speakers(store: Store, question: Question, scores: Scores) -> Scores:
    """People mostly speak of themselves, so a question about someone favours what they said."""
    named = store.by_speaker(dict.fromkeys(question.about, 1.0))
    return scores * (1 + _SPEAKER_GAIN * named) if scores.any() else named
