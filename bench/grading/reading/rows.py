"""Finding the rows of a file, wherever they are nested."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crossjudge.bench.grading.reading.cells import verdict_in
from crossjudge.bench.grading.reading.names import Column, Fit, Role, fit, may_hold_results
from crossjudge.manifests.errors import log

_DEEPEST = 12
_MOST_PARTS = 16
_ABOUT = ("metadata", "meta", "config", "info")
# Whether a field, by its name or by its value, shows that its object is about one question.
Marks = Callable[[str, object], bool]


@dataclass(frozen=True)
class Row:
    place: str
    cells: Mapping[Column, Any]
    # The file, and the keys that lead to the row's list or object.
    trail: tuple[str, ...]
    # Its own key, where rows are the values of an object.
    key: str = ""
    # The fields of the objects around it, such as a conversation's id or the judge's name.
    around: Mapping[Column, Any] = field(default_factory=dict)


def find_rows(records: Sequence[tuple[str, Any]], file: str, marks: Marks) -> list[Row]:
    """`records` are the file's top-level values, each with its place."""
    if len(records) == 1 and (turned := _by_columns(records[0][1], marks)):
        records = [(f"{records[0][0]}, row {number}", row) for number, row in enumerate(turned, 1)]
    for each in (marks, _has_any_id):
        found = [list(_rows(value, place, (file,), {}, each)) for place, value in records]
        if any(found):
            rows = [row for rows in found for row in rows]
            is_flat = all(len(row.trail) == 1 for row in rows) and all(len(rows) < 2 for rows in found)
            return list(_flat(records, found, file)) if is_flat else rows
    return []


def any_rows(records: Sequence[tuple[str, Any]], file: str) -> list[Row]:
    """Of a file in which nothing is known to name a question: a table, or results under their questions."""
    objects = [(place, value) for place, value in records if isinstance(value, dict)]
    if len(records) == len(objects) == 1 and len(document := objects[0][1]) > 1:
        if all(isinstance(value, str | bool) for value in document.values()):
            name = "verdict" if all(map(verdict_in, document.values())) else "answer"
            document = {key: {name: value} for key, value in document.items()}
        if all(isinstance(value, dict) for value in document.values()):
            objects = [(f"{file}, {key}", {"id": key, **value}) for key, value in document.items()]
    return [Row(place, flattened(value), (file,)) for place, value in objects]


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
        if isinstance(value, list) and _are_parts(key, value):
            value = _by_name(value)
        if isinstance(value, dict) and len(above) < _DEEPEST:
            cells |= flattened(value, (*above, key))
        else:
            cells[(*above, key)] = value
    return cells


def _are_parts(name: str, items: Sequence[object]) -> bool:
    return (
        0 < len(items) <= _MOST_PARTS
        and all(isinstance(each, dict) for each in items)
        and may_hold_results(name)
    )


def _by_name(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each under its judge's name where they differ in that, and else under its number."""
    for field_name in ("judge", "judge_model", "model", "name"):
        if len(names := {str(part.get(field_name)): part for part in parts}) == len(parts) > 1:
            return names
    return {str(number): part for number, part in enumerate(parts, 1)}


def _has_any_id(name: str, _value: object) -> bool:
    return max(fit((name,), Role.ID), fit((name,), Role.QUESTION)) > Fit.NONE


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
    return any(fit(column, role) for column in flattened(node) for role in (Role.ANSWER, Role.GOLD))


def _is_a_heading(node: Mapping[str, Any], marks: Marks) -> bool:
    """A run's settings may have a field named `query` beside the list of its results."""
    lists = [value for value in node.values() if _holds_rows(value, marks) and isinstance(value[0], dict)]
    return any(_has_a_result(rows[0]) for rows in lists) and not _has_a_result(node)


def _rows(
    node: Any, place: str, trail: tuple[str, ...], around: Mapping[Column, Any], marks: Marks, key: str = ""
) -> Iterator[Row]:
    if len(trail) > _DEEPEST:
        return
    if isinstance(node, list):
        for number, item in enumerate(node, 1):
            if isinstance(item, dict | list):
                yield from _rows(
                    item, f"{place}, row {number}", trail + ("",) * isinstance(item, list), around, marks
                )
    elif isinstance(node, dict) and _is_marked(node, marks) and not _is_a_heading(node, marks):
        yield Row(place, flattened(node), trail[:-1] if key else trail, key, around)
    elif isinstance(node, dict):
        about = {
            name: value
            for name, value in node.items()
            if not isinstance(value, dict) or name.lower() in _ABOUT
        }
        around = {**around, **{c: v for c, v in flattened(about).items() if not isinstance(v, list)}}
        for name, value in node.items():
            own = name if isinstance(value, dict) else ""
            if own.lower() in _ABOUT and _is_marked(value, marks) and not _has_a_result(value):
                continue
            yield from _rows(value, f"{place}, {name}", (*trail, name), around, marks, own)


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
        _has_any_id(k, v) or marks(k, v) for k, v in rows[0].items() if isinstance(v, str)
    )
    return rows if is_a_table else []
