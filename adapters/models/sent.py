"""What the manifest says of a system's own calls: their parameters as they went, and none of their text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import JsonValue

from crossjudge.manifests.schemas.events import Sent

# Of one parameter, the manifest lists no more values than this.
_MOST_VALUES = 8


def outline(value: Any) -> JsonValue:
    """Any value but a number or a short word could hold the dataset's text."""
    value = value.get("type") if isinstance(value, dict) else value
    is_word = isinstance(value, str) and re.fullmatch(r"[a-z_/]{1,20}", value)
    return value if is_word or isinstance(value, int | float) else "given"


class SentSoFar:
    def __init__(self) -> None:
        self._values: dict[tuple[str, str], list[JsonValue]] = defaultdict(list)

    def if_new(self, sent: Sent, dropped: Sequence[str]) -> list[Sent]:
        """`dropped` is what the meter left out before the model's backend saw the request."""
        sent = sent.model_copy(update={"dropped": (*sent.dropped, *dropped)})
        is_new = False
        for name, value in (*sent.parameters.items(), *((name, None) for name in sent.dropped)):
            if value not in (known := self._values[sent.model, name]) and len(known) < _MOST_VALUES:
                known.append(value)
                is_new = True
        return [sent] * is_new
