"""A run's questions: a few lines for each, or one of them whole."""

from collections import Counter
from collections.abc import Iterator, Sequence

from crossjudge.bench.reports.blocks import Block, Heading, Section, Text, Verbatim
from crossjudge.bench.reports.words import causes_of
from crossjudge.bench.results.questions import QuestionRow, Questions
from crossjudge.judges.choice import lettered
from crossjudge.judges.gradings import Seat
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
    if found.not_measured:
        why = "for want of sources or evidence; --cause unattributed lists them"
        yield Text(f"Not measured: {counted(found.not_measured, 'question')}, {why}.", "caution")
    if rows and not any(row.transcript for row in rows):
        yield Text("This folder has no transcripts, so there is no text to show.", "quiet")


def question_blocks(found: Questions) -> Iterator[Block]:
    if not found.questions:
        yield Text("That question does not pass the filters.")
    for row in found.questions:
        yield from whole_question(row, found.judges)


def whole_question(row: QuestionRow, judges: Sequence[str], where: str = "") -> Iterator[Block]:
    yield Heading(f"{row.id}{where} ({row.category}, {row.rubric} rubric)")
    if row.cause:
        yield Text(f"Cause: {row.cause}: {causes_of(bool(judges))[row.cause]}.")
    if row.failure:
        yield Text(f"Failure: {row.failure}")
    if row.fault:
        yield Text(f"The errata mark its gold answer as faulty: {row.fault}.", "caution")
    if not row.transcript:
        yield Text("This folder has no transcript of it, so there is no text to show.", "quiet")
    for title, lines in _parts(row, judges):
        yield Text(title, strong=True)
        yield from map(Verbatim, filter(None, lines))


def rank_text(row: QuestionRow) -> str:
    """Such as "evidence at hits 2, 14"; or nothing, where that was not measured."""
    if not row.evidence_ranks:
        return ""
    ranks = [str(rank) for rank in sorted(set(filter(None, row.evidence_ranks.values())))]
    if not ranks:
        return "evidence not among the hits"
    lacking = sum(rank is None for rank in row.evidence_ranks.values())
    rest = f" ({lacking:,} of its {len(row.evidence_ranks):,} pieces not among the hits)" * bool(lacking)
    return f"evidence at hit{'s' * (len(ranks) > 1)} {', '.join(ranks)}{rest}"


def glimpse(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."


def _in_brief(row: QuestionRow, judges: Sequence[str]) -> Iterator[Block]:
    verdicts = " / ".join(row.graded(judge) for judge in judges)
    search = "" if judges else "pending" if row.pending else rank_text(row)
    others = (f"{name}: {' / '.join(own.values())}" for name, own in (row.gradings or {}).items())
    marks = (row.category, verdicts, *others, row.cause, search, row.fault and "faulty gold")
    yield Text("  ".join([row.id, *filter(None, marks)]), strong=bool(row.transcript))
    if text := row.transcript:
        parts = {"Question": text.question, "Gold": text.gold, "Answer": text.answer}
        yield from (Verbatim(f"{name:9} {glimpse(part)}") for name, part in parts.items() if part)


def _parts(row: QuestionRow, judges: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    if text := row.transcript:
        answer = [("Answer", text.answer)] * bool(judges)
        for title, body in (("Question", text.question), ("Gold", text.gold), *answer):
            yield title, [body or "(none)"]
        if text.options:
            yield "Options", [*map(lettered, range(len(text.options)), text.options)]
        if text.criteria:
            yield "Criteria", [f"{n}. {each}" for n, each in enumerate(text.criteria, 1)]
        if text.error:
            yield "Error", [text.error]
    said = {judge: row.graded(judge) for judge in judges}
    said |= {str(Seat(j, name)): own[j] for name, own in (row.gradings or {}).items() for j in own}
    for seat, verdict in said.items():
        yield f"{seat}: {verdict}", text.replies.get(seat, ()) if text else ()
    others = {"Labels": row.labels, "Claimed by the file": row.claimed, "Dropped judges": row.dropped}
    for title, verdicts in others.items():
        if verdicts:
            yield title, [f"{judge}: {verdict}" for judge, verdict in verdicts.items()]
    if evidence := [*(text.evidence if text else ()), *_ranks(row)]:
        yield "Evidence", evidence
    if text and text.context:
        yield "Context", [f"{n}. {hit}" for n, hit in enumerate(text.context, 1)]


def _ranks(row: QuestionRow) -> list[str]:
    if not (row.retrieval and row.evidence):
        return []
    ranks, found = row.evidence_ranks or {}, row.retrieval
    lines = [f"{source}: {f'hit {rank}' if rank else 'not among the hits'}" for source, rank in ranks.items()]
    where = "The reader saw" if row.verdicts else "The context holds"
    return [*lines, f"{where} {len(found.delivered):,} of {counted(len(found.hits), 'hit')}."]
