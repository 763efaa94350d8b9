"""What a rule can tell of an answer in a language that it does not read."""

import re

from crossjudge.adapters.words import is_english
from crossjudge.judges.item import Item, Ruling

_FIGURE = re.compile(r"\d{1,18}")


def other_figures(item: Item) -> Ruling | None:
    """Two dates or amounts share nearly all of their words, so matching those would accept either."""
    if item.gold.isascii() or item.rubric.unanswerable or is_english(item.question):
        return None
    gold, given = ({*map(int, _FIGURE.findall(text))} for text in (item.gold, item.answer))
    return Ruling(False, "Its figures are not the gold's.") if gold - given and given - gold else None
