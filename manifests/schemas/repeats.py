"""Figures over the repeats of a run, and over the values of `--vary`."""

from typing import Literal

from pydantic import JsonValue

from crossjudge.manifests.display import Summarised
from crossjudge.manifests.schemas.base import NotMeasured, Omitted, Schema
from crossjudge.manifests.schemas.spec import DatasetInfo


class Spread(Schema):
    mean: float
    # The sample's standard deviation. None for one run.
    sd: float | None
    # One for each run.
    values: tuple[float, ...]


class Repeats(Schema):
    """One run, or the repeats of one. A figure that any of them lacks is left out."""

    name: str
    runs: tuple[str, ...]
    asked_for: int
    complete: bool
    # The runs whose overall cell is stable, and those where it is a headline.
    stable: int
    headlines: int
    # That cell has too few questions for the judges' agreement to mean anything.
    too_few: Omitted[bool] = None
    # By judge, in percent. Its spread is between runs.
    accuracy: dict[str, Spread]
    # Within each run, the points between its highest judge and its lowest.
    between_judges: Spread | None
    # By a name such as "turn recall@10", from 0 to 1.
    retrieval: dict[str, Spread]
    failed: Spread
    # Of ingestion, search and reading, with an empty cache.
    cost: Spread | NotMeasured


class VariedPoint(Repeats):
    system: str
    value: JsonValue
    # The budget whose hits were cut for it, where it made no search of its own.
    cut_from: str | None


class Variation(Summarised, Schema):
    format_version: Literal[1] = 1
    kind: Literal["variation"] = "variation"
    key: str
    dataset: DatasetInfo
    points: tuple[VariedPoint, ...]
    # What stands beside the figures of any run.
    caveats: tuple[str, ...]
