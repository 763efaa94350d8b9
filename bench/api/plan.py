"""`plan`: the calls, tokens and dollars that a run would take."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from crossjudge.bench.comparison.noise import is_known_not_to_vary
from crossjudge.bench.datasets.in_memory import DatasetSource
from crossjudge.bench.datasets.sample import draw
from crossjudge.bench.engine.contest_cost import price_contest
from crossjudge.bench.engine.estimate import ANSWER_TOKENS, VERDICT_TOKENS, Estimate, summed
from crossjudge.bench.engine.planned_rounds import count_rounds
from crossjudge.bench.engine.pricing import Pilot, PricedRun, stages_of, subtotals
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.engine.series import PlannedRun, Series
from crossjudge.bench.engine.sizing import Samples, choose_sample
from crossjudge.bench.engine.tasks import wait_for
from crossjudge.bench.reports.words import dollars
from crossjudge.bench.results.run import read_events
from crossjudge.bench.spec.commands import PLAN
from crossjudge.bench.spec.grid import list_variants
from crossjudge.bench.spec.job import Job
from crossjudge.bench.spec.models import warn_of_deprecation
from crossjudge.bench.spec.resolve import RunRequest, resolve_run
from crossjudge.bench.spec.system import chosen_system, system_models
from crossjudge.manifests.errors import LAST, log
from crossjudge.manifests.folder import JOURNAL
from crossjudge.manifests.journal import Journal
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Found
from crossjudge.manifests.schemas.events import Call, Ingested, Sent
from crossjudge.manifests.schemas.manifest import ContextUsage
from crossjudge.manifests.schemas.plan import Plan, PlannedContest
from crossjudge.manifests.schemas.spec import Sample
from crossjudge.manifests.text import counted

# A system that costs nothing is really run, on up to so much, to see how much context it fills.
_FREE_HISTORIES, _FREE_QUESTIONS = 25, 150


def plan(dataset: DatasetSource, *, pilot: int = 0, progress: Watcher | None = None, **options: Any) -> Plan:
    """Returns what `run` would spend with these options. Only a `pilot` pays: it meters that many histories.

    With `budget` in dollars, or `detect` in points, the plan's `budget` has the sample to run.
    """

    async def work(scratch: Path) -> Plan:
        each = await list_variants(PLAN, options, dataset)
        runs, series = [], Series(each[0].settings, progress, noun="pilots")
        with ExitStack() as estimates:
            for at, variant in enumerate(each):
                job, folder = await resolve_run(variant.request), scratch / str(at)
                name = variant.folder.as_posix() if len(each) > 1 else None
                estimate = estimates.enter_context(closing(Estimate(job)))
                label = f"pilot of {name}" if name else "pilot"
                tried = await _pilot(variant.request, job, estimate, pilot, series, folder, label)
                fixed = [*estimate.before_the_questions()]
                may_vary = not is_known_not_to_vary(job.spec.system)
                runs.append(PricedRun(variant, job, estimate, tried, name, fixed, may_vary))
            return _plan(runs)

    with tempfile.TemporaryDirectory(prefix="crossjudge-") as scratch:
        return wait_for(work(Path(scratch)))


async def _pilot(
    request: RunRequest,
    job: Job,
    estimate: Estimate,
    asked_for: int,
    series: Series,
    folder: Path,
    label: str,
) -> Pilot:
    """Runs the system on a few histories. The `estimate` gets the hits, to look in the cache."""
    settings, spec = job.settings, job.spec
    assert spec.system is not None
    if not job.spec.searches:
        found = (entry for entries in job.given() for entry in entries if isinstance(entry, Found))
        tokens = fmean(
            sum(f.record.retrieval.delivered) if f.record.retrieval else 0 for f in map(estimate.note, found)
        )
        return Pilot("The hits are reused, so nothing is ingested or searched.", tokens, [], seconds={})
    meters = bool(system_models(settings))
    free = spec.system.bundled and not meters
    # An option may name a model to download, which a plan should not set off.
    is_quick = free and (spec.system.control or not (settings.system_embedder or chosen_system(settings)[1]))
    if not (asked_for or is_quick):
        full = ", so its context is taken as full" * (not spec.system_answers)
        note = f"The system was not run{full}. `--pilot N` meters N histories."
        return Pilot(note, settings.context_tokens, [] if free else None)

    names = list(dict.fromkeys(listing.history for listing in job.questions.values()))
    size = min(asked_for or _FREE_HISTORIES, len(names))
    chosen = {names[index * len(names) // size] for index in range(size)}
    questions = {name: listing for name, listing in job.questions.items() if listing.history in chosen}
    if not asked_for:
        # The start of the seeded order, where the cache would have the answers of any earlier sample.
        sample = Sample(method="proportional", size=_FREE_QUESTIONS, seed=settings.seed)
        drawn = draw({name: listing.category for name, listing in questions.items()}, sample)
        questions = {name: listing for name, listing in questions.items() if name in drawn}
    trial = replace(
        request,
        dataset=request.dataset.only(questions),
        judged=False,
        contest=None,
        varied=None,
        resumable=False,
    )
    [manifest] = await series.run([PlannedRun(folder, partial(resolve_run, trial), label)])
    usage = manifest.usage
    with closing(Journal(folder / JOURNAL)) as journal:
        entries = (entry for _, line in journal for entry in line if isinstance(entry, Found))
        searches = [estimate.note(entry).record.seconds.get(Stage.SEARCH) for entry in entries]
    if estimate.is_cached_in_part and len(questions) < len(job.questions) and not asked_for:
        return await _pilot(request, job, estimate, len(names), series, folder / "all", label)
    events = [*read_events(folder)]
    calls, sent = [e for e in events if isinstance(e, Call)], [e for e in events if isinstance(e, Sent)]
    times = {Stage.INGEST: [e.seconds for e in events if isinstance(e, Ingested)], Stage.SEARCH: searches}
    is_timed = not any(None in each for each in times.values())
    seconds = {stage: sum(filter(None, each)) for stage, each in times.items()} if is_timed else None
    context = (
        usage.context.mean_tokens if isinstance(usage.context, ContextUsage) else settings.context_tokens
    )
    tried = f"{len({listing.history for listing in questions.values()})} of {counted(len(names), 'history')}"
    note = f"The system was run on {tried}, and scaled to all."
    return Pilot(note, context, calls, questions, sent, seconds)


def _plan(runs: Sequence[PricedRun]) -> Plan:
    job, settings = runs[0].job, runs[0].job.settings
    backends = {name: backend for run in runs for name, backend in run.job.backends.items()}
    warn_of_deprecation(backends)
    notes = [f"{run.name}: {run.pilot.note}" if run.name else run.pilot.note for run in runs]
    systems = (run.job.spec.system for run in runs if run.job.spec.searches)
    if any(system and system.unmetered and system.source_sha256 for system in systems):
        notes.append(
            "A class of your own has a known cost only with a pilot, and if it declares `metered = True`."
        )
    if settings.repeats:
        notes.append(f"The figures are for all {settings.repeats} repeats.")
    if job.varied:
        notes.append(
            "Each budget is priced with its own search. A system that ignores the budget searches only once."
        )
    notes.append(
        f"An answer is taken as {ANSWER_TOKENS} tokens and a verdict as {VERDICT_TOKENS}, without reasoning."
    )
    stages = stages_of(runs, job.questions)
    notes += {note: None for run in runs for note in run.estimate.notes}
    whole = summed(stages, backends, [listing.history for listing in job.questions.values()], notes)
    budget, contest = choose_sample(runs), price_contest(runs)
    if budget is None and contest and not isinstance(whole.cost, str):
        _warn_of_looks_beyond_the_cap(settings.max_cost, contest)
    elif budget is None:
        _warn_of_cap(settings.max_cost, whole.known_cost, is_whole=not isinstance(whole.cost, str))
    elif isinstance(budget.questions, int) and budget.questions:
        known = Samples(runs).known_cost(budget.questions)
        _warn_of_cap(settings.max_cost, known, is_whole=not isinstance(budget.cost, str))
    parts = {"systems": subtotals(runs, stages, job.questions), "budget": budget, "until_decided": contest}
    values = len(settings.vary.values) if settings.vary else 1
    passes = len(contest.looks) if contest else values * (settings.repeats or 1)
    return whole.model_copy(update=parts | {"rounds": count_rounds(stages, backends, settings, passes)})


def _warn_of_looks_beyond_the_cap(cap: float | None, contest: PlannedContest) -> None:
    beyond = [
        look
        for look in contest.looks
        if cap is not None and not isinstance(look.cost, str) and look.cost > cap
    ]
    if beyond:
        said = "--max-cost %g is below the expected cost of %s at the look after %s."
        more = "Unless a system is beaten before that, a run under it would stop unfinished."
        log.warning(
            f"{said} {more}",
            cap,
            dollars(beyond[0].cost),
            counted(beyond[0].questions, "question"),
            extra=LAST,
        )


def _warn_of_cap(cap: float | None, known_cost: float, is_whole: bool) -> None:
    if cap is not None and cap < known_cost:
        cost = dollars(known_cost) if is_whole else f"more than {dollars(known_cost)}"
        said = "--max-cost %g is below the expected cost of %s, so a run under it would stop unfinished."
        log.warning(f"{said} Raise it, or see what it buys with --budget %g.", cap, cost, cap, extra=LAST)
