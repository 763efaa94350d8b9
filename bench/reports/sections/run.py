"""The sections of one run's report."""

import json
from collections.abc import Iterator

from crossjudge.bench.reports.blocks import Block, Folded, Points, Row, Table, Text, Verbatim
from crossjudge.bench.reports.charts import Bar, Bars, Whiskers
from crossjudge.bench.reports.command import repeat_command
from crossjudge.bench.reports.sections.cells import gate_text
from crossjudge.bench.reports.words import (
    CAUSES,
    INTERVALS,
    RETRIEVAL_COLUMNS,
    audit_line,
    beside_the_cells,
    dataset_name,
    dollars,
    named_cells,
    requests_line,
    score_text,
    seconds,
    what_may_be_quoted,
    why_not,
)
from crossjudge.bench.scoring.retrieval import LEVELS
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.manifest import Latency, Manifest, StageUsage
from crossjudge.manifests.schemas.results import JudgeScore, Rate


def verdict(manifest: Manifest) -> Iterator[Block]:
    if manifest.results:
        yield Text(what_may_be_quoted(manifest.results))
        yield Points([f"For {reason}." for reason in why_not(manifest.results)])
    elif manifest.dataset.questions:
        state = "" if manifest.complete else " The run is incomplete, so quote none of it yet."
        yield Text(f"This run scores retrieval alone. None of its figures is an accuracy.{state}")
    else:
        yield Text("This is an audit of judges. It measures no memory system.")
    if manifest.system and manifest.system.degraded:
        yield Text(f"Degraded: the system ran without {'; '.join(manifest.system.degraded)}.", "bad")


def accuracy(manifest: Manifest) -> Iterator[Block]:
    if not (results := manifest.results):
        return
    cells = named_cells(results)
    caption = f"Each judge's accuracy, with its {INTERVALS[results.overall.interval_method]}"
    yield Whiskers(caption, cells, manifest.rules.tolerance)
    rows: list[Row] = [
        [
            *(name, f"{cell.total:,}", f"{cell.failed:,}", *map(_score, cell.judges.values())),
            *(
                "-" if cell.spread is None else f"{cell.spread:.1f}",
                "-" if cell.f1 is None else f"{cell.f1:.2f}",
            ),
            gate_text(cell),
        ]
        for name, cell in cells
    ]
    yield Table(["Cell", "n", "failed", *results.overall.judges, "spread", "F1", "gate"], rows)
    yield Points(beside_the_cells(results))


def misses(manifest: Manifest) -> Iterator[Block]:
    if not (found := manifest.misses) or not (manifest.system or manifest.origin):
        return
    causes = [cause for cause in CAUSES if any(counts[cause] for counts in found.categories.values())]
    if causes:
        bars = [Bar(cause, found.overall[cause], f"{found.overall[cause]:,}") for cause in causes]
        yield Bars("Questions of the overall cell that some judge counted wrong", bars)
        rows = [
            [name, *(f"{counts[cause]:,}" for cause in causes)] for name, counts in found.categories.items()
        ]
        yield Table(["Category", *causes], rows)
        yield Points([f"{cause}: {CAUSES[cause]}." for cause in causes])


def retrieval(manifest: Manifest) -> Iterator[Block]:
    groups = {"overall": manifest.retrieval, **manifest.retrieval.categories}
    for level in LEVELS if manifest.system else ():
        scores = {name: getattr(levels, level) for name, levels in groups.items()}
        rows = [
            [name, f"{each['questions']:,}", *(score_text(each, key) for key in RETRIEVAL_COLUMNS)]
            for name, each in scores.items()
            if not isinstance(each, str)
        ]
        yield (
            Table([f"By {level}", "n", *RETRIEVAL_COLUMNS.values()], rows)
            if rows
            else Text(f"By {level}: {scores['overall']}.")
        )


def usage(manifest: Manifest) -> Iterator[Block]:
    used = manifest.usage
    if not used.stages:
        return
    costs = [
        Bar(stage, None if isinstance(u.uncached, str) else u.uncached, dollars(u.uncached))
        for stage, u in used.stages.items()
    ]
    yield Bars("Cost by stage, without the cache", costs)
    yield Bars(
        "Latency by stage: p50 filled, p95 in outline", [_latency(*each) for each in used.stages.items()]
    )
    unmetered = f" Not measured in this run: {', '.join(used.unmetered)}." if used.unmetered else ""
    yield Text(
        f"Spent: {dollars(used.spent)}. Without the cache: {dollars(used.uncached)}.{unmetered} "
        f"{requests_line(used.requests)}."
    )
    rows = [
        [
            f"{group}: {stage}",
            *(f"{n:,.0f}" for n in (each.calls, each.cached, each.input_tokens, each.output_tokens)),
            dollars(each.uncached),
            _latency(stage, each).shown,
        ]
        for group, stages in (("overall", used.stages), *used.categories.items())
        for stage, each in stages.items()
    ]
    header = ["Stage", "calls", "cached", "tokens in", "tokens out", "cost", "p50, p95"]
    yield Folded("Calls, tokens, cost and latency by category", [Table(header, rows)])


