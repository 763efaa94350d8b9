"""Runs that were repeated, each beside its original."""

from pathlib import Path
from typing import Literal

from crossjudge.manifests.display import Summarised
from crossjudge.manifests.schemas.base import Schema
from crossjudge.manifests.schemas.comparison import Comparison


class Departure(Schema):
    """Something that was not as the manifest has it."""

    what: str
    was: str
    now: str


class Repeated(Schema):
    original: Path
    folder: Path
    departures: tuple[Departure, ...]
    # Questions whose verdicts or recall are not the original's.
    changed: int
    # The original first.
    comparison: Comparison


class Rerun(Summarised, Schema):
    format_version: Literal[1] = 1
    kind: Literal["rerun"] = "rerun"
    runs: tuple[Repeated, ...]
