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


class Plan(Schema):
    """With an empty cache and no retries. A total is "not measured" if any of its parts is."""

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
    deprecations: dict[str, date]
    notes: tuple[str, ...]
