"""Runs a program as `supervisor.py PARENT_PID PROGRAM...`, and ends all that it started when either goes.

It must lead a process group. The MCP SDK gives every server one of its own, where the harness's end of a
hung system would not reach.
"""

import contextlib
import os
import signal
import subprocess
import sys


def main() -> None:
    parent, *command = sys.argv[1:]
    try:
        program = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]} did not start: {error.strerror}")
    # Copies held here would hide the end of a stream from the other side.
    os.close(0)
    os.close(1)
    while program.poll() is None:
        if os.getppid() != int(parent):
            os.killpg(0, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            program.wait(0.2)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    os._exit(program.returncode if program.returncode >= 0 else 128 - program.returncode)


if __name__ == "__main__":
    main()
