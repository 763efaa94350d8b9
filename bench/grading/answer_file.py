"""Opening an answer file, and recognising its format."""

import json
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from crossjudge.bench.files.columnar import columnar_records, columnar_sha256, is_columnar
from crossjudge.bench.files.fields import Fields
from crossjudge.bench.files.jsonstream import json_records
from crossjudge.bench.files.table import csv_rows, is_json
from crossjudge.bench.files.text import TextFile
from crossjudge.bench.grading import formats
from crossjudge.bench.grading.answers import AnswerFile, Source
from crossjudge.bench.grading.rows import ID, PREDICTION, QUESTION
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.text import brief

# Some harnesses keep every retrieved memory beside each answer, all in one JSON object.
MAX_CHARACTERS = 2**30
_COLUMNS = ((*ID, *QUESTION), ("answer", *PREDICTION))
_REMEDY = "docs/grading.md lists the formats; the plainest is CSV with question_id and answer."


def read_answers(path: str | Path, cutoff: str | None = None) -> AnswerFile:
    """Every row of the file, in its order. `cutoff` picks among the sets of answers of a mem0 file."""
    path = Path(path)
    source, sha256 = _parse(path)
    if not source.rows:
        raise BadInputError(path, "it holds no answer", _REMEDY)
    names = sorted((module.name for module in pkgutil.iter_modules(formats.__path__)), key="plain".__eq__)
    for name in names:
        read: Callable[[Source], AnswerFile | None] = import_module(f"{formats.__name__}.{name}").read
        if found := read(replace(source, cutoff=cutoff)):
            if cutoff and not found.cutoff:
                raise BadInputError("--cutoff", f"{path} holds one set of answers", "Leave it out.")
            return replace(found, sha256=sha256)
    fields = brief(list(source.rows[0].record), 100)
    raise BadInputError(
        path, f"this is no answer file that crossjudge knows; its fields are {fields}", _REMEDY
    )


def _parse(path: Path) -> tuple[Source, str]:
    if (path.is_file() or path.is_dir()) and is_columnar(path):
        return Source([Fields(*record) for record in columnar_records(path)]), columnar_sha256(path)
    file = TextFile(path)
    text = file.read(MAX_CHARACTERS, "Remove the retrieved memories from its rows.")
    if not is_json(text):
        return Source(list(csv_rows(file, text, _COLUMNS)), is_csv=True), file.sha256
    try:
        document = json.loads(text) if text.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        document = None  # JSON Lines, or damage whose place the streaming reader will name.
    records = json_records(path, [text]) if document is None else [(str(path), document)]
    return Source([Fields(*record) for record in records]), file.sha256
