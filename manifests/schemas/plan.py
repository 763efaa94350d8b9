"""What a run would spend."""

from datetime import date
from typing import Literal

from crossjudge.manifests.schemas.base import NotMeasured, Omitted, Schema, Stage
from crossjudge.manifests.schemas.manifest import Dollars

Count = int | NotMeasured


class PlannedStage(Schema):
    # Its subfolder, where there are several systems or values.
    run: Omitted[str] = None
    stage: Stage
    model: str
    calls: Count
    input_tokens: Count
    output_tokens: Count
    cost: Dollars
    # If every reply were as long as its model's output limit.
    at_most: Dollars
    # The requests that the cache will answer. They are in none of the figures above.
    cached: Omitted[int] = None
    # Where the model has a batch API: the cost without `--batch`, and with it.
    plain_cost: Omitted[Dollars] = None
    batch_cost: Omitted[Dollars] = None


class Plan(Schema):
    """With no retries. A total is "not measured" if any of its parts is."""

    format_version: Literal[1] = 1
    questions: int
    histories: int
    stages: tuple[PlannedStage, ...]
    calls: Count
    input_tokens: Count
    output_tokens: Count
    cost: Dollars
    at_most: Dollars
    # The sum of the parts that are known.
    known_cost: float
    # That sum without `--batch` and with it, where any model has a batch API.
    plain_cost: Omitted[float] = None
    batch_cost: Omitted[float] = None
    cached: Omitted[int] = None
    deprecations: dict[str, date]
    notes: tuple[str, ...]
