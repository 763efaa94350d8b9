"""The data of a report's question browser, small enough for one page."""

from pathlib import Path
from typing import Any

from crossjudge.bench.reports.words import causes_of
from crossjudge.bench.results.questions import QuestionRow, question_rows
from crossjudge.judges.choice import lettered
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.records import Transcript, session_of

# In characters. Hits that several questions share are stored once, so all of LoCoMo's fit many times over.
_ALL_CONTEXTS = 4_000_000
_ALL_OTHER_TEXT = 12_000_000
_LONGEST_TEXT = 4000


class _Lines(dict[str, int]):
    size = 0

    def __missing__(self, line: str) -> int:
        self.size += len(line)
        self[line] = len(self)
        return self[line]


def browser_data(folder: Path, manifest: Manifest) -> dict[str, Any]:
    share = _ALL_CONTEXTS // max(manifest.dataset.questions, 1)
    return _data(folder, manifest, None) or _data(folder, manifest, share) or {}


def _data(folder: Path, manifest: Manifest, share: int | None) -> dict[str, Any] | None:
    """With no `share` for each question's context they are all whole, or else the result is None."""
    judges, lines, questions = [judge.name for judge in manifest.judges], _Lines(), []
    longest = min(_ALL_OTHER_TEXT // max(manifest.dataset.questions * (len(judges) + 2), 1), _LONGEST_TEXT)
    # The page is made as soon as the files are written.
    for row in question_rows(folder, manifest, checked=False):
        question = {
            "id": row.id,
            "category": row.category,
            "pending": row.pending,
            "cause": row.cause,
            "missed": row.missed,
            "disagreement": row.disagreement,
            "fault": row.fault,
            "verdicts": [row.verdicts.get(judge) and row.graded(judge) for judge in judges],
        }
        if row.transcript:
            question |= _texts(row.transcript, judges, lines, longest) | _context(row, lines, share)
        questions.append({key: value for key, value in question.items() if value not in (None, False)})
        if share is None and lines.size > _ALL_CONTEXTS:
            return None
    return {"judges": judges, "causes": causes_of(bool(judges)), "lines": list(lines), "questions": questions}


def _texts(said: Transcript, judges: list[str], lines: _Lines, longest: int) -> dict[str, Any]:
    fields = {"question": said.question, "gold": said.gold, "answer": said.answer, "error": said.error}
    return {
        **{name: _cut(text, longest) for name, text in fields.items() if text},
        "replies": [[_cut(reply, longest) for reply in said.replies.get(judge, ())] for judge in judges],
        "criteria": said.criteria
        and [f"{n}. {_cut(each, longest)}" for n, each in enumerate(said.criteria, 1)],
        "options": said.options
        and [lettered(at, _cut(each, longest)) for at, each in enumerate(said.options)],
        "evidence": [lines[_cut(turn, longest)] for turn in said.evidence],
    }


def _context(row: QuestionRow, lines: _Lines, share: int | None) -> dict[str, Any]:
    assert row.transcript is not None
    whole, shown = row.transcript.context, []
    for line in whole:
        if share is None or share > 0:
            shown.append(line if share is None else _cut(line, share))
            share = None if share is None else share - len(line)
    turns = set(row.evidence.turns if row.evidence else ())
    sessions = set(row.evidence.sessions if row.evidence else ())
    hits = row.retrieval.hits[: len(shown)] if row.retrieval else ()
    relevant = [
        rank
        for rank, sources in enumerate(hits)
        if (turns | sessions).intersection(sources if turns else map(session_of, sources))
    ]
    return {
        "context": [lines[line] for line in shown],
        "relevant": relevant,
        "omitted": tuple(shown) != whole,
    }


def _cut(text: str, limit: int) -> str:
    """The end is kept too, as that is where a verdict stands."""
    return text if len(text) <= limit else f"{text[: limit * 4 // 5]} [...] {text[len(text) - limit // 5 :]}"
