"""Reading one row of an answer file, under the many names that harnesses give its fields."""

import json
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crossjudge.adapters.models.traces import without_trace
from crossjudge.bench.files.fields import Fields, fold
from crossjudge.bench.grading.answers import UNNAMED_JUDGE, Answer
from crossjudge.judges.verdicts import verdict_named
from crossjudge.manifests.schemas.base import Verdict
from crossjudge.manifests.text import well_formed

ID = ("question_id", "query_id", "qid", "id")
QUESTION = ("question", "query")
HISTORY = ("history", "sample_id", "conversation_id", "conversation_idx")
CATEGORY = ("category", "question_type")
# A bare `answer` is the prediction in some harnesses and the gold in others.
PREDICTION = (
    "hypothesis",
    "prediction",
    "generated_answer",
    "predicted_answer",
    "model_answer",
    "response",
    "output",
)
GOLD = (
    "gold",
    "gold_answer",
    "gold_answers",
    "golden_answer",
    "ground_truth",
    "ground_truth_answer",
    "reference",
    "reference_answer",
    "expected_answer",
    "correct_answer",
)
_WORDS = {"pass": Verdict.CORRECT, "fail": Verdict.INCORRECT}


def answer_of(
    row: Fields,
    text: object,
    passes: Mapping[str, tuple[Verdict, ...]],
    *,
    gold: Sequence[str] = GOLD,
    history: str = "",
) -> Answer:
    golds = row.get(*gold)
    return Answer(
        place=row.place,
        text=without_trace(as_text(text)),
        id=as_text(row.get(*ID)),
        history=history or as_text(row.get(*HISTORY)),
        question=as_text(row.get(*QUESTION)),
        gold=" or ".join(map(as_text, golds)) if isinstance(golds, list) else as_text(golds),
        category=as_text(row.get(*CATEGORY)),
        passes=passes,
    )


def as_text(value: object) -> str:
    """Any JSON value as a judge would be shown it."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list):
        return ", ".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    return well_formed(str(value)).strip()


def verdict_in(value: object) -> Verdict | None:
    word = unicodedata.normalize("NFKC", as_text(value)).lower().removesuffix(".")
    return verdict_named(word) or _WORDS.get(word)


def passes_of(judge: object, value: object) -> dict[str, tuple[Verdict, ...]]:
    """`value` is one verdict, or a list or an object of them. One that cannot be read is `invalid`."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value, key=lambda key: (len(key), key))]
    values = value if isinstance(value, list) else [value] if as_text(value) else []
    return {as_text(judge) or UNNAMED_JUDGE: tuple(verdict_in(one) or Verdict.INVALID for one in values)}


def part(row: Fields, name: str) -> Fields:
    """An optional object within a row."""
    value = row.get(name)
    return Fields(row.place, value if isinstance(value, dict) else {})


def listed(document: Fields, name: str) -> list[Fields]:
    value = document.get(name)
    return _rows(document, name, value) if isinstance(value, list) else []


def grouped(document: Fields) -> list[tuple[str, Fields]]:
    """The rows of an object that holds lists of them, each with its list's key."""
    return [
        (str(key).strip(), row)
        for key, value in document.record.items()
        if isinstance(value, list) and any(isinstance(item, dict) for item in value)
        for row in _rows(document, key, value)
    ]


def by_conversation(document: Fields) -> list[tuple[str, Fields]]:
    """Those under a key that ends in a number, as LoCoMo's harnesses write them."""
    return [(key, row) for key, row in grouped(document) if key[-1:].isdigit()]


def prediction_in(rows: Iterable[Fields]) -> tuple[str, ...]:
    """Told by the whole file, so that a row with no prediction is never given its gold as one."""
    return PREDICTION if named(rows, *PREDICTION) else ("answer",)


def named(rows: Iterable[Fields], *names: str) -> bool:
    """Whether any row has one of these fields, even a null one."""
    return not {fold(key) for key in {key for row in rows for key in row.record}}.isdisjoint(map(fold, names))


def is_locomo(benchmark: object) -> bool:
    return "locomo" in as_text(benchmark).lower()


def _rows(document: Fields, name: str, items: Sequence[Any]) -> list[Fields]:
    return [document.child(f"{name}, row {n}", item) for n, item in enumerate(items, 1) if item is not None]
