"""The backend for a model that is reached through litellm, one request at a time."""

import asyncio
import json
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from datetime import date
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from crossjudge.adapters.models.access import resolve_access
from crossjudge.adapters.models.backend import ModelSettings, Reply, Request
from crossjudge.adapters.models.claude import expect_token_ratio
from crossjudge.adapters.models.litellm_setup import (
    close_connections,
    find_map_entry,
    litellm,
    record_replies,
)
from crossjudge.adapters.models.prices import price_of
from crossjudge.adapters.models.prompt_cache import (
    CLAUDES_MARK,
    ONLY_WHAT_IS_MARKED,
    OPENAIS_MARK,
    mark_shared_start,
    may_take_breakpoints,
)
from crossjudge.adapters.models.replies import read_chat_reply, read_embedding_reply, read_fault
from crossjudge.adapters.models.sent import outline
from crossjudge.adapters.models.translation import CallParameters
from crossjudge.adapters.models.wire import Wire
from crossjudge.manifests.disclosure import public_url
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.events import Outcome, Sent
from crossjudge.manifests.schemas.spec import ModelInfo, Refusal

_OUTPUT_LIMIT, _REASONING_OUTPUT_LIMIT, _SYSTEM_OUTPUT_LIMIT = 1024, 8192, 4096
_SMALLEST_OLLAMA_WINDOW = 8192
_NAMES = "Name a model as litellm does (openai/NAME, anthropic/NAME, ollama_chat/NAME), or as local/HUB_ID."
# The client does the retrying. `no-log` keeps the call from the callbacks of a caller that uses litellm too.
_ON_EVERY_CALL = {"drop_params": True, "num_retries": 0, "max_retries": 0, "no-log": True}
# litellm prices every reply, and spends a sixth of a call's CPU time looking for a model that it does not
# list. Any price spares it that. The ledger never reads what litellm works out.
_PLACEHOLDER_PRICE = {"input_cost_per_token": 0, "output_cost_per_token": 1e-12}


