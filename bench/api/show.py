"""`show`: a run's questions, filtered."""

from pathlib import Path

from crossjudge.bench.results.folders import run_folder
from crossjudge.bench.results.questions import Questions, question_rows
from crossjudge.bench.results.run import verified_run
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.results import Cause
from crossjudge.manifests.text import brief


def show(
    folder: str | Path,
    question: str | None = None,
    *,
    cause: str | None = None,
    category: str | None = None,
    disagreement: bool = False,
    missed: bool = False,
) -> Questions:
    """The questions of a verified run that pass every filter. Only a `question` named has its context."""
    folder = run_folder(folder)
    manifest = verified_run(folder)
    categories = {name.casefold(): name for name in manifest.retrieval.categories}
    if category is not None and category.casefold() not in categories:
        remedy = f"Use one of {', '.join(categories.values())}."
        raise BadInputError(f"--category {category}", "the run has no such category", remedy)
    if cause is not None and cause not in list(Cause):
        raise BadInputError(f"--cause {cause}", "there is no such cause", f"Use one of {', '.join(Cause)}.")
    rows = question_rows(folder, manifest, context=question is not None)
    named = [row for row in rows if question in (None, row.id)]
    if question is not None and not named:
        raise BadInputError(folder, f"it has no question {brief(question)}", "Leave out the id to list them.")
    chosen = (
        row
        for row in named
        if cause in (None, row.cause)
        and (category is None or row.category.casefold() == category.casefold())
        and (row.disagreement or not disagreement)
        and (row.cause or not missed)
    )
    judges = tuple(judge.name for judge in manifest.judges)
    return Questions(judges=judges, total=manifest.dataset.questions, questions=tuple(chosen))
