"""`ask`: one question down the path, with the system at hand for a debugger."""

import difflib
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from crossjudge.adapters.hosting import spares
from crossjudge.adapters.hosting.here import hosting_here
from crossjudge.bench.datasets.dataset import Dataset, load_dataset
from crossjudge.bench.datasets.in_memory import DatasetSource
from crossjudge.bench.engine.series import PlannedRun, Series
from crossjudge.bench.results.questions import Questions, question_rows
from crossjudge.bench.spec.commands import ASK
from crossjudge.bench.spec.resolve import RunRequest, resolve_run
from crossjudge.bench.spec.settings import Settings
from crossjudge.manifests.errors import BadInputError, CrossjudgeError
from crossjudge.manifests.text import brief

# The judges are not audited for one question, which may wait at a breakpoint for days.
_ONE_QUESTION = {"no_audit": True, "system_timeout": 10**6}


class _Attached(Settings):
    attached = True


def ask(dataset: DatasetSource, question: str, **options: Any) -> Questions:
    """Runs the question with that id, and returns it as `show` would. Nothing is kept.

    The system runs in this process and thread, or with the terminal if it has its own environment.
    """
    settings = ASK.read(options, _Attached).model_copy(update=_ONE_QUESTION)
    chosen = _only(load_dataset(dataset), question)

    async def work() -> Questions:
        with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
            async with spares.keeping():
                planned = PlannedRun(
                    Path(scratch), partial(resolve_run, RunRequest(chosen, settings, judged=True))
                )
                [manifest] = await Series(settings).run([planned])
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
    return dataset.only([question])
