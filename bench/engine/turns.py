"""Taking runs through their questions together. Their systems take turns, a few histories at a time."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import islice

from crossjudge.bench.datasets.sample import stratified_order
from crossjudge.bench.engine.cluster.coordinator import connect
from crossjudge.bench.engine.open_run import OpenRun, must_stop
from crossjudge.bench.engine.rounds import in_rounds
from crossjudge.bench.engine.scheduler import Feeder, Scheduler
from crossjudge.bench.engine.tasks import task_group, together
from crossjudge.manifests.ledger import PendingError
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import question_subject
from crossjudge.manifests.schemas.records import Listing

# Results are written on the way, for a `compare` after a kill. That takes no more than this part of the time.
_WRITING_SHARE, _SECONDS_BETWEEN_WRITES = 0.02, 2


async def run_due_questions(schedulers: Sequence[Scheduler]) -> None:
    """Goes in rounds, and with no batches one round does it all.

    Each round answers the questions that have hits. The first also searches for all the others.
    """
    runs = [each.run for each in schedulers]
    order = _order_of(runs)
    due = {each: sorted(each.run.due, key=lambda question: order[question.history]) for each in schedulers}
    unsearched = {each: found for each in schedulers if (found := each.unsearched(due[each]))}
    for each in schedulers:
        await each.remove_left_stores(keep_resumable=True)
        if size := each.run.job.spec.dataset.size:
            left = len(each.unsearched(each.run.questions))
            each.worker.forecast.begin(size.characters * left / size.histories)

    async def answer(wanted: dict[Scheduler, list[Listing]]) -> None:
        await together(each.answer(questions) for each, questions in wanted.items())

    def due_of(is_unsearched: bool) -> dict[Scheduler, list[Listing]]:
        return {
            each: [one for one in due[each] if (one.history in unsearched.get(each, ())) == is_unsearched]
            for each in schedulers
        }

    async def one_round() -> None:
        for each in () if all(run.has_finished(run.due) for run in runs) else schedulers:
            subjects = [question_subject(question.id) for question in each.run.questions]
            each.show("Questions", subjects, each.worker.forecast)
        await answer(due_of(is_unsearched=False))
        if unsearched and not must_stop(runs):
            is_on_dask = await _search(unsearched, [*order], runs)
            # Only this process sends batches.
            if is_on_dask and any(each.batches for each in schedulers):
                await answer(due_of(is_unsearched=True))
            unsearched.clear()

    with suppress(PendingError):
        await in_rounds(
            [each.batches for each in schedulers if each.batches], (Stage.READ, Stage.JUDGE), one_round
        )


def _order_of(runs: Sequence[OpenRun]) -> dict[str, int]:
    """Returns each history's place. A run alone keeps the file's order, which needs no copy of the file."""
    job = runs[0].job
    if contest := job.spec.contest:
        histories = contest.histories(len(contest.looks))
    elif len(runs) > 1:
        histories = stratified_order(job.questions, job.spec.seed)
    else:
        histories = [*dict.fromkeys(question.history for question in job.questions.values())]
    return {history: place for place, history in enumerate(histories)}


async def _search(
    unsearched: dict[Scheduler, set[str]], order: Sequence[str], runs: Sequence[OpenRun]
) -> bool:
    """Has each system search its histories, and returns whether that was on Dask's workers."""
    job = runs[0].job
    async with AsyncExitStack() as stack:
        is_on_dask = bool(job.settings.workers or job.settings.scheduler)
        client = await stack.enter_async_context(connect(job.settings)) if is_on_dask else None
        feeders = {
            await stack.enter_async_context(each.open_feeder(client)): wanted
            for each, wanted in unsearched.items()
        }
        async with task_group() as group:
            if len(runs) > 1:
                await _take_turns(feeders, order, runs, group)
            else:
                [(feeder, wanted)] = feeders.items()
                await feeder.search(filter(lambda case: case.id in wanted, job.cases()), group)
    for each in unsearched:
        if not (each.run.ledger.stopping.reason and each.unsearched(each.run.due)):
            await each.remove_left_stores(each.run.ledger.policy.keeps_stores)
    return is_on_dask


async def _take_turns(
    feeders: dict[Feeder, set[str]], order: Sequence[str], runs: Sequence[OpenRun], group: asyncio.TaskGroup
) -> None:
    """Only one system works at a time, so that none slows another's searches."""
    dataset, any_wanted = runs[0].job.dataset, set[str]().union(*feeders.values())
    assert dataset is not None
    at_once = max(feeder.at_once for feeder in feeders)
    writes = _write_now_and_then(runs)
    cases = dataset.cases_of([history for history in order if history in any_wanted], runs[0].folder)
    while turn := await asyncio.to_thread(list, islice(cases, at_once)):
        for feeder, wanted in feeders.items():
            if must_stop(runs):
                return
            await feeder.search((case for case in turn if case.id in wanted), group)
        next(writes)


def _write_now_and_then(runs: Sequence[OpenRun]) -> Iterator[None]:
    """At each step, writes the runs' results unless that was done too short a time ago."""
    not_before = time.monotonic() + _SECONDS_BETWEEN_WRITES
    while True:
        if (began := time.monotonic()) >= not_before:
            for run in runs:
                run.write_results()
            not_before = began + max((time.monotonic() - began) / _WRITING_SHARE, _SECONDS_BETWEEN_WRITES)
        yield
