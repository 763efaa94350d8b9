"""A run's manifest: what was run, its cells, retrieval and usage, and what may be quoted."""

from collections.abc import Sequence
from pathlib import Path

from crossjudge.bench.cli.terminal import say, table
from crossjudge.bench.cli.views.audit import show_audit
from crossjudge.bench.cli.views.cells import show_cells, show_verdict
from crossjudge.bench.reports.words import (
    RETRIEVAL_COLUMNS,
    audit_line,
    beside_the_cells,
    dollars,
    requests_line,
    run_title,
    seconds,
)
from crossjudge.manifests.folder import REPORT
from crossjudge.manifests.schemas.manifest import Latency, Levels, Manifest, Usage
from crossjudge.manifests.schemas.results import Misses, Results


def show_run(manifest: Manifest, folder: Path | None = None) -> None:
    if not manifest.dataset.questions:
        return show_audit(manifest)
    _show_heading(manifest)
    results, any_finished = manifest.results, manifest.dataset.questions > manifest.pending
    if results and any_finished:
        say()
        show_cells(results)
        _show_beside(results, manifest.misses)
    if manifest.system and any_finished:
        say()
        _show_retrieval(manifest)
    if manifest.measures and any_finished:
        from crossjudge.bench.cli.views.measures import show_measures

        say()
        show_measures(manifest, manifest.measures, folder)
    if manifest.usage.stages:
        say()
        _show_usage(manifest.usage)
    if results:
        say()
        show_verdict(results)
    if folder:
        say(f"\nOpen {folder / REPORT} to read it, or recompute it with `crossjudge verify`.")


def _show_heading(manifest: Manifest) -> None:
    system = manifest.system
    say(run_title(manifest), "bold")
    if manifest.reader:
        say(f"Reader: {manifest.reader.name}")
    if system and system.notes:
        say("System: " + "; ".join(f"{key} {note}" for key, note in system.notes.items()))
    if system and system.degraded:
        say(f"Degraded: it ran without {'; '.join(system.degraded)}", "yellow")
    for judge, audit in manifest.audit.items():
        say(f"Audit: {audit_line(judge, audit)}")


def _show_beside(results: Results, misses: Misses | None) -> None:
    lines = beside_the_cells(results)
    if misses and any(
        n for cause, n in misses.overall.items() if cause not in ("unattributed", "judges-split")
    ):
        lines.append("Misses: " + ", ".join(f"{n:,} {cause}" for cause, n in misses.overall.items() if n))
    say("\n".join(["", *lines]))


def _show_retrieval(manifest: Manifest) -> None:
    groups: dict[str, Levels] = {"overall": manifest.retrieval}
    if manifest.results is None:
        groups |= manifest.retrieval.categories
    rows: list[Sequence[object]] = []
    for level in ("turn", "session"):
        for name, levels in groups.items():
            scores = getattr(levels, level)
            label = f"{level}s" if name == "overall" else f"  {name}"
            if isinstance(scores, str):
                rows.append([label, scores])
            else:
                rows.append(
                    [label, f"{scores['questions']:,}", *(f"{scores[key]:.3f}" for key in RETRIEVAL_COLUMNS)]
                )
    table(["Retrieval", "n", *RETRIEVAL_COLUMNS.values()], rows)


def _show_usage(usage: Usage) -> None:
    table(
        ["Stage", "calls", "cached", "tokens in", "out", "spent", "p50", "p95"],
        [
            [
                stage,
                *(f"{n:,.0f}" for n in (used.calls, used.cached, used.input_tokens, used.output_tokens)),
                dollars(used.spent),
                *(
                    map(seconds, (used.latency.p50, used.latency.p95))
                    if isinstance(used.latency, Latency)
                    else "--"
                ),
            ]
            for stage, used in usage.stages.items()
        ],
    )
    line = f"Spent: {dollars(usage.spent)}"
    line += f" ({dollars(usage.uncached)} without the cache)" if usage.cached else ""
    line += (
        f", and up to {dollars(usage.unconfirmed)} on calls whose reply never came"
        if usage.unconfirmed
        else ""
    )
    line += f". Not measured in this run: {', '.join(usage.unmetered)}." if usage.unmetered else "."
    say(f"\n{line}")
    requests = usage.requests
    if requests.failed or requests.timed_out or requests.degraded:
        say(f"{requests_line(requests)}.")
    if usage.failures:
        failures = ", ".join(f"{n:,} {failure}" for failure, n in usage.failures.items())
        say(f"Failed questions, counted as wrong: {failures}. transcripts.jsonl has each error.", "yellow")
