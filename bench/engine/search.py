"""The system's half of a Case: ingest its history, pausing at checkpoints, and search for each question."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile

from crossjudge.adapters.hosting.child import SystemFaultError
from crossjudge.adapters.hosting.store import Store, Stores
from crossjudge.adapters.protocol import Hit, Query
from crossjudge.bench.datasets.case import Case, Question
from crossjudge.bench.engine.context import Contexts
from crossjudge.manifests.ledger import Ledger
from crossjudge.manifests.schemas.base import Stage, figure
from crossjudge.manifests.schemas.entries import Found
from crossjudge.manifests.schemas.events import Ingested
from crossjudge.manifests.schemas.protocol import Protocol
from crossjudge.manifests.schemas.records import Record, Transcript


def unsearched(case: Case, question: Question) -> Found:
    """A question's record and transcript, before anything has been found for it."""
    times = {
        session.id: session.time for session in case.sessions if session.id in question.evidence.sessions
    }
    wanted = set(question.evidence.turns)
    turns = (turn for session in case.sessions if session.id in times for turn in session.turns)
    age = question.time - max(times.values()) if times else None
    record = Record(
        id=question.id,
        history=case.id,
        category=question.category,
        rubric=question.rubric,
        aside=question.aside,
        evidence=question.evidence,
        age_hours=None if age is None else figure(age.total_seconds() / 3600),
    )
    transcript = Transcript(
        id=question.id,
        question=question.text,
        time=question.time,
        gold=question.gold,
        gold_parts=question.gold_parts,
        evidence=tuple(f"{turn.speaker}: {turn.text}" for turn in turns if turn.id in wanted),
    )
    return Found(record=record, transcript=transcript)


class Search:
    """Journals what the system finds for each of a Case's `questions`, and hands it to `then`."""

    def __init__(
        self,
        case: Case,
        questions: Sequence[Question],
        protocol: Protocol,
        ledger: Ledger,
        then: Callable[[Found], Awaitable[None]],
    ) -> None:
        assert protocol.budgets is not None and protocol.system is not None
        self._case, self._budgets, self._ledger, self._then = case, protocol.budgets, ledger, then
        self._waiting = deque(sorted(questions, key=case.seen))
        self._contexts = Contexts(case.sessions, None if protocol.system.control else protocol.budgets)

    async def run(self, stores: Stores) -> None:
        # A second round is needed only when a search took the store down with it.
        while self._waiting:
            try:
                async with stores.open(self._case.id) as store:
                    await self._fill_and_ask(store)
            except SystemFaultError as fault:
                event = Ingested(history=self._case.id, sessions=0, seconds=None, failure=fault.failure)
                failed = [self._failed(question, fault) for question in self._waiting]
                await self._ledger.store([event, *failed])
                return

    async def _fill_and_ask(self, store: Store) -> None:
        added = 0
        times: list[float | None] = []
        while self._waiting and store.alive:
            reach = self._case.seen(self._waiting[0])
            times.append(await store.ingest(self._case.sessions[added:reach]))
            added = reach
            if reach == self._case.seen(self._waiting[-1]):
                seconds = None if None in times else figure(sum(filter(None, times)))
                await self._ledger.store([Ingested(history=self._case.id, sessions=added, seconds=seconds)])
            await self._ask(store, reach)

    async def _ask(self, store: Store, reach: int) -> None:
        due = takewhile(lambda question: self._case.seen(question) == reach, self._waiting)
        k, tokens = self._budgets.top_k, self._budgets.context_tokens
        async for result in store.search([(q.id, Query(q.text, q.time, k, tokens)) for q in due]):
            question = self._waiting.popleft()
            found = (
                self._failed(question, result)
                if isinstance(result, Exception)
                else self._found(question, *result)
            )
            await self._ledger.store([found])
            await self._then(found)

    def _found(self, question: Question, hits: Sequence[Hit], seconds: float | None) -> Found:
        retrieval, context = self._contexts.build(hits, question.evidence)
        timing = {} if seconds is None else {Stage.SEARCH: figure(seconds)}
        return self._with(question, {"retrieval": retrieval, "seconds": timing}, {"context": context})

    def _failed(self, question: Question, fault: SystemFaultError) -> Found:
        return self._with(question, {"failure": fault.failure}, {"error": str(fault)})

    def _with(self, question: Question, record: dict[str, object], transcript: dict[str, object]) -> Found:
        blank = unsearched(self._case, question)
        return Found(
            record=blank.record.model_copy(update=record),
            transcript=blank.transcript.model_copy(update=transcript),
        )
