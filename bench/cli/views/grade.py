"""What a grading adds to a run: where the answers came from, what they cover, and who judged them before."""

from pathlib import Path

from crossjudge.bench.cli.terminal import say
from crossjudge.bench.cli.views.run import show_run
from crossjudge.bench.datasets.key import NO_DATASET
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.protocol import Origin, VerdictSource
from crossjudge.manifests.text import counted


def show_grading(manifest: Manifest, folder: Path) -> None:
    origin, results = manifest.origin, manifest.results
    assert origin is not None and results is not None
    source = "a verified run" if origin.format == "run" else f"a file in the {origin.format} format"
    say(f"Answers from {source}{f', at {origin.cutoff}' if origin.cutoff else ''}.")
    if manifest.verdict_source is VerdictSource.IMPORTED:
        _show_coverage(manifest, origin)
    for judge, accepted in (results.passes or {}).items():
        counts = ", ".join(f"{n:,}" for n in accepted)
        say(f"The passes of the file's judge ({judge}) accepted {counts}. They count as one, by majority.")
    if origin.kept_judges:
        say(f"Verdicts kept, not asked for again: {', '.join(origin.kept_judges)}.")
    for judge, score in (results.dropped or {}).items():
        accuracy = (
            "no verdict" if score.accuracy is None else f"{score.accuracy:.1f} ({score.correct:,} correct)"
        )
        say(f"Tried before, and not counted here: {judge}, {accuracy}.", "yellow")
    say()
    show_run(manifest, folder)


def _show_coverage(manifest: Manifest, origin: Origin) -> None:
    dataset = manifest.dataset
    if dataset.format == NO_DATASET:
        say(
            "With no --dataset, the golds and categories are the file's own and its coverage is not measured."
        )
    else:
        covered = dataset.available - origin.missing_rows
        whole = f"the {counted(dataset.available, 'question')} of {dataset.release or 'the dataset'}"
        say(f"It covers {covered:,} of {whole} ({covered / dataset.available:.1%}).")
    if origin.missing:
        by_category = ", ".join(f"{n:,} {category}" for category, n in origin.missing.items())
        say(f"Missing, and in no figure: {by_category}.", "yellow")
    say(f"Rows: {origin.repeated_rows:,} repeated, {origin.unmatched_rows:,} unmatched.")
