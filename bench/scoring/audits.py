"""Each judge's audit, over all the endpoints at which it was reached."""

from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction

from crossjudge.judges.audit.scoring import score_audits
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.events import Call, Moved, Probed
from crossjudge.manifests.schemas.results import JudgeAudit


@dataclass
class _Stay:
    """A judge's time at one endpoint."""

    probed: list[Probed] = field(default_factory=list)
    gave_verdicts: bool = False


class AuditTally:
    def __init__(self, probes: int, most_errors: Fraction) -> None:
        self._probes, self._most_errors = probes, most_errors
        self._stays: dict[str, list[_Stay]] = defaultdict(lambda: [_Stay()])

    def add(self, event: object) -> None:
        match event:
            case Probed():
                self._stays[event.judge][-1].probed.append(event)
            case Moved():
                self._stays[event.model].append(_Stay())
            case Call(stage=Stage.JUDGE) if event.outcome.answered:
                self._stays[event.model][-1].gave_verdicts = True

    def audits(self) -> dict[str, JudgeAudit]:
        return {
            judge: audit
            for judge in sorted(self._stays)
            if (audit := self._audit(judge, self.standing(judge)))
        }

    def standing(self, judge: str) -> list[Probed]:
        """The verdicts of its first audit that failed, as moving is no second chance, or else of its last."""
        tried = [(stay.probed, self._audit(judge, stay.probed)) for stay in self._stays[judge]]
        whole = [(probed, audit.passed) for probed, audit in tried if audit]
        return next((probed for probed, passed in whole if not passed), (whole or tried)[-1][0])

    def unaudited_moves(self) -> list[str]:
        """The judges that moved, and gave verdicts at an endpoint where they were not audited."""
        return [
            judge
            for judge, stays in self._stays.items()
            if len(stays) > 1
            and any(each.gave_verdicts and not self._audit(judge, each.probed) for each in stays)
        ]

    def _audit(self, judge: str, probed: list[Probed]) -> JudgeAudit | None:
        return score_audits(probed, self._probes, self._most_errors).get(judge)
