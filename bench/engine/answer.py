"""The models' half of a Case: one answer for each question, and every judge's verdict on that same text."""

from collections.abc import Sequence

from crossjudge.adapters.models.backend import BUILTIN, Reply, Request
from crossjudge.adapters.models.client import Order
from crossjudge.bench.engine.extractive import extract
from crossjudge.bench.engine.tasks import together
from crossjudge.judges.item import Item
from crossjudge.judges.judge import Judging
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Abandoned, Answered, Entry, Found, question_subject
from crossjudge.manifests.schemas.events import Outcome, Purpose
from crossjudge.manifests.schemas.protocol import Protocol
from crossjudge.manifests.schemas.records import Failure, Transcript

_FAILURES = {Outcome.REFUSED: Failure.READER_REFUSED, Outcome.OVERFLOW: Failure.CONTEXT_OVERFLOW}


async def answer_and_judge(
    found: Found, stored: Sequence[Entry], protocol: Protocol, judging: Judging
) -> None:
    """Does whatever `stored` shows to be still undone."""
    record, asked = found.record, found.transcript
    if record.failure or any(isinstance(entry, Abandoned) for entry in stored):
        return
    answered = next((entry for entry in stored if isinstance(entry, Answered)), None)
    if answered is None:
        assert protocol.reader is not None
        answered = await _read(asked, protocol.reader.name, judging, stored)
    if answered.failure:
        return
    item = Item(asked.question, asked.gold, answered.text, record.rubric)
    subject, purpose = question_subject(record.id), Purpose(stage=Stage.JUDGE, question=record.id)
    golds = asked.accepted or ()
    await together(
        judging.grade(judge.name, item, subject, purpose, stored, golds) for judge in protocol.judges
    )


async def _read(asked: Transcript, reader: str, judging: Judging, stored: Sequence[Entry]) -> Answered:
    def answered(reply: Reply) -> Answered:
        if failure := _FAILURES.get(reply.outcome):
            return Answered(question=asked.id, failure=failure, error=reply.text.strip() or None)
        return Answered(question=asked.id, text=reply.text.strip())

    if reader.startswith(BUILTIN):
        extracted = Answered(question=asked.id, text=extract(asked.question, asked.context))
        await judging.ledger.store([extracted])
        return extracted
    purpose = Purpose(stage=Stage.READ, question=asked.id)
    request = Request.of(judging.templates.reader(asked.question, asked.time, asked.context))
    order = Order(reader, request, purpose, lambda reply: [answered(reply)], stored=stored)
    return answered((await judging.client.call(order))[0])
