"""Cutting a session into the parts that a service with a limit on one call will take."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf

from crossjudge.adapters.passages import spoken
from crossjudge.adapters.protocol import Turn


def cut_into_parts(turns: Sequence[Turn], max_turns: int | None, max_words: int | None) -> list[list[Turn]]:
    """Fills each part up to the first limit. Words are counted by white space, with the speakers' names."""
    parts: list[list[Turn]] = []
    room = 0.0
    for turn in (piece for whole in turns for piece in _pieces(whole, max_words)):
        words = len(spoken(turn).split())
        if not parts or len(parts[-1]) == max_turns or words > room:
            parts.append([])
            room = max_words or inf
        parts[-1].append(turn)
        room -= words
    return parts


def _pieces(turn: Turn, max_words: int | None) -> Iterator[Turn]:
    """Yields the turn whole, unless it alone has more words than a part may."""
    if max_words is None or len(spoken(turn).split()) <= max_words:
        yield turn
        return
    size = max(max_words - len(f"{turn.speaker}:".split()), 1)
    for piece in re.finditer(rf"\S+(?:\s+\S+){{0,{size - 1}}}", turn.text):
        yield replace(turn, text=piece.group())
