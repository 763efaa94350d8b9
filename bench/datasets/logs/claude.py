"""Claude's export, in which a conversation lists its messages, and may link them into a tree."""

from collections.abc import Iterator

from crossjudge.bench.datasets.logs import content
from crossjudge.bench.datasets.logs.columns import USERS, present
from crossjudge.bench.datasets.logs.conversation import (
    ABANDONED,
    Conversation,
    LogMessage,
    current_branch,
    name_in,
)
from crossjudge.bench.datasets.logs.messages import read_message
from crossjudge.bench.datasets.logs.survey import Survey
from crossjudge.bench.files.fields import Fields

NAME = "Claude's export"


def recognises(record: Fields) -> bool:
    return bool(present(record, ("chat_messages",)))


def read(record: Fields, survey: Survey) -> Iterator[Conversation]:
    listed = enumerate(record.items("chat_messages", required=False), 1)
    messages = [record.child(f"message {number}", row) for number, row in listed]
    by_id = {name_in(message, "uuid"): message for message in messages}
    parents = {name: name_in(message, "parent_message_uuid") for name, message in by_id.items()}
    # Older exports have no links, and there every message is kept.
    if "" not in by_id and any(parent in by_id for parent in parents.values()):
        leaf = name_in(record, "current_leaf_message_uuid") or name_in(messages[-1], "uuid")
        branch = current_branch(record, parents, leaf)
        survey.left_out[ABANDONED] += len(messages) - len(branch)
        messages = [by_id[name] for name in branch]
    turns = [turn for message in messages for turn in _turns(message, survey.fixed)]
    name = survey.label(record, "conversation") or name_in(record, "uuid")
    user, time = survey.label(record, "user", USERS), survey.fixed.time(record)
    survey.fixed.note(record, ("uuid", "chat_messages", "current_leaf_message_uuid", "parent_message_uuid"))
    yield Conversation(tuple(turns), name, user, time)


def _turns(message: Fields, survey: Survey) -> list[LogMessage]:
    survey.use("attachments", "files", "content", "text")
    # One file may stand in both lists.
    listed = [each for name in ("attachments", "files") for each in message.items(name, required=False)]
    names = {name_in(message.child("file", each), "file_name") or n for n, each in enumerate(listed)}
    survey.left_out[content.FILES] += len(names)
    # `text` repeats the content, with its thinking and with notices in place of its tools.
    return read_message(message, survey, message.get("content") or message.text("text", default=""))
