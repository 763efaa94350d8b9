"""The job of a rerun, and where it departs from the manifest."""

from collections.abc import Iterator
from dataclasses import replace

from crossjudge.bench.datasets.dataset import Dataset
from crossjudge.bench.scoring.differences import judging_changes, spec_changes
from crossjudge.bench.spec.job import EarlierRun, Job
from crossjudge.bench.spec.models import address_of
from crossjudge.bench.spec.prompts import load_prompts
from crossjudge.bench.spec.rerun.original import Original
from crossjudge.bench.spec.resolve import RunRequest, resolve_run
from crossjudge.bench.spec.settings import Settings
from crossjudge.judges.templates import Templates
from crossjudge.manifests.disclosure import is_same_endpoint
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.rerun import Departure
from crossjudge.manifests.schemas.spec import RunSpec

_PROVIDERS_OWN = "its provider's own"


async def resolve_rerun(
    original: Original, dataset: Dataset, settings: Settings, resumed: EarlierRun | None
) -> Job:
    """Returns the job, or refuses one that could not be compared with the original."""
    stored = original.spec
    Templates({name: each.template for name, each in (load_prompts(None) | stored.prompts).items()}).check()
    dataset = dataset.as_far_as(stored.dataset, original.questions)
    request = RunRequest(
        dataset, settings, stored.verdict_source is not None, repeat=stored.repeat, original=stored
    )
    # The new run keeps a hash of every option, whatever the original kept.
    system = original.system.model_copy(update={"harmless": ()})
    earlier = EarlierRun(stored.model_copy(update={"system": system}))
    job = await resolve_run(request, resumed if resumed and resumed.is_own else earlier)
    if changes := [*_incomparable(original, job)]:
        remedy = (
            f"Give any withheld `extra` as it was. crossjudge {stored.harness_version} made that run, "
            "and `run` measures the system under today's protocol."
        )
        raise BadInputError(original.folder, f"it cannot be repeated: {'; '.join(changes[:3])}", remedy)
    return replace(job, is_rerun=True)


def departures(original: Original, job: Job) -> tuple[Departure, ...]:
    found = _departures(original, job)
    return tuple(dict.fromkeys(Departure(what=what, was=was, now=now) for what, was, now in found))


def _departures(original: Original, job: Job) -> Iterator[tuple[str, str, str]]:
    before, now = original.spec, job.spec
    if before.harness_version != now.harness_version:
        yield "the version of crossjudge", before.harness_version, now.harness_version
    if origin := original.manifest.origin:
        yield f"the source of the {origin.reused}", "an earlier run", "this run"
    yield from spec_changes(before.model_copy(update={"labelling": None}), now)
    called = {model.name: model for model in now.models}
    for model in (model for model in before.models if model.name in job.backends):
        backend, was = job.backends[model.name], model.last_endpoint
        if not is_same_endpoint(was, address_of(backend)):
            is_now = called[model.name].endpoint
            yield f"the endpoint of {model.name}", was or _PROVIDERS_OWN, is_now or _PROVIDERS_OWN
        if "context_window" in (model.chosen or ()) and not backend.settings.context_window:
            window = model.asked and model.asked.context_window
            yield (
                f"the context_window of {model.name}",
                str(window or "set, to a value that is not stored"),
                "not set",
            )


def _incomparable(original: Original, job: Job) -> Iterator[str]:
    before, now = original.spec, job.spec
    for where, was, is_now in (*judging_changes(before, now), *_other_tokenizer(before, now)):
        # A builtin rule of another version still compares, with a warning.
        if not where.endswith("].version") and where != "reader.version":
            yield f"{where} was {was} and would be {is_now}"
    if original.questions != job.questions.keys():
        yield "its questions are not those that its sample draws from this dataset"


def _other_tokenizer(before: RunSpec, now: RunSpec) -> Iterator[tuple[str, str, str]]:
    return (change for change in spec_changes(before, now) if change[0] == "budgets.tokenizer")
