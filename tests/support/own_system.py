"""A small system in a package of its own, as a team would have it."""

import venv
from pathlib import Path
from textwrap import dedent

MEMORY = """
from crossjudge.adapters import Hit

from . import ranking


class Notes:
    def __init__(self, **options):
        self.turns, self.options = [], options

    def add(self, session):
        self.turns += session.turns

    def search(self, query):
        return [Hit(turn.text, [turn.id]) for turn in ranking.best(self.turns, query, **self.options)]
"""
RANKING = """
def best(turns, query, depth=100):
    return sorted(turns, key=lambda turn: "Locker" not in turn.text)[:depth]
"""


def write_files(folder, **files):
    """A name's `__` stands for a slash."""
    for name, text in files.items():
        path = Path(folder, name.replace("__", "/").replace("INIT", "__init__") + ".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")


def notes(folder, ranking=RANKING, memory=MEMORY):
    """Gives what `--system` takes."""
    write_files(folder, notes__INIT="", notes__memory=memory, notes__ranking=ranking)
    return f"{folder}/notes/memory.py:Notes"


def bare_environment(folder):
    """Gives its site-packages. Nothing is installed there."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    return packages


def install(packages, name, version, text=""):
    for old in packages.glob(f"{name}-*.dist-info"):
        old.rename(packages / f"{name}-{version}.dist-info")
    (info := packages / f"{name}-{version}.dist-info").mkdir(exist_ok=True)
    (info / "RECORD").write_text(f"{name}.py,sha256=0,1\n")
    (packages / f"{name}.py").write_text(text)
