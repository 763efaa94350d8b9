"""The system's half of a Case: ingest its history, pausing at checkpoints, and search for each question."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile

from crossjudge.adapters.hosting.child import SystemFaultError, SystemUnavailableError
from crossjudge.adapters.hosting.store import Store, Stores
from crossjudge.adapters.protocol import Hit, Query
from crossjudge.bench.datasets.case import Case, Question
from crossjudge.bench.engine.context import Contexts
from crossjudge.bench.results.records import searched
from crossjudge.manifests.ledger import Ledger
from crossjudge.manifests.schemas.base import figure
from crossjudge.manifests.schemas.entries import Found
from crossjudge.manifests.schemas.events import Ingested
from crossjudge.manifests.schemas.protocol import Protocol
from crossjudge.manifests.schemas.records import Failure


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

    async def run(self, stores: Stores, fail_pending: bool) -> None:
        # A second round is needed only when a search took the store down with it.
        while self._waiting:
            try:
                async with stores.open(self._case.id) as store:
                    await self._fill_and_ask(store)
            except SystemFaultError as fault:
                return await self._fail_the_rest(fault)
            except SystemUnavailableError as error:
                if not fail_pending:
                    raise
                return await self._fail_the_rest(SystemFaultError(Failure.SYSTEM_UNAVAILABLE, str(error)))

    async def _fail_the_rest(self, fault: SystemFaultError) -> None:
        event = Ingested(history=self._case.id, sessions=0, seconds=None, failure=fault.failure)
        await self._ledger.store([event, *(self._failed(question, fault) for question in self._waiting)])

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
        return searched(self._case, question, *self._contexts.build(hits, question.evidence), seconds)

    def _failed(self, question: Question, fault: SystemFaultError) -> Found:
        return searched(self._case, question, failure=fault.failure, error=str(fault))
