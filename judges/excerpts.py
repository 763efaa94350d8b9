"""The hits of a context as the reader is shown them: in the order in which they were said."""

import re
from collections.abc import Sequence

from crossjudge.manifests.schemas.records import Retrieval

CUT_MARK = " [cut short]"
# The harness begins each line with a stamp, which `templates.stamp` writes. This finds its numbers.
_STAMP = re.compile(r"\[(?:(\d+)-(\d+)-(\d+) \w+ (\d+):(\d+)|undated, session (\d+))\]")


def in_order_said(context: Sequence[str], retrieval: Retrieval | None) -> list[str]:
    """Sorts lines by their time, and those of one session by their turn. Ties keep their rank.

    A line with no time comes first, and then those of undated sessions.
    """
    lines = [*context]
    sources = retrieval.hits if retrieval else [()] * len(lines)
    if retrieval and retrieval.truncated and lines:
        lines[-1] += CUT_MARK
    sessions: dict[str, int] = {}

    def place(line: str, cited: Sequence[str]) -> tuple[object, ...]:
        stamp = _STAMP.match(line)
        time = [int(part or 0) for part in stamp.groups()] if stamp else []
        session, _, turn = (cited[0] if cited else "").partition("-")
        return time, sessions.setdefault(session, len(sessions)), int(turn or 0)

    places = [*map(place, lines, sources)]
    return [lines[at] for at in sorted(range(len(lines)), key=places.__getitem__)]
