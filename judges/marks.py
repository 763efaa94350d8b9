"""Partial credit: reading a criterion's mark and an order of events, and the marks that an order leaves."""

import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress

from crossjudge.adapters.models.traces import without_trace
from crossjudge.judges.rules.words import STOP_WORDS, plain, words
from crossjudge.judges.verdicts import parse_verdict
from crossjudge.manifests.schemas.base import Verdict

_MARKS = {
    **dict.fromkeys(("met", "fully met", "1", "1.0"), 1.0),
    **dict.fromkeys(("partly met", "partially met", "partly", "partial", "partially", "0.5"), 0.5),
    **dict.fromkeys(("not met", "unmet", "0", "0.0"), 0.0),
}
_LABEL = re.compile(r"^(?:final )?(?:mark|verdict|score|result|grade|order) ")
_LIST = re.compile(r"\d{1,3}(?:(?:\s*(?:,|-?>|\u2192)\s*|\s+)\d{1,3})*")
# How some benchmarks begin a criterion, which no answer repeats.
_PREAMBLE = re.compile(r"^(?:the )?(?:llm )?(?:response|answer) should \w+:?\s*", re.IGNORECASE)
_PIECES = re.compile(r"\n|(?<=[.;!?])\s+|,\s+(?:and\s+)?|\s(?=\d{1,2}\))")


def parse_mark(reply: str) -> float | None:
    """It must stand by itself on the last line. A plain verdict is all or nothing."""
    text = without_trace(reply).strip().removeprefix("```json").strip("`\n ")
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        text = str(json.loads(text)["score"])
    last = _last_line(text)
    if (
        not last.endswith("?")
        and (mark := _LABEL.sub("", " ".join(re.findall(r"\d\.\d+|[^\W_]+", last)))) in _MARKS
    ):
        return _MARKS[mark]
    if re.search(r"\bpartly|\bpartial|\b0\.5", text, re.IGNORECASE):
        return None
    return {Verdict.CORRECT: 1.0, Verdict.INCORRECT: 0.0, None: None}[parse_verdict(reply)]


def shuffled(criteria: Sequence[str], marks: Sequence[float]) -> list[int]:
    """Those that the answer gives, in an order that tells a judge nothing, and is never the right one."""
    given = [at for at, mark in enumerate(marks) if mark]
    drawn = sorted(given, key=lambda at: zlib.crc32(criteria[at].encode()))
    return drawn[::-1] if drawn == given else drawn


def parse_order(reply: str, shown: Sequence[int]) -> tuple[int, ...] | None:
    """The criteria, of those `shown` with the numbers from 1, in the order that the last line gives."""
    listed = _LIST.fullmatch(re.sub(r"^[^\d]{0,20}|[\s*.\])`]*$", "", _last_line(without_trace(reply))))
    numbers = [*map(int, re.findall(r"\d+", listed[0]))] if listed else []
    if not numbers or len({*numbers}) < len(numbers) or not all(1 <= n <= len(shown) for n in numbers):
        return None
    return tuple(shown[number - 1] for number in numbers)


def order_by_words(answer: str, criteria: Sequence[str], shown: Sequence[int]) -> tuple[int, ...]:
    """For a judge that cannot write: each event stands at the first clause that shares most words with it."""
    clauses = [{*words(plain(clause))} - STOP_WORDS for clause in _PIECES.split(answer)]

    def place(at: int) -> int:
        own = {*words(plain(bare(criteria[at])))}
        return max(range(len(clauses)), key=lambda clause: len(own & clauses[clause]))

    # Events that share a clause are in no order, and get no credit for one.
    return tuple(sorted(shown, key=lambda at: (place(at), -at)))


def in_order(marks: Sequence[float], order: Sequence[int]) -> tuple[float, ...]:
    """The marks of the heaviest run of events, gaps allowed, that the answer has in their right order."""
    runs: list[tuple[int, ...]] = [()]

    def weight(run: tuple[int, ...]) -> float:
        return sum(marks[at] for at in run)

    for event in order:
        runs.append((*max((run for run in runs if not run or run[-1] < event), key=weight), event))
    kept = max(runs, key=weight)
    return tuple(mark if at in kept else 0.0 for at, mark in enumerate(marks))


def bare(criterion: str) -> str:
    return _PREAMBLE.sub("", criterion)


def _last_line(text: str) -> str:
    return next(
        (line for line in reversed(text.lower().splitlines()) if re.search(r"[^\W_]", line)), ""
    ).strip()
