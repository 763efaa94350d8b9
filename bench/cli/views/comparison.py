"""A head-to-head: the runs side by side, each pair's test, and apart from them any citations."""

from collections.abc import Callable, Sequence
from pathlib import Path

from crossjudge.bench.cli.terminal import say, table, text
from crossjudge.bench.cli.views.pairs import show_pairs
from crossjudge.bench.reports.words import dollars, gate_word, score_text, seconds
from crossjudge.bench.scoring.usage import uncached_cost
from crossjudge.manifests.schemas.base import NOT_MEASURED, Stage
from crossjudge.manifests.schemas.citations import Citation
from crossjudge.manifests.schemas.comparison import ComparedRun, Comparison
from crossjudge.manifests.schemas.manifest import ContextUsage, Latency, Usage
from crossjudge.manifests.schemas.results import Cell, JudgeScore, Results
from crossjudge.manifests.text import counted


def show_comparison(comparison: Comparison, folder: Path | None = None) -> None:
    dataset, runs = comparison.dataset, comparison.runs
    name = "the shipped sample" if dataset.shipped_sample else dataset.release or f"a {dataset.format} file"
    say(f"{counted(len(runs), 'run')} on {name}: {counted(dataset.questions, 'question')}\n", "bold")
    if results := [run.results for run in runs if run.results]:
        _show_accuracy(runs, results)
    _show_side_by_side(runs)
    for run in runs:
        if run.system and run.system.degraded:
            say(f"{run.name} is degraded: it ran without {'; '.join(run.system.degraded)}.", "yellow")
    show_pairs(comparison)
    if comparison.missing_baselines:
        say(f"\nMissing baselines: {', '.join(comparison.missing_baselines)}.", "yellow")
    if comparison.citations:
        _show_citations(comparison.citations)
    if folder:
        say(f"\nEach run is in a subfolder of {folder}. `crossjudge compare` shows this again.")


def _heading(run: ComparedRun) -> str:
    system = run.system
    marks = {
        "control": system and system.control,
        "degraded": system and system.degraded,
        "incomplete": not run.complete,
    }
    return " ".join([run.name, *(f"({mark})" for mark, applies in marks.items() if applies)])


def _show_accuracy(runs: Sequence[ComparedRun], results: Sequence[Results]) -> None:
    groups = [("overall", [each.overall for each in results])] + [
        (name + " (aside)" * (name in results[0].aside), [each.categories[name] for each in results])
        for name in results[0].categories
    ]
    rows: list[Sequence[object]] = []
    for name, cells in groups:
        rows.append([text(name, "bold"), f"{cells[0].total + cells[0].pending:,}", *map(_gate, cells)])
        rows += [[f"  {judge}", "", *(_score(c.judges[judge]) for c in cells)] for judge in cells[0].judges]
    table(["Accuracy", "n", *map(_heading, runs)], rows)
    say("Each judge: percent, [95% interval].\n", "dim")


def _gate(cell: Cell) -> object:
    return text(gate_word(cell), "green" if cell.headline else "" if cell.stable else "red")


def _score(score: JudgeScore) -> str:
    if score.accuracy is None or score.interval is None:
        return "no verdict"
    shown = f"{score.accuracy:.1f} " + f"[{score.interval[0]:.0f}, {score.interval[1]:.0f}]".rjust(9)
    return shown + (f"\n{score.invalid:,} invalid" if score.invalid else "")


def _show_side_by_side(runs: Sequence[ComparedRun]) -> None:
    lines: dict[str, Callable[[ComparedRun], str]] = {
        "system": lambda run: run.system.name if run.system else NOT_MEASURED,
        "rank": lambda run: str(run.rank or "-"),
        "failed questions": lambda run: f"{_failed(run):,}",
        "turn recall@10": lambda run: score_text(run.retrieval.turn, "recall@10"),
        "turn MRR": lambda run: score_text(run.retrieval.turn, "mrr"),
        "session recall@5": lambda run: score_text(run.retrieval.session, "recall@5"),
        "context tokens (hits)": lambda run: _context(run.usage),
        "ingest p50 / p95": lambda run: _latency(run.usage, Stage.INGEST),
        "search p50 / p95": lambda run: _latency(run.usage, Stage.SEARCH),
        "read p50 / p95": lambda run: _latency(run.usage, Stage.READ),
        "cost of the system": lambda run: _cost(run.usage, Stage.INGEST, Stage.SEARCH),
    }
    if runs[0].results:
        lines["cost of reading"] = lambda run: _cost(run.usage, Stage.READ)
        lines["cost of judging"] = lambda run: _cost_of_judging(run.usage)
    rows = [[name, *map(value_of, runs)] for name, value_of in lines.items()]
    table(["Side by side", *map(_heading, runs)], [row for row in rows if set(row[1:]) != {NOT_MEASURED}])
    if unmeasured := [row[0] for row in rows[1:] if set(row[1:]) == {NOT_MEASURED}]:
        say(f"Not measured in any run: {', '.join(unmeasured)}.", "dim")
    say("Runs that the tests cannot separate share a rank. Costs are as with an empty cache.", "dim")


def _failed(run: ComparedRun) -> int:
    if run.results:
        return sum(cell.failed for cell in run.results.categories.values())
    return sum(run.usage.failures.values())


def _context(usage: Usage) -> str:
    context = usage.context
    if not isinstance(context, ContextUsage):
        return context
    return f"{context.mean_tokens:,.0f} ({context.mean_hits:,.1f})"


def _latency(usage: Usage, stage: Stage) -> str:
    latency = usage.stages[stage].latency if stage in usage.stages else None
    return (
        f"{seconds(latency.p50)} / {seconds(latency.p95)}" if isinstance(latency, Latency) else NOT_MEASURED
    )


def _cost(usage: Usage, *stages: Stage) -> str:
    return dollars(uncached_cost(usage, stages))


def _cost_of_judging(usage: Usage) -> str:
    """Verdicts that `grade` kept were paid for by the earlier run, and must not look free."""
    cost = _cost(usage, Stage.JUDGE)
    return f"{cost} (this grading)" if Stage.READ in usage.unmetered and cost != NOT_MEASURED else cost


def _show_citations(citations: Sequence[Citation]) -> None:
    say("\nCited, not measured here, and not comparable with the figures above", "bold")
    for cited in citations:
        say(f"  {', '.join(filter(None, (cited.system, cited.benchmark, cited.figure)))}".replace("\n", " "))
        say(f'    "{" ".join(cited.quotation.split())}"')
        say(f"    {cited.url}, retrieved {cited.retrieved}", "dim")
