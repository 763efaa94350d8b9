"""Logs with one message to a row or a line, each of which may name its conversation and its user."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from crossjudge.bench.datasets.logs.columns import CONVERSATIONS, USERS
from crossjudge.bench.datasets.logs.conversation import NO_MESSAGE, Conversation, LogMessage, in_time_order
from crossjudge.bench.datasets.logs.messages import has_role_and_text, is_message, read_message
from crossjudge.bench.datasets.logs.survey import Survey
from crossjudge.bench.files.fields import Fields


def read(rows: Sequence[Fields], survey: Survey) -> Iterator[Conversation]:
    found = []
    for row in rows:
        if is_message(row) or survey.is_named(row, "role") or has_role_and_text(row, survey):
            turns = read_message(row, survey)
            user = survey.label(row, "user", USERS, may_rival=any(turn.role == "user" for turn in turns))
            found.append((survey.label(row, "conversation", CONVERSATIONS), user, turns))
        else:
            survey.left_out[NO_MESSAGE] += 1
            survey.fixed.note(row)
    # An assistant's row may name no user, or the assistant itself. It goes with the rows before it.
    people = {user for _, user, turns in found if user and any(turn.role == "user" for turn in turns)}
    latest = {name: user for name, user, _ in reversed(found) if user in people}
    grouped: dict[tuple[str, str], list[LogMessage]] = defaultdict(list)
    for name, user, turns in found:
        if user in people:
            latest[name] = user
        grouped[name, latest.get(name, "")] += turns
    for (name, user), turns in grouped.items():
        yield Conversation(tuple(in_time_order(turns, lambda turn: turn.time)), name, user)
