"""How a result shows itself to a Python programmer: as its summary, and not as all of its fields."""

from collections.abc import Callable
from typing import ClassVar


class Summarised:
    """`crossjudge.bench`, which has the words for every result, sets `summarise` as it is imported."""

    __slots__ = ()
    # Takes the result, and whether HTML is wanted.
    summarise: ClassVar[Callable[[object, bool], str] | None] = None

    def __repr__(self) -> str:
        return Summarised.summarise(self, False) if Summarised.summarise else super().__repr__()

    __str__ = __repr__

    def _repr_html_(self) -> str | None:
        return Summarised.summarise(self, True) if Summarised.summarise else None
