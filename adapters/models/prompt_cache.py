"""Asking a provider's prompt cache to keep the start that several prompts share, and nothing else.

Claude caches only what is marked. OpenAI's newer models cache each whole prompt unless told otherwise, and
charge for that, though a prompt that ends in another question cannot read it. Others cache a start unasked.
"""

import re
from collections.abc import Mapping
from typing import Any

from crossjudge.adapters.models.backend import CacheUse, Request

CLAUDES_MARK = {"cache_control": {"type": "ephemeral"}}
OPENAIS_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}
ONLY_WHAT_IS_MARKED = {"prompt_cache_options": {"mode": "explicit"}}


def may_take_breakpoints(provider: str, model: str, listed: Mapping[str, Any], is_addressed: bool) -> bool:
    """Tells whether to try OpenAI's marks on a model. One that does not take them says so, and gets none."""
    if provider not in ("openai", "azure", "azure_ai"):
        return False
    if "mode" in listed:
        return bool(listed.get("supports_prompt_cache_breakpoint") or listed.get(CacheUse.WRITTEN))
    # At another address, `openai/` is mostly a server of the operator's own.
    is_openais = provider == "azure" or (provider == "openai" and not is_addressed)
    return is_openais or bool(re.search(r"\bgpt-\d", model))


def mark_shared_start(request: Request, mark: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns the messages, with their shared start as a part of its own that has this mark."""
    if not request.shared:
        return list(request.body["messages"])
    [message] = request.body["messages"]
    start, rest = message["content"][: request.shared], message["content"][request.shared :]
    return [{**message, "content": [{"type": "text", "text": start, **mark}, {"type": "text", "text": rest}]}]
