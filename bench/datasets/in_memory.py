"""A dataset that a Python program holds, such as a list or a `datasets.Dataset`, read as a file would be."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from crossjudge.bench.files.scratch import scratch_file
from crossjudge.manifests.errors import BadInputError

# A path, or the records that such a file would hold.
DatasetSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
_REMEDY = 'Give a path, a `datasets.Dataset`, or a list of dicts, such as `frame.to_dict("records")`.'


def path_of(source: DatasetSource) -> Path:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if not isinstance(source, Iterable):
        raise BadInputError("the dataset", f"it is of type {type(source).__name__}", _REMEDY)
    return scratch_file(
        "dataset-in-memory.jsonl", _lines([source] if isinstance(source, Mapping) else source)
    )


def _lines(records: Iterable[object]) -> Iterator[str]:
    for number, record in enumerate(records, 1):
        place = f"the dataset, record {number}"
        if not isinstance(record, Mapping):
            raise BadInputError(place, f"it is of type {type(record).__name__}", _REMEDY)
        try:
            yield f"{json.dumps(record, default=_as_json)}\n"
        except (TypeError, ValueError) as error:
            raise BadInputError(place, str(error), "Use text, numbers, dates, lists and dicts.") from None


def _as_json(value: Any) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    # As numpy's arrays and numbers have.
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a value of type {type(value).__name__}")
