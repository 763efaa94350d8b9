"""Finding the rows of a file, wherever they are nested."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crossjudge.bench.grading.reading.names import Column, Fit, Role, fit

_DEEPEST = 12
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
            # In a flat table, a row that lacks its question is still a row.
            is_flat = all(len(row.trail) == 1 for rows in found for row in rows)
            flat = (
                Row(place, flattened(value), (file,)) for place, value in records if isinstance(value, dict)
            )
            return (
                list(flat)
                if is_flat and all(len(rows) < 2 for rows in found)
                else [row for rows in found for row in rows]
            )
    return []


def flattened(node: Mapping[str, Any], above: Column = ()) -> dict[Column, Any]:
    cells: dict[Column, Any] = {}
    for key, value in node.items():
        if isinstance(value, dict) and len(above) < _DEEPEST:
            cells |= flattened(value, (*above, key))
        else:
            cells[(*above, key)] = value
    return cells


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
    elif isinstance(node, dict) and _is_marked(node, marks):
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
            yield from _rows(value, f"{place}, {name}", (*trail, name), around, marks, own)


def _by_columns(document: object, marks: Marks) -> list[dict[str, Any]]:
    """A table that is stored a column at a time, as pandas writes it."""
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
