"""The Python that the operator names for a system of their own."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from crossjudge.adapters.hosting.environments import Launch
from crossjudge.manifests.errors import BadInputError

_IS_RECENT = "import sys; print(sys.version_info >= (3, 11))"


def launch_with(python: Path) -> Launch:
    """`python` is an interpreter, its name on the PATH, or an environment's folder."""
    found = python / "bin" / "python" if python.is_dir() else python
    # Not resolved, as an environment's interpreter is a link to another.
    found = Path(shutil.which(found.absolute()) or shutil.which(found) or found).absolute()
    if fault := _fault(found):
        remedy = "Give the Python of the system's environment, 3.11 or later, as in .venv/bin/python."
        raise BadInputError(f"--system-python {python}", fault, remedy)
    path = os.pathsep.join(filter(None, (str(found.parent), os.environ.get("PATH"))))
    return Launch(str(found), {**os.environ, "PATH": path})


def _fault(python: Path) -> str | None:
    try:
        faults = {"True": None, "False": "it is too old"}
        return faults.get(_said_by(python), "it does not run as a Python interpreter")
    except OSError as error:
        return f"it cannot be run: {str(error.strerror).lower()}"


@cache
def _said_by(python: Path) -> str:
    done = subprocess.run([python, "-S", "-c", _IS_RECENT], stdin=subprocess.DEVNULL, capture_output=True)
    return done.stdout.decode(errors="replace").strip()
