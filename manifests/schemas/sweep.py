"""A sweep's manifest: one point for each size of history, each from the ordinary run in a subfolder."""

from typing import Literal

from crossjudge.manifests.display import Summarised
from crossjudge.manifests.schemas.base import FormatVersion, NotMeasured, Omitted, Schema
from crossjudge.manifests.schemas.manifest import Dollars, Latency, Scores
from crossjudge.manifests.schemas.measures import Measures
from crossjudge.manifests.schemas.results import Cell
from crossjudge.manifests.schemas.spec import Budgets, DatasetInfo, HistorySize, ModelInfo, SystemInfo


class SweepPlan(Schema):
    """The one line of a sweep's events.jsonl."""

    event: Literal["sweep"] = "sweep"
    format_version: FormatVersion = 3
    # The file that was resized.
    dataset: DatasetInfo
    seed: int
    # Multiples of each history's own number of turns, rising.
    sizes: tuple[float, ...]


class SweepPoint(Schema):
    size: float
    # The subfolder that holds this size's run.
    folder: str
    complete: bool
    failed: Omitted[int] = None
    # Totals over the histories, and the mean for one of them: the natural x axis.
    history: HistorySize
    mean_turns: float
    # The run's overall cell. None in a sweep that scores retrieval alone.
    accuracy: Cell | None
    turn: Scores
    session: Scores
    # For one search, and for filling one store.
    search: Latency | NotMeasured
    ingest: Latency | NotMeasured
    context_tokens: float | NotMeasured
    spent: Dollars
    # With an empty cache and without the judges' audit: the figure to compare across sizes.
    cost: Dollars
    # The dollars of its run's uncached cost that rest on a guess.
    guessed: Omitted[float] = None
    measures: Omitted[Measures] = None


class SweepManifest(Summarised, Schema):
    format_version: FormatVersion
    kind: Literal["sweep"]
    fabricated_number: Literal[False]
    complete: bool
    dataset: DatasetInfo
    seed: int
    sizes: tuple[float, ...]
    # What every size shares. Empty until one has been run.
    system: SystemInfo | None
    reader: ModelInfo | None
    judges: tuple[ModelInfo, ...]
    budgets: Budgets | None
    # A size that has not been begun has no point.
    points: tuple[SweepPoint, ...]
    # The sha256 of events.jsonl and of each size's manifest.
    files: dict[str, str]
