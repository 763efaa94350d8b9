"""Work that waits for batches goes in rounds, each as far as the replies at hand allow. Runs share them."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence

from crossjudge.bench.engine import collector
from crossjudge.bench.engine.batches import Batches
from crossjudge.bench.engine.fitting import Queued, fit_to
from crossjudge.manifests.ledger import PendingError
from crossjudge.manifests.schemas.base import Stage


async def in_rounds(
    runs: Sequence[Batches], stages: Collection[Stage], work: Callable[[], Awaitable[None]]
) -> None:
    """Does `work` again and again, until none of it waits for a batch of these stages."""
    for run in runs:
        run.of_all_runs = runs
        await run.look(stages)
    while True:
        for run in runs:
            run.begin_round()
        try:
            await work()
        except PendingError:
            if not any(run.needs_another_round for run in runs):
                raise
        if not any(run.needs_another_round for run in runs):
            return
        await _send_what_waits(runs, stages)
        await _wait_for_any(runs)
        if _must_stop(runs):
            raise PendingError(next(filter(None, (run.ledger.stopping.reason for run in runs))))


async def _send_what_waits(runs: Sequence[Batches], stages: Collection[Stage]) -> None:
    for run in runs:
        await run.close_ended()
    waiting = [(run, queue) for run in runs for stage in stages for queue in run.take_queues(stage) if queue]
    fitted = fit_to(runs[0].ledger.money.cap.room, [queue for _, queue in waiting])
    queues = [(run, queue) for (run, _), queue in zip(waiting, fitted, strict=True)]
    # Judges first, so that a cap ends on finished questions.
    for stage in sorted(stages, key=lambda stage: stage is Stage.READ):
        await _submit_evenly([(run, queue) for run, queue in queues if queue[0].claim.stage is stage])
    if not any(run.collector.open() for run in runs):
        for run in runs:
            if run.over_the_cap:
                await run.ledger.halt(run.over_the_cap)


async def _submit_evenly(queues: Sequence[tuple[Batches, Sequence[Queued]]]) -> None:
    """Where the cap or the account's queue cannot take all, each run sends the same part of its requests."""
    part = 1.0
    if len({run for run, _ in queues}) > 1:
        dollars = sum(run.ledger.money.most(each.claim) for run, requests in queues for each in requests)
        tokens = Counter[str]()
        for _, requests in queues:
            tokens[requests[0].claim.model] += sum(each.claim.tokens for each in requests)
        for run, requests in queues:
            model = requests[0].claim.model
            part = min(part, run.tokens_left(model) / (tokens[model] or 1))
        part = min(part, queues[0][0].ledger.money.cap.room / dollars if dollars else 1)
    # Where there is room for very few, the run that is furthest behind gets it.
    for run, requests in sorted(queues, key=lambda queue: -len(queue[1])):
        await run.submit(requests[: max(math.floor(part * len(requests)), 1)])


async def _wait_for_any(runs: Sequence[Batches]) -> None:
    """Returns when a batch has ended, or has turned out never to have arrived."""

    def count_open() -> int:
        return sum(len(run.collector.open()) for run in runs)

    pause, before = collector.FIRST_PAUSE, count_open()
    while before and not _must_stop(runs):
        await asyncio.sleep(pause)
        for run in runs:
            await run.collector.look()
        if any(run.collector.ended for run in runs) or count_open() < before:
            return
        pause = min(1.5 * pause, collector.LONGEST_PAUSE)


def _must_stop(runs: Sequence[Batches]) -> bool:
    """No resume follows --fail-pending, so it collects what is paid for even when a run has halted."""
    halted = [bool(run.ledger.stopping.reason) for run in runs]
    if runs[0].ledger.policy.gives_up_batches:
        return all(halted) and not any(run.collector.open() for run in runs)
    return any(halted)
