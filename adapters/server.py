"""A vendor's server, run on loopback for as long as a store is open. It needs only the standard library."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from crossjudge.adapters.protocol import UnavailableError

_POLL_SECONDS, _SECONDS_TO_STOP = 0.2, 10


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


class Server:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, command: Sequence[str], variables: Mapping[str, str], is_up: Callable[[], bool]) -> None:
        self._process = subprocess.Popen(command, env={**os.environ, **variables})
        while not is_up():
            if (status := self._process.poll()) is not None:
                # It has been told nothing yet. The cause, such as a port that was taken, is only in its log.
                raise UnavailableError(f"its server ended with status {status} as it started; see system.log")
            time.sleep(_POLL_SECONDS)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_STOP)
            self._process.kill()
            self._process.wait()
