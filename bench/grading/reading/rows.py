"""Finding the rows of a file, wherever they are nested."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from crossjudge.bench.files.fields import fold
from crossjudge.bench.grading.reading.cells import verdict_in
from crossjudge.bench.grading.reading.names import BARE_ANSWER, Column, Role, name_of, rank
from crossjudge.manifests.errors import log

_DEEPEST = 16
_MOST_PARTS = 16
_ABOUT = ("metadata", "meta", "config", "info")
# Each item of a list with such a name is one trial.
TRIALS = ("trials", "repeats")
# Lists of objects whose fields are columns. Any other, such as what was retrieved, stays one cell.
_PARTS = re.compile("judg|verdict|vote|grade|eval|score|response|prediction|output|choices|content|runs")
# The file, and then the keys and the places in lists that lead to some rows.
Trail = tuple[str | int, ...]
# Whether a field, by its name or by its value, shows that its object is about one question.
Marks = Callable[[str, object], bool]


@dataclass(frozen=True)
class Row:
    place: str
    cells: Mapping[Column, Any]
    trail: Trail
    # Its own key, where rows are the values of an object.
    key: str = ""
    # The fields of the objects around it, such as a conversation's id or the judge's name.
    around: Mapping[Column, Any] = field(default_factory=dict)


def find_rows(records: Sequence[tuple[str, Any]], file: str, marks: Marks) -> list[Row]:
    """`records` are the file's top-level values, each with its place."""
    if len(records) == 1 and (turned := _by_columns(records[0][1], marks)):
        records = [(f"{records[0][0]}, row {number}", row) for number, row in enumerate(turned, 1)]
    for each in (marks, _is_an_id):
        found = [
            [*_rows(value, place, (file, number) if len(records) > 1 else (file,), {}, each)]
            for number, (place, value) in enumerate(records, 1)
        ]
        if rows := [row for rows in found for row in rows]:
            is_flat = all(len(row.trail) == 1 and not row.key for row in rows)
            return [*_flat(records, found, file)] if is_flat else rows
    return []


def any_rows(records: Sequence[tuple[str, Any]], file: str) -> list[Row]:
    """Of a file in which nothing is known to name a question: a table, or results under their questions."""
    objects = [(place, value) for place, value in records if isinstance(value, dict)]
    if len(records) == len(objects) == 1:
        document = objects[0][1]
        if len(document) > 1 and all(isinstance(value, str | bool) for value in document.values()):
            name = "verdict" if all(map(verdict_in, document.values())) else "answer"
            document = {key: {name: value} for key, value in document.items()}
        if len(document) > 1 and all(isinstance(value, dict) for value in document.values()):
            objects = [(f"{file}, {key}", {"id": key, **value}) for key, value in document.items()]
        elif lists := [value for value in document.values() if _are_objects(value)]:
            objects = [(f"{file}, row {n}", value) for n, value in enumerate(max(lists, key=len), 1)]
    return [Row(place, flattened(value), (file,)) for place, value in objects]


def trial_by_trial(row: Row) -> list[Row]:
    """A row that holds a list of trials stands for one row in each."""
    for column, value in row.cells.items():
        if fold(column[-1]) in TRIALS and _are_objects(value):
            shared = {name: each for name, each in row.cells.items() if name != column}
            own = ({("trial",): n} | flattened(trial) for n, trial in enumerate(value, 1))
            return [replace(row, cells=shared | cells) for cells in own]
    return [row]


def _flat(records: Sequence[tuple[str, Any]], found: Sequence[Sequence[Row]], file: str) -> Iterator[Row]:
    """A row that lacks its question is still a row, unless it has other fields, as a line of totals has."""
    columns = {column for rows in found for row in rows for column in row.cells}
    for (place, value), rows in zip(records, found, strict=True):
        if isinstance(value, dict):
            cells = flattened(value)
            if rows or 2 * len(cells.keys() & columns) > len(cells):
                yield Row(place, cells, (file,))
            else:
                log.warning("%s is about no one question, and is left out.", place)


def flattened(node: Mapping[str, Any], above: Column = ()) -> dict[Column, Any]:
    cells: dict[Column, Any] = {}
    for key, value in node.items():
        if _are_objects(value) and len(value) <= _MOST_PARTS and _PARTS.search(fold(key)):
            value = _by_name(value)
        if isinstance(value, dict) and len(above) < _DEEPEST:
            cells |= flattened(value, (*above, key))
        else:
            cells[(*above, key)] = value
    return cells


