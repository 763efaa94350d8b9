"""What stands beside a run's figures, whether it is shown alone or, by its `name`, among others."""

from collections.abc import Iterator

from crossjudge.bench.reports.blocks import Text
from crossjudge.manifests.schemas.comparison import ComparedRun
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.protocol import SystemInfo


def caveats(run: Manifest | ComparedRun, name: str = "") -> Iterator[Text]:
    yield from degraded(run.system, name)
    where = f" in {name}" if name else ""
    if failures := ", ".join(f"{n:,} {failure}" for failure, n in run.usage.failures.items()):
        errors = "" if name else " transcripts.jsonl has each error."
        yield Text(f"Failed questions{where}, counted as wrong: {failures}.{errors}", "caution")
    if retries := run.usage.system_retries:
        yield Text(f"Retries{where}, for an outage around the system: {retries:,}.", "caution")
    if affected := run.usage.affected_histories:
        why = "the system lost a model call to a refusal, a wait or an output limit that was not its own"
        yield Text(f"Affected histories{where}: {affected:,}. In each, {why}.", "caution")
    for model in filter(None, (run.system.model, run.system.embedder) if run.system else ()):
        if model.dropped:
            yield Text(
                f"Asked for by the system{where}, and not sent to {model.name}: {', '.join(model.dropped)}.",
                "caution",
            )
    for judge, score in ((run.results and run.results.dropped) or {}).items():
        said = "no verdict" if score.accuracy is None else f"{score.accuracy:.1f} ({score.correct:,} correct)"
        yield Text(f"Tried before{where}, and not counted here: {judge}, {said}.", "caution")


def degraded(system: SystemInfo | None, name: str = "") -> Iterator[Text]:
    if system and system.degraded:
        subject = f"{name} is degraded" if name else "Degraded"
        yield Text(f"{subject}: it ran without {'; '.join(system.degraded)}.", "caution")
