"""A run's questions: a line for each, or one of them whole."""

from collections import Counter
from textwrap import indent

from crossjudge.bench.cli.terminal import say
from crossjudge.bench.reports.words import CAUSES
from crossjudge.bench.results.questions import QuestionRow, Questions
from crossjudge.manifests.schemas.records import session_of
from crossjudge.manifests.schemas.results import Cause
from crossjudge.manifests.text import counted

_WIDTH = 96


def show_list(found: Questions) -> None:
    rows = found.questions
    for row in rows:
        verdicts = " / ".join(row.verdicts.get(judge, "pending") for judge in found.judges)
        marks = (row.category, verdicts, row.cause, row.fault and "faulty gold")
        say("  ".join([row.id, *filter(None, marks)]), "bold" if row.transcript else "")
        if text := row.transcript:
            parts = {"Question": text.question, "Gold": text.gold, "Answer": text.answer}
            say("".join(f"  {name:9} {_glimpse(part)}\n" for name, part in parts.items() if part))
    if rows and found.judges:
        say(f"Verdicts are by {' / '.join(found.judges)}.", "dim")
    causes = Counter(row.cause for row in rows)
    misses = ", ".join(f"{causes[cause]:,} {cause}" for cause in Cause if causes[cause])
    say(f"{len(rows):,} of {counted(found.total, 'question')}{f': {misses}' if misses else ''}.")
    if rows and not any(row.transcript for row in rows):
        say("This folder has no transcripts, so there is no text to show.", "dim")


def show_whole(found: Questions) -> None:
    if not found.questions:
        say("That question does not pass the filters.")
    for row in found.questions:
        say(f"{row.id} ({row.category}, {row.rubric} rubric)", "bold")
        if row.cause:
            say(f"Cause: {row.cause}: {CAUSES[row.cause]}.")
        if row.failure:
            say(f"Failure: {row.failure}")
        if row.fault:
            say(f"The errata mark its gold answer as faulty: {row.fault}.", "yellow")
        text = row.transcript
        if text:
            for title, body in (("Question", text.question), ("Gold", text.gold), ("Answer", text.answer)):
                _section(title, body or "(none)")
            _section("Error", text.error or "")
        for judge in found.judges:
            replies = text.replies.get(judge, ()) if text else ()
            say(f"\n{judge}: {row.verdicts.get(judge, 'pending')}", "bold")
            for reply in filter(None, replies):
                say(indent(reply, "  "))
        for title, verdicts in (("Claimed by the file", row.claimed), ("Dropped judges", row.dropped)):
            _section(title, "\n".join(f"{judge}: {verdict}" for judge, verdict in (verdicts or {}).items()))
        _section("Evidence", "\n".join([*(text.evidence if text else ()), *_ranks(row)]))
        if text:
            _section("Context", "\n".join(f"{n}. {hit}" for n, hit in enumerate(text.context, 1)))
        else:
            say("\nThis folder has no transcript of it, so there is no text to show.", "dim")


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


def _section(title: str, body: str) -> None:
    if body:
        say(f"\n{title}", "bold")
        say(indent(body, "  "))


def _glimpse(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."
