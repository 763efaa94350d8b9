"""How many input tokens an account may have in a model's open batches, as its provider's refusals show."""

import math
import re

_REFUSAL = "token_limit_exceeded"
_STATED = re.compile(r"limit: (\d[\d,]*) enqueued tokens", re.IGNORECASE)
# The provider's count is not quite the harness's.
SAFE_PART = 0.9


def is_a_full_queue(error: str) -> bool:
    return _REFUSAL in error


class QueueLimits:
    """Each command learns them anew, since a refused batch costs nothing and an account's tier can rise."""

    def __init__(self) -> None:
        self._stated: dict[str, float] = {}
        self._now: dict[str, float] = {}

    def of(self, model: str) -> float:
        return self._now.get(model, math.inf)

    def note_refusal(self, model: str, error: str, tokens: int) -> None:
        """Goes by the limit that the error states. If that is not enough, others use the queue too."""
        stated = _STATED.search(error)
        if stated and model not in self._stated:
            self._stated[model] = self._now[model] = SAFE_PART * int(stated[1].replace(",", ""))
        else:
            self._now[model] = min(self.of(model), tokens / 2)

    def note_success(self, model: str) -> None:
        """Lets a limit that was halved grow back, as the queue may have emptied."""
        if model in self._now:
            self._now[model] = min(2 * self._now[model], self._stated.get(model, self._now[model]))
