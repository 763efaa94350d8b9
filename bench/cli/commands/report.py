"""crossjudge report"""

from pathlib import Path

import click

from crossjudge import bench
from crossjudge.bench.cli import options


@click.command(
    "report",
    epilog=options.example(
        "report runs/mine runs/bm25 --out site", "report manifests/published --out board.html"
    ),
)
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    metavar="PATH",
    help="An .html or .md file, or a folder for both.",
)
@click.option("--citations", type=options.PATH, metavar="FILE", help="Others' own figures, to show apart.")
@options.AS_JSON
def command(folders: tuple[Path, ...], out: Path, citations: Path | None, as_json: bool) -> None:
    """A leaderboard in HTML and Markdown.

    Each DIR holds a result of any kind, or several in its subfolders. One that fails `verify` is refused.
    """
    from crossjudge.bench.cli.terminal import show
    from crossjudge.bench.reports.blocks import Text
    from crossjudge.manifests.text import counted

    show(
        lambda _: bench.report(folders, out=out, citations=citations),
        as_json,
        lambda made: [
            Text(f"Verified {counted(len(made.folders), 'folder')}. Wrote {made.html} and {made.markdown}.")
        ],
    )
