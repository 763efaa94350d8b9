"""A run's questions: a few lines for each, or one of them whole."""

from collections import Counter
from collections.abc import Iterator, Sequence

from crossjudge.bench.reports.blocks import Block, Heading, Section, Text, Verbatim
from crossjudge.bench.reports.words import CAUSES
from crossjudge.bench.results.questions import QuestionRow, Questions
from crossjudge.manifests.schemas.records import session_of
from crossjudge.manifests.schemas.results import Cause
from crossjudge.manifests.text import counted

_WIDTH = 96


def list_blocks(found: Questions) -> Iterator[Block]:
    rows = found.questions
    yield Section("Questions", [block for row in rows for block in _in_brief(row, found.judges)])
    if rows and found.judges:
        yield Text(f"Verdicts are by {' / '.join(found.judges)}.", "quiet")
    causes = Counter(row.cause for row in rows)
    misses = ", ".join(f"{causes[cause]:,} {cause}" for cause in Cause if causes[cause])
    yield Text(f"{len(rows):,} of {counted(found.total, 'question')}{f': {misses}' if misses else ''}.")
    if rows and not any(row.transcript for row in rows):
        yield Text("This folder has no transcripts, so there is no text to show.", "quiet")


def question_blocks(found: Questions) -> Iterator[Block]:
    if not found.questions:
        yield Text("That question does not pass the filters.")
    for row in found.questions:
        yield Heading(f"{row.id} ({row.category}, {row.rubric} rubric)")
        if row.cause:
            yield Text(f"Cause: {row.cause}: {CAUSES[row.cause]}.")
        if row.failure:
            yield Text(f"Failure: {row.failure}")
        if row.fault:
            yield Text(f"The errata mark its gold answer as faulty: {row.fault}.", "caution")
        if not row.transcript:
            yield Text("This folder has no transcript of it, so there is no text to show.", "quiet")
        for title, lines in _parts(row, found.judges):
            yield Text(title, strong=True)
            yield from map(Verbatim, filter(None, lines))


def _in_brief(row: QuestionRow, judges: Sequence[str]) -> Iterator[Block]:
    verdicts = " / ".join(row.verdicts.get(judge, "pending") for judge in judges)
    marks = (row.category, verdicts, row.cause, row.fault and "faulty gold")
    yield Text("  ".join([row.id, *filter(None, marks)]), strong=bool(row.transcript))
    if text := row.transcript:
        parts = {"Question": text.question, "Gold": text.gold, "Answer": text.answer}
        yield from (Verbatim(f"{name:9} {_glimpse(part)}") for name, part in parts.items() if part)


def _parts(row: QuestionRow, judges: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    if text := row.transcript:
        for title, body in (("Question", text.question), ("Gold", text.gold), ("Answer", text.answer)):
            yield title, [body or "(none)"]
        if text.error:
            yield "Error", [text.error]
    for judge in judges:
        yield f"{judge}: {row.verdicts.get(judge, 'pending')}", text.replies.get(judge, ()) if text else ()
    for title, verdicts in (("Claimed by the file", row.claimed), ("Dropped judges", row.dropped)):
        if verdicts:
            yield title, [f"{judge}: {verdict}" for judge, verdict in verdicts.items()]
    if evidence := [*(text.evidence if text else ()), *_ranks(row)]:
        yield "Evidence", evidence
    if text and text.context:
        yield "Context", [f"{n}. {hit}" for n, hit in enumerate(text.context, 1)]


def _ranks(row: QuestionRow) -> list[str]:
    if not (row.retrieval and row.evidence):
        return []
    hits, lines = row.retrieval.hits, []
    for source in row.evidence.turns or row.evidence.sessions:
        rank = next((n for n, hit in enumerate(hits, 1) if _holds(hit, source)), None)
        lines.append(f"{source}: {f'hit {rank}' if rank else 'not among the hits'}")
    return [*lines, f"The reader saw {len(row.retrieval.delivered):,} of {counted(len(hits), 'hit')}."]


def _holds(hit: tuple[str, ...], source: str) -> bool:
    """A hit may name the whole session of an evidence turn, or one turn of an evidence session."""
    return source in hit or session_of(source) in hit or source in map(session_of, hit)


def _glimpse(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