def _are_objects(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _by_name(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each under its judge's name where they differ in that, and else under its number."""
    for field_name in ("judge", "judge_model", "model", "name"):
        if len(names := {str(part.get(field_name)): part for part in parts}) == len(parts) > 1:
            return names
    return {str(number): part for number, part in enumerate(parts, 1)}


def _is_an_id(name: str, _value: object) -> bool:
    return rank((name,), Role.ID) is not None


def _is_marked(node: Mapping[str, Any], marks: Marks, depth: int = 0) -> bool:
    """By a field of its own, or of a part of it. Parts that are marked and alike are rows themselves."""
    if any(marks(key, value) for key, value in node.items() if not isinstance(value, dict | list)):
        return True
    parts = [part for part in node.values() if isinstance(part, dict) and depth < _DEEPEST]
    marked = [part for part in parts if _is_marked(part, marks, depth + 1)]
    if len(marked) > 1:
        return len(marked) <= 3 and not set(marked[0]) & set(marked[1])
    is_named = any(isinstance(value, dict) and marks(key, "") for key, value in node.items())
    return bool(marked or is_named) and not any(_holds_rows(value, marks) for value in node.values())


def _holds_rows(value: object, marks: Marks) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and _is_marked(item, marks) for item in value[:3]
    )


def _has_a_result(node: Mapping[str, Any]) -> bool:
    return any(
        name_of(column) == BARE_ANSWER or rank(column, role) is not None
        for column in flattened(node)
        for role in (Role.ANSWER, Role.GOLD)
    )


def _is_a_heading(node: Mapping[str, Any], marks: Marks) -> bool:
    """A run's settings may have a field named `query` beside the list of its results."""
    lists = [value for value in node.values() if _are_objects(value) and _holds_rows(value, marks)]
    return any(_has_a_result(rows[0]) for rows in lists) and not _has_a_result(node)


def _rows(
    node: Any, place: str, trail: Trail, around: Mapping[Column, Any], marks: Marks, key: str = ""
) -> Iterator[Row]:
    if len(trail) > _DEEPEST:
        return
    if isinstance(node, list):
        for number, item in enumerate(node, 1):
            own = {**around, ("trial",): number} if fold(trail[-1]) in TRIALS else around
            yield from _rows(item, f"{place}, row {number}", (*trail, number), own, marks)
    elif isinstance(node, dict) and _is_marked(node, marks) and not _is_a_heading(node, marks):
        yield Row(place, flattened(node), trail[:-1] or trail, key, around)
    elif isinstance(node, dict):
        about = {
            name: value
            for name, value in node.items()
            if not isinstance(value, dict) or name.lower() in _ABOUT
        }
        around = {**around, **{c: v for c, v in flattened(about).items() if not isinstance(v, list)}}
        for name, value in node.items():
            own_key = name if isinstance(value, dict) else ""
            if own_key.lower() in _ABOUT and _is_marked(value, marks) and not _has_a_result(value):
                continue
            yield from _rows(value, f"{place}, {name}", (*trail, name), around, marks, own_key)


def _by_columns(document: object, marks: Marks) -> list[dict[str, Any]]:
    """A table that is stored a column at a time, or as a header and lists, as pandas writes it."""
    match document:
        case {"columns": [str(), *_] as header, "data": [*data]} if all(
            isinstance(each, list) for each in data
        ):
            return [dict(zip(map(str, header), cells, strict=False)) for cells in data]
    if not isinstance(document, dict) or not all(isinstance(each, dict | list) for each in document.values()):
        return []
    columns = [[*each.values()] if isinstance(each, dict) else each for each in document.values()]
    is_indexed = all(isinstance(each, list) or all(map(str.isdigit, each)) for each in document.values())
    if not is_indexed or len({*map(len, columns)}) != 1:
        return []
    rows = [dict(zip(document, cells, strict=True)) for cells in zip(*columns, strict=True)]
    is_a_table = rows and any(
        _is_an_id(k, v) or marks(k, v) for k, v in rows[0].items() if isinstance(v, str)
    )
    return rows if is_a_table else []