def audit(manifest: Manifest) -> Iterator[Block]:
    if not (audits := list(manifest.audit.values())):
        if manifest.judges:
            yield Text("Not measured: no judge of this run has been through the audit.")
        return
    for judge, result in manifest.audit.items():
        yield Text(f"{audit_line(judge, result)}.", "good" if result.passed else "bad")
    rows = [
        [f"{error}: {kind}", str(rate.total), *(_rate(each[kind]) for each in kinds)]
        for error, kinds in (
            ("false accepts", [{"all": a.false_accepts, **a.accepts_by_kind} for a in audits]),
            ("false rejects", [{"all": a.false_rejects, **a.rejects_by_kind} for a in audits]),
        )
        for kind, rate in kinds[0].items()
    ]
    yield Folded(
        "Errors by kind of probe, with 95% intervals", [Table(["Errors", "n", *manifest.audit], rows)]
    )


def protocol(manifest: Manifest) -> Iterator[Block]:
    system, budgets, origin = manifest.system, manifest.budgets, manifest.origin
    rows = [["Dataset", f"{dataset_name(manifest)}; sha256 {manifest.dataset.sha256}"]]
    if system:
        rows.append(["System", f"{system.name}, version {system.version or 'not given'}"])
        rows += [
            [f"Option {key}", json.dumps(value, ensure_ascii=False)] for key, value in system.options.items()
        ]
        rows += [[f"Its {key}", note] for key, note in system.notes.items()]
    roles = [("Its model", system and system.model), ("Its embedder", system and system.embedder)]
    for role, model in (
        *roles,
        ("Reader", manifest.reader),
        *(("Judge", judge) for judge in manifest.judges),
    ):
        if model:
            sent = "".join(f"; {key} {json.dumps(value)}" for key, value in model.parameters.items())
            rows.append([role, model.name + sent + (f"; at {model.endpoint}" if model.endpoint else "")])
    if budgets:
        rows.append(
            [
                "Budgets",
                f"{budgets.top_k:,} hits, then {budgets.context_tokens:,} tokens ({budgets.tokenizer})",
            ]
        )
    if origin:
        earlier = f"; judged before by {', '.join(origin.earlier_judges)}" if origin.earlier_judges else ""
        rows.append(
            [f"Its {origin.reused}", f"From a {origin.format} with sha256 {origin.sha256[:12]}{earlier}"]
        )
    rows += [
        ["Denominator", manifest.rules.denominator],
        ["Conflict of interest", manifest.conflict_of_interest],
        [
            "Harness",
            f"crossjudge {manifest.harness_version}, started {manifest.started_at:%Y-%m-%d %H:%M} UTC",
        ],
    ]
    yield Table(["Part", "Value"], rows, prose=True)
    if command := repeat_command(manifest):
        yield Text("To repeat it, with the models' parameters and the prompts as they are given here:")
        yield Verbatim(command)
    prompts: list[Block] = []
    for name, prompt in manifest.prompts.items():
        prompts += [Text(f"{name}, sha256 {prompt.sha256[:12]}"), Verbatim(prompt.template)]
    if prompts:
        yield Folded("The prompts", prompts)


def _score(score: JudgeScore) -> str:
    if score.accuracy is None or score.interval is None or score.bounds is None:
        return "no verdict"
    invalid = f", {score.invalid:,} invalid: {score.bounds[0]:.1f} to {score.bounds[1]:.1f}" * bool(
        score.invalid
    )
    return f"{score.accuracy:.1f} [{score.interval[0]:.0f}, {score.interval[1]:.0f}]{invalid}"


def _rate(rate: Rate) -> str:
    return (
        f"{rate.errors} ({rate.rate:.0f}% [{rate.interval[0]:.0f}, {rate.interval[1]:.0f}])"
        if rate.interval
        else "-"
    )


def _latency(stage: Stage, used: StageUsage) -> Bar:
    if not isinstance(times := used.latency, Latency):
        return Bar(stage, None, times)
    return Bar(stage, times.p50, f"{seconds(times.p50)}, {seconds(times.p95)}", times.p95)
