"""A system's conformance check."""

from crossjudge.bench.checks.conformance.result import Conformance
from crossjudge.bench.cli.terminal import say, table, text
from crossjudge.bench.reports.words import dollars
from crossjudge.manifests.schemas.probes.common import Status
from crossjudge.manifests.text import counted

_STYLES = {Status.PASS: "green", Status.FAIL: "bold red"}


def show_conformance(result: Conformance) -> None:
    system = result.system
    say(f"{system.name} {system.version}" if system.version and not system.bundled else system.name, "bold")
    if system.model:
        say(f"Model: {system.model.name}{' (scripted)' * result.scripted}")
    if system.degraded:
        say(f"Degraded: it ran without {'; '.join(system.degraded)}", "yellow")
    say()
    rows = [
        [line.name, text(line.status, _STYLES.get(line.status, "yellow")), line.claim, line.detail]
        for line in result.lines
    ]
    table(["Line", "result", "claim", "seen"], rows, left=range(4))
    remedies: dict[str, list[str]] = {}
    for line in result.lines:
        if line.remedy:
            remedies.setdefault(line.remedy, []).append(line.name)
    say()
    for remedy, names in remedies.items():
        say(f"{', '.join(names)}: {remedy}")
    say(f"{counted(result.calls, 'metered call')}. Spent: {dollars(result.spent)}.", "dim")
