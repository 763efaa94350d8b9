"""Stopping on Ctrl-C without losing what is in flight."""

import asyncio
import contextlib
import signal
from collections.abc import Coroutine
from typing import Any

from crossjudge.bench.engine.ledger.local import LocalLedger

# Calls in flight get this many seconds to end, since they are paid for either way.
_GRACE = 10


async def until_interrupted(work: Coroutine[Any, Any, None], ledger: LocalLedger) -> None:
    """Ctrl-C or SIGTERM halts the ledger and then cancels the work; a second one does not wait."""
    loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
    interrupts: asyncio.Queue[None] = asyncio.Queue()

    async def wind_down() -> None:
        await interrupts.get()
        await ledger.halt("it was interrupted")
        deadline = loop.time() + _GRACE
        while not ledger.idle and interrupts.empty() and loop.time() < deadline:
            await asyncio.sleep(0.02)
        task.cancel()

    before = {}
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(ValueError):  # Only the main thread may handle a signal.
            before[number] = signal.signal(
                number, lambda *_: loop.call_soon_threadsafe(interrupts.put_nowait, None)
            )
    watcher = asyncio.create_task(wind_down())
    try:
        await task
    except asyncio.CancelledError:
        if not watcher.done():
            raise
    finally:
        watcher.cancel()
        for number, handler in before.items():
            signal.signal(number, handler)
