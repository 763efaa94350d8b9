"""Cursor's transcripts: one message to a line, with the user's words amid the editor's context."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from crossjudge.bench.datasets.logs.conversation import (
    NO_MESSAGE,
    OF_A_SUBAGENT,
    Conversation,
    LogMessage,
    object_in,
)
from crossjudge.bench.datasets.logs.messages import read_message, read_typed
from crossjudge.bench.datasets.logs.survey import Survey
from crossjudge.bench.files.fields import Fields

NAME = "Cursor's transcripts"
_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
_CONTEXT = re.compile(r"\s*<\w+>.*</\w+>\s*", re.DOTALL)
_TIME = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-]\d\d?)(?::(\d\d))?)?\)</timestamp>")
# It stands where the model's thinking was.
_REDACTED = re.compile(r"\[REDACTED\]\s*\Z")


def recognises(line: Fields) -> bool:
    return line.record.keys() == {"role", "message"} and "<user_query>" in str(line.get("message"))


def read(lines: Sequence[Fields], survey: Survey) -> Iterator[Conversation]:
    turns: list[LogMessage] = []
    for line in lines:
        role, said = line.get("role"), object_in(line, "message").get("content") or line.get("message")
        message = Fields(line.place, {"role": role, "content": said})
        if role is None:
            survey.left_out[NO_MESSAGE] += 1
        elif survey.file.parent.name == "subagents":
            survey.left_out[OF_A_SUBAGENT] += 1
        elif role == "user":
            dated = Fields(line.place, {**message.record, "time": _time_in(str(said))})
            turns += read_typed(dated, survey.fixed, _typed_in)
        elif role == "assistant":
            turns += read_typed(message, survey.fixed, lambda text: _REDACTED.sub("", text))
        else:
            turns += read_message(message, survey.fixed)
    if survey.file.parent.name != "subagents":
        yield Conversation(tuple(turns))


def _typed_in(text: str) -> str:
    if query := _QUERY.search(text):
        return query[1]
    return "" if _CONTEXT.fullmatch(text) else text


def _time_in(text: str) -> str | None:
    if stamp := _TIME.search(text):
        zone = f"{int(stamp[2] or 0):+03}{stamp[3] or '00'}"
        with suppress(ValueError):
            return datetime.strptime(f"{stamp[1]} {zone}", "%b %d, %Y, %I:%M %p %z").isoformat()
    return None
