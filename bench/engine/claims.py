"""Holding a hit's text to the evidence that it cites.

A quotation can be confirmed, and a hit that cannot hold the evidence refuted. A paraphrase is only claimed.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import cache

from crossjudge.adapters.protocol import Hit, Session, Turn
from crossjudge.adapters.words import split_words
from crossjudge.manifests.schemas.records import Evidence, is_turn, session_of

_WORD = re.compile(r"[^\W_]+")
# Text is compared by runs of this many words.
_RUN = 4
# With fewer characters than this for each source, a hit cannot say something of them all.
_A_WORD = 5


class Support(IntEnum):
    REFUTED = 0
    CLAIMED = 1
    CONFIRMED = 2


class Claims:
    """Of the hits on one history."""

    def __init__(self, sessions: Sequence[Session], turns: Mapping[str, Turn]) -> None:
        self._sessions, self._turns = {session.id: session for session in sessions}, turns
        self._runs_of = cache(self._runs_of_source)

    def support(self, hits: Sequence[Hit], delivered: int, evidence: Evidence) -> dict[str, Support]:
        """For each piece of evidence that is cited: its best in the `delivered` hits, or else its first."""
        found: dict[str, Support] = {}
        wanted = {*evidence.turns, *evidence.sessions}
        near = wanted.union(
            turn.id for each in wanted & self._sessions.keys() for turn in self._sessions[each].turns
        )
        for rank, hit in ((rank, hit) for rank, hit in enumerate(hits) if not near.isdisjoint(hit.sources)):
            for source in wanted.intersection([*hit.sources, *map(session_of, hit.sources)]):
                if source not in found or (rank < delivered and found[source] < Support.CONFIRMED):
                    found[source] = max(found.get(source, Support.REFUTED), self._of(hit, source))
        return found

    def _of(self, hit: Hit, source: str) -> Support:
        cited = [each for each in hit.sources if source in (each, session_of(each))]
        if not _WORD.search(hit.text):
            return Support.REFUTED
        if any(
            (text := self._turns[each].text.strip()) and text in hit.text
            for each in cited
            if each in self._turns
        ):
            return Support.CONFIRMED
        said, theirs = _runs(hit.text), self._runs_of(source)
        # Most of the source, or a passage of it that is much of the hit.
        if (shared := len(said & theirs)) and (
            shared >= 0.8 * len(theirs) or shared >= max(len(said) / 2, _RUN)
        ):
            return Support.CONFIRMED
        # A fact that was drawn from one session may well cite all of its turns.
        spans_sessions = len({*map(session_of, hit.sources)}) > 1
        if (
            spans_sessions
            and len(hit.text) < _A_WORD * len(hit.sources)
            and len(_long_words(said) & _long_words(theirs)) < 2
        ):
            return Support.REFUTED
        others = (each for each in hit.sources if each not in cited and is_turn(each))
        quoted = set[tuple[str, ...]]().union(*(said & self._runs_of(each) for each in others))
        quotes_only_others = len(quoted - theirs) >= max(len(said) / 2, 1) and shared < len(theirs) / 2
        return Support.REFUTED if quotes_only_others else Support.CLAIMED

    def _runs_of_source(self, source: str) -> frozenset[tuple[str, ...]]:
        session = self._sessions.get(source)
        turns = session.turns if session else [self._turns[source]] if source in self._turns else ()
        return frozenset[tuple[str, ...]]().union(*(_runs(turn.text) for turn in turns))


def _runs(text: str) -> frozenset[tuple[str, ...]]:
    words = split_words(text.casefold(), _WORD.findall)
    return frozenset(tuple(words[at : at + _RUN]) for at in range(max(len(words) - _RUN + 1, bool(words))))


def _long_words(runs: Iterable[tuple[str, ...]]) -> set[str]:
    return {word for run in runs for word in run if len(word) > 3}
