"""A cell's value as text, as a verdict or as a label."""

import json
import math
import re
import unicodedata

from crossjudge.judges.verdicts import parse_verdict, verdict_named
from crossjudge.manifests.schemas.base import Verdict
from crossjudge.manifests.schemas.labels import Label
from crossjudge.manifests.text import well_formed

_WORDS = {
    **dict.fromkeys(("pass", "passed", "right", "✅", "✓", "✔", "正确"), Verdict.CORRECT),
    **dict.fromkeys(("fail", "❌", "✗", "✘", "错误"), Verdict.INCORRECT),
    **dict.fromkeys(("error", "n/a", "nan", "none", "null"), Verdict.INVALID),
}
_UNSURE = ("unsure", "u", "?", "not sure", "unclear", "ambiguous")
_HALF = re.compile(r"(?:partial(?:ly)?|partly)(?:[ _-](?:correct|right|met))?|0[.,]50*", re.IGNORECASE)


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
    text = as_text(value)
    # A judge's reply, kept as it came.
    if text.startswith(("{", "```json")) and len(text) < 5000:
        return parse_verdict(text)
    word = (
        unicodedata.normalize("NFKC", text[:20])
        .lower()
        .strip("*\ufe0f")
        .removesuffix("e+00")
        .removesuffix(".")
    )
    word = word.rstrip("0").rstrip(".,") or "0" if word[1:2] in (".", ",") else word
    return verdict_named(word) or _WORDS.get(word) or (Verdict.INCORRECT if is_half(value) else None)


def is_half(value: object) -> bool:
    return bool(_HALF.fullmatch(as_text(value)[:30].strip("*. ")))


def label_in(value: object) -> Label | None:
    if as_text(value).casefold() in _UNSURE:
        return Label.UNSURE
    if is_half(value):
        return None
    return {Verdict.CORRECT: Label.RIGHT, Verdict.INCORRECT: Label.WRONG, None: None}.get(verdict_in(value))
