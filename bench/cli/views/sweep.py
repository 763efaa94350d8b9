"""A sweep: accuracy, retrieval, latency and cost against the size of the history."""

from pathlib import Path

from crossjudge.bench.cli.terminal import say, table
from crossjudge.bench.reports.words import IN_PLAIN_WORDS, dollars, gate_word, p95_text, score_text, seconds
from crossjudge.bench.results.sweep import TABLE
from crossjudge.manifests.schemas.results import Reason
from crossjudge.manifests.schemas.sweep import SweepManifest, SweepPoint
from crossjudge.manifests.text import counted


def show_sweep(manifest: SweepManifest, folder: Path | None = None) -> None:
    if manifest.system is None:
        return
    dataset, judges = manifest.dataset, sorted(judge.name for judge in manifest.judges)
    name = ", ".join(dataset.scenarios or ()) or dataset.release or f"a {dataset.format} file"
    say(f"{manifest.system.name} on {name}: {counted(dataset.questions, 'question')} at each size\n", "bold")
    header = ["Size", "turns", *judges, *["gate"] * bool(judges), "turn R@5", "session R@5"]
    table([*header, "search p95", "ingest", "cost"], [_row(point, judges) for point in manifest.points])
    say("Turns and ingest are for one history. Cost is with an empty cache, and without the audit.", "dim")
    for reason in Reason:
        barred = [f"{p.size:g}x" for p in manifest.points if p.accuracy and reason in p.accuracy.reasons]
        if barred:
            where = "any size" if len(barred) == len(manifest.points) else ", ".join(barred)
            say(f"No headline at {where}: {IN_PLAIN_WORDS[reason]}.")
    if folder:
        say(f"\nWritten to {folder}, with {TABLE} for charts. `crossjudge verify` recomputes the manifest.")


def _row(point: SweepPoint, judges: list[str]) -> list[str]:
    accuracy = []
    if cell := point.accuracy:
        accuracy = ["-" if (a := cell.judges[judge].accuracy) is None else f"{a:.1f}" for judge in judges]
        accuracy.append(gate_word(cell))
    return [
        f"{point.size:g}x" + ("" if point.complete else " (incomplete)"),
        f"{point.mean_turns:,.0f}",
        *accuracy,
        *(score_text(scores, "recall@5") for scores in (point.turn, point.session)),
        p95_text(point.search),
        point.ingest if isinstance(point.ingest, str) else seconds(point.ingest.p50),
        dollars(point.cost),
    ]
