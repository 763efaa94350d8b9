"""`ask`: one question down the path, with the system at hand for a debugger."""

import difflib
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossjudge.adapters.hosting import spares
from crossjudge.adapters.hosting.here import hosting_here
from crossjudge.bench.datasets.dataset import Dataset, load_dataset
from crossjudge.bench.engine.jobs import dataset_job
from crossjudge.bench.engine.series import Series
from crossjudge.bench.results.questions import Questions, question_rows
from crossjudge.bench.settings import Settings
from crossjudge.manifests.errors import BadInputError, CrossjudgeError
from crossjudge.manifests.text import brief

# Whatever a shared config says, one question is asked once, here, and may wait at a breakpoint for days.
_ONE_QUESTION = {
    **dict.fromkeys(("sample", "per_category", "hits_from", "errata", "scheduler", "histories")),
    **{"workers": 0, "batch": False, "no_audit": True, "fail_pending": False, "system_timeout": 10**6},
}


class _Attached(Settings):
    attached = True


def ask(dataset: str | Path, question: str, **options: Any) -> Questions:
    """The question with that id, as `show` would give it. `options` are those of `run`, and nothing is kept.

    The system runs in this process and thread, or with the terminal if it has its own environment.
    """
    settings = _Attached.of(options).model_copy(update=_ONE_QUESTION)
    chosen = _only(load_dataset(dataset), question)

    async def work() -> Questions:
        with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
            async with spares.keeping():
                manifest = await Series(None).run(
                    await dataset_job(chosen, settings, judged=True), Path(scratch)
                )
            rows = tuple(question_rows(Path(scratch), manifest))
        return Questions(judges=tuple(judge.name for judge in manifest.judges), total=1, questions=rows)

    try:
        return hosting_here(work())
    except CrossjudgeError as error:
        error.manifest = None
        raise


def _only(dataset: Dataset, question: str) -> Dataset:
    if question not in dataset.questions:
        near = difflib.get_close_matches(question, dataset.questions, n=1) or [next(iter(dataset.questions))]
        remedy = f"Give an id such as {brief(near[0])}. `crossjudge show` lists those of a run."
        raise BadInputError(dataset.path, f"it has no question {brief(question)}", remedy)
    info = dataset.info.model_copy(update={"questions": 1})
    return replace(dataset, info=info, questions={question: dataset.questions[question]})
