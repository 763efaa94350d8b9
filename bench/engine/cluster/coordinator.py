"""Giving each history to a Dask worker, and to another if that one is lost."""

import asyncio
import contextlib
import logging
import pickle
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from crossjudge.bench.datasets.case import Case
from crossjudge.bench.engine.cluster.actor import Assignment, WorkerActor
from crossjudge.bench.engine.cluster.connection import Connection, WorkerLostError
from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.bench.engine.tasks import task_group
from crossjudge.bench.spec.settings import Settings
from crossjudge.manifests.disclosure import public_url
from crossjudge.manifests.errors import BadInputError, log

_WORKER_PATIENCE = 120
# A history that was on this many workers when they died is probably what kills them.
_MOST_LOSSES = 4


class Cluster:
    def __init__(self, client: Any, assignment: Assignment, ledger: LocalLedger) -> None:
        self._client, self._assignment, self._ledger = client, assignment, ledger
        self._connections: dict[str, Connection] = {}
        self._actors: dict[str, Any] = {}
        self.workers = 0

    async def run_case(self, case: Case, searched: Callable[[], None]) -> None:
        """A second worker goes on from the ledger, as a resumed run does."""
        unsaid = [searched]

        def searched_once() -> None:
            while unsaid:
                unsaid.pop()()

        try:
            for _ in range(_MOST_LOSSES):
                if (connection := await self._least_busy()) is None:
                    return None
                with contextlib.suppress(WorkerLostError):
                    return await connection.run_case(case, searched_once)
                log.warning("A worker was lost. Its histories go on elsewhere, from where they stood.")
            self._ledger.stopping.left_pending(
                f"{_MOST_LOSSES} workers were lost while they had the history {case.id}"
            )
        finally:
            searched_once()

    async def supervise(self) -> None:
        """Keeps an actor on every worker, as workers come and go."""
        serving: dict[str, asyncio.Task[None]] = {}
        async with task_group() as group:
            while True:
                try:
                    present = set(await self._client.nthreads())
                except OSError:
                    present = set()
                    await self._ledger.halt("the Dask scheduler was lost")
                for address in present - set(serving):
                    serving[address] = group.create_task(self._serve(address))
                for address in set(serving) - present:
                    serving.pop(address).cancel()
                self.workers = len(present)
                await asyncio.sleep(0.5)

    async def wait_until_ready(self) -> None:
        """Waits for all the workers that are there, so that the quickest to start is not given everything."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WORKER_PATIENCE):
                while len(self._connections) < max(self.workers, 1):
                    await asyncio.sleep(0.05)

    async def close(self) -> None:
        closing = [asyncio.ensure_future(actor.close()) for actor in self._actors.values()]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*closing, return_exceptions=True), 15)

    async def _least_busy(self) -> Connection | None:
        if not self._connections and not self._ledger.stopping.reason:
            await self.wait_until_ready()
        if not self._connections:
            await self._ledger.halt(f"the cluster had no worker for {_WORKER_PATIENCE} s")
        return min(self._connections.values(), key=lambda connection: len(connection.cases), default=None)

    async def _serve(self, address: str) -> None:
        try:
            actor = await self._client.submit(WorkerActor, actor=True, pure=False, workers=[address])
            self._actors[address] = actor
            await actor.open(pickle.dumps(self._assignment))
            self._connections[address] = Connection(actor, self._ledger)
            await self._connections[address].serve()
        except BadInputError as error:
            raise BadInputError(f"worker {address}, {error.args[0]}", *error.args[1:]) from None
        except ImportError as error:
            raise BadInputError(
                f"worker {address}", str(error), "Install crossjudge on every worker."
            ) from None
        except (OSError, RuntimeError, ValueError):
            # These are how Dask reports an actor whose worker has gone.
            self._actors.pop(address, None)
        finally:
            self._connections.pop(address, None)


@asynccontextmanager
async def open_cluster(client: Any, assignment: Assignment, ledger: LocalLedger) -> AsyncIterator[Cluster]:
    async with task_group() as group:
        cluster = Cluster(client, assignment, ledger)
        supervising = group.create_task(cluster.supervise())
        try:
            await cluster.wait_until_ready()
            yield cluster
        finally:
            supervising.cancel()
            await cluster.close()


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Any]:
    """Yields a Dask client, which the runs that advance together share."""
    from distributed import Client, LocalCluster

    # A lost worker is routine here, and is reported once, in our own words.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    async with AsyncExitStack() as stack:
        address = settings.scheduler or await stack.enter_async_context(
            LocalCluster(
                n_workers=settings.workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                asynchronous=True,
            )
        )
        client = Client(address, asynchronous=True, direct_to_workers=not settings.scheduler, timeout=15)
        stack.push_async_callback(client.close)
        try:
            await client
        except (OSError, ValueError):
            place = f"--scheduler {public_url(str(settings.scheduler))}"
            raise BadInputError(place, "no Dask scheduler answers there", "Check the address.") from None
        if not settings.scheduler:
            await client.run(_leave_signals_to_the_coordinator)
        yield client


def _leave_signals_to_the_coordinator() -> None:
    """A terminal sends these to every local worker too, which would then die with its stores open."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
