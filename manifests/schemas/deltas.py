"""The mechanical deltas of the recall pipeline: what a factor does to a ranking, never an accuracy."""

from enum import StrEnum
from typing import Literal

from pydantic import JsonValue

from crossjudge.manifests.display import Summarised
from crossjudge.manifests.schemas.base import Schema


class TrialClaim(StrEnum):
    """What a trial is to show."""

    GRAPH = "graph"
    TRUSTED_STAYS = "invalidation"
    NEWER_WINS = "invalidation-equal-trust"
    DIVERSE_RISES = "mmr"
    LAMBDA_ONE = "mmr-lambda-one"
    INTENT = "intent"
    DATE_RANGE = "date-range"
    NO_RANGE = "date-range-unreadable"


class TrialRanking(Schema):
    documents: tuple[str, ...]
    # Of the hits whole: texts, sources, times and scores.
    sha256: str


class Trial(Schema):
    """One question on one small history, with a factor off and then on. A line of records.jsonl."""

    claim: TrialClaim
    harness_version: str
    # What switched the factor on.
    options: dict[str, JsonValue]
    wanted: tuple[str, ...]
    # The documents that the wanted ones are to displace.
    rivals: tuple[str, ...] = ()
    off: TrialRanking
    on: TrialRanking


Reading = bool | int | float | Literal["absent"]


class Delta(Schema):
    factor: str
    measure: str
    trials: int
    off: Reading
    on: Reading
    # Whether the two readings are those that the factor is specified to give.
    shown: bool


class DeltasManifest(Summarised, Schema):
    format_version: Literal[1]
    kind: Literal["deltas"]
    fabricated_number: Literal[False]
    harness_version: str
    note: str
    shown: bool
    deltas: dict[TrialClaim, Delta]
    files: dict[str, str]
