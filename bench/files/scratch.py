"""Files that stand in for what a Python program holds only in memory. They last as long as the process."""

import hashlib
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path


def scratch_file(name: str, parts: Iterable[str]) -> Path:
    """Returns a file that only this user can read. The same text gives the same path, and is kept once."""
    digest, top = hashlib.sha256(), Path(_folder().name)
    with tempfile.NamedTemporaryFile(dir=top, delete=False) as file:
        for part in parts:
            digest.update(encoded := part.encode())
            file.write(encoded)
    path = top / digest.hexdigest()[:16] / name
    if path.exists():
        Path(file.name).unlink()
        return path
    path.parent.mkdir(exist_ok=True)
    return Path(file.name).replace(path)


@cache
def _folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="crossjudge-")
