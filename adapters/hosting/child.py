"""The harness's end of a system's process: requests out, replies in, and an end to it when it hangs."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crossjudge.adapters.hosting.environments import Launch
from crossjudge.adapters.hosting.system import System
from crossjudge.adapters.protocol import UnavailableError, to_wire
from crossjudge.manifests.ledger import PendingError
from crossjudge.manifests.schemas.records import Failure
from crossjudge.manifests.secrets import scrub_value

# Set in a system's process, so that a script that is imported there does not start its run again.
INSIDE_A_SYSTEM = "CROSSJUDGE_INSIDE_A_SYSTEM"
_HOST = Path(__file__).with_name("host.py")
_LONGEST_LINE = 256 * 2**20


class SystemFaultError(Exception):
    """The system raised, died or hung."""

    def __init__(self, failure: Failure, detail: str) -> None:
        super().__init__(scrub_value(detail)[:2000])
        self.failure = failure


class SystemUnavailableError(PendingError):
    """The system said that a service which it needs is out."""


@dataclass(frozen=True)
class Answer:
    result: Any
    # Measured in the system's own process, where no queue of the harness can add to it.
    seconds: float


class Child:
    """Requests may be sent ahead of their replies; the system still takes them one at a time, in order."""

    def __init__(
        self, process: asyncio.subprocess.Process, lifeline: int, log: Callable[[str], None]
    ) -> None:
        self._process, self._lifeline = process, lifeline
        self._sent = 0
        self.unanswered = 0
        self.alive = True
        self._last_words: deque[str] = deque(maxlen=3)
        self._logging = asyncio.create_task(self._pass_on_output(log))

    @classmethod
    async def start(cls, system: System, log: Callable[[str], None], options: object = None) -> "Child":
        """Of the operator's variables, those that `options` name as `env:NAME` always reach the system."""
        launch = system.launch() if system.launch else Launch(sys.executable, dict(os.environ))
        named = {name: os.environ[name] for name in _variables_in(options) if name in os.environ}
        theirs, ours = os.pipe()
        try:
            process = await asyncio.create_subprocess_exec(
                *(launch.python, "-P", str(_HOST), system.target, str(theirs)),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env={**named, **launch.environment, INSIDE_A_SYSTEM: "1"},
                cwd=launch.folder,
                pass_fds=(theirs,),
                start_new_session=True,
                limit=_LONGEST_LINE,
            )
        except OSError as error:
            os.close(ours)
            raise SystemFaultError(Failure.SYSTEM_CRASHED, f"its process did not start: {error}") from None
        finally:
            os.close(theirs)
        return cls(process, ours, log)

    def send(self, method: str, **params: Any) -> None:
        assert self._process.stdin is not None
        self._sent += 1
        self.unanswered += 1
        request = json.dumps({"id": self._sent, "method": method, "params": params}, default=to_wire)
        if not self._process.stdin.is_closing():
            self._process.stdin.write(request.encode() + b"\n")

    async def receive(self, timeout: float, excused: Callable[[], float] = lambda: 0) -> Answer:
        """The next reply. `excused` gives the seconds so far that are not the system's doing."""
        assert self._process.stdout is not None
        started = time.monotonic()
        reading = asyncio.ensure_future(self._process.stdout.readline())
        try:
            while not reading.done():
                left = timeout + excused() - (time.monotonic() - started)
                await asyncio.wait([reading], timeout=max(left, 0.05))
                if left <= 0 and not reading.done():
                    await self.end()
                    raise SystemFaultError(Failure.SYSTEM_TIMED_OUT, f"no reply within {timeout:g} s")
            reply = json.loads(reading.result())
        except ValueError:
            await self.end(grace=0.2)
            detail = f"its process ended with status {self._process.returncode}. {' '.join(self._last_words)}"
            raise SystemFaultError(Failure.SYSTEM_CRASHED, detail.strip()) from None
        finally:
            reading.cancel()
        self.unanswered -= 1
        if "error" in reply:
            name, _, detail = scrub_value(reply["error"]).partition(": ")
            if name == UnavailableError.__name__:
                raise SystemUnavailableError(f"the system is unavailable: {detail[:500]}")
            raise SystemFaultError(Failure.SYSTEM_CRASHED, reply["error"])
        return Answer(reply["result"], reply["seconds"])

    async def end(self, grace: float = 0) -> None:
        """Ends the process and all that it started, after `grace` seconds in which it may exit by itself."""
        if not self.alive:
            return
        self.alive = False
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            await asyncio.wait([asyncio.ensure_future(self._process.wait())], timeout=grace)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            os.close(self._lifeline)
        await asyncio.wait([asyncio.ensure_future(self._process.wait()), self._logging], timeout=2)
        self._logging.cancel()

    async def _pass_on_output(self, log: Callable[[str], None]) -> None:
        assert self._process.stderr is not None
        with contextlib.suppress(ValueError):
            async for line in self._process.stderr:
                text = scrub_value(line.decode(errors="replace"))
                self._last_words.append(text.strip()[:300])
                log(text)


def _variables_in(option: object) -> Iterator[str]:
    if isinstance(option, Mapping | list):
        for part in option.values() if isinstance(option, Mapping) else option:
            yield from _variables_in(part)
    elif isinstance(option, str) and option.startswith("env:"):
        yield option.removeprefix("env:")
