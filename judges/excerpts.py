"""The hits of a context as the reader is shown them: in the order in which they were said."""

import re
from collections.abc import Mapping, Sequence

from crossjudge.manifests.schemas.records import Retrieval

CUT_MARK = " [cut short]"
# The harness begins each line with a stamp, which `templates.stamp` writes. This finds its numbers.
_STAMP = re.compile(r"\[(?:(\d+)-(\d+)-(\d+) \w+ (\d+):(\d+)|undated, session (\d+))\]")


def in_order_said(context: Sequence[str], retrieval: Retrieval, positions: Mapping[str, int]) -> list[str]:
    """Sorts lines by their time, then by their session's position in the history, and then by their turn.

    A line with no time comes first, and then those of undated sessions. Ties keep their rank.
    """
    lines = [*context]
    if retrieval.truncated and lines:
        lines[-1] += CUT_MARK

    def place(line: str, cited: Sequence[str]) -> tuple[object, ...]:
        stamp = _STAMP.match(line)
        time = [int(part or 0) for part in stamp.groups()] if stamp else []
        parts = (source.partition("-") for source in cited)
        said = [(-positions[session], int(turn or 0)) for session, _, turn in parts if session in positions]
        # A hit is stamped with the time of its latest session, so it stands at its first turn in that one.
        from_the_end, turn = min(said, default=(1, 0))
        return time, -from_the_end, turn

    places = [*map(place, lines, retrieval.hits)]
    return [lines[at] for at in sorted(range(len(lines)), key=places.__getitem__)]
