"""What a check reports."""

from typing import Literal

from crossjudge.manifests.display import Summarised
from crossjudge.manifests.schemas.base import Omitted, Schema
from crossjudge.manifests.schemas.manifest import Dollars
from crossjudge.manifests.schemas.probes.common import Status
from crossjudge.manifests.schemas.spec import SystemInfo


class CheckLine(Schema):
    name: str
    claim: str
    status: Status
    # What was seen.
    detail: str
    # None for a pass.
    remedy: str | None


class Conformance(Summarised, Schema):
    format_version: Literal[1] = 1
    kind: Literal["conformance"] = "conformance"
    system: SystemInfo
    # The operator said that the system's model is a script.
    scripted: bool
    # No line failed. One that is unsupported or not measured is no pass, and no failure either.
    passed: bool
    lines: tuple[CheckLine, ...]
    # Of the exception that failed the line `calls`.
    traceback: Omitted[str] = None
    # The system's own calls that went through the meter.
    calls: int
    spent: Dollars
    # The dollars of that which rest on a guess.
    guessed: Omitted[float] = None

    @property
    def failed(self) -> list[str]:
        return [line.name for line in self.lines if line.status is Status.FAIL]
