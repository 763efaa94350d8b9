"""The leaderboard: the blocks of any number of results, sorted into sections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from crossjudge.bench.reports.blocks import Block, Folded, Heading, Link, Section, Summary, Text
from crossjudge.bench.reports.checklist import checklist, checklist_table
from crossjudge.bench.reports.comparison import SHARED_RANKS, citation_blocks, comparison_blocks
from crossjudge.bench.reports.presenters import PRESENTERS, Presenter
from crossjudge.bench.results.folders import kind_of
from crossjudge.manifests.schemas.citations import Citation
from crossjudge.manifests.schemas.comparison import Comparison

_LEAD = (
    f"Only runs under one protocol share a table. {SHARED_RANKS} "
    "A stable cell gives each judge's accuracy, and one that is not gives their range. "
    "Quote only a headline, marked \u2605."
)


class Entry(NamedTuple):
    """A verified folder of any kind."""

    manifest: Any
    # Both are relative to the page. A site may lack a result's files.
    folder: Path | None
    links: Sequence[Link]


def leaderboard_blocks(
    entries: Mapping[str, Entry],
    comparisons: Sequence[Comparison],
    citations: Sequence[Citation],
    side_by_side: Sequence[str | None] = (),
) -> Iterator[Block]:
    """`side_by_side` has, for each comparison, the address of the page that sets its runs side by side."""
    sections: dict[str, list[Block]] = {"Repeats": [], "Accuracy": [], "Retrieval": [], "Scenarios": []}
    for comparison, page in zip_longest(comparisons, side_by_side):
        for title, blocks in _compared(comparison, entries, page):
            sections[title] += blocks
    for kind, presenter in PRESENTERS.items():
        found = {name: entry for name, entry in entries.items() if kind_of(entry.manifest) is kind}
        if found and presenter.section:
            sections.setdefault(presenter.section, []).extend(_listed(found, presenter))
    yield from (Heading("Leaderboard"), Text(_LEAD))
    yield from (Section(title, blocks) for title, blocks in sections.items())
    yield Section("Citations", [*citation_blocks(citations)])
    yield Section(
        "Publication checklists", [fold for each in comparisons for fold in _checklists(each, entries)]
    )


def _compared(
    comparison: Comparison, entries: Mapping[str, Entry], page: str | None
) -> Iterator[tuple[str, list[Block]]]:
    """Each section of it repeats its heading. A scenario's are kept together."""
    links = {name: entry.links for name, entry in entries.items()}
    heading, protocol, first, *blocks = comparison_blocks(comparison, links=links)
    assert isinstance(first, Section)
    scenario = bool(comparison.runs[0].measures)
    apart = [block for block in blocks if isinstance(block, Section) and not scenario]
    summary = [block for block in blocks if isinstance(block, Summary)]
    rest = [block for block in blocks if block not in (*apart, *summary)]
    ranking, *more = first.blocks
    if page:
        more.insert(0, Text("Question by question:", links=[Link("two runs side by side", page)]))
    yield "Scenarios" if scenario else first.title, [heading, protocol, ranking, *summary, *more, *rest]
    yield from ((section.title, [heading, protocol, section]) for section in apart)


def _listed(entries: Mapping[str, Entry], presenter: Presenter) -> Iterator[Block]:
    if presenter.row:
        tables = [(presenter.row(entry.manifest), Text("", links=entry.links)) for entry in entries.values()]
        rows = [[*table.rows[0], files] for table, files in tables]
        yield replace(tables[0][0], header=[*tables[0][0].header, "files"], rows=rows)
    for name, entry in entries.items():
        heading, *blocks = presenter.blocks(entry.manifest, entry.folder)
        assert isinstance(heading, Heading)
        if presenter.row:
            yield Folded(f"{name}: {heading.text}", blocks)
        else:
            yield from (Heading(f"{name}: {heading.text}"), Text("Files:", "quiet", entry.links), *blocks)


def _checklists(comparison: Comparison, entries: Mapping[str, Entry]) -> Iterator[Block]:
    manifests = {run.name: entries[run.name].manifest for run in comparison.runs}
    for name, manifest in manifests.items():
        items = checklist(manifest, manifests.values())
        yield Folded(
            f"{name}: {sum(item.met for item in items)} of {len(items)} met", [checklist_table(items)]
        )
