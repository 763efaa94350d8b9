"""Stopping on Ctrl-C without losing what is in flight."""

import asyncio
import contextlib
import signal
from collections.abc import Coroutine, Sequence
from typing import Any

from crossjudge.bench.engine.ledger.local import LocalLedger

# Calls in flight get this many seconds to end, since they are paid for either way.
_GRACE = 10


async def until_interrupted(
    work: Coroutine[Any, Any, None], ledgers: Sequence[LocalLedger], signals: list[int]
) -> None:
    """Does the work until Ctrl-C, SIGTERM or SIGHUP, which halts the ledgers and then cancels the work.

    A second signal does not wait. Each is noted in `signals`, even one that comes as the work ends.
    """
    loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
    interrupted = asyncio.Event()

    def note(number: int, _frame: object) -> None:
        signals.append(number)
        loop.call_soon_threadsafe(interrupted.set)

    async def wind_down() -> None:
        await interrupted.wait()
        for ledger in ledgers:
            await ledger.halt("it was interrupted")
        deadline = loop.time() + _GRACE
        while any(each.money.in_flight for each in ledgers) and len(signals) < 2 and loop.time() < deadline:
            await asyncio.sleep(0.02)
        task.cancel()
        # The systems now close their stores, and a further signal does not wait for that either.
        seen = len(signals)
        while len(signals) == seen:
            await asyncio.sleep(0.02)
        task.cancel()

    before = {}
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # As under nohup, which asks that the run outlive its terminal.
        if number == signal.SIGHUP and signal.getsignal(number) is signal.SIG_IGN:
            continue
        with contextlib.suppress(ValueError):  # Only the main thread may handle a signal.
            before[number] = signal.signal(number, note)
    watcher = asyncio.create_task(wind_down())
    try:
        await task
    except asyncio.CancelledError:
        if not signals:
            raise
    finally:
        watcher.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)
