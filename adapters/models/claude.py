"""The parameters that Claude refuses, and litellm sends all the same."""

from collections.abc import Set

from crossjudge.adapters.models.backend import OMIT, ModelSettings

_SAMPLING = frozenset(("temperature", "top_p"))


def refused_by_claude(wanted: Set[str], the_requests_own: Set[str], settings: ModelSettings) -> Set[str]:
    """It takes one of `temperature` and `top_p`, and neither while it thinks."""
    extra = {key: value for key, value in settings.extra.items() if value != OMIT}
    off = {"type": "disabled"}
    if settings.reasoning_effort not in (None, "none") or extra.get("thinking", off) != off:
        return _SAMPLING
    if not {*wanted, *extra} >= _SAMPLING:
        return frozenset()
    # The operator's choice stands before a system's, and that before the default.
    keeps_top_p = "top_p" in extra or "temperature" not in {*the_requests_own, *extra}
    return {"temperature" if keeps_top_p else "top_p"}
