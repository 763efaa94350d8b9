"""`run`: a dataset down the one path, once or as a grid of systems, values and repeats."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast, overload

from crossjudge.bench.api.compare import compare
from crossjudge.bench.comparison.citations import read_citations
from crossjudge.bench.comparison.entrant import Entrant
from crossjudge.bench.comparison.looks import referee
from crossjudge.bench.comparison.repeats import joined, summary
from crossjudge.bench.datasets.dataset import load_dataset
from crossjudge.bench.datasets.in_memory import DatasetSource
from crossjudge.bench.engine.progress import Watcher
from crossjudge.bench.engine.recut import resolve_smaller_budget
from crossjudge.bench.engine.series import PlannedRun, Series
from crossjudge.bench.engine.tasks import wait_for
from crossjudge.bench.reports.caveats import caveats
from crossjudge.bench.reports.markup import render
from crossjudge.bench.reports.repeats import variation_blocks
from crossjudge.bench.reports.run_report import write_report
from crossjudge.bench.reports.words import CUSTOM_PROMPTS
from crossjudge.bench.results.baseline import WINDOW
from crossjudge.bench.results.folders import FolderKind, claim, results_under
from crossjudge.bench.results.run import verified_run
from crossjudge.bench.scoring.headline import custom_prompts
from crossjudge.bench.spec.commands import RETRIEVE, RUN, CommandOptions, systems_named
from crossjudge.bench.spec.grid import Variant, list_variants
from crossjudge.bench.spec.resolve import RunRequest, resolve_run
from crossjudge.manifests.errors import BadInputError, CrossjudgeError, IncompleteError
from crossjudge.manifests.folder import REPORT, occupied, write_file
from crossjudge.manifests.schemas.comparison import Comparison
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.repeats import Variation, VariedPoint

Result = Manifest | Comparison | Variation


@overload
def run(
    dataset: DatasetSource, out: str | Path, *, vary: str | Mapping[str, Sequence[Any]], **options: Any
) -> Variation: ...
@overload
def run(dataset: DatasetSource, out: str | Path, *, repeats: int, **options: Any) -> Comparison: ...
@overload
def run(
    dataset: DatasetSource, out: str | Path, *, progress: Watcher | None = None, **options: Any
) -> Manifest: ...
def run(
    dataset: DatasetSource, out: str | Path, *, progress: Watcher | None = None, **options: Any
) -> Result:
    """Makes the judged run. `options` are the command's flags, as in `judges=[...]` and `top_k=50`.

    If it stops early it raises IncompleteError, and the same call resumes it.
    """
    return run_one_system(RUN, dataset, Path(out), options, progress)


def run_one_system(
    command: CommandOptions,
    dataset: DatasetSource,
    out: Path,
    options: Mapping[str, Any],
    progress: Watcher | None,
) -> Result:
    """Runs one system on a dataset, and returns its manifest, or what its repeats or values come to."""
    settings = command.read(options)
    if settings.repeats or settings.vary:
        return _run_several(command, dataset, out, options, progress)
    request = RunRequest(load_dataset(dataset, settings.sampling), settings, judged=command is not RETRIEVE)
    planned = PlannedRun(out, partial(resolve_run, request), with_baseline=True)
    return wait_for(Series(settings, progress, write_report).run([planned]))[0]


def head_to_head(
    dataset: DatasetSource,
    out: str | Path,
    *,
    judged: bool = True,
    citations: str | Path | None = None,
    progress: Watcher | None = None,
    **options: Any,
) -> Comparison:
    """Runs each of `system=[...]` as `run` would, or without `judged` as `retrieve` would, and compares them.

    They advance together, and with `until_decided` each stops once it is beaten. `max_cost` caps their total.
    If it cannot finish it raises IncompleteError, whose `comparison` has the standings so far, and the same
    call resumes it. With `vary`, the result is a Variation.
    """
    if len(systems_named(options)) < 2:
        raise BadInputError("--system", "a head-to-head needs two systems or more", "Give it once for each.")
    if citations:
        read_citations(citations)
    return cast(
        Comparison,
        _run_several(RUN if judged else RETRIEVE, dataset, Path(out), options, progress, citations),
    )


def _run_several(
    command: CommandOptions,
    dataset: DatasetSource,
    out: Path,
    options: Mapping[str, Any],
    progress: Watcher | None,
    citations: str | Path | None = None,
) -> Comparison | Variation:
    async def work() -> list[Variant]:
        each = await list_variants(command, options, dataset, out)
        settings, runs = each[0].settings, [*_plan_runs(each, out)]
        series = Series(
            settings, progress, write_report, "runs" if settings.vary or settings.repeats else "systems"
        )
        await series.prepare(runs)
        with claim(out, FolderKind.RUNS):
            for folder in (out / variant.folder for variant in each if settings.repeats):
                # A folder of repeats stands for every run in it.
                if not all(str(run.relative_to(folder)).isdecimal() for run in results_under(folder)):
                    raise occupied(folder)
            try:
                await series.run(runs, referee if settings.until_decided else None)
            except IncompleteError as error:
                error.comparison = None if settings.vary or settings.repeats else _so_far(runs, citations)
                raise
        return each

    each = wait_for(work())
    if each[0].settings.vary:
        return _variation(each, out)
    comparison = compare([out / variant.folder for variant in each], citations=citations)
    if any(run.measures and run.system and run.system.name == WINDOW for run in comparison.runs):
        # Each report was written before the baseline beside it could be known.
        for folder in (out / variant.folder_of(repeat) for variant in each for repeat in variant.repeats):
            write_report(folder, verified_run(folder), table=comparison)
    return comparison


def _so_far(runs: Sequence[PlannedRun], citations: str | Path | None) -> Comparison | None:
    """Returns the partial standings of a head-to-head, if its systems have finished a history in common."""
    with suppress(CrossjudgeError):
        comparison = compare([run.folder for run in runs], citations=citations)
        return comparison if comparison.partial else None
    return None


def _plan_runs(each: Sequence[Variant], out: Path) -> Iterator[PlannedRun]:
    """Yields every first repeat before any second. The systems advance together at each repeat and value."""
    for repeat in each[0].repeats:
        for at, variant in enumerate(each):
            request, name = replace(variant.request, repeat=repeat), variant.folder_of(repeat).as_posix()
            before = (other for other in each[:at] if variant.budget and other.system == variant.system)
            larger = {other.label: out / other.folder_of(repeat) for other in before}
            resolve = (
                partial(resolve_smaller_budget, request, out / name, larger)
                if larger
                else partial(resolve_run, request)
            )
            label = f"repeat {name}" if name.isdecimal() else name
            group = (repeat, sum(other.system == variant.system for other in each[:at]))
            yield PlannedRun(out / name, resolve, label, bool(larger), with_baseline=True, group=group)


def _variation(each: Sequence[Variant], out: Path) -> Variation:
    points, notes = [], list[str]()
    entrants: dict[tuple[str, str], Entrant] = {}
    for variant in each:
        folders = [variant.folder_of(repeat) for repeat in variant.repeats]
        runs = [
            Entrant.read(folder.as_posix(), verified_run(out / folder), out / folder) for folder in folders
        ]
        name, origin = variant.folder.as_posix(), runs[0].manifest.origin
        entrant = entrants[variant.system, variant.label] = (
            joined(name, runs) if variant.settings.repeats else runs[0]
        )
        cut_from = origin.cut_from if origin else None
        figures = summary(entrant, entrants.get((variant.system, str(cut_from))))
        points.append(
            VariedPoint(**dict(figures), system=variant.system, value=variant.value, cut_from=cut_from)
        )
        notes += [note.text for run in runs for note in caveats(run.manifest, run.name)]
    if all(isinstance(point.value, int | float) for point in points):
        points.sort(key=lambda point: cast(float, point.value))
    assert each[0].settings.vary is not None
    variation = Variation(
        key=each[0].settings.vary.key,
        dataset=runs[0].manifest.dataset,
        points=tuple(points),
        caveats=(*notes, *[CUSTOM_PROMPTS] * bool(custom_prompts(runs[0].manifest))),
    )
    write_file(out / REPORT, render("page.html.j2", variation_blocks(variation)))
    return variation
