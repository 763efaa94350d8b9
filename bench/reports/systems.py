"""Systems: their list, an install, and a conformance check."""

from collections import Counter
from collections.abc import Iterator

from crossjudge.bench.checks.conformance.result import Conformance
from crossjudge.bench.reports.blocks import Block, Heading, Hint, Row, Table, Text, Verbatim
from crossjudge.bench.reports.caveats import degraded
from crossjudge.bench.reports.words import listed, marked_dollars, status_text, system_name
from crossjudge.manifests.schemas.systems import Installation, ListedSystem, SystemList
from crossjudge.manifests.text import counted


def systems_blocks(found: SystemList) -> Iterator[Block]:
    rows: list[Row] = [
        [
            system.name,
            Text(system.state, "caution" if system.state == "not installed" else "good"),
            "\n".join([system.summary, *_about(system, "Needs", "Supports", "Note")]),
        ]
        for system in found.systems
    ]
    yield Table(["System", "State", "About"], rows, prose=True)
    yield Hint("Next: crossjudge systems install NAME, then crossjudge systems check NAME")


def installation_blocks(done: Installation) -> Iterator[Block]:
    system = done.system
    if done.folder is None:
        yield Text(f"{system.name} is {system.state}: there is nothing to install.")
    else:
        lacking = f", without {' and '.join(done.lacking)}" if done.lacking else ""
        yield Text(f"{system.name} is installed in {done.folder}{lacking}.")
    yield from map(Text, _about(system, "Needs", "Note"))
    yield Hint(f"Next: crossjudge systems check {system.name}")


def conformance_blocks(result: Conformance) -> Iterator[Block]:
    system = result.system
    yield Heading(system.name if system.bundled else system_name(system))
    statuses = Counter(line.status for line in result.lines)
    tally = ", ".join(f"{n} {status}" for status, n in statuses.items())
    verdict = (
        "No line of the check failed" if result.passed else f"The check failed on {listed(result.failed)}"
    )
    yield Text(
        f"{verdict}. Of {counted(len(result.lines), 'line')}: {tally}.", "good" if result.passed else "bad"
    )
    if system.model:
        yield Text(f"Model: {system.model.name}{' (scripted)' * result.scripted}")
    yield from degraded(system)
    rows: list[Row] = [
        [line.name, status_text(line.status), line.claim, line.detail] for line in result.lines
    ]
    yield Table(["Line", "result", "what it checks", "what was seen"], rows, prose=True)
    for remedy in dict.fromkeys(line.remedy for line in result.lines if line.remedy):
        yield Text(f"{', '.join(line.name for line in result.lines if line.remedy == remedy)}: {remedy}")
    if result.traceback:
        yield Verbatim(result.traceback.rstrip())
    spent = marked_dollars(result.spent, result.guessed)
    yield Text(f"{counted(result.calls, 'metered call')}. Spent: {spent}.", "quiet")


def _about(system: ListedSystem, *labels: str) -> list[str]:
    variables = [f"{name} ({'set' if is_set else 'not set'})" for name, is_set in system.variables.items()]
    needs, supports = ", ".join([*system.needs, *variables]), ", ".join(system.supports)
    about = {"Needs": needs, "Supports": supports, "Note": system.caveat}
    return [f"{label}: {about[label]}" for label in labels if about[label]]
