"""How far a run has come, and how long it has to go, for whoever watches it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Progress(NamedTuple):
    phase: str
    done: int
    total: int
    # In dollars; None when a price is unknown.
    spent: float | None


class Foreseen(Progress):
    """Progress, still a tuple of four, with the sessions ingested so far and a forecast of the time left."""

    sessions: int
    seconds_left: float | None


Watcher = Callable[[Progress], None]


class Forecast:
    """Ingestion and questions go at paces of their own: a history's questions all end after its ingestion."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.on_change: Callable[[], None] = lambda: None
        self.begin(0)

    def begin(self, characters: float) -> None:
        """Starts the clock, with this many characters of the histories still to ingest."""
        self._wanted, self._characters, self._sessions, self._ingestions = characters, 0, 0, 0
        self._began = self._since = self._clock()
        self._ingesting = 0.0

    @contextmanager
    def ingesting(self) -> Iterator[None]:
        self._catch_up()
        self._ingestions += 1
        try:
            yield
        finally:
            self._catch_up()
            self._ingestions -= 1

    def added(self, characters: int) -> None:
        self._characters += characters
        self._sessions += 1
        self.on_change()

    def of(self, now: Progress, done_here: int) -> Foreseen:
        self._catch_up()
        foreseen = Foreseen(*now)
        foreseen.sessions, foreseen.seconds_left = self._sessions, None
        if done_here:
            asking = (self._since - self._began - self._ingesting) * (now.total - now.done) / done_here
            to_ingest = max(self._wanted - self._characters, 0) / max(self._characters, 1)
            foreseen.seconds_left = asking + self._ingesting * to_ingest
        return foreseen

    def _catch_up(self) -> None:
        before, self._since = self._since, self._clock()
        self._ingesting += (self._since - before) * bool(self._ingestions)


class JointProgress:
    """Adds up the progress of runs that advance together, as far as they are in the same phase."""

    def __init__(self, watch: Watcher, label: str) -> None:
        self._watch, self._label = watch, label
        self._latest: dict[object, Progress] = {}

    def note(self, run: object, now: Progress) -> None:
        self._latest[run] = now
        alike = [each for each in self._latest.values() if each.phase == now.phase]
        spent = [each.spent for each in self._latest.values()]
        joint = Progress(
            f"{self._label}: {now.phase}" if self._label else now.phase,
            sum(each.done for each in alike),
            sum(each.total for each in alike),
            None if None in spent else sum(filter(None, spent)),
        )
        if foreseen := [each for each in alike if isinstance(each, Foreseen)]:
            joint = Foreseen(*joint)
            joint.sessions = sum(each.sessions for each in foreseen)
            # Each run's forecast takes in the time that it waits for the others.
            left = [each.seconds_left for each in foreseen if each.seconds_left is not None]
            joint.seconds_left = max(left, default=None)
        self._watch(joint)
