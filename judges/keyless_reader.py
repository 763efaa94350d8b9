"""`builtin/extractive`: answers with the sentence of the evidence that best fits the question."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from itertools import chain

from crossjudge.judges.choice import lettered
from crossjudge.judges.rules import asks
from crossjudge.judges.rules.periods import periods
from crossjudge.judges.rules.quantities import in_figures, quantities
from crossjudge.judges.rules.words import plain

# Raised whenever it could give another answer, so that no run or comparison mixes the two unnoticed.
READER_VERSION = "2"
NO_ANSWER = "The history does not say."

_STAMP = re.compile(r"\[(?:(\d{4}-\d\d-\d\d)[^\]\n]{0,20}|undated, session \d+)\] ?")
_SPEAKER = re.compile(r"([^\W\d][\w.'-]{0,30}(?: [\w.'-]{1,30}){0,2}): ")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)\s+|(?<=[\u3002\uff01\uff1f\u0964])")
_NAME = re.compile(r"(?<=[a-z,] )[\"']?[A-Z][a-z]+")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNIT = (
    r"(?P<unit>day|weekend|week|month|year|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)"
)
_RELATIVE = re.compile(
    rf"\b(?:(?P<way>last|past|next|this)|(?P<count>\d{{1,3}}|few|couple(?: of)?)) {_UNIT}s?\b(?(count) ago)"
)
_DAY_WORDS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1, "today": 0}
_LONGEST_ANSWER = 60  # words
# The share of the question's weight that a sentence and its surroundings must hold to bear on it.
_BEARS = 0.3
# So many hits of under so many characters are kept as they were split.
_CACHED_HITS, _SHORT = 2048, 2000


@dataclass(frozen=True)
class _Sentence:
    text: str
    day: date | None
    speaker: frozenset[str]
    terms: frozenset[str]
    # The terms of its whole turn, and of the question that the turn replies to.
    around: frozenset[str]


def extract(question: str, context: Sequence[str]) -> str:
    hits = [_recent_sentences(hit) if len(hit) < _SHORT else _sentences(hit) for hit in context]
    sentences = [sentence for hit in hits for sentence in hit]
    asked = set(_terms(question))
    people = asked.intersection(chain.from_iterable({sentence.speaker for sentence in sentences}))
    topic = asked - people
    counts = Counter(term for sentence in sentences for term in sentence.terms & topic)
    weights = {term: math.log(2 + len(sentences) / (1 + counts[term])) for term in sorted(topic)}
    total = sum(weights.values())
    wording = plain(question)

    @cache
    def share_of(shared: frozenset[str]) -> float:
        return sum(weight for term, weight in weights.items() if term in shared) / total

    def share(found: frozenset[str]) -> float:
        return share_of(found & topic)

    def score(ranked: tuple[int, _Sentence]) -> float:
        rank, sentence = ranked
        fit = share(sentence.terms) + share(sentence.around) + 0.5 / (1 + rank / 2)
        fit += 0.3 * bool(people & sentence.speaker) + 0.03 * min(len(sentence.terms - asked), 8)
        return fit + 0.4 * _has_what_is_asked(wording, sentence.text) - sentence.text.endswith("?")

    ranked = ((rank, sentence) for rank, hit in enumerate(hits) for sentence in hit)
    bearing = [each for each in ranked if total and share(each[1].around) >= _BEARS]
    if not bearing:
        return NO_ANSWER
    _, best = max(bearing, key=score)
    if asks.WHEN.search(wording) and best.day and (when := _when(best.text, best.day)):
        return when
    return _span(best.text, topic)


def choose(options: Sequence[str], context: Sequence[str]) -> str:
    """The option with the largest share of its own words, those that not all have, in the context."""
    seen, each = set(_terms("\n".join(context))), [set(_terms(option)) for option in options]
    own = [words - set.intersection(*each) for words in each]
    shares = [len(words & seen) / max(len(words), 1) for words in own]
    return lettered(shares.index(max(shares)), "").strip() if any(shares) else NO_ANSWER


def _span(sentence: str, topic: set[str]) -> str:
    """The sentence or, of one that runs on, the stretch that holds most of the topic."""
    words = sentence.split()
    starts = range(0, len(words), _LONGEST_ANSWER // 2) if len(words) > _LONGEST_ANSWER else [0]
    spans = (" ".join(words[start : start + _LONGEST_ANSWER]) for start in starts)
    return max(spans, key=lambda span: len(topic.intersection(_terms(span))))


def _sentences(hit: str) -> Sequence[_Sentence]:
    sentences = []
    day: date | None = None
    speaker: frozenset[str] = frozenset()
    prompt: frozenset[str] = frozenset()
    for line in hit.splitlines():
        if stamp := _STAMP.match(line):
            line = line[stamp.end() :]
            with suppress(ValueError):
                day = date.fromisoformat(stamp[1]) if stamp[1] else None
        if named := _SPEAKER.match(line):
            line, speaker = line[named.end() :], frozenset(_terms(named[1]))
        parts = [(text, frozenset(_terms(text))) for text in _SENTENCE_END.split(line.strip()) if text]
        around = prompt.union(*(found for _, found in parts))
        sentences += [_Sentence(text, day, speaker, found, around) for text, found in parts if found]
        prompt = frozenset().union(*(found for text, found in parts if text.endswith("?")))
    return sentences


# A history's questions get many of the same hits.
_recent_sentences = lru_cache(_CACHED_HITS)(_sentences)


def _has_what_is_asked(question: str, sentence: str) -> bool:
    if asks.WHEN.search(question):
        text = in_figures(plain(sentence))
        return bool(_RELATIVE.search(text) or any(word in text for word in _DAY_WORDS) or periods(text)[0])
    if asks.NUMBER.search(question):
        return bool(quantities(in_figures(plain(sentence))))
    return bool(asks.NAME.search(question) and _NAME.search(sentence))


def _when(sentence: str, said: date) -> str | None:
    """The time that a sentence speaks of, counted from the day it was said. None to quote it instead."""
    text = in_figures(plain(sentence))
    if periods(text)[0]:
        return None
    with suppress(OverflowError, ValueError):
        for word, days in _DAY_WORDS.items():
            if word in text:
                return _spelled(said + timedelta(days))
        if relative := _RELATIVE.search(text):
            return _counted(relative, said)
    return _spelled(said)


def _counted(relative: re.Match[str], said: date) -> str | None:
    unit, count = relative["unit"], relative["count"] or "1"
    if not count.isdigit():
        return None
    steps = {"next": 1, "this": 0}.get(relative["way"], -int(count))
    if unit == "year":
        return str(said.year + steps)
    if unit == "month":
        year, month = divmod(said.year * 12 + said.month - 1 + steps, 12)
        return f"{date(year, month + 1, 1):%B %Y}"
    if unit == "day":
        return _spelled(said + timedelta(steps))
    if unit.startswith("week"):
        sunday = said + timedelta(6 - said.weekday() + 7 * steps)
        return f"{_spelled(sunday - timedelta(1 if unit == 'weekend' else 6))} to {_spelled(sunday)}"
    ahead = _WEEKDAYS.index(unit[:3]) - said.weekday()
    return _spelled(said + timedelta(-(-ahead % 7 or 7) if steps < 0 else ahead % 7 or 7 * steps))


def _spelled(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _terms(text: str) -> list[str]:
    from crossjudge.adapters.lexical import terms

    return terms(text)
