"""The leaderboard's tables of runs under one protocol."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.wins import IN_PLAIN_WORDS
from crossjudge.bench.reports.blocks import Block, Folded, Heading, Link, Points, Row, Table, Text
from crossjudge.bench.reports.charts import Axis, Plot, Point, Series, percent_axis
from crossjudge.bench.reports.checklist import checklist
from crossjudge.bench.reports.sections.cells import (
    accuracy_range,
    accuracy_text,
    checklist_table,
    gate_text,
    interval_text,
)
from crossjudge.bench.reports.words import IN_PLAIN_WORDS as NO_HEADLINE
from crossjudge.bench.reports.words import dataset_name, dollars, named_cells, p95_text, score_text
from crossjudge.bench.scoring.usage import uncached_cost
from crossjudge.manifests.schemas.base import NOT_MEASURED, Stage
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.schemas.results import Reason

# Judging costs every system the same, and is no part of using one.
_ANSWERING = (Stage.INGEST, Stage.SEARCH, Stage.READ)


@dataclass(frozen=True)
class Board:
    """Runs under one protocol, with their comparison and the links to their files."""

    runs: Sequence[Entrant]
    comparison: Comparison
    links: Mapping[str, Sequence[Link]]

    def ranked(self) -> list[tuple[str, Entrant]]:
        ranks = {run.name: run.rank for run in self.comparison.runs}
        shared = [*ranks.values()]
        in_order = sorted(self.runs, key=lambda run: (ranks[run.name] or len(ranks) + 1, run.name))
        return [
            ("-" if rank is None else f"{rank}{'=' * (shared.count(rank) > 1)}", run)
            for run in in_order
            for rank in [ranks[run.name]]
        ]

    def files(self, run: Entrant) -> Text:
        return Text("", links=self.links[run.name])


def heading(board: Board) -> Iterator[Block]:
    first = board.runs[0].manifest
    name = dataset_name(first)
    yield Heading(name[0].upper() + name[1:])
    parts = [f"sha256 {first.dataset.sha256[:12]}"]
    parts += [f"reader {first.reader.name}"] if first.reader else []
    parts += [f"judges {' / '.join(first.results.overall.judges)}"] if first.results else []
    parts += [f"{first.budgets.top_k} hits, {first.budgets.context_tokens:,} tokens"] if first.budgets else []
    yield Text("; ".join(parts), "quiet")


def accuracy(board: Board) -> Iterator[Block]:
    judged = [
        (rank, run, named_cells(run.manifest.results)) for rank, run in board.ranked() if run.manifest.results
    ]
    rows: list[Row] = [
        [
            *(_label(run), rank, accuracy_text(overall), interval_text(overall), gate_text(overall)),
            *(dollars(uncached_cost(run.manifest.usage, _ANSWERING)), board.files(run)),
        ]
        for rank, run, ((_, overall), *_) in judged
    ]
    yield Table(["Run", "rank", "overall", "95% interval", "gate", "cost", "files"], rows)
    rows = [[_label(run), *(accuracy_text(cell) for _, cell in cells[1:])] for _, run, cells in judged]
    yield Table(["By category", *(name for name, _ in judged[0][2][1:])], rows)
    barred = {why: [run.name for _, run, cells in judged if why in cells[0][1].reasons] for why in Reason}
    whom = {
        why: "any run" if len(names) == len(judged) else ", ".join(names) for why, names in barred.items()
    }
    notes = [f"No headline for {names}: {NO_HEADLINE[why]}." for why, names in whom.items() if names]
    yield Points([*notes, *board.comparison.warnings])
    series = [
        Series(_label(run), [Point(cost, *span)])
        for _, run, cells in judged
        if run.manifest.complete
        and isinstance(cost := uncached_cost(run.manifest.usage, _ANSWERING), float)
        and (span := accuracy_range(cells[0][1]))
    ]
    if series:
        costs = Axis.from_zero(
            "Cost to ingest, search and read, uncached", max(s.points[0].x for s in series), "${:g}".format
        )
        left_out = " Runs that are incomplete, or whose cost is not measured, are left out." * (
            len(series) < len(judged)
        )
        caption = f"Accuracy against cost, from the lowest judge to the highest.{left_out}"
        yield Plot(caption, costs, percent_axis("Overall accuracy"), series)
    yield from _pairs(board.comparison)


def retrieval(board: Board) -> Iterator[Block]:
    by_retrieval = board.comparison.measure == "retrieval"
    rows: list[Row] = []
    for rank, run in board.ranked():
        scores, usage = run.manifest.retrieval, run.manifest.usage
        search = usage.stages[Stage.SEARCH].latency if Stage.SEARCH in usage.stages else NOT_MEASURED
        rows.append(
            [
                *(_label(run), *[rank] * by_retrieval),
                *(score_text(scores.turn, name) for name in ("recall@5", "recall@10", "mrr")),
                *(score_text(scores.session, name) for name in ("recall@5", "recallAll@5")),
                usage.context if isinstance(usage.context, str) else f"{usage.context.mean_tokens:,.0f}",
                p95_text(search),
                board.files(run),
            ]
        )
    scored = ["turn R@5", "turn R@10", "turn MRR", "session R@5", "session all@5"]
    yield Table(["Run", *["rank"] * by_retrieval, *scored, "context tokens", "search p95", "files"], rows)
    if by_retrieval:
        yield Points(board.comparison.warnings)
        yield from _pairs(board.comparison)


def checklists(board: Board) -> Iterator[Block]:
    for run in board.runs:
        items = checklist(run.manifest, [other.manifest for other in board.runs])
        yield Folded(
            f"{run.name}: {sum(item.met for item in items)} of {len(items)} met", [checklist_table(items)]
        )


def _label(run: Entrant) -> str:
    system = run.manifest.system
    # A folder called `storage` does not say that its system is `rag`.
    marks = [system.name] if system and not f"-{run.name}".endswith(f"-{system.name}") else []
    marks += ["control"] * run.control + ["degraded"] * bool(system and system.degraded)
    marks += ["incomplete"] * (not run.manifest.complete)
    return f"{run.name} ({', '.join(marks)})" if marks else run.name


def _pairs(comparison: Comparison) -> Iterator[Block]:
    rows = [
        [
            f"{pair.a} against {pair.b}",
            f"{pair.winner} wins" if pair.winner else "no winner",
            "-" if pair.p is None else f"{pair.p:.2g}",
            "; ".join(IN_PLAIN_WORDS[reason] for reason in pair.reasons),
        ]
        for pair in comparison.pairs
    ]
    if rows:
        yield Folded(
            "The tests behind the ranks", [Table(["Pair", "Result", "p", "Why not"], rows, prose=True)]
        )
