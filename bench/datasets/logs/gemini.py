"""Gemini CLI's recordings: a header, then messages, each of which a later line may rewrite or rewind."""

import re
from collections.abc import Iterator, Sequence

from crossjudge.bench.datasets.logs.conversation import (
    ABANDONED,
    BY_A_PROGRAM,
    NO_MESSAGE,
    OF_A_SUBAGENT,
    REPEATED,
    Conversation,
    LogMessage,
    name_in,
    object_in,
    objects_in,
)
from crossjudge.bench.datasets.logs.messages import read_message, read_typed
from crossjudge.bench.datasets.logs.survey import Survey
from crossjudge.bench.files.fields import Fields

NAME = "Gemini CLI's transcripts"
_ADDED = re.compile(r"<(session_context|hook_context)>.*?</\1>", re.DOTALL)


def recognises(line: Fields) -> bool:
    return "projectHash" in line.record and "sessionId" in line.record


def read(lines: Sequence[Fields], survey: Survey) -> Iterator[Conversation]:
    header, left_out = next(filter(recognises, lines)), survey.left_out
    messages: dict[str, Fields] = {}
    for line in lines:
        if (target := name_in(line, "$rewindTo")) in messages:
            for name in [*messages][[*messages].index(target) :]:
                left_out[ABANDONED] += 1
                del messages[name]
            continue
        listed = objects_in(line, "messages") or objects_in(object_in(line, "$set"), "messages")
        for message in [line] if line.has("type") else listed:
            name = name_in(message, "id") or message.place
            left_out[REPEATED] += name in messages
            messages[name] = message
        left_out[NO_MESSAGE] += not (listed or line.has("type") or line is header)
    if header.get("kind") == "subagent":
        left_out[OF_A_SUBAGENT] += len(messages)
        return
    turns = [turn for message in messages.values() for turn in _turns(message, survey.fixed)]
    name = survey.named_in(lines, "conversation") or name_in(header, "sessionId")
    user = survey.named_in(lines, "user")
    survey.fixed.note(header, ("sessionId", "messages", "kind"))
    yield Conversation(tuple(turns), name, user)


def _turns(message: Fields, survey: Survey) -> list[LogMessage]:
    if message.get("type") == "user":
        return read_typed(message, survey, lambda text: _ADDED.sub("", text))
    if message.get("type") == "gemini":
        calls = [
            {
                "type": "tool_use",
                "name": call.get("name"),
                "input": call.get("args"),
                "output": call.get("result"),
            }
            for call in objects_in(message, "toolCalls")
        ]
        survey.use("content", "toolCalls")
        without_calls = Fields(message.place, {**message.record, "toolCalls": None})
        return read_message(without_calls, survey, [message.get("content"), *calls])
    survey.left_out[BY_A_PROGRAM] += 1
    return []
