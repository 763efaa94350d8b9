"""An import of conversation logs."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from crossjudge.bench.reports.blocks import Block, Heading, Hint, Points, Text
from crossjudge.bench.reports.plan import plan_blocks
from crossjudge.bench.reports.words import marked_dollars
from crossjudge.manifests.schemas.imports import ImportedLogs, ModelWritten
from crossjudge.manifests.text import counted


def import_blocks(imported: ImportedLogs, out: Path) -> Iterator[Block]:
    yield Heading(
        f"{counted(imported.histories, 'history')}: {counted(imported.sessions, 'session')}, "
        f"{counted(imported.turns, 'turn')} and {counted(imported.questions, 'question')}"
    )
    read = (f"{counted(count, 'conversation')} from {name}" for name, count in imported.conversations.items())
    yield Text(f"Read {', '.join(read)}.")
    nothing = "No message was left out." if imported.unused_fields else "Nothing was left out."
    yield from _counts("Left out:", imported.left_out) or [Text(nothing)]
    if imported.unused_fields:
        yield Text(f"Fields not used: {', '.join(imported.unused_fields)}.")
    if undated := imported.undated_sessions:
        first = ", before the dated ones" * (undated < imported.sessions)
        yield Text(
            f"{counted(undated, 'session')} with no date: kept undated, in the order read{first}.", "caution"
        )
    if imported.model_written:
        yield from _written(imported.model_written)
    if imported.plan:
        yield from plan_blocks(imported.plan)
    if imported.sha256 is None:
        yield Hint("Nothing was written, and no call was made.")
    elif imported.questions:
        yield Hint(f"Written to {out}. Next: crossjudge run {shlex.quote(str(out))} --out DIR")
    else:
        how = "Import again with --questions FILE to join your own, or --writer MODEL to have some written."
        yield Text(f"Written to {out}. It has no questions, so it cannot be run yet. {how}", "caution")


def _written(written: ModelWritten) -> Iterator[Block]:
    yield Heading(f"{counted(sum(written.kept.values()), 'question')} model-written by {written.writer}")
    more = " A higher --count shows it more." * (written.windows < written.available_windows)
    yield Text(f"It was shown {written.windows:,} of {counted(written.available_windows, 'window')}.{more}")
    yield from (*_counts("Kept:", written.kept), *_counts("Dropped:", written.dropped))
    yield Text(f"Spent: {marked_dollars(written.spent, written.guessed)}.")
    yield Text("Their quality is not measured. Read some before you rely on a score.", "caution")


def _counts(title: str, counts: Mapping[str, int]) -> list[Block]:
    return [Text(title), Points([f"{what}: {count:,}" for what, count in counts.items()])] if counts else []
