"""Looking for a second reading of which column holds people's labels."""

from collections.abc import Sequence

from crossjudge.bench.grading.advice.adviser import Adviser
from crossjudge.bench.grading.advice.words import is_beside, suggests, words_of
from crossjudge.bench.grading.reading.cells import label_in
from crossjudge.bench.grading.reading.label_columns import LABEL, holds_labels
from crossjudge.bench.grading.reading.names import Column, Role, shown
from crossjudge.bench.grading.reading.table import ColumnTable

_PEOPLE = frozenset(("human", "manual", "people", "person", "expert"))
_FLAGS = frozenset(("checked", "reviewed", "verified", "agree", "agreed", "agreement"))


def doubt_label(table: ColumnTable, adviser: Adviser, people: Sequence[Column]) -> None:
    def labels(column: Column) -> list[object]:
        return [*map(label_in, table.texts(column))]

    def is_theirs(column: Column) -> bool:
        return not _PEOPLE.isdisjoint(words_of(column))

    taken = table.roles[LABEL]
    singles = set(people)
    found = [each for each in table.free() if each not in singles and holds_labels(table, each)]
    found = [each for each in found if is_theirs(each) or not (taken or people or is_beside(each))]
    if taken:
        found = [column for column in (*taken[1:], *found) if labels(column) != labels(taken[0])]
    if found:
        candidates = sorted(
            [*taken[:1], *found],
            key=lambda each: (
                _FLAGS.isdisjoint(words_of(each)),
                is_theirs(each),
                suggests(each, Role.VERDICT),
            ),
            reverse=True,
        )
        names = " and ".join(f"`{shown(column)}`" for column in candidates[:3])
        cause = f"{names} may {'each ' if len(candidates) > 1 else ''}hold people's labels"
        adviser.doubt(LABEL, cause, candidates, candidates[:1])
