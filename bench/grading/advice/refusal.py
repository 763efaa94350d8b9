"""The refusal of a file whose columns are in doubt, with the likeliest reading of them."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from crossjudge.bench.grading.reading.names import Column, shown
from crossjudge.bench.grading.reading.table import NO_COLUMN, ColumnTable
from crossjudge.manifests.errors import BadInputError, UnnamedColumnsError
from crossjudge.manifests.secrets import scrub_keys
from crossjudge.manifests.text import brief

_CANDIDATES, _SAMPLES, _SAMPLE_LENGTH = 6, 3, 40


class Doubt(NamedTuple):
    role: str
    cause: str
    candidates: Sequence[Column]
    likeliest: Sequence[Column]


def refusal(
    table: ColumnTable,
    doubts: Sequence[Doubt],
    given: Mapping[str, Sequence[str]],
    fault: BadInputError | None,
) -> BadInputError:
    """`fault` is why the likeliest reading would be refused in its turn, and so is not advised."""
    cause = "; ".join(doubt.cause for doubt in doubts)
    candidates = "".join(f"\n  {line}" for doubt in doubts for line in _candidates(table, doubt))
    remedy = f"--column ROLE=NAME settles that.{candidates}\n"
    if fault:
        return BadInputError(table.place, cause, f"{remedy}The likeliest reading is refused too. {fault}")
    return advising(table.place, cause, remedy, {**given, **advised(doubts)})


def advised(doubts: Sequence[Doubt]) -> dict[str, list[str]]:
    return {doubt.role: [*map(shown, doubt.likeliest)] or [NO_COLUMN] for doubt in doubts}


def advising(place: object, cause: str, remedy: str, columns: Mapping[str, Sequence[str]]) -> BadInputError:
    error = UnnamedColumnsError(place, cause, remedy)
    error.columns = {str(role): [*names] for role, names in columns.items()}
    error.args = (str(place), cause, f"{remedy}The likeliest reading is {shlex.join(error.flags)}")
    return error


def _candidates(table: ColumnTable, doubt: Doubt) -> Iterator[str]:
    for column in [*dict.fromkeys([*doubt.likeliest, *doubt.candidates])][:_CANDIDATES]:
        texts = [*dict.fromkeys(filter(None, table.texts(column)))][:_SAMPLES]
        samples = ", ".join(brief(scrub_keys(text[:1000]), _SAMPLE_LENGTH) for text in texts)
        yield f"{doubt.role} in {shown(column)}? {samples or 'blank'}"
