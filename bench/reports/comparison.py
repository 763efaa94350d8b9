"""Runs under one protocol: their ranks and figures, the tests of each pair, and apart from them citations."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from crossjudge.bench.reports.blocks import (
    Block,
    Detail,
    Folded,
    Heading,
    Hint,
    Link,
    Row,
    Section,
    Summary,
    Table,
    Text,
    captioned,
)
from crossjudge.bench.reports.caveats import caveats, is_as_claimed
from crossjudge.bench.reports.cells import (
    accuracy_range,
    accuracy_text,
    gate_text,
    interval_text,
    judge_text,
    measure_of,
    named_cells,
    why_not,
)
from crossjudge.bench.reports.charts import Axis, Plot, Point, Series, percent_axis
from crossjudge.bench.reports.measures import six_measures
from crossjudge.bench.reports.other_gradings import ranking_lines, ranking_table
from crossjudge.bench.reports.pairs import pair_tests
from crossjudge.bench.reports.repeats import repeats_table
from crossjudge.bench.reports.words import CUSTOM_PROMPTS, dataset_name, dollars, latency_text, score_text
from crossjudge.bench.results.baseline import WINDOW
from crossjudge.bench.scoring.rules import LATEST
from crossjudge.bench.scoring.usage import uncached_cost
from crossjudge.manifests.schemas.base import NOT_MEASURED, Stage
from crossjudge.manifests.schemas.citations import Citation
from crossjudge.manifests.schemas.comparison import ComparedRun, Comparison
from crossjudge.manifests.schemas.manifest import Usage
from crossjudge.manifests.schemas.protocol import SYSTEM_AS_READER
from crossjudge.manifests.schemas.results import Results
from crossjudge.manifests.text import counted

SHARED_RANKS = "Runs that the tests cannot separate share a rank, marked =."
# Judging costs every system the same, and is no part of using one.
_ANSWERING = (Stage.INGEST, Stage.SEARCH, Stage.READ)
_Judged = Sequence[tuple[ComparedRun, Results]]
_Columns = dict[str, Callable[[ComparedRun], str | Text]]
_RETRIEVAL: _Columns = {
    "turn recall@5": lambda run: score_text(run.retrieval.turn, "recall@5"),
    "turn recall@10": lambda run: score_text(run.retrieval.turn, "recall@10"),
    "turn MRR": lambda run: score_text(run.retrieval.turn, "mrr"),
    "session recall@5": lambda run: score_text(run.retrieval.session, "recall@5"),
    "session all@5": lambda run: score_text(run.retrieval.session, "recallAll@5"),
    "context tokens (hits)": lambda run: _context(run.usage),
}
_USAGE: _Columns = {
    "failed questions": lambda run: f"{_failed(run):,}",
    "ingest p50 / p95": lambda run: _latency(run.usage, Stage.INGEST),
    "search p50 / p95": lambda run: _latency(run.usage, Stage.SEARCH),
    "cost of the system": lambda run: dollars(uncached_cost(run.usage, (Stage.INGEST, Stage.SEARCH))),
}
_JUDGED_USAGE: _Columns = {
    "read p50 / p95": lambda run: _latency(run.usage, Stage.READ),
    "cost of reading": lambda run: dollars(uncached_cost(run.usage, (Stage.READ,))),
    "cost of judging": lambda run: _cost_of_judging(run.usage),
}


def comparison_blocks(
    comparison: Comparison, folder: Path | None = None, links: Mapping[str, Sequence[Link]] | None = None
) -> Iterator[Block]:
    """A heading and its protocol, a section for each kind of figure, and then what qualifies them all."""
    custom = any(run.custom_prompts for run in comparison.runs)
    for block in _blocks(comparison, folder, links):
        yield captioned(block, CUSTOM_PROMPTS) if custom else block


def _blocks(
    comparison: Comparison, folder: Path | None, links: Mapping[str, Sequence[Link]] | None
) -> Iterator[Block]:
    runs = sorted(comparison.runs, key=lambda run: run.rank or len(comparison.runs) + 1)
    yield Heading(f"{counted(len(runs), 'run')} on {dataset_name(comparison.dataset)}")
    yield Detail([Text(_protocol(comparison), "quiet")])
    order = [run.name for run in runs]
    if repeats := sorted(comparison.repeats or (), key=lambda each: order.index(each.runs[0])):
        yield Section("Repeats", [repeats_table(repeats, _ranks(comparison))])
    figures = _figures(comparison, runs, links)
    # The terminal has no room for a column for each repeat.
    yield from (
        [Detail([*figures])]
        if links is None and sum(len(each.runs) for each in repeats) == len(runs)
        else figures
    )
    yield from ranking_table(comparison)
    if comparison.pairs:
        yield pair_tests(comparison.pairs)
    yield Summary([*_qualifications(comparison)])
    yield from citation_blocks(comparison.citations)
    if folder:
        yield Hint(f"Each run is in a subfolder of {folder}. `crossjudge compare` shows this again.")


def _figures(
    comparison: Comparison, runs: Sequence[ComparedRun], links: Mapping[str, Sequence[Link]] | None
) -> Iterator[Block]:
    judged = [(run, run.results_today or run.results) for run in runs if run.results]
    ranks = _ranks(comparison)
    rank: _Columns = {"rank": lambda run: ranks[run.name]}
    files: _Columns = {"files": lambda run: Text("", links=links[run.name])} if links else {}
    if judged:
        yield Section("Accuracy", [*_accuracy(judged, ranks, links or {}), *_against_cost(judged)])
    if any(run.system for run in runs):
        claimed = ", ".join(run.name for run in runs if is_as_claimed(run))
        note = f"As claimed by the hits' sources: {claimed}." * bool(claimed)
        columns = _RETRIEVAL if judged else rank | _RETRIEVAL | {"failed": _USAGE["failed questions"]}
        yield Section("Retrieval", [_table("Retrieval", runs, columns | files, note)])
    if measures := {run.name: run.measures for run in runs if run.measures}:
        entered = any(run.system and run.system.name == WINDOW for run in runs)
        yield Section("Measures", [*six_measures(measures, comparison.window, entered)])
    usage = rank | _USAGE | _JUDGED_USAGE if judged else _USAGE
    note = f"{SHARED_RANKS} Costs are as with an empty cache."
    yield Folded("Failures, latency and cost", [_table("Side by side", runs, usage, note)])


def citation_blocks(citations: Sequence[Citation]) -> Iterator[Block]:
    if citations:
        yield Text("Cited, not measured here, and not comparable with the figures above", strong=True)
        yield Text("They are others' own figures, under their own judges and rules.", "quiet")
    for cited in citations:
        yield Text(", ".join(filter(None, (cited.system, cited.benchmark, cited.figure))).replace("\n", " "))
        yield Text(f'"{" ".join(cited.quotation.split())}"', indent=True)
        yield Text(f"Retrieved {cited.retrieved}:", "quiet", [Link("source", cited.url)], indent=True)


def _protocol(comparison: Comparison) -> str:
    results, budgets = comparison.runs[0].results, comparison.budgets
    parts = [f"sha256 {comparison.dataset.sha256[:12]}"]
    if comparison.reader == SYSTEM_AS_READER:
        parts, budgets = [*parts, "each system's own answers, so no headline"], None
    elif comparison.reader:
        parts += [f"reader {comparison.reader}"]
    parts += ["custom prompts"] * any(run.custom_prompts for run in comparison.runs)
    parts += [f"judges {' / '.join(results.overall.judges)}"] if results else []
    parts += [f"{budgets.top_k} hits, {budgets.context_tokens:,} tokens"] if budgets else []
    return "; ".join(parts)


def _qualifications(comparison: Comparison) -> Iterator[Block]:
    cells = [(run.name, run.results.overall, run.format_version) for run in comparison.runs if run.results]
    yield from (Text(f"No headline for {reason}.") for reason in why_not(cells, "any run"))
    for run in comparison.runs:
        if run.results and run.results_today:
            allowed = {name for name, cell in named_cells(run.results) if cell.headline}
            today = [
                (name, cell, LATEST.version)
                for name, cell in named_cells(run.results_today)
                if name in allowed
            ]
            stored = f"{run.name} has a headline by the rules of format {run.format_version}"
            yield from (
                Text(f"{stored}. Today's rules bar it for {reason}.", "caution")
                for reason in why_not(today, "every cell")
            )
    yield from ranking_lines(comparison)
    if any(measure_of(cell) == "Score" for _, cell, _ in cells):
        yield Text("These figures, and the tests, are of mean partial credit.")
    if not cells:
        yield Text("No headline: these runs score retrieval alone, and have no judged cell.")
    for run in comparison.runs:
        yield from caveats(run, run.name)
    # The terminal has had these on standard error.
    yield Detail([Text(warning, "caution") for warning in comparison.warnings])
    if comparison.missing_baselines:
        yield Text(f"Missing baselines: {', '.join(comparison.missing_baselines)}.", "caution")


def _accuracy(
    judged: _Judged, ranks: Mapping[str, str], links: Mapping[str, Sequence[Link]]
) -> Iterator[Block]:
    runs = [run for run, _ in judged]
    labels, names = [*map(_label, runs)], [name for name, _ in named_cells(judged[0][1])]
    grid = [[cell for _, cell in named_cells(results)] for _, results in judged]
    ranking: list[Row] = []
    by_category: list[Row] = []
    for run, label, (overall, *others) in zip(runs, labels, grid, strict=True):
        figures = (accuracy_text(overall), interval_text(overall), gate_text(overall))
        cost, files = dollars(uncached_cost(run.usage, _ANSWERING)), Text("", links=links.get(run.name, ()))
        ranking.append([label, ranks[run.name], *figures, f"{_failed(run):,}", cost, files])
        by_category.append([label, *map(accuracy_text, others)])
    header = ["Run", "rank", "overall", "95% interval", "gate", "failed", "cost", "files"]
    yield Detail([Table(header, ranking), Table(["By category", *names[1:]], by_category)])
    rows: list[Row] = []
    for name, *cells in zip(names, *grid, strict=True):
        rows.append(
            [Text(name, strong=True), f"{cells[0].total + cells[0].pending:,}", *map(gate_text, cells)]
        )
        for judge in cells[0].judges:
            rows.append([Text(judge, indent=True), "", *(judge_text(cell.judges[judge]) for cell in cells)])
    table = Table(["Accuracy", "n", *labels], rows, "Each judge: percent, [95% interval].")
    yield Folded("Each judge's accuracy, by category", [table])


def _against_cost(judged: _Judged) -> Iterator[Plot]:
    series = [
        Series(_label(run), [Point(cost, *span)])
        for run, results in judged
        if run.complete
        and isinstance(cost := uncached_cost(run.usage, _ANSWERING), float)
        and (span := accuracy_range(results.overall))
    ]
    if series:
        caption = "Accuracy against cost, from the lowest judge to the highest."
        if len(series) < len(judged):
            caption += " Runs that are incomplete, or whose cost is not measured, are left out."
        most = max(each.points[0].x for each in series)
        costs = Axis.from_zero("Cost to ingest, search and read, uncached", most, "${:g}".format)
        yield Plot(caption, costs, percent_axis("Overall accuracy"), series)


def _table(title: str, runs: Sequence[ComparedRun], columns: _Columns, note: str = "") -> Table:
    found = {name: [*map(value_of, runs)] for name, value_of in columns.items()}
    shown = {name: cells for name, cells in found.items() if any(cell != NOT_MEASURED for cell in cells)}
    if unmeasured := ", ".join(name for name in found if name not in shown):
        note = f"Not measured in any run: {unmeasured}.\n{note}".strip()
    return Table([title, *shown], [*zip(map(_label, runs), *shown.values(), strict=True)], note, wide=True)


def _label(run: ComparedRun) -> str:
    marks = []
    if system := run.system:
        # A folder called `storage` does not say that its system is `rag`.
        marks += [] if f"-{system.name}/" in f"-{run.name}/" else [system.name]
        marks += ["control"] * system.control + ["degraded"] * bool(system.degraded)
    marks += ["incomplete"] * (not run.complete)
    return f"{run.name} ({', '.join(marks)})" if marks else run.name


def _ranks(comparison: Comparison) -> dict[str, str]:
    """The repeats of a run have one rank between them, and do not tie with each other."""
    side = {run: each.name for each in comparison.repeats or () for run in each.runs}
    sharing = Counter({side.get(run.name, run.name): run.rank for run in comparison.runs}.values())
    return {
        run.name: f"{run.rank}{'=' * (sharing[run.rank] > 1)}" if run.rank else "-" for run in comparison.runs
    }


def _failed(run: ComparedRun) -> int:
    if run.results:
        return sum(cell.failed for cell in run.results.categories.values())
    return sum(run.usage.failures.values())


def _context(usage: Usage) -> str:
    context = usage.context
    return context if isinstance(context, str) else f"{context.mean_tokens:,.0f} ({context.mean_hits:,.1f})"


def _latency(usage: Usage, stage: Stage) -> str:
    return latency_text(usage.stages[stage].latency) if stage in usage.stages else NOT_MEASURED


def _cost_of_judging(usage: Usage) -> str:
    """Verdicts that `grade` kept were paid for by the earlier run, and must not look free."""
    cost = dollars(uncached_cost(usage, (Stage.JUDGE,)))
    return f"{cost} (this grading)" if Stage.READ in usage.unmetered and cost != NOT_MEASURED else cost
