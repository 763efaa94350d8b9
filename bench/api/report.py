"""`report`: a static leaderboard and its Markdown twin, from any number of verified folders."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from crossjudge.bench.comparison.citations import read_citations
from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.protocols import by_protocol
from crossjudge.bench.comparison.standings import standings as compared
from crossjudge.bench.reports.blocks import Block, Link, Section, Text
from crossjudge.bench.reports.markup import GENERATOR, render
from crossjudge.bench.reports.sections import others, scenarios, standings
from crossjudge.bench.results.baseline import WINDOW, window_beside
from crossjudge.bench.results.folders import Folders, run_names, runs_given
from crossjudge.bench.results.kinds import verified
from crossjudge.bench.results.run import read_records
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import MANIFEST, RECORD, RECORDS, REPORT, replacing
from crossjudge.manifests.schemas.base import Schema
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.secrets import watch_environment

_LINKED = {MANIFEST: "manifest", RECORDS: "records", RECORD: "record", REPORT: "report"}
_LEAD = (
    "Only runs under one protocol share a table. Runs that the tests cannot separate share a rank, marked =. "
    "A stable cell gives each judge's accuracy, and one that is not gives their range. "
    "Quote only a headline, marked \u2605."
)


class Leaderboard(Schema):
    format_version: Literal[1] = 1
    html: Path
    markdown: Path
    folders: tuple[str, ...]
    # One for each table of runs.
    comparisons: tuple[Comparison, ...]


def report(*folders: Folders, out: str | Path, citations: str | Path | None = None) -> Leaderboard:
    """`out` is an .html or .md file, which gets its twin beside it, or a folder for both.

    A folder that fails `verify` raises CheckFailedError, and nothing is written.
    """
    watch_environment()
    html, markdown = _targets(Path(out))
    paths = list({path.resolve(): path for path in runs_given(folders)}.values())
    if not paths:
        raise BadInputError("report", "no folder is given", "Give the `--out` folders of some runs.")
    named = dict(zip(run_names(paths), paths, strict=True))
    entries = [others.Entry(name, verified(path), _links(path, html.parent)) for name, path in named.items()]
    runs = [
        Entrant.of(entry.name, entry.manifest, read_records(named[entry.name]))
        for entry in entries
        if isinstance(entry.manifest, Manifest) and entry.manifest.dataset.questions
    ]
    links = {entry.name: entry.links for entry in entries}
    boards = [standings.Board(group, compared(group), links) for group in by_protocol(runs)]
    parts = {
        **_tables(boards, named),
        "Sweeps": others.sweeps(entries),
        "Mechanical deltas": others.deltas(entries),
        "Probes": others.probes(entries),
        "Judge audits": others.audits(entries),
        "Citations": others.citations(read_citations(citations) if citations else ()),
        "Publication checklists": (block for board in boards for block in standings.checklists(board)),
    }
    sections = [Section(title, blocks) for title, part in parts.items() if (blocks := list(part))]
    for path, page in ((html, "page.html.j2"), (markdown, "page.md.j2")):
        _write(path, render(page, title="Leaderboard", lead=[Text(_LEAD)], sections=sections))
    comparisons = tuple(board.comparison for board in boards)
    return Leaderboard(html=html, markdown=markdown, folders=tuple(links), comparisons=comparisons)


def _tables(boards: Sequence[standings.Board], folders: Mapping[str, Path]) -> dict[str, Iterable[Block]]:
    tables: dict[str, list[Block]] = {"Accuracy": [], "Retrieval": [], "Scenarios": []}
    for board in boards:
        first = board.runs[0].manifest
        if first.measures:
            tables["Scenarios"] += [*standings.heading(board), *_scenario(board, folders)]
            continue
        if first.results:
            tables["Accuracy"] += [*standings.heading(board), *standings.accuracy(board)]
        if first.system:
            tables["Retrieval"] += [*standings.heading(board), *standings.retrieval(board)]
    return dict(tables)


def _scenario(board: standings.Board, folders: Mapping[str, Path]) -> Iterator[Block]:
    first = board.runs[0]
    yield from standings.accuracy(board) if first.manifest.results else standings.retrieval(board)
    # The baseline in a control's folder may be under other budgets than the table's.
    found = (window_beside(folders[r.name], r.manifest) for r in board.runs if r is first or not r.control)
    entered = any(run.manifest.system and run.manifest.system.name == WINDOW for run in board.runs)
    measures = {run.name: run.manifest.measures for run in board.runs if run.manifest.measures}
    yield from scenarios.measures(measures, None if entered else next(filter(None, found), None))


def _links(folder: Path, page_folder: Path) -> list[Link]:
    # Relative, so that the pages name no folder of this machine and move together with the runs.
    base = quote(Path(os.path.relpath(folder.resolve(), page_folder.resolve())).as_posix())
    return [Link(text, f"{base}/{name}") for name, text in _LINKED.items() if (folder / name).is_file()]


def _targets(out: Path) -> tuple[Path, Path]:
    pair = out / "index.html", out / "leaderboard.md"
    if out.suffix.lower() in (".html", ".htm"):
        pair = out, out.with_suffix(".md")
    elif out.suffix.lower() == ".md":
        pair = out.with_suffix(".html"), out
    for path in filter(Path.exists, pair):
        is_a_runs = path.name == REPORT and path.with_name(MANIFEST).exists()
        if is_a_runs or not path.is_file() or GENERATOR.encode() not in path.read_bytes()[:400]:
            raise BadInputError(path, "it is there already, and is no leaderboard", "Choose another `--out`.")
    return pair


def _write(path: Path, page: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInputError(
            path.parent, f"cannot be made: {error.strerror}", "Choose another `--out`."
        ) from None
    with replacing(path) as file:
        file.write(page)
