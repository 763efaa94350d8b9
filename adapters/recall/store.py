"""One history's turns, with the columns that the stages compute on."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from crossjudge.adapters.lexical import best
from crossjudge.adapters.protocol import Session, Turn
from crossjudge.adapters.recall.language.dates import Period, periods
from crossjudge.adapters.recall.language.words import terms

# One for each turn of the store. Zero means "not a candidate".
Scores = NDArray[np.float64]
Mask = NDArray[np.bool_]
# The turns or sessions that hold a term, and how often each does.
Counts = tuple[NDArray[np.intp], Scores]
# Rules read no further into a turn than this: what follows is a pasted document, not talk.
TALK_CHARACTERS = 2000
_FIRST_SORTED = 1024


@dataclass(frozen=True)
class Entry:
    turn: Turn
    time: datetime
    mentions: tuple[Period, ...]

    @property
    def talk(self) -> str:
        return self.turn.text[:TALK_CHARACTERS]


def days(moment: datetime) -> float:
    return (moment - datetime.min).total_seconds() / 86400


def scaled(scores: Scores) -> Scores:
    """Scores as shares of the highest."""
    highest = scores.max(initial=0)
    return scores / highest if highest > 0 else scores


def ranked(scores: Scores, most: int | None = None) -> list[int]:
    """The candidates, best first. A tie goes to the later turn."""
    return [len(scores) - 1 - at for at in best(scores[::-1], len(scores) if most is None else most)]


def in_rank_order(scores: Scores) -> Iterator[int]:
    """As `ranked`, and sorted only as far as it is read."""
    read, most = 0, _FIRST_SORTED
    while more := ranked(scores, most)[read:]:
        yield from more
        read, most = most, most * 4


class Store:
    """It only grows, so a search between two additions rebuilds nothing. Blank turns are left out."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        # For each term, the turns that hold it and how often, in alternation.
        self._postings: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._turns_of: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("i"))
        self._session, self._length, self._asks = array("i"), array("i"), array("b")
        self._day = array("d")
        # A turn, and the first and last day of a period that it mentions, in threes.
        self._mentions = array("d")

    def __len__(self) -> int:
        return len(self.entries)

    def add(self, session: Session) -> None:
        number = self._session[-1] + 1 if self._session else 0
        for turn in session.turns:
            if not turn.text.strip():
                continue
            at, words = len(self), terms(turn.text)
            # The dates in a model's reply are mostly those of the world, not of anyone's life.
            mentions = periods(turn.text[:TALK_CHARACTERS], session.time) if turn.role != "assistant" else []
            self.entries.append(Entry(turn, session.time, tuple(mentions)))
            for term, count in Counter(words).items():
                self._postings[term].extend((at, count))
            self._turns_of[turn.speaker, turn.role].append(at)
            self._session.append(number)
            self._length.append(len(words))
            self._asks.append("?" in turn.text[-200:])
            self._day.append(days(session.time))
            for period in mentions:
                self._mentions.extend((at, days(period.start), days(period.end)))

    @property
    def session(self) -> NDArray[np.intc]:
        return np.array(self._session)

    @property
    def length(self) -> Scores:
        return np.array(self._length, dtype=np.float64)

    @property
    def asks(self) -> Mask:
        return np.array(self._asks, dtype=np.bool_)

    @property
    def speakers(self) -> list[tuple[str, str]]:
        """Each speaker, with their role."""
        return list(self._turns_of)

    def by_speaker(self, values: dict[tuple[str, str], float]) -> Scores:
        """Each turn's value, from its speaker's."""
        column = np.zeros(len(self))
        for speaker, value in values.items():
            column[np.array(self._turns_of[speaker])] = value
        return column

    def counts(self, term: str) -> Counts:
        postings = np.array(self._postings.get(term, ()), dtype=np.intp)
        return postings[::2], postings[1::2].astype(np.float64)

    def rarity(self, term: str) -> float:
        return float(np.log1p(len(self) / (1 + len(self._postings.get(term, ())) // 2)))

    def within(self, period: Period) -> Mask:
        """The turns that were said in a period, or that speak of a time in it."""
        start, end, day = days(period.start), days(period.end), np.array(self._day)
        inside: Mask = (start <= day) & (day < end)
        at, first, last = np.array(self._mentions).reshape(-1, 3).T
        # "Last year" overlaps any day of that year, and says nothing of it.
        near = (first < end) & (start < last) & (last - first <= max(31, end - start))
        inside[at[near].astype(int)] = True
        return inside
