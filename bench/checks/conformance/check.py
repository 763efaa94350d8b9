"""One system, metered as in a run, taken through the check."""

from datetime import date

from crossjudge.bench.checks.conformance.histories import new_script
from crossjudge.bench.checks.conformance.lines import Circumstances, lines_of
from crossjudge.bench.checks.conformance.observer import Observer
from crossjudge.bench.checks.conformance.result import Conformance
from crossjudge.bench.engine.standalone import open_standalone
from crossjudge.bench.scoring.usage import guessed_in
from crossjudge.bench.spec.settings import Settings
from crossjudge.manifests.schemas.base import NOT_MEASURED, Stage, figure
from crossjudge.manifests.schemas.probes.common import Status
from crossjudge.manifests.schemas.spec import SYSTEM_AS_READER


async def check_conformance(settings: Settings, scripted: bool, wait: float) -> Conformance:
    method = "answer" if settings.reader == SYSTEM_AS_READER else "search"
    async with open_standalone(settings) as opened:
        seen = await Observer(opened.stores, settings, new_script(), wait, method).observe()
        calls = opened.calls()
    own = [call for call in calls if call.stage is not Stage.PREFLIGHT]
    modelled = any(call.model == settings.system_model for call in own)
    # A model that the meter cannot see may be the scripted one.
    is_a_script = scripted and (modelled or opened.system.unmetered)
    given = Circumstances(date.today(), modelled, is_a_script, answers=method == "answer")
    lines = lines_of(seen, given)
    costs = [call.cost for call in calls if not call.cached]
    known = not opened.system.unmetered and None not in costs
    return Conformance(
        system=opened.system,
        scripted=scripted,
        passed=all(line.status is not Status.FAIL for line in lines),
        lines=lines,
        traceback=seen.traceback,
        calls=len(own),
        spent=figure(sum(filter(None, costs)), 9) if known else NOT_MEASURED,
        guessed=guessed_in(calls),
    )
