"""A judge's audit."""

from crossjudge.bench.cli.terminal import say, table
from crossjudge.bench.reports.words import audit_line, dollars
from crossjudge.manifests.schemas.manifest import Manifest
from crossjudge.manifests.schemas.results import Rate


def show_audit(manifest: Manifest) -> None:
    if not (audits := list(manifest.audit.values())):
        return
    rows: list[list[str]] = []
    for title, total, kinds in (
        ("False accepts", [a.false_accepts for a in audits], [a.accepts_by_kind for a in audits]),
        ("False rejects", [a.false_rejects for a in audits], [a.rejects_by_kind for a in audits]),
    ):
        rows.append([title, str(total[0].total), *map(_rate, total)])
        rows += [
            [f"  {kind}", str(rate.total), *(_rate(k[kind]) for k in kinds)]
            for kind, rate in kinds[0].items()
        ]
    table(["Errors", "n", *manifest.audit], rows)
    say("Each judge: errors, percent, [95% interval]. It passes with at most 10% of each.\n", "dim")
    for judge, audit in manifest.audit.items():
        say(f"{audit_line(judge, audit)}.", "green" if audit.passed else "red")
    say(f"Spent: {dollars(manifest.usage.spent)}.")


def _rate(rate: Rate) -> str:
    low, high = rate.interval or (0, 100)
    return f"{rate.errors} {rate.rate:5.1f} " + f"[{low:.0f}, {high:.0f}]".rjust(9)
