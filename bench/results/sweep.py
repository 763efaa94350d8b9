"""A sweep's manifest, from its plan and the verified run of each size; and the same figures as CSV."""

import csv
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from crossjudge.bench.results.verification import differences, verified_run
from crossjudge.bench.scoring.usage import uncached_cost
from crossjudge.manifests.errors import CheckFailedError
from crossjudge.manifests.folder import EVENTS, MANIFEST, file_sha256, read_lines, replacing
from crossjudge.manifests.schemas.base import FORMAT_VERSION, NOT_MEASURED, Stage, figure
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.sweep import SweepManifest, SweepPlan, SweepPoint

TABLE = "sweep.csv"
_ANSWERING_AND_JUDGING = (Stage.INGEST, Stage.SEARCH, Stage.READ, Stage.JUDGE)
_MODEL = {"name", "parameters"}
_ALIKE_AT_EVERY_SIZE = {
    "system": {"name": True, "version": True, "options": True, "model": _MODEL, "embedder": _MODEL},
    "reader": _MODEL,
    "judges": {"__all__": _MODEL},
    "prompts": True,
    "budgets": True,
    "dataset": {"questions"},
}


def size_folder(size: float) -> str:
    return f"size-{size:g}"


def read_plan(folder: Path) -> SweepPlan:
    plans = list(read_lines(folder / EVENTS, TypeAdapter(SweepPlan)))
    if len(plans) != 1:
        raise CheckFailedError(f"{folder / EVENTS} does not hold one sweep.")
    return plans[0]


def recompute(folder: Path) -> SweepManifest:
    plan = read_plan(folder)
    begun = [size for size in plan.sizes if (folder / size_folder(size) / MANIFEST).is_file()]
    runs = [verified_run(folder / size_folder(size)) for size in begun]
    shared = [run.model_dump(mode="json", include=_ALIKE_AT_EVERY_SIZE) for run in runs]  # type: ignore[arg-type]
    for size, protocol in zip(begun, shared, strict=True):
        for where, first, other in differences(shared[0], protocol):
            raise CheckFailedError(
                f"{folder / size_folder(size)}: {where} is {other}, but {first} at the smallest size."
            )
    names = [EVENTS, *(f"{size_folder(size)}/{MANIFEST}" for size in begun)]
    return SweepManifest(
        format_version=FORMAT_VERSION,
        kind="sweep",
        fabricated_number=False,
        complete=sum(run.complete for run in runs) == len(plan.sizes),
        dataset=plan.dataset,
        seed=plan.seed,
        sizes=plan.sizes,
        system=runs[0].system if runs else None,
        reader=runs[0].reader if runs else None,
        judges=runs[0].judges if runs else (),
        budgets=runs[0].budgets if runs else None,
        points=tuple(map(_point, begun, runs)),
        files={name: file_sha256(folder / name) for name in names},
    )


def write_table(folder: Path, manifest: SweepManifest) -> None:
    """One figure a row, which is the shape that plotting libraries and pivot tables take."""
    with replacing(folder / TABLE) as file:
        rows = csv.writer(file)
        rows.writerow(["size", "turns", "figure", "value"])
        for point in manifest.points:
            if point.complete:
                rows.writerows([f"{point.size:g}", point.mean_turns, *each] for each in _figures(point))


def _figures(point: SweepPoint) -> Iterator[tuple[str, float]]:
    """One that is unsupported or not measured has no row."""
    for judge, score in point.accuracy.judges.items() if point.accuracy else ():
        if score.accuracy is not None and score.interval:
            yield f"accuracy {judge}", score.accuracy
            yield from zip((f"accuracy low {judge}", f"accuracy high {judge}"), score.interval, strict=True)
    for level, scores in (("turn", point.turn), ("session", point.session)):
        if not isinstance(scores, str):
            yield from ((f"{level} {name}", value) for name, value in scores.items())
    for stage, latency in (("search", point.search), ("ingest", point.ingest)):
        if not isinstance(latency, str):
            yield from ((f"{stage} seconds p50", latency.p50), (f"{stage} seconds p95", latency.p95))
    for name, value in (("context tokens", point.context_tokens), ("cost dollars", point.cost)):
        if not isinstance(value, str):
            yield name, value


def _point(size: float, run: Manifest) -> SweepPoint:
    usage, history = run.usage, run.dataset.size
    if history is None:
        raise CheckFailedError(f"{size_folder(size)} holds a run with no histories.")
    latencies = {stage: used.latency for stage, used in usage.stages.items()}
    return SweepPoint(
        size=size,
        folder=size_folder(size),
        complete=run.complete,
        history=history,
        mean_turns=figure(history.turns / history.histories),
        accuracy=run.results.overall if run.results else None,
        turn=run.retrieval.turn,
        session=run.retrieval.session,
        search=latencies.get(Stage.SEARCH, NOT_MEASURED),
        ingest=latencies.get(Stage.INGEST, NOT_MEASURED),
        context_tokens=usage.context if isinstance(usage.context, str) else usage.context.mean_tokens,
        spent=usage.spent,
        cost=cost
        if isinstance(cost := uncached_cost(usage, _ANSWERING_AND_JUDGING), str)
        else figure(cost, 9),
        measures=run.measures,
    )
