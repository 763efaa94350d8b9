"""crossjudge report"""

from pathlib import Path

import click

from crossjudge import bench
from crossjudge.bench.cli import options
from crossjudge.bench.cli.output import Output, subcommand
from crossjudge.manifests.text import counted


@subcommand("report", "report runs/mine runs/bm25 --out site", "report manifests/published --out board.html")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    metavar="PATH",
    help="An .html or .md file, or a folder for both.",
)
@click.option("--citations", type=options.PATH, metavar="FILE", help="Others' own figures, to show apart.")
def command(output: Output, folders: tuple[Path, ...], out: Path, citations: Path | None) -> None:
    """A leaderboard in HTML and Markdown.

    Each DIR holds a result of any kind, or several in its subfolders. One that fails `verify` is refused.
    """
    made = bench.report(folders, out=out, citations=citations)
    verified = counted(len(made.folders), "folder")
    output.show(made, f"Verified {verified}. Wrote {made.html} and {made.markdown}.")
