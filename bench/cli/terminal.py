"""The terminal: results on standard output, progress and warnings on standard error, all of it plain text."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from crossjudge.bench.engine.progress import Progress, Watcher
from crossjudge.bench.reports.words import dollars
from crossjudge.manifests.errors import CrossjudgeError
from crossjudge.manifests.folder import as_document
from crossjudge.manifests.secrets import scrub
from crossjudge.manifests.text import printable

M = TypeVar("M", bound=BaseModel)
_SECONDS_BETWEEN_LINES = 15
# Users' text is never read as markup.
_out = Console(markup=False, emoji=False, highlight=False)
_err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def text(value: object, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(printable(scrub(str(value))), style)


def say(line: object = "", style: str = "") -> None:
    _out.print(text(line, style), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object] | None], left: Sequence[int] = (0,)) -> None:
    """The columns in `left` are aligned left, and the rest right. A row of None draws a line."""
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(header):
        shown.add_column(text(name), justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        if row is None:
            shown.add_section()
        else:
            shown.add_row(*map(text, row))
    # A file or a pipe has no width to fit into.
    console = _out if _out.is_terminal else Console(width=10_000)
    shown.width = min(Measurement.get(console, console.options, shown).maximum, console.width)
    console.print(shown)


def show(work: Callable[[Watcher], M], as_json: bool, view: Callable[[M], None]) -> M:
    """Does a command's work under a progress bar and shows its result, even one that was cut short."""
    try:
        with _warnings(), _progress() as watcher:
            result = work(watcher)
    except CrossjudgeError as error:
        if error.manifest:
            from crossjudge.bench.cli.views.run import show_run

            (print_json if as_json else show_run)(error.manifest)
        raise
    (print_json if as_json else view)(result)
    return result


def print_json(result: BaseModel) -> None:
    sys.stdout.buffer.write(as_document(result).encode())


class _Warnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._seen:
            self._seen.add(message)
            _err.print(text(f"Warning: {message}", "yellow"), soft_wrap=True)


@contextmanager
def _warnings() -> Iterator[None]:
    # On the root logger, so that a library's warning passes the secret guard too.
    handler = _Warnings()
    handler.setLevel(logging.WARNING)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


@contextmanager
def _progress() -> Iterator[Watcher]:
    if not _err.is_terminal:
        yield _Lines()
        return
    from rich import progress as rich

    columns = (
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
        "left{task.fields[spent]}",
    )
    bars: dict[str, rich.TaskID] = {}
    with rich.Progress(
        "{task.description}", *columns, console=_err, transient=True, refresh_per_second=4
    ) as bar:

        def update(now: Progress) -> None:
            if now.phase not in bars:
                bars[now.phase] = bar.add_task(now.phase, completed=now.done, spent="")
            bar.update(bars[now.phase], completed=now.done, total=now.total, spent=_spent(now))

        yield update


class _Lines:
    """Progress for a log, where a bar cannot be redrawn."""

    def __init__(self) -> None:
        self._first = Progress("", 0, 0, None)
        self._began = self._printed = 0.0

    def __call__(self, now: Progress) -> None:
        clock = time.monotonic()
        if now.phase != self._first.phase or now.done < self._first.done:
            self._first, self._began, self._printed = now, clock, clock
        elif clock - self._printed >= _SECONDS_BETWEEN_LINES and now.done > self._first.done:
            self._printed = clock
            left = round((clock - self._began) * (now.total - now.done) / (now.done - self._first.done))
            _err.print(
                f"{now.phase}: {now.done:,} of {now.total:,}, {left // 60}:{left % 60:02d} left{_spent(now)}"
            )


def _spent(now: Progress) -> str:
    return f", {dollars(now.spent)} spent" if now.spent else ""
