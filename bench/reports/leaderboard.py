"""The leaderboard: the blocks of any number of results, sorted into sections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.protocols import protocol_differences
from crossjudge.bench.reports.blocks import Block, Folded, Heading, Link, Section, Text
from crossjudge.bench.reports.checklist import checklist, checklist_table
from crossjudge.bench.reports.comparison import citation_blocks, comparison_blocks
from crossjudge.bench.reports.presenters import PRESENTERS, Presenter
from crossjudge.bench.reports.words import release_name
from crossjudge.bench.results.folders import kind_of
from crossjudge.manifests.schemas.citations import Citation
from crossjudge.manifests.schemas.comparison import Comparison

_TITLES = ("Accuracy", "Retrieval", "Scenarios")
_DIFFERENCES_NAMED = 4
_LEAD = (
    "Runs share a table only if they had the same questions, reader, judges and budgets. "
    "Quote only a headline, marked \u2605."
)


class Entry(NamedTuple):
    """A verified folder of any kind."""

    manifest: Any
    # Both are relative to the page. A site may lack a result's files.
    folder: Path | None
    links: Sequence[Link]


class Standing(NamedTuple):
    """One table of runs."""

    comparison: Comparison
    # One of its runs, which stands for its protocol.
    run: Entrant
    # The address of the page that sets its runs side by side.
    side_by_side: str | None = None


def leaderboard_blocks(
    entries: Mapping[str, Entry], tables: Sequence[Standing], citations: Sequence[Citation]
) -> Iterator[Block]:
    sections: dict[str, list[Block]] = {title: [] for title in _TITLES}
    tables = sorted(tables, key=lambda table: _TITLES.index(_title(table.comparison)))
    links = {name: entry.links for name, entry in entries.items()}
    for at, (comparison, _, page) in enumerate(tables):
        heading, ranking, *blocks = comparison_blocks(comparison, links=links)
        assert isinstance(heading, Heading)
        number = f"Table {at + 1}: " * (len(tables) > 1)
        beside = [Text("Question by question:", links=[Link("two runs side by side", page)])] if page else []
        heading = Heading(number + heading.text)
        sections[_title(comparison)] += [heading, *_set_apart(at, tables), ranking, *beside, *blocks]
    for kind, presenter in PRESENTERS.items():
        found = {name: entry for name, entry in entries.items() if kind_of(entry.manifest) is kind}
        if found and presenter.section:
            sections.setdefault(presenter.section, []).extend(_listed(found, presenter))
    yield from (Heading("Leaderboard"), Text(_LEAD))
    yield from (Section(title, blocks) for title, blocks in sections.items())
    yield Section("Citations", [*citation_blocks(citations)])
    yield Section(
        "Publication checklists", [fold for each in tables for fold in _checklists(each.comparison, entries)]
    )


def _title(comparison: Comparison) -> str:
    return "Scenarios" if comparison.runs[0].measures else comparison.measure.capitalize()


def _set_apart(at: int, tables: Sequence[Standing]) -> Iterator[Text]:
    """How a table's protocol differs from that of the table most like it."""
    own, run, _ = tables[at]
    others = {
        number: (
            release_name(other.dataset) != release_name(own.dataset),
            other.measure != own.measure,
            protocol_differences(replace(run, name="this table"), replace(theirs, name=f"table {number}")),
        )
        for number, (other, theirs, _) in enumerate(tables, 1)
        if number != at + 1
    }
    if not others:
        return
    nearest = min(others, key=lambda number: (*others[number][:2], len(others[number][2])))
    other_dataset, other_measure, found = others[nearest]
    if other_dataset:
        yield Text("No other table is on this dataset.", "quiet")
        return
    if other_measure:
        found = [f"this table scores {own.measure}, and that one {tables[nearest - 1].comparison.measure}"]
    more = f"; and {len(found) - _DIFFERENCES_NAMED} more" * (len(found) > _DIFFERENCES_NAMED)
    yield Text(
        f"Not comparable with table {nearest}: {'; '.join(found[:_DIFFERENCES_NAMED])}{more}.", "caution"
    )


def _listed(entries: Mapping[str, Entry], presenter: Presenter) -> Iterator[Block]:
    if presenter.row:
        tables = [(presenter.row(entry.manifest), Text("", links=entry.links)) for entry in entries.values()]
        rows = [[*table.rows[0], files] for table, files in tables]
        yield replace(tables[0][0], header=[*tables[0][0].header, "files"], rows=rows)
    if presenter.terms:
        yield presenter.terms
    for name, entry in entries.items():
        heading, *blocks = presenter.blocks(entry.manifest, entry.folder)
        assert isinstance(heading, Heading)
        if presenter.row:
            yield Folded(f"{name}: {heading.text}", [each for each in blocks if each != presenter.terms])
        else:
            yield from (Heading(f"{name}: {heading.text}"), Text("Files:", "quiet", entry.links), *blocks)


def _checklists(comparison: Comparison, entries: Mapping[str, Entry]) -> Iterator[Block]:
    manifests = {run.name: entries[run.name].manifest for run in comparison.runs}
    for name, manifest in manifests.items():
        items = checklist(manifest, manifests.values())
        yield Folded(
            f"{name}: {sum(item.met for item in items)} of {len(items)} met", [checklist_table(items)]
        )
