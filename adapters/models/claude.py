"""What Claude needs that litellm does not see to: parameters left out, its tokens, and its messages."""

from collections.abc import Mapping, Set
from typing import Any

from crossjudge.adapters.models.backend import OMIT, ModelSettings, Request
from crossjudge.adapters.models.prompt_cache import CLAUDES_MARK, mark_shared_start

_SAMPLING = frozenset(("temperature", "top_p"))
# By Anthropic's account it counts about 30% more than the older one, which counts a little more than ours.
_NEWER_TOKENIZER = 1.4


def list_refused_by_claude(wanted: Set[str], the_requests_own: Set[str], settings: ModelSettings) -> Set[str]:
    """Returns what to leave out. Claude takes one of `temperature` and `top_p`, and neither if it thinks."""
    extra = {key: value for key, value in settings.extra.items() if value != OMIT}
    off = {"type": "disabled"}
    if settings.reasoning_effort not in (None, "none") or extra.get("thinking", off) != off:
        return _SAMPLING
    if not {*wanted, *extra} >= _SAMPLING:
        return frozenset()
    # The operator's choice stands before a system's, and that before the default.
    keeps_top_p = "top_p" in extra or "temperature" not in {*the_requests_own, *extra}
    return {"temperature" if keeps_top_p else "top_p"}


def expect_token_ratio(listed: Mapping[str, Any]) -> float:
    """Returns Claude's tokens for one of ours. Its newer tokenizer came as it stopped taking sampling."""
    is_newer = "mode" not in listed or listed.get("supports_sampling_params") is False
    return _NEWER_TOKENIZER if is_newer else 1.0


def convert_for_anthropic(request: Request) -> list[dict[str, Any]]:
    """Returns the messages of one of the harness's own prompts as Anthropic's API takes them."""
    return [
        {**message, "content": [{"type": "text", "text": text}]}
        if isinstance(text := message["content"], str)
        else message
        for message in mark_shared_start(request, CLAUDES_MARK)
    ]
