"""A system's process, kept from its description until its run."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from crossjudge.adapters.hosting.child import Child

# At most one: how it was started, the process, and what it said of itself.
_kept: ContextVar[list[tuple[object, Child, dict[str, Any]]] | None] = ContextVar("kept", default=None)


@asynccontextmanager
async def keeping() -> AsyncIterator[None]:
    _kept.set([])
    try:
        yield
    finally:
        await _end()


async def leave(started_as: object, child: Child, about: dict[str, Any]) -> bool:
    """Gives whether it is kept, which it is only within `keeping`."""
    await _end()
    if (kept := _kept.get()) is not None:
        kept.append((started_as, child, about))
    return kept is not None


def take(started_as: object, log: Callable[[str], None]) -> tuple[Child, dict[str, Any]] | None:
    if (kept := _kept.get()) and kept[0][0] == started_as and kept[0][1].is_running:
        _, child, about = kept.pop()
        child.log_to(log)
        return child, about
    return None


async def _end() -> None:
    if kept := _kept.get():
        await kept.pop()[1].end(grace=2)
