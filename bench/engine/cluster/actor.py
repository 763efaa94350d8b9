"""A run's presence on one Dask worker: an actor that runs Cases against the coordinator's ledger.

A worker cannot always reach the coordinator, so the coordinator fetches its messages and brings the replies.
"""

import asyncio
import itertools
import pickle
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from crossjudge.bench.engine.runner import Worker, open_worker, run_case
from crossjudge.bench.results.run import HARNESS_VERSION
from crossjudge.bench.spec.job import Job
from crossjudge.bench.spec.models import check_ready, moves, open_backends
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.entries import Claim, Entry
from crossjudge.manifests.schemas.spec import RunSpec
from crossjudge.manifests.secrets import watch_environment

_POLL = 2
# With no poll for this long the coordinator is gone, and the actor ends its systems' processes.
_ABANDONED = 60


class Assignment(NamedTuple):
    """What a worker is told of the run."""

    job: Job
    # The names of the models to open.
    models: tuple[str, ...]
    # The spec with its amendments, which say where each model was last reached, and what it refused.
    amended: RunSpec
    # False where reading and judging go in batches, which only the coordinator sends.
    answers: bool


class Message(NamedTuple):
    # None when no reply is wanted.
    number: int | None
    method: str
    arguments: tuple[Any, ...]


def drained(first: Any, queue: "asyncio.Queue[Any]") -> bytes:
    """Returns one message and all that wait behind it, as one parcel."""
    return pickle.dumps([first, *(queue.get_nowait() for _ in range(queue.qsize()))])


class RemoteLedger:
    def __init__(self) -> None:
        self.outbox: asyncio.Queue[Message] = asyncio.Queue()
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}

    async def lookup(self, subjects: Sequence[str]) -> dict[str, list[Entry]]:
        return dict(await self._ask("lookup", subjects))

    async def reserve(self, claim: Claim) -> int:
        return int(await self._ask("reserve", claim))

    async def store(self, entries: Sequence[Entry], ticket: int | None = None, pause: float = 0) -> None:
        await self._ask("store", entries, ticket, pause)

    async def halt(self, reason: str) -> None:
        await self._ask("halt", reason)

    def tell(self, method: str, *arguments: Any) -> None:
        self.outbox.put_nowait(Message(None, method, arguments))

    def answer(self, number: int, result: Any) -> None:
        if not (waiting := self._waiting.pop(number)).done():
            (waiting.set_exception if isinstance(result, Exception) else waiting.set_result)(result)

    def _ask(self, method: str, *arguments: Any) -> asyncio.Future[Any]:
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self.outbox.put_nowait(Message(number, method, arguments))
        return self._waiting[number]


class WorkerActor:
    """Dask runs the async methods on the worker's event loop."""

    def __init__(self) -> None:
        self._ledger = RemoteLedger()
        self._stack = AsyncExitStack()
        self._worker: Worker | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._polled = time.monotonic()

    async def open(self, parcel: bytes) -> None:
        job, models, amended, answers = pickle.loads(parcel)
        if job.spec.harness_version != HARNESS_VERSION:
            cause = f"it has crossjudge {HARNESS_VERSION}, not {job.spec.harness_version}"
            raise BadInputError("its environment", cause, "Install the same version everywhere.")
        watch_environment()
        backends = await asyncio.to_thread(open_backends, job.settings, models, job.spec)
        for model in amended.models:
            if model.name in backends:
                backends[model.name].adopt(model.refused or ())
        check_ready(job.settings, backends)
        if moved := moves(amended, backends, job.settings):
            self._ledger.tell("write", moved)
        log, left_pending = (partial(self._ledger.tell, method) for method in ("log", "left_pending"))
        opening = open_worker(
            replace(job, backends=backends), self._ledger, log, left_pending, answers=answers
        )
        self._worker = await self._stack.enter_async_context(opening)
        if self._worker.stores:
            await self._worker.stores.describe()
        self._polled = time.monotonic()
        self._start(self._close_when_abandoned())

    async def collect(self) -> bytes:
        self._polled = time.monotonic()
        try:
            async with asyncio.timeout(_POLL):
                first = await self._ledger.outbox.get()
        except TimeoutError:
            return pickle.dumps([])
        return drained(first, self._ledger.outbox)

    async def deliver(self, parcel: bytes) -> None:
        """Each item is a Case to run, or the number of a message with the ledger's reply to it."""
        for number, content in pickle.loads(parcel):
            if number is None:
                self._start(self._run(content))
            else:
                self._ledger.answer(number, content)

    async def close(self) -> None:
        others = self._tasks - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._stack.aclose()

    def _start(self, work: Any) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run(self, case: Any) -> None:
        assert self._worker is not None
        name = case.id
        try:
            await run_case(case, self._worker, lambda: self._ledger.tell("searched", name))
        except Exception as error:
            self._ledger.tell("ended", name, error)
        else:
            self._ledger.tell("ended", name, None)

    async def _close_when_abandoned(self) -> None:
        while time.monotonic() - self._polled < _ABANDONED:
            await asyncio.sleep(_POLL)
        await self.close()
