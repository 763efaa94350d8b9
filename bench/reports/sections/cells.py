"""Tables that a run's report and the leaderboard share."""

from collections.abc import Iterable

from crossjudge.bench.reports.blocks import Row, Table, Text
from crossjudge.bench.reports.checklist import Item
from crossjudge.bench.reports.words import gate_word
from crossjudge.manifests.schemas.results import Cell


def gate_text(cell: Cell) -> Text:
    return Text(gate_word(cell), "good" if cell.headline else "" if cell.stable else "bad")


def accuracy_range(cell: Cell) -> tuple[float, float] | None:
    known = [score.accuracy for score in cell.judges.values() if score.accuracy is not None]
    return (min(known), max(known)) if known else None


def accuracy_text(cell: Cell) -> Text:
    """A stable cell gives each judge's figure. One that is not gives their range, and never one figure."""
    if (span := accuracy_range(cell)) is None:
        return Text("no verdict", "quiet")
    if cell.stable:
        figures = " / ".join(f"{score.accuracy:.1f}" for score in cell.judges.values())
        return Text(f"{figures} \u2605", "good") if cell.headline else Text(figures)
    if cell.spread is None:
        low, high = next(score.interval for score in cell.judges.values() if score.interval)
        return Text(f"{low:.0f} to {high:.0f} (one judge's interval)", "bad")
    return Text(f"{span[0]:.1f} to {span[1]:.1f} (not stable)", "bad")


def interval_text(cell: Cell) -> str:
    """From the lowest end of any judge's interval to the highest."""
    ends = [end for score in cell.judges.values() for end in score.interval or ()]
    return f"{min(ends):.0f} to {max(ends):.0f}" if ends else "-"


def checklist_table(items: Iterable[Item]) -> Table:
    rows: list[Row] = [
        [item.name, Text("met", "good") if item.met else Text("missing", "bad"), item.detail]
        for item in items
    ]
    return Table(["Item", "Status", "What it is, or the remedy"], rows, prose=True)
