"""`report`: a static leaderboard and its Markdown twin, from any number of verified folders."""

import os
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from crossjudge.bench.comparison.citations import read_citations
from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.protocols import by_protocol
from crossjudge.bench.comparison.repeats import with_repeats_joined
from crossjudge.bench.comparison.standings import standings
from crossjudge.bench.reports.blocks import Link
from crossjudge.bench.reports.leaderboard import Entry, leaderboard_blocks
from crossjudge.bench.reports.markup import GENERATOR, render
from crossjudge.bench.results.folders import Folders, Kind, kind_of, run_names, runs_given
from crossjudge.bench.results.kinds import verified
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import MANIFEST, RECORD, RECORDS, REPORT, write_file
from crossjudge.manifests.schemas.base import Schema
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.secrets import watch_environment

_LINKED = {MANIFEST: "manifest", RECORDS: "records", RECORD: "record", REPORT: "report"}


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
    entries = {name: _entry(path, html.parent) for name, path in named.items()}
    runs = [
        Entrant.read(name, entry.manifest, named[name])
        for name, entry in entries.items()
        if kind_of(entry.manifest) is Kind.RUN
    ]
    joined = with_repeats_joined(runs, [named[run.name] for run in runs])
    where = {run.name: path for path, run in joined}
    comparisons = tuple(standings(group, folders=where) for group in by_protocol([run for _, run in joined]))
    blocks = [*leaderboard_blocks(entries, comparisons, read_citations(citations) if citations else ())]
    for path, page in ((html, "page.html.j2"), (markdown, "page.md.j2")):
        write_file(path, render(page, blocks))
    return Leaderboard(html=html, markdown=markdown, folders=tuple(entries), comparisons=comparisons)


def _entry(folder: Path, page_folder: Path) -> Entry:
    manifest = verified(folder)
    # Relative, so that the pages name no folder of this machine and move together with the runs.
    relative = Path(os.path.relpath(folder.resolve(), page_folder.resolve()))
    base = quote(relative.as_posix())
    links = [Link(text, f"{base}/{name}") for name, text in _LINKED.items() if (folder / name).is_file()]
    return Entry(manifest, relative, links)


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
