"""From the journal to a run folder's records and transcripts."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.bench.results.run import write_run
from crossjudge.judges.f1 import token_f1
from crossjudge.judges.rules import declines
from crossjudge.manifests.schemas.base import Stage, Verdict, figure
from crossjudge.manifests.schemas.entries import Answered, Entry, Found, Graded, question_subject
from crossjudge.manifests.schemas.events import EVENTS, Call
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.records import Listing, Record, Tokens, Transcript


def write_results(
    folder: Path, ledger: LocalLedger, questions: Iterable[Listing], judges: Sequence[str]
) -> Manifest:
    def rows() -> Iterator[tuple[Record, Transcript | None]]:
        for listing in questions:
            yield assemble(listing, ledger.entries(question_subject(listing.id)), judges)

    events = (entry for _, line in ledger.journal for entry in line if isinstance(entry, EVENTS))
    return write_run(folder, rows(), events)


def assemble(
    listing: Listing, entries: Sequence[Entry], judges: Sequence[str]
) -> tuple[Record, Transcript | None]:
    """The first result of each step stands, so that no later one could replace it."""
    found = next((entry for entry in entries if isinstance(entry, Found)), None)
    if found is None:
        return Record(**dict(listing), pending=True), None
    answered = next((entry for entry in entries if isinstance(entry, Answered)), None)
    graded = {judge: [e for e in entries if isinstance(e, Graded) and e.judge == judge] for judge in judges}
    failure = found.record.failure or (answered.failure if answered else None)
    verdicts = {
        judge: Verdict.FAILED if failure else next(filter(None, (reply.verdict for reply in replies)), None)
        for judge, replies in graded.items()
    }
    pending = None in verdicts.values()
    answer = answered.text if answered and not failure else None
    parts = found.transcript.gold_parts
    seconds, tokens = _usage([entry for entry in entries if isinstance(entry, Call)])
    record = {
        "pending": pending,
        "failure": failure,
        "verdicts": {} if pending else verdicts,
        "f1": figure(token_f1(answer or "", parts)) if parts and judges and not pending else None,
        "declined": None if answer is None else declines(answer),
        "seconds": found.record.seconds | seconds,
        "tokens": tokens,
    }
    transcript = {
        "answer": answer,
        "replies": {
            judge: tuple(reply.reply for reply in replies) for judge, replies in graded.items() if replies
        },
        "error": found.transcript.error or (answered.error if answered else None),
    }
    return found.record.model_copy(update=record), found.transcript.model_copy(update=transcript)


def _usage(calls: Sequence[Call]) -> tuple[dict[Stage, float], dict[Stage, Tokens]]:
    """A stage's seconds are those of its calls added up; the search has its own measure."""
    seconds: dict[Stage, float] = {}
    tokens = {}
    for stage in Stage:
        if own := [call for call in calls if call.stage is stage]:
            tokens[stage] = Tokens(
                input=sum(c.tokens.input for c in own), output=sum(c.tokens.output for c in own)
            )
            if stage is not Stage.SEARCH and not any(call.cached for call in own):
                seconds[stage] = figure(sum(call.seconds or 0 for call in own))
    return seconds, tokens
