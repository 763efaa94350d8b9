"""Telling a log's layout from its content, and reading its conversations."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from crossjudge.bench.datasets.logs import chatgpt, claude, messages, rows
from crossjudge.bench.datasets.logs.conversation import (
    CONVERSATION_IDS,
    Conversation,
    LeftOut,
    name_in,
    time_of,
    user_of,
)
from crossjudge.bench.files.fields import Fields
from crossjudge.bench.files.jsonstream import json_records
from crossjudge.bench.files.table import csv_rows, is_json, unfenced_chunks
from crossjudge.bench.files.text import TextFile
from crossjudge.manifests.text import brief

LAYOUTS = (chatgpt.LAYOUT, claude.LAYOUT, messages.LAYOUT)
# No string holds a line break and no comma stands between, so this is where two top-level lists meet.
_BETWEEN_LISTS = re.compile(r"\](?=[ \t]*[\r\n][\s\ufeff]*\[)")
_END = "the end of a list"

Read = Iterator[tuple[str, Conversation]]


def read_log(path: Path, text: Iterable[str], left_out: LeftOut) -> Read:
    """Each conversation, after the name of its layout."""
    chunks = unfenced_chunks(text)
    head = next(chunks, "")
    if not is_json(head):
        table = list(csv_rows(TextFile(path), "".join([head, *chunks]), rows.COLUMNS))
        yield from (("CSV", each) for each in rows.conversations(table, left_out))
        return
    yield from _of_records(json_records(path, _with_ends(chain([head], chunks))), left_out)


def _of_records(records: Iterable[tuple[str, object]], left_out: LeftOut) -> Read:
    loose: list[Fields] = []
    for place, value in chain(records, [("", _END)]):
        if value == _END:
            yield from ((messages.LAYOUT.name, each) for each in rows.conversations(loose, left_out))
            loose = []
            continue
        record = Fields(place, {"messages": value} if isinstance(value, list) else value)
        if layout := next((known for known in LAYOUTS if known.recognises(record)), None):
            yield layout.name, layout.read(record, left_out)
        elif isinstance(
            inner := record.get("conversations", "sessions", "threads", "chats"), list
        ) and not record.has("questions"):
            yield from _within(record, inner, left_out)
        elif messages.is_message(record):
            loose.append(record)
        else:
            cause = f"this is not a conversation or message; its fields are {brief(list(record.record), 100)}"
            raise record.fault(cause, "Give logs in a layout that docs/importing.md lists.")


def _within(record: Fields, items: list[object], left_out: LeftOut) -> Read:
    """The record is a user with their conversations or, where it lists messages, one conversation."""
    found = list(
        _of_records(((f"{record.place}, item {n}", row) for n, row in enumerate(items, 1)), left_out)
    )
    is_one = (
        len(found) == 1 and isinstance(items[0], dict) and messages.is_message(record.child("item", items[0]))
    )
    name = name_in(record, *CONVERSATION_IDS, "id")
    for layout, each in found:
        if is_one:
            yield (
                layout,
                replace(each, id=each.id or name, user=each.user or user_of(record), time=time_of(record)),
            )
        else:
            yield layout, replace(each, user=each.user or user_of(record))


def _with_ends(chunks: Iterable[str]) -> Iterator[str]:
    """`json_records` runs top-level lists together, and here each is a conversation of its own."""
    held = ""
    for chunk in chunks:
        text = _BETWEEN_LISTS.sub(f'] "{_END}"', held + chunk)
        cut = text.rindex("]") if text.rstrip().endswith("]") else len(text)
        held = text[cut:]
        yield text[:cut]
    yield held
