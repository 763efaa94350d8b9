"""A run's misses, counted by cause."""

from collections.abc import Iterator

from crossjudge.bench.reports.blocks import Block, Detail, Points, Table, Text
from crossjudge.bench.reports.charts import Bar, Bars
from crossjudge.bench.reports.words import CAUSES, causes_of
from crossjudge.manifests.schemas.results import Cause, Misses


def misses_blocks(misses: Misses, judged: bool) -> Iterator[Block]:
    totals, title = misses.overall, "Questions of the overall cell that some judge counted wrong"
    if not judged:
        # There is no overall cell to explain, so every question counts, as it does in `show`.
        totals = {cause: sum(each[cause] for each in misses.categories.values()) for cause in totals}
        title = "Questions whose evidence was not seen in the context"
    unmeasured = 0 if judged else totals[Cause.UNATTRIBUTED]
    missed = {cause: n for cause, n in totals.items() if n and (judged or cause is not Cause.UNATTRIBUTED)}
    if missed:
        yield Text(f"Misses: {', '.join(f'{n:,} {cause}' for cause, n in missed.items())}")
    if unmeasured:
        yield Text(f"Not measured, for want of sources or evidence: {unmeasured:,} {Cause.UNATTRIBUTED}")
    if causes := [cause for cause in CAUSES if any(counts[cause] for counts in misses.categories.values())]:
        bars = [Bar(cause, totals[cause], f"{totals[cause]:,}") for cause in causes]
        yield Bars(title, bars)
        rows = [[name, *(f"{n[cause]:,}" for cause in causes)] for name, n in misses.categories.items()]
        meanings = Points([f"{cause}: {causes_of(judged)[cause]}." for cause in causes])
        yield Detail([Table(["Category", *causes], rows), meanings])
