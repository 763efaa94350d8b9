"""Taking a system through the check's four stores, and noting what each search returned."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field

from crossjudge.adapters.hosting.faults import SystemFaultError
from crossjudge.adapters.hosting.store import Store
from crossjudge.adapters.hosting.stores import Stores
from crossjudge.adapters.protocol import Hit, Query
from crossjudge.bench.checks.conformance.histories import (
    ABOUT_THE_DOG,
    ASKED_AT,
    FOLLOW_UP,
    Planted,
    PlantedFact,
    Script,
)
from crossjudge.bench.spec.settings import Settings

_FIRST_PAUSE = 0.25


@dataclass(frozen=True)
class Recalled:
    """For each fact, the hits for its question: straight after `settle`, and after any waiting."""

    at_once: dict[PlantedFact, list[Hit]]
    at_last: dict[PlantedFact, list[Hit]]

    def found(self, facts: Sequence[PlantedFact]) -> list[PlantedFact]:
        return [fact for fact in facts if fact.among(self.at_last[fact])]

    @property
    def hits(self) -> list[Hit]:
        return [hit for hits in (*self.at_once.values(), *self.at_last.values()) for hit in hits]


@dataclass
class Observed:
    """A field stays None where a fault came first."""

    script: Script
    main: Recalled | None = None
    # One question three times: twice running, and then after the loaded question.
    repeats: list[list[Hit]] = field(default_factory=list)
    # What the main store returned after the loaded question.
    after_question: list[Hit] | None = None
    # What the main store and a second returned while both were open, and a third once they had closed.
    main_beside: list[Hit] | None = None
    beside: list[Hit] | None = None
    later: list[Hit] | None = None
    empty: list[Hit] | None = None
    faults: list[str] = field(default_factory=list)
    # Of the first of those, where the system raised an exception.
    traceback: str | None = None
    # Faults in what a run need never ask for: two stores at once, and a search with nothing added.
    beside_fault: str | None = None
    empty_fault: str | None = None


class Observer:
    def __init__(self, stores: Stores, settings: Settings, script: Script, wait: float, method: str) -> None:
        """Under the `method` "answer", each answer is taken as one hit."""
        self._stores, self._settings, self._script, self._wait = stores, settings, script, wait
        self._seen, self._method = Observed(script), method

    async def observe(self) -> Observed:
        """The later stores reuse the first one's process, as in a run, which shows up a class variable."""
        seen, script = self._seen, self._script
        with self._noting_faults():
            async with self._stores.open("main") as store:
                seen.main = await self._plant(store, script.main)
                await self._try_to_leak(store)
                if seen.main.found(script.main.facts):
                    await self._open_a_second(store)
        if seen.main is None:
            return seen
        with self._noting_faults():
            async with self._stores.open("empty") as store:
                try:
                    await store.ingest([])
                    seen.empty = await self._search(store, ABOUT_THE_DOG)
                except SystemFaultError as fault:
                    seen.empty_fault = str(fault)
        if seen.main.found(script.main.facts):
            with self._noting_faults():
                async with self._stores.open("later") as store:
                    seen.later = await self._look_for_strays(store, script.later)
        return seen

    async def _plant(self, store: Store, planted: Planted) -> Recalled:
        await store.ingest(planted.sessions)
        at_once = {fact: await self._search(store, fact.question) for fact in planted.facts}
        latest = dict(at_once)

        def missing() -> list[PlantedFact]:
            return [fact for fact, hits in latest.items() if not fact.among(hits)]

        async def ask_again() -> None:
            latest.update({fact: await self._search(store, fact.question) for fact in missing()})

        waited = 0.0
        while missing() and waited < self._wait:
            await asyncio.sleep(pause := min(max(waited, _FIRST_PAUSE), self._wait - waited))
            waited += pause
            await ask_again()
        if missing():
            await store.ingest([planted.afterword])
            await ask_again()
        return Recalled(at_once, latest)

    async def _try_to_leak(self, store: Store) -> None:
        # The first asking may still bear the trace of the question before it.
        _, *before = [await self._search(store, ABOUT_THE_DOG) for _ in range(3)]
        await self._search(store, self._script.loaded_question)
        after = await self._search(store, ABOUT_THE_DOG)
        # Asked once more, for a system that remembers only the very last question.
        await self._search(store, self._script.loaded_question)
        self._seen.after_question = after + await self._search(store, FOLLOW_UP)
        self._seen.repeats = [*before, after]

    async def _open_a_second(self, main: Store) -> None:
        async with AsyncExitStack() as stack:
            try:
                second = await stack.enter_async_context(self._stores.open("beside"))
                self._seen.beside = await self._look_for_strays(second, self._script.beside)
            except SystemFaultError as fault:
                self._seen.beside_fault = str(fault)
            else:
                self._seen.main_beside = await self._search(main, ABOUT_THE_DOG)

    async def _look_for_strays(self, store: Store, planted: Planted) -> list[Hit]:
        recalled = await self._plant(store, planted)
        return recalled.hits + await self._search(store, self._script.main.by_user[0].question)

    async def _search(self, store: Store, question: str) -> list[Hit]:
        query = Query(question, ASKED_AT, self._settings.top_k, self._settings.context_tokens)
        (result,) = [result async for result in store.search([("check", query)], method=self._method)]
        if isinstance(result, SystemFaultError):
            raise result
        return result[0][: query.k]

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except SystemFaultError as fault:
            if not self._seen.faults:
                self._seen.traceback = fault.traceback
            self._seen.faults.append(str(fault))
