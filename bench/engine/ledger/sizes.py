"""How long each model's replies have been, and how it counts a prompt. A tight cap sizes batches by these."""

from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.entries import Claim
from crossjudge.manifests.schemas.events import Call, Outcome


class Sizes:
    def __init__(self) -> None:
        # By model and stage, the most output tokens of any reply.
        self.longest: dict[tuple[str, Stage], int] = {}
        # By model, the most input tokens that it has billed for each that the harness counted.
        self.input_ratio: dict[str, float] = {}
        self._outgrown: set[tuple[str, Stage, str | None]] = set()

    def note(self, call: Call, claim: Claim) -> None:
        if call.outcome is Outcome.SENT_AGAIN:
            self._outgrown.add((call.model, call.stage, call.question))
        if claim.counted and call.tokens.input and not call.estimated:
            place, ratio = (call.model, call.stage), call.tokens.input / claim.counted
            self.longest[place] = max(self.longest.get(place, 0), call.tokens.output)
            self.input_ratio[call.model] = max(self.input_ratio.get(call.model, 0), ratio)

    def needs_the_full_limit(self, claim: Claim) -> bool:
        """Tells whether nothing is known of such replies, or one for this question outgrew a lower limit."""
        is_known = (claim.model, claim.stage) in self.longest
        return not is_known or (claim.model, claim.stage, claim.question) in self._outgrown
