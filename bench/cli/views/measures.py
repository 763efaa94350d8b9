"""A scenario's six measures beside their targets and the `window` baseline, and retrieval sufficiency."""

import shlex
from pathlib import Path

from crossjudge.bench.cli.terminal import say, table
from crossjudge.bench.reports.measures import measure_lines, share_in_words, target_in_words
from crossjudge.bench.results.baseline import WINDOW, window_beside
from crossjudge.manifests.schemas.base import NOT_MEASURED
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.measures import Measures


def show_measures(manifest: Manifest, measures: Measures, folder: Path | None) -> None:
    name = manifest.system.name if manifest.system else "these answers"
    baseline = window_beside(folder, manifest) if folder and name != WINDOW else None
    beside = [] if name == WINDOW else [WINDOW]
    theirs = [*measure_lines(baseline.measures, baseline.judged_alike)] if baseline else []
    rows = []
    for number, measure in enumerate(measure_lines(measures, verdicts=True)):
        title = f"{measure.name} ({measure.gate})" if measure.gate else measure.name
        window = theirs[number].figures if theirs else {}
        for line in dict.fromkeys(["", *measure.figures]):
            cells = [measure.figures.get(line, ""), *(window.get(line, NOT_MEASURED) for _ in beside)]
            cells = cells if line in measure.figures else ["" for _ in cells]
            rows.append([f"  {line}", *cells] if line else [title, *cells, target_in_words(measure.target)])
    table(["Measure", name, *beside, "target"], rows)
    if beside and folder and not (baseline and (baseline.judged_alike or not manifest.judges)):
        cost = " It calls the reader and the judges, and takes --max-cost." if manifest.judges else ""
        say(f"This gives window's missing figures; your own command then shows them.{cost}", "dim")
        say(f"  {_command(manifest, folder)}", "dim")

    say()
    table(
        [
            "Sufficiency" + ", by session" * (measures.evidence_level == "session"),
            "all evidence in context",
            "current above superseded",
        ],
        [
            [
                category,
                share_in_words(each.all_evidence),
                share_in_words(each.current_first).replace(NOT_MEASURED, "-"),
            ]
            for category, each in measures.sufficiency.items()
        ],
    )
    if manifest.judges:
        right, wrong = share_in_words(measures.refusals.right), share_in_words(measures.refusals.wrong)
        say(f"Refusals on the queries: right {right}; wrong {wrong}.")


def _command(manifest: Manifest, folder: Path) -> str:
    words: list[object] = ["crossjudge", "run" if manifest.judges else "retrieve", "DATASET"]
    words += ["--system", WINDOW, "--out", folder / WINDOW]
    if budgets := manifest.budgets:
        words += ["--context-tokens", budgets.context_tokens, "--top-k", budgets.top_k]
    if sample := manifest.dataset.sample:
        flag = "--per-category" if sample.method == "per-category" else "--sample"
        words += [flag, sample.size, "--seed", sample.seed]
    words += ["--reader", manifest.reader.name] if manifest.reader else []
    words += [word for judge in manifest.judges for word in ("--judge", judge.name)]
    return shlex.join(map(str, words))
