"""The audit of judges, alone or as part of a run."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from crossjudge.bench.reports.blocks import (
    Block,
    Detail,
    Folded,
    Heading,
    Row,
    Section,
    Summary,
    Table,
    Terms,
    Text,
)
from crossjudge.bench.reports.labels import label_set_blocks
from crossjudge.bench.reports.usage import spending, stages
from crossjudge.bench.reports.words import with_interval, written_to
from crossjudge.bench.scoring.rules import BY_VERSION
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.results import JudgeAudit, Rate

AUDIT_TERMS = Terms(
    {
        "audit": "Each judge grades a fixed set of answers, called probes, that are clearly right or wrong.",
        "false accept": "A wrong answer that the judge accepted.",
        "false reject": "A right answer that the judge rejected.",
    }
)


def audit_blocks(manifest: Manifest, folder: Path | None = None) -> Iterator[Block]:
    lines = [*audit_lines(manifest.audit)]
    if manifest.label_set:
        yield from label_set_blocks(manifest, manifest.label_set, written_to(folder))
    else:
        yield Heading(f"Audit of {', '.join(judge.name for judge in manifest.judges)}")
        yield Summary([*lines, Text("This is an audit of judges. It measures no memory system.")])
        yield from written_to(folder)
    if manifest.audit:
        yield Section(
            "Audit", [*lines * bool(manifest.label_set), AUDIT_TERMS, *errors_by_kind(manifest).blocks]
        )
    # An audit has no system, so none of a system's stages went unmetered.
    usage = manifest.usage.model_copy(update={"unmetered": ()})
    by_stage = [Detail([Folded("By stage", [*stages(usage)])])] if usage.stages else []
    yield Section("Cost and latency", [*spending(usage), *by_stage])


def audit_lines(audits: Mapping[str, JudgeAudit]) -> Iterator[Text]:
    for judge, audit in audits.items():
        accepts, rejects = audit.false_accepts, audit.false_rejects
        unreadable = f" ({audit.invalid} of them unreadable)" if audit.invalid else ""
        yield Text(
            f"Audit: {judge} {'passed' if audit.passed else 'FAILED'}, "
            f"with {accepts.errors} of {accepts.total} false accepts "
            f"and {rejects.errors} of {rejects.total} false rejects{unreadable}.",
            "good" if audit.passed else "bad",
        )


def errors_by_kind(manifest: Manifest) -> Folded:
    audits, rows = manifest.audit, []
    for title, found in (
        ("False accepts", [(audit.false_accepts, audit.accepts_by_kind) for audit in audits.values()]),
        ("False rejects", [(audit.false_rejects, audit.rejects_by_kind) for audit in audits.values()]),
    ):
        rows.append(_row(Text(title), [total for total, _ in found]))
        rows += [_row(Text(kind, indent=True), [kinds[kind] for _, kinds in found]) for kind in found[0][1]]
    limit = BY_VERSION[manifest.format_version].most_audit_errors * 100
    note = f"Each judge: errors, percent, [95% interval]. It passes with at most {limit}% of each."
    return Folded("Errors by kind of probe", [Table(["Errors", "n", *audits], rows, note)])


def _row(label: Text, rates: list[Rate]) -> Row:
    shown = (f"{r.errors}: {with_interval(r.rate or 0, r.interval)}" if r.interval else "-" for r in rates)
    return [label, str(rates[0].total), *(Text(each, "aligned") for each in shown)]
