"""The reasons against a headline that hold for a whole run."""

from collections.abc import Mapping

from crossjudge.adapters.models.backend import BUILTIN
from crossjudge.bench.scoring.rules import Rules
from crossjudge.manifests.schemas.protocol import Protocol, VerdictSource
from crossjudge.manifests.schemas.results import JudgeAudit, Reason


def standing_reasons(
    protocol: Protocol,
    audits: Mapping[str, JudgeAudit],
    served: Mapping[str, str],
    complete: bool,
    rules: Rules,
) -> set[Reason]:
    """`audits` holds the finished ones, and `served` the name that a provider gave for each model."""
    judges = [judge.name for judge in protocol.judges]
    readers = [protocol.reader.name] if protocol.reader else []
    behind = {name: rules.names.behind(name, served.get(name)) for name in (*judges, *readers)}
    judge_models = {behind[name] for name in judges}
    audited_here = protocol.verdict_source is VerdictSource.JUDGED or protocol.judged_here
    to_audit = [name for name in judges if audited_here and not name.startswith(BUILTIN)]
    applies = {
        Reason.INCOMPLETE: not complete,
        Reason.INJECTED: protocol.verdict_source is VerdictSource.INJECTED,
        Reason.IMPORTED: protocol.verdict_source is VerdictSource.IMPORTED,
        Reason.CONTROL: protocol.system is not None and protocol.system.control,
        Reason.ONE_JUDGE: len(judge_models) < 2,
        Reason.JUDGE_IS_READER: any(behind[name] in judge_models for name in readers),
        Reason.BUILTIN: any(name.startswith(BUILTIN) for name in behind),
        Reason.AUDIT_FAILED: any(not audit.passed for audit in audits.values()),
        Reason.AUDIT_SKIPPED: any(name not in audits for name in to_audit),
        Reason.SAMPLE: protocol.dataset.shipped_sample,
        Reason.ORACLE: protocol.dataset.evidence_only,
        **{reason: protocol.dataset.format == name for name, reason in rules.barred_formats.items()},
    }
    return {reason for reason, holds in applies.items() if holds}
