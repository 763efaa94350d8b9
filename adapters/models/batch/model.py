"""A model in a batch: its provider's API, the body of a request, and the reply in a line of the results."""

import json
from copy import deepcopy
from functools import cache

from crossjudge.adapters.models.backend import Backend, Reply, Request
from crossjudge.adapters.models.batch.api import BatchApi, Json, Line
from crossjudge.adapters.models.claude import with_a_cache_mark
from crossjudge.adapters.models.litellm_setup import litellm
from crossjudge.adapters.models.provider import ProviderBackend
from crossjudge.adapters.models.replies import account, chat_reply, error_reply, fault_reply
from crossjudge.adapters.models.wire import Wire
from crossjudge.manifests.schemas.events import Outcome


class BatchedModel:
    """Of a backend that `has_batches`."""

    def __init__(self, backend: Backend) -> None:
        assert isinstance(backend, ProviderBackend)
        self._backend, self.api = backend, _api_of(backend)
        self._parameters_at = cache(backend.parameters_at)

    def body(self, request: Request) -> Json:
        """The one that a plain call would send."""
        model, parameters = self._backend.model, self._parameters_at(self._backend.output_limit(request))
        if self._backend.provider == "openai":
            return {"model": model, "messages": request.body["messages"], **parameters}
        translate = litellm.AnthropicConfig().transform_request
        return dict(translate(model, deepcopy(with_a_cache_mark(request)), {**parameters}, {}, {}))

    def reply(self, line: Line, request: Request) -> Reply:
        if line.status is None:
            # It was never tried, as when its batch expired.
            return Reply.fault(Outcome.UNANSWERED, account(json.dumps(line.body)))
        if line.status != 200:
            return error_reply(line.status, json.dumps(line.body))
        wire = Wire(line.body)
        try:
            response = litellm.ModelResponse(**wire.as_a_chat())
        except Exception as error:  # litellm's errors share no base class
            return fault_reply(error, wire).model_copy(update=wire.charges)
        reply = chat_reply(response, wire, request, True, self._backend.own_secrets)
        return reply.model_copy(update=wire.charges)


def _api_of(backend: ProviderBackend) -> BatchApi:
    # Each client takes a while to import, and few runs need both.
    if backend.provider == "openai":
        from crossjudge.adapters.models.batch.openai_api import OpenAIBatches

        return OpenAIBatches(backend.access["api_base"], backend.access["api_key"])
    from crossjudge.adapters.models.batch.anthropic_api import AnthropicBatches

    return AnthropicBatches(backend.address, backend.access["api_key"])
