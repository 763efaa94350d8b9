"""`label`: a person labels a random sample of a run's answers, blind to the judges and the system."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from crossjudge.bench.files.text import TextFile
from crossjudge.bench.grading.sheet import (
    LABELS,
    ToLabel,
    check_same_answers,
    read_sheet,
    record_draw,
    recorded_draw,
    write_sheet,
)
from crossjudge.bench.results.folders import run_folder
from crossjudge.bench.results.questions import has_transcripts, stored_rows
from crossjudge.bench.results.run import verified_run
from crossjudge.bench.scoring.draw import drawn, stratum_of
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.folder import TRANSCRIPTS
from crossjudge.manifests.schemas.base import Schema
from crossjudge.manifests.schemas.labels import Draw, Label

SAMPLE, LABELLER = 100, "labeller"
# It is given an answer, its number and how many there are. None stops.
Ask = Callable[[ToLabel, int, int], Label | Literal["back"] | None]


class Sheet(Schema):
    format_version: Literal[1] = 1
    file: Path
    answers: int
    labelled: int
    seed: int


def label(
    folder: str | Path,
    *,
    labeller: str | None = None,
    sample: int | None = None,
    seed: int | None = None,
    sheet: str | Path | None = None,
    ask: Ask | None = None,
) -> Sheet:
    """Records the draw, and writes the labeller's sheet: in the run's folder, or to the new file `sheet`.

    A new `sheet` holds no label, unless it is for a named `labeller` who has given some.
    `ask` is put each answer that has no label yet, and the sheet is saved after each.
    """
    folder = run_folder(folder)
    if labeller is not None and not re.fullmatch(r"\w[\w .-]{0,39}", labeller):
        raise BadInputError(
            "--labeller", "a sheet cannot be named after it", "Use up to 40 letters, digits and hyphens."
        )
    if sheet and Path(sheet).exists():
        raise BadInputError(sheet, "this file exists, and may hold labels", "Choose another `--sheet`.")
    if sheet and Path(sheet).suffix.lower() != ".csv":
        raise BadInputError(sheet, "a sheet is written as CSV", "Give it a name that ends in .csv.")
    draw, answers = _sample(folder, sample, seed)
    own = folder / LABELS / f"{labeller or LABELLER}.csv"
    labels = _labels_in(own, answers) if own.exists() and (labeller or not sheet) else {}
    file, order, whose = Path(sheet or own), [*answers], labeller if sheet else None
    record_draw(folder / LABELS, draw)
    write_sheet(file, answers, labels, whose)
    at = next((at for at, name in enumerate(order) if name not in labels), len(order))
    while ask and at < len(order) and (said := ask(answers[order[at]], at + 1, len(order))):
        if said == "back":
            at = max(at - 1, 0)
            continue
        labels[order[at]] = Label(said)
        write_sheet(file, answers, labels, whose)
        at = next((later for later in range(at, len(order)) if order[later] not in labels), len(order))
    return Sheet(file=file, answers=len(order), labelled=len(labels), seed=draw.seed)


def _labels_in(file: Path, answers: Mapping[str, ToLabel]) -> dict[str, Label]:
    filled = [*read_sheet(TextFile(file), answers)]
    check_same_answers(filled, {name: shown.answer for name, shown in answers.items()})
    return {row.id: row.label for row in filled}


def _sample(folder: Path, size: int | None, seed: int | None) -> tuple[Draw, dict[str, ToLabel]]:
    run = verified_run(folder)
    if run.results is None or not has_transcripts(folder):
        cause = "it has no judged answers" if run.results is None else f"it has no {TRANSCRIPTS}"
        raise BadInputError(folder, cause, "Give the folder that `run` or `grade` wrote.")
    if not run.complete:
        raise BadInputError(folder, "the run is incomplete", "Run its command again to finish it.")
    if size is not None and size < 1:
        raise BadInputError("--sample", "it should be greater than 0", "Give the number of answers to label.")
    before = recorded_draw(folder / LABELS) or Draw(seed=seed or 0, size=size or SAMPLE)
    # Or one could draw until the sample pleases.
    if seed not in (None, before.seed) or (size or before.size) < before.size:
        cause = f"its sample is drawn already: {before.size:,} answers, with seed {before.seed}"
        raise BadInputError(folder, cause, "Leave out --seed. --sample can only make it larger.")
    strata, answers = {}, {}
    for record, text in stored_rows(folder):
        if (stratum := stratum_of(record)) and text:
            strata[record.id], answers[record.id] = stratum, ToLabel.of(record, text)
    if not any(each.answer for each in answers.values()):
        cause = "it has no answers to label"
        raise BadInputError(folder, cause, "Failed and multiple-choice questions need no label.")
    if not all(each.question for each in answers.values()):
        cause = "it has the answers, but not the text of their questions"
        raise BadInputError(folder, cause, "Grade its file again, with --dataset.")
    draw = Draw(seed=before.seed, size=min(size or before.size, len(answers)))
    return draw, {name: answers[name] for name in drawn(strata, draw)}
