"""Fresh stores of one system, each in a process that the harness can end."""

import asyncio
import shutil
import tempfile
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from crossjudge.adapters.hosting.child import Child, SystemFaultError
from crossjudge.adapters.hosting.system import System
from crossjudge.adapters.protocol import Hit, Models, Query, Scope, Session, read_hit
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.ledger import PendingError
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.events import Purpose
from crossjudge.manifests.text import well_formed

if TYPE_CHECKING:
    from crossjudge.adapters.models.meter import Line, Meter

# Loading a system's libraries is no part of its time limit, however short that is.
_LOADING_TIMEOUT = 600
# Requests sent ahead, so that a busy event loop does not leave the system idle between them.
_AHEAD = 16

Timed = tuple[Any, float | None]


class Store:
    """One store, open in one process. A fault raises SystemFaultError, and a refused call PendingError."""

    def __init__(self, child: Child, line: "Line | None", scope: Scope, history: str, timeout: float) -> None:
        self.scope = scope
        self._child, self._line, self._history, self._timeout = child, line, history, timeout

    @property
    def alive(self) -> bool:
        return self._child.alive

    async def ask(self, method: str, **params: Any) -> Timed:
        """Any one method of the protocol: its result, and the system's own seconds."""
        self._send(method, params, Purpose(stage=Stage.INGEST, history=self._history))
        return await self._receive()

    async def ingest(self, sessions: Sequence[Session]) -> float | None:
        """Adds the sessions, waits for indexing to end, and gives the seconds that both took."""
        times = [(await self.ask("add", session=session))[1] for session in sessions]
        times.append((await self.ask("settle"))[1])
        return None if None in times else sum(filter(None, times))

    async def search(
        self, queries: Sequence[tuple[str, Query]]
    ) -> AsyncIterator[tuple[list[Hit], float | None] | SystemFaultError]:
        """Hits or a fault for each (question id, query) in turn. It ends early if the process does."""
        # Metered calls are put down to the question in hand, so then there is only ever one.
        ahead = 1 if self._line else _AHEAD
        sent = 0
        for done in range(len(queries)):
            while sent < min(done + ahead, len(queries)):
                question, query = queries[sent]
                purpose = Purpose(stage=Stage.SEARCH, history=self._history, question=question)
                self._send("search", {"query": query}, purpose)
                sent += 1
            try:
                found, seconds = await self._receive()
            except SystemFaultError as fault:
                yield fault
                if not self.alive:
                    return
            else:
                yield [read_hit({**hit, "text": well_formed(hit["text"])}) for hit in found], seconds

    def _send(self, method: str, params: Mapping[str, Any], purpose: Purpose) -> None:
        if self._line:
            self._line.begin(purpose)
        self._child.send(method, **params)

    async def _receive(self) -> Timed:
        if self._line is None:
            answer = await self._child.receive(self._timeout)
            return answer.result, answer.seconds
        try:
            answer = await self._child.receive(self._timeout, self._line.excused)
        finally:
            if self._line.refusal:
                raise PendingError(self._line.refusal)
        return answer.result, self._line.own_seconds(answer.seconds)


class Stores:
    """Up to `size` stores at once. A process serves one after another, and a dead one is replaced."""

    def __init__(
        self,
        system: System,
        options: Mapping[str, JsonValue],
        *,
        timeout: float,
        models: Models = Models(),  # noqa: B008 (frozen)
        meter: "Meter | None" = None,
        size: int = 1,
        log: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._system, self._options, self._timeout = system, options, timeout
        self._models, self._meter, self._log = models, meter, log
        self._free = asyncio.Semaphore(size)
        self._idle: list[Child] = []
        self._lines: dict[Child, Line] = {}
        self._about: dict[str, Any] = {}

    async def describe(self) -> dict[str, Any]:
        """Loads the system and checks its options, building no store: About's fields, and `methods`."""
        if self._system.needs_models and not (self._models.chat and self._models.embedder):
            remedy = "Name them with --system-model and --system-embedder, the same for every system."
            raise BadInputError(f"system {self._system.name}", "it needs a model and an embedder", remedy)
        if not self._about:
            try:
                self._idle.append(await self._start())
            except SystemFaultError as fault:
                page = "competitors" if self._system.needs_models else "systems"
                remedy = f"docs/{page}.md describes systems and their options."
                cause = str(fault).removeprefix("ValueError: ")
                raise BadInputError(f"system {self._system.name}", cause, remedy) from None
        return self._about

    @asynccontextmanager
    async def open(self, history: str, scope: Scope | None = None) -> AsyncIterator[Store]:
        """A fresh store that is removed afterwards, or the lasting one that `scope` names."""
        async with self._free:
            child = self._idle.pop() if self._idle else await self._start()
            if self._meter and child not in self._lines:
                self._lines[child] = await self._meter.open_line()
            if line := self._lines.get(child):
                line.refusal = None
            folder = scope.folder if scope else Path(tempfile.mkdtemp(prefix="crossjudge-store-"))
            namespace = scope.namespace if scope else f"crossjudge_{uuid.uuid4().hex}"
            lasting = scope is not None and scope.lasting
            opened = Scope(namespace, folder.absolute(), line.endpoint if line else None, lasting)
            store = Store(child, line, opened, history, self._timeout)
            try:
                await store.ask("open", options=self._options, scope=opened)
                yield store
            finally:
                await self._release(child, store)
                if scope is None:
                    shutil.rmtree(folder, ignore_errors=True)

    async def close(self) -> None:
        await asyncio.gather(*(child.end(grace=2) for child in self._idle))
        self._idle.clear()

    async def _start(self) -> Child:
        child = await Child.start(self._system, self._log, self._options)
        try:
            child.send("describe", options=self._options, models=self._models)
            self._about = (await child.receive(_LOADING_TIMEOUT)).result
        except BaseException:
            await child.end()
            raise
        return child

    async def _release(self, child: Child, store: Store) -> None:
        reusable = False
        try:
            if child.alive and not child.unanswered:
                with suppress(SystemFaultError, PendingError):
                    await store.ask("close")
                    reusable = True
        finally:
            if reusable:
                self._idle.append(child)
            else:
                await child.end()
