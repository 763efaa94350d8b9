"""What the tests of other systems share."""

import shutil
import subprocess
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pytest

from crossjudge.adapters import Query, Scope, Session, Turn

EXAMPLES = Path(__file__).parents[2] / "examples"
SUPPORT = Path(__file__).parent
WHEN = datetime(2023, 5, 8, 13, 56)
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


def session(*texts, id="s1"):
    return Session(id, WHEN, tuple(Turn(f"{id}t{n}", "user", "Ana", text) for n, text in enumerate(texts)))


def query(text):
    return Query(text, WHEN, 7)


@contextmanager
def opened(memory, folder, namespace="ns1", lasting=False):
    try:
        memory.open(Scope(namespace, folder, lasting=lasting))
        yield memory
    finally:
        memory.close()


@contextmanager
def serving(*command):
    """Starts a server that prints its address."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


ADD = {"request": "POST /{namespace}/add", "body": {"text": "{text}"}}
SEARCH = {"request": "GET /{namespace}/search", "params": {"q": "{query}"}}


def mapping(url, **changes):
    return {"url": url, "add": ADD, "search": SEARCH} | changes