class ProviderBackend:
    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        embedding: bool = False,
        usual_limit: int | None = None,
        guess: bool = True,
        shown_extra: JsonValue = None,
    ) -> None:
        """With `guess`, a model that litellm's map does not describe gets room to reason."""
        self.settings = settings
        self._name, self._usual_limit = name, usual_limit
        try:
            self.model, self.provider, _, default_address = litellm.get_llm_provider(name)
        except Exception:  # litellm's errors share no base class
            raise BadInputError(name, "litellm knows no provider for this model", _NAMES) from None

        listed = find_map_entry(name, self.model, self.provider)
        self._is_listed = "mode" in listed
        self.price = price_of(settings, self.provider, listed)
        self.deprecation: date | None = None
        with suppress(ValueError):
            self.deprecation = date.fromisoformat(str(listed.get("deprecation_date")))
        is_chat = listed.get("mode", "chat") == "chat" and not self.model.startswith("responses/")
        self.has_batches = is_chat and not embedding and self.provider in ("openai", "anthropic")

        reasons = bool(listed.get("supports_reasoning") or settings.reasoning_effort)
        may_reason = not self._is_listed or self.provider.startswith(("ollama", "openrouter"))
        self.unbounded = "grok" in name.lower() and (reasons or may_reason)
        self._is_guessed = guess and may_reason and not (reasons or embedding or settings.max_tokens)
        room = _REASONING_OUTPUT_LIMIT if reasons or self._is_guessed else 0
        if self._is_guessed and settings.context_window:
            # A guess leaves most of a small window to the prompt.
            room = min(room, settings.context_window // 4)
        self._most_output = most = listed.get("max_output_tokens") or math.inf
        self._limit = settings.max_tokens or usual_limit or int(min(max(_OUTPUT_LIMIT, room), most))
        self.asked_limit = self._limit
        self._systems_limit = settings.max_tokens or int(min(max(_SYSTEM_OUTPUT_LIMIT, room), most))

        limit = None if embedding else self._limit
        self.parameters = CallParameters(name, self.model, self.provider, settings, limit)
        self.access = resolve_access(name, self.provider, settings, default_address)
        self.address, self.is_addressed = self.access.address, self.access.is_addressed
        self._shown_extra: dict[str, JsonValue] = {"extra": shown_extra} if settings.extra else {}
        self.info = self._describe()
        is_claude = self.parameters.is_claude
        self.token_ratio = expect_token_ratio(listed) if is_claude else 1.0
        # The operator's own word on the prompt cache stands.
        may_mark = not (is_claude or embedding or ONLY_WHAT_IS_MARKED.keys() & settings.extra.keys())
        self._takes_breakpoints = may_mark and may_take_breakpoints(
            self.provider, self.model, listed, self.is_addressed
        )

        # Some servers never say how a reply ended. From one that does, a reply without it was broken off.
        self._names_endings = False
        self._ollama_window = _SMALLEST_OLLAMA_WINDOW
        self._sent_by_shape: dict[str, Sent] = {}

    @cached_property
    def with_lower_output_limit(self) -> "ProviderBackend | None":
        if not self._is_guessed:
            return None
        lowered = ProviderBackend(
            self._name,
            self.settings,
            usual_limit=min(self._usual_limit or _OUTPUT_LIMIT, _OUTPUT_LIMIT),
            guess=False,
            shown_extra=self._shown_extra.get("extra"),
        )
        lowered.adopt(self.parameters.refused)
        return lowered

    @property
    def cache_options(self) -> dict[str, Any]:
        """What one of the harness's own prompts tells the provider's cache. It changes no reply."""
        is_refused = Refusal.CACHE_MARKS in self.parameters.refused
        return ONLY_WHAT_IS_MARKED if self._takes_breakpoints and not is_refused else {}

    def adopt(self, refusals: Iterable[Refusal]) -> None:
        if not (new := {*refusals} - self.parameters.refused):
            return
        if lowered := self.with_lower_output_limit:
            lowered.adopt(new - {Refusal.OUTPUT_LIMIT})
            if Refusal.OUTPUT_LIMIT in new:
                # It becomes its lowered self, with whatever the provider has refused of that since.
                new |= lowered.parameters.refused
                self._limit, self._systems_limit = lowered._limit, lowered._systems_limit
                self.parameters.defaults["max_tokens"], self.with_lower_output_limit = self._limit, None
        self.parameters.refused |= new
        self.info, self._sent_by_shape = self._describe(), {}

    def adapt(self, parameter: str, request: Request, is_first_call: bool) -> bool:
        if parameter in self.settings.extra:
            return False
        if parameter in (*ONLY_WHAT_IS_MARKED, *OPENAIS_MARK):
            self._takes_breakpoints = False
            if is_first_call:
                self.adopt([Refusal.CACHE_MARKS])
        elif is_first_call and parameter in (Refusal.TEMPERATURE, Refusal.MAX_TOKENS):
            self.adopt([Refusal(parameter)])
        elif request.raw and parameter in request.body.keys() - {"max_tokens"}:
            self.parameters.refused_of_requests.add(parameter)
            self._sent_by_shape = {}
        else:
            return False
        return True

    def check_ready(self) -> None:
        if variable := self.settings.key_variable:
            missing = [] if os.environ.get(variable, "").strip() else [variable]
        else:
            wanted = litellm.validate_environment(self._name)["missing_keys"]
            # For some providers litellm lists every variable as soon as one is missing.
            missing = [name for name in wanted if name.endswith("_API_KEY") and name not in os.environ]
        if missing:
            remedy = "Export it (any value will do for a server that needs no key)."
            raise BadInputError(self._name, f"the key variable {' or '.join(missing)} is not set", remedy)

    def output_limit(self, request: Request) -> int:
        if request.kind == "embedding":
            return 0
        if "max_tokens" in request.body:
            # A system may ask for more than this model can write, which its provider would refuse.
            return int(min(int(request.body["max_tokens"]), self._most_output))
        return self._systems_limit if request.raw else self._limit

    def describe_sent(self, request: Request) -> Sent:
        given = {
            key: value for key, value in request.body.items() if key not in ("messages", "input", "user")
        }
        if request.kind == "embedding":
            return Sent(model=self._name, parameters=self.info.parameters | given)
        given["max_tokens"] = self.output_limit(request)
        # litellm takes milliseconds to translate them, and a system has only a few shapes of request.
        shape = json.dumps({key: outline(value) for key, value in given.items()})
        if shape not in self._sent_by_shape:
            sent, ours = self.parameters.translate(self.parameters.merge(given)), self.info.parameters
            shown = {key: value if value == ours.get(key) else outline(value) for key, value in sent.items()}
            self._sent_by_shape[shape] = Sent(
                model=self._name,
                parameters=shown | self._shown_extra,
                dropped=tuple(self.parameters.list_dropped(given)),
            )
        return self._sent_by_shape[shape]

    def build_arguments(self, request: Request) -> dict[str, Any]:
        """Returns the keywords of the litellm call that sends this request."""
        limit = {"max_tokens": self.output_limit(request)} if request.kind == "chat" else {}
        arguments = self.parameters.merge_with_extra(request.body | limit) | _ON_EVERY_CALL
        arguments |= {"model": self._name, "timeout": self.settings.timeout}
        arguments |= {"api_base": self.access.api_base, "api_key": self.access.api_key}
        if request.kind == "embedding":
            return arguments
        if self.provider.startswith("ollama"):
            arguments.setdefault("num_ctx", self._grow_ollama_window(request))
        if request.shared and self.parameters.is_claude and self.provider != "openai":
            arguments["messages"] = mark_shared_start(request, CLAUDES_MARK)
        # A system's own calls are cached as they would be outside the harness.
        if self.cache_options and not request.raw:
            arguments["messages"] = mark_shared_start(request, OPENAIS_MARK)
            arguments["extra_body"] = deepcopy(self.cache_options)
        # Not for every provider: given a price, litellm asks Ollama's usual address about the model.
        if self.provider == "openai" and not self._is_listed:
            arguments |= _PLACEHOLDER_PRICE
        return arguments

    async def send(self, request: Request) -> Reply:
        arguments = self.build_arguments(request)
        try:
            with record_replies() as bodies:
                # litellm's own limit is on each read, which a reply that trickles in never meets.
                async with asyncio.timeout(self.settings.timeout):
                    if request.kind == "embedding":
                        return read_embedding_reply(await litellm.aembedding(**arguments))
                    response = await litellm.acompletion(**arguments)
        except TimeoutError:
            return Reply.fault(Outcome.TIMED_OUT, f"no reply within {self.settings.timeout:g} s")
        except Exception as error:  # litellm's errors share no base class
            wire = Wire(bodies[-1] if bodies else None)
            # litellm raises on a sound reply whose content is a list of parts.
            if (joined := wire.join_parts()) is None:
                return read_fault(error, wire)
            response = litellm.ModelResponse(**joined)
        else:
            wire = Wire(bodies[-1] if bodies else None)
        self._names_endings |= wire.ending is not None
        self.unbounded |= wire.reasons_past_its_output
        return read_chat_reply(response, wire, request, self._names_endings, self.access.secrets)

    async def close(self) -> None:
        await close_connections()

    def _describe(self) -> ModelInfo:
        return ModelInfo(
            name=self._name,
            parameters=self.parameters.translate(self.parameters.merge({})) | self._shown_extra,
            refused=tuple(sorted(self.parameters.refused)) or None,
            endpoint=public_url(self.address) if self.address else None,
            key_variable=self.access.key_variable,
        )

    def _grow_ollama_window(self, request: Request) -> int:
        """Returns a window that fits the request. It only doubles, as each size reloads the model."""
        # Its tokenizer may make half as many tokens again as ours.
        while self._ollama_window < 1.5 * request.input_tokens() + self.output_limit(request):
            self._ollama_window *= 2
        return self._ollama_window
