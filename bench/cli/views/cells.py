"""The table of cells, and in plain words what may be quoted from it."""

from collections.abc import Sequence

from crossjudge.bench.cli.terminal import say, table, text
from crossjudge.bench.reports.words import INTERVALS, named_cells, what_may_be_quoted, why_not
from crossjudge.manifests.schemas.results import JudgeScore, Results


def show_cells(results: Results) -> None:
    cells = named_cells(results)
    has_f1, has_failed = any(c.f1 is not None for _, c in cells), any(c.failed for _, c in cells)
    rows: list[Sequence[object]] = [
        [
            text(name, "bold" if cell is results.overall else ""),
            f"{cell.total:,}",
            *([f"{cell.failed:,}"] if has_failed else []),
            *(_score(score) for score in cell.judges.values()),
            "-" if cell.spread is None else f"{cell.spread:.1f}",
            *(["-" if cell.f1 is None else f"{cell.f1:.2f}"] if has_f1 else []),
            text("headline", "green")
            if cell.headline
            else "stable"
            if cell.stable
            else text("not stable", "red"),
        ]
        for name, cell in cells
    ]
    header = [
        "Accuracy",
        "n",
        *["failed"] * has_failed,
        *results.overall.judges,
        "spread",
        *["F1"] * has_f1,
        "gate",
    ]
    table(header, rows, left=(0, len(header) - 1))
    say(f"Each judge: number correct, percent, [{INTERVALS[results.overall.interval_method]}].", "dim")


def show_verdict(results: Results) -> None:
    say(what_may_be_quoted(results), "bold green" if results.overall.headline else "bold")
    for reason in why_not(results):
        say(f"  - {reason}")


def _score(score: JudgeScore) -> str:
    if score.accuracy is None or score.interval is None or score.bounds is None:
        return "no verdict"
    shown = (
        f"{score.correct:,} {score.accuracy:5.1f} "
        + f"[{score.interval[0]:.0f}, {score.interval[1]:.0f}]".rjust(9)
    )
    if score.invalid:
        shown += f"\n{score.invalid:,} invalid: {score.bounds[0]:.1f} to {score.bounds[1]:.1f}"
    return shown
