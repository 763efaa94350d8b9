"""report.html: one run, in one file that needs no network and no server."""

from collections.abc import Iterator
from pathlib import Path

from crossjudge.bench.reports.blocks import Block, Section
from crossjudge.bench.reports.browser import browser_data
from crossjudge.bench.reports.checklist import checklist
from crossjudge.bench.reports.markup import render
from crossjudge.bench.reports.sections import run, scenarios
from crossjudge.bench.reports.sections.cells import checklist_table
from crossjudge.bench.reports.words import run_title
from crossjudge.bench.results.baseline import window_beside
from crossjudge.manifests.folder import REPORT, replacing
from crossjudge.manifests.schemas.manifest import Manifest


def write_report(folder: Path, manifest: Manifest) -> None:
    parts = {
        "Accuracy": run.accuracy(manifest),
        "Misses": run.misses(manifest),
        "Measures": _measures(folder, manifest),
        "Retrieval": run.retrieval(manifest),
        "Cost and latency": run.usage(manifest),
        "Audit": run.audit(manifest),
        "Protocol": run.protocol(manifest),
        "Publication checklist": iter(
            [checklist_table(checklist(manifest))] if manifest.dataset.questions else []
        ),
    }
    page = render(
        "run.html.j2",
        title=run_title(manifest),
        lead=list(run.verdict(manifest)),
        quotable=manifest.results is not None and manifest.results.overall.headline,
        sections=[Section(title, blocks) for title, part in parts.items() if (blocks := list(part))],
        browser=browser_data(folder, manifest),
    )
    with replacing(folder / REPORT) as file:
        file.write(page)


def _measures(folder: Path, manifest: Manifest) -> Iterator[Block]:
    if manifest.measures:
        runs = {manifest.system.name if manifest.system else "these answers": manifest.measures}
        yield from scenarios.measures(runs, window_beside(folder, manifest))
