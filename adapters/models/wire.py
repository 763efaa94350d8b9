"""A provider's reply as it was sent.

litellm takes an unknown ending for a good one, and raises on some replies that were paid for.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeGuard

import jmespath

from crossjudge.adapters.models.backend import CacheUse
from crossjudge.manifests.schemas.events import Outcome
from crossjudge.manifests.schemas.records import Tokens

# Each is where OpenAI's two APIs, Anthropic, Bedrock, Gemini and Ollama put one thing.
_ENDING = jmespath.compile(
    "((choices[0].error || (error.* | [?@]) || (type(error) != 'object' && error)) && 'error')"
    " || (done == `false` && 'unfinished')"
    " || (promptFeedback.blockReason && 'safety') || choices[0].finish_reason || stop_reason || stopReason"
    " || candidates[0].finishReason || done_reason || (done && 'stop') || incomplete_details.reason || status"
)
_DIALECT = frozenset(
    ("choices", "stop_reason", "stopReason", "candidates", "promptFeedback", "done", "output")
)
_INPUT = jmespath.compile(
    "[usage.prompt_tokens || usageMetadata.promptTokenCount || prompt_eval_count,"
    " !(usage.prompt_tokens) && usage.[input_tokens, cache_read_input_tokens, cache_creation_input_tokens]][]"
)
_OUTPUT = jmespath.compile(
    "usage.completion_tokens || usage.output_tokens || usageMetadata.candidatesTokenCount || eval_count"
)
_TOTAL = jmespath.compile("usage.total_tokens || usageMetadata.totalTokenCount")
_DETAILS = "(usage.prompt_tokens_details || usage.input_tokens_details)"
_CACHED = jmespath.compile(
    f"[{_DETAILS}.cached_tokens || usage.cache_read_input_tokens || usageMetadata.cachedContentTokenCount,"
    f" {_DETAILS}.cache_write_tokens || usage.cache_write_tokens || usage.cache_creation_input_tokens,"
    " usage.cache_creation.ephemeral_1h_input_tokens]"
)
# With the operator's own key at OpenRouter, `cost` is only its fee.
_COST = jmespath.compile("[usage.cost, usage.is_byok && usage.cost_details.upstream_inference_cost]")
_PARTS = jmespath.compile("choices[0].message.content[?type == 'text'].text")
_BLOCKS = jmespath.compile("content[?type == 'text'].text")
_ENDINGS = {
    **dict.fromkeys(
        ("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"), Outcome.OK
    ),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), Outcome.OK),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), Outcome.CUT_OFF),
    **dict.fromkeys(
        ("content_filter", "content_filtered", "refusal", "safety", "recitation"), Outcome.REFUSED
    ),
    **dict.fromkeys(("blocklist", "prohibited_content", "spii", "sensitive"), Outcome.REFUSED),
    **dict.fromkeys(("guardrail_intervened", "error_toxic"), Outcome.REFUSED),
    "model_context_window_exceeded": Outcome.OVERFLOW,
}


def outcome_of(ending: str) -> Outcome:
    """With any ending that is not known, the reply was broken off."""
    return _ENDINGS.get(ending.lower(), Outcome.UNAVAILABLE)


class Wire:
    """The body of a reply with a good status, where it is a JSON object."""

    def __init__(self, body: object = None) -> None:
        if isinstance(body, str):
            with suppress(ValueError, RecursionError):
                body = json.loads(body)
        self.body: Mapping[str, Any] = body if isinstance(body, Mapping) else {}

    @property
    def is_known(self) -> bool:
        return not _DIALECT.isdisjoint(self.body)

    @cached_property
    def ending(self) -> str | None:
        found = _ENDING.search(self.body)
        return str(found) if found else None

    @property
    def tokens(self) -> Tokens | None:
        if not (read := sum(map(_count, _INPUT.search(self.body)))):
            return None
        # Some servers bill reasoning tokens that they count only in the total.
        return Tokens(
            input=read, output=max(_count(_OUTPUT.search(self.body)), _count(_TOTAL.search(self.body)) - read)
        )

    @property
    def reasons_past_its_output(self) -> bool:
        """As xAI's do: tokens that are not counted as output are not held to the output's limit either."""
        tokens = self.tokens
        return "choices" in self.body and bool(tokens and tokens.output > _count(_OUTPUT.search(self.body)))

    @property
    def charges(self) -> dict[str, Any]:
        """The fields of a Reply that, with its tokens, decide what it cost."""
        read, written, for_an_hour = map(_count, _CACHED.search(self.body))
        counts = (read, max(written - for_an_hour, 0), for_an_hour)
        stated = sum(part for part in _COST.search(self.body) if _is_amount(part))
        # A gateway that knows no price says 0.
        return {"cached": dict(zip(CacheUse, counts, strict=True)), "stated_cost": stated or None}

    def with_parts_joined(self) -> dict[str, Any] | None:
        """The same reply in OpenAI's usual form, where its content is a list of parts."""
        if (parts := _PARTS.search(self.body)) is None:
            return None
        choice = self.body["choices"][0]
        message = {**choice["message"], "content": "".join(map(str, parts))}
        return {**self.body, "choices": [{**choice, "message": message}]}

    def as_a_chat(self) -> dict[str, Any]:
        """In OpenAI's form, for a reply in that or in Anthropic's which did not come through litellm."""
        if "stop_reason" not in self.body:
            return self.with_parts_joined() or {**self.body, "choices": self.body["choices"]}
        message = {"role": "assistant", "content": "".join(_BLOCKS.search(self.body))}
        return {"model": self.body.get("model"), "choices": [{"message": message}]}


def _is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value < math.inf


def _count(value: object) -> int:
    return int(value) if _is_amount(value) else 0
