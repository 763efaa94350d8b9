"""Reading a verdict in the form that someone else's prompt asks for."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from crossjudge.adapters.models.traces import without_trace
from crossjudge.judges.verdicts import parse_verdict
from crossjudge.manifests.schemas.base import Verdict

_WORDS = {
    **dict.fromkeys(("yes", "correct", "true", "pass", "right"), Verdict.CORRECT),
    **dict.fromkeys(("no", "incorrect", "wrong", "false", "fail", "not attempted"), Verdict.INCORRECT),
}
_FIELD = r"(?:final |is )?(?:verdict|label|grade|result|judge?ment|decision|score|correct(?:ness)?|passed)"
_A_SCALE = re.compile(r"\b[01](?:\.0)? *(?:to|-|\u2013|and) *(?:[2-9]|10)|\bout of (?:[2-9]|10)|\bscale\b")
_A_LETTER = re.compile(r"^\W*([a-e])\W+(correct|incorrect|wrong|not.attempted)\b", re.MULTILINE)
_SHOUTED = re.compile(r"\b(CORRECT|INCORRECT|WRONG)\b")
# In the clause that it ends, any of these may turn it round.
_HEDGED = re.compile(
    r"(?i)(not|n['\u2019]t|\b(partial\w*|partly|mostly|almost|never|hardly))\b[^,.;:\n]*\W*$"
)


def read_reply(reply: str, prompt: str) -> Verdict | None:
    """JSON, a word, or a digit or letter whose meaning the `prompt` gives. Two readings are none."""
    text, meanings = without_trace(reply).strip(), _meanings(prompt.lower())
    if fields := {meanings.get(_plain(value)) for value in _verdict_fields(text)}:
        return fields.pop() if len(fields) == 1 else None
    if verdict := parse_verdict(text):
        return verdict
    last = re.sub(r"</\w+>|^[^<]*<\w+>", " ", text.rpartition("\n")[2])
    if not last.rstrip().endswith("?") and (word := re.sub(rf"^{_FIELD} ", "", _plain(last))) in meanings:
        return meanings[word]
    shouted = {_WORDS[word.lower()] for word in _SHOUTED.findall(text)}
    is_last = re.search(rf"{_SHOUTED.pattern}[^\w?]*$", text)
    return shouted.pop() if len(shouted) == 1 and is_last and not _HEDGED.search(text[-200:]) else None


def _meanings(prompt: str) -> dict[str, Verdict]:
    meanings = _WORDS | {letter: _WORDS[_plain(word)] for letter, word in _A_LETTER.findall(prompt)}
    # On a scale from 1 to 5, a 1 is the worst.
    if re.search(r"\b0\b", prompt) and re.search(r"\b1\b", prompt) and not _A_SCALE.search(prompt):
        meanings |= {"1": Verdict.CORRECT, "0": Verdict.INCORRECT}
    return meanings


def _plain(value: object) -> str:
    words = re.findall(r"-?\d+(?:\.\d+)?|[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(value)).lower())
    return " ".join(words).removesuffix(".0")


def _verdict_fields(text: str) -> Iterator[object]:
    """Of the JSON objects that stand anywhere in it."""
    for start in re.finditer(r'\{\s*"', text):
        with suppress(ValueError, RecursionError):
            found = json.JSONDecoder().raw_decode(text, start.start())[0]
            named = (value for key, value in found.items() if re.fullmatch(_FIELD, _plain(key)))
            yield from (value for value in named if not isinstance(value, dict))
