"""litellm, kept offline and quiet, and its bundled map of models. This is the one module that imports it."""

import gc
import logging
import os
import warnings
from datetime import datetime
from typing import Any

from crossjudge.adapters.models.backend import Request
from crossjudge.adapters.models.wire import Wire

# Without these, importing litellm fetches a price map and reads any .env in a parent folder.
os.environ.update(LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION")

import litellm

# Its many objects last as long as the process, and every full collection would walk them all.
gc.freeze()
litellm.suppress_debug_info = True
litellm.telemetry = False
# Its log lines and warnings quote requests and replies, keys included.
logging.getLogger("LiteLLM").disabled = True
warnings.filterwarnings("ignore", message="Pydantic serializer warnings|Items? .* on TypedDict class")

__all__ = ["Unlogged", "is_listed_as_reasoning", "litellm", "map_entry"]


class Unlogged(litellm.Logging):  # type: ignore[misc]
    """litellm's record of one call, without its pricing and its log payloads.

    The ledger does both jobs, and in litellm they would add a fifth or more to a run's CPU time.
    """

    def __init__(self, model: str, request: Request) -> None:
        self.wire = Wire()
        kind = "aembedding" if request.kind == "embedding" else "acompletion"
        super().__init__(
            model=model,
            messages=[],
            stream=False,
            call_type=kind,
            start_time=datetime.now(),
            litellm_call_id="",
            function_id="",
        )

    def _nothing(self, *_: object, **__: object) -> None:
        pass

    async def _nothing_async(self, *_: object, **__: object) -> None:
        pass

    def post_call(self, *_: object, original_response: object = None, **__: object) -> None:
        self.wire = Wire(original_response)

    pre_call = response_cost_calculator = failure_handler = _nothing
    handle_sync_success_callbacks_for_async_calls = _nothing
    async_success_handler = async_failure_handler = _nothing_async


def is_listed_as_reasoning(name: str) -> bool:
    provider, _, model = name.partition("/")
    return bool(map_entry(name, model or name, provider).get("supports_reasoning"))


def map_entry(name: str, model: str, provider: str) -> dict[str, Any]:
    """The model's entry in litellm's bundled map. Its `get_model_info` would ask some servers."""
    for key in (name, f"{provider}/{model}", model):
        entry = litellm.model_cost.get(key)
        if entry and (key != model or str(entry.get("litellm_provider")).startswith(provider)):
            return {**entry, "key": key}
    return {"key": name}
