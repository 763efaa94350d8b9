"""A model in a batch: its provider's API, the body of a request, and the reply in a line of the results."""

import json
from functools import cache

from crossjudge.adapters.models.backend import Backend, Reply, Request
from crossjudge.adapters.models.batch.api import BatchApi, BatchResult, Json
from crossjudge.adapters.models.claude import convert_for_anthropic
from crossjudge.adapters.models.litellm_setup import draft_body, litellm
from crossjudge.adapters.models.provider import ProviderBackend
from crossjudge.adapters.models.replies import quote_safely, read_chat_reply, read_error, read_fault
from crossjudge.adapters.models.translation import NOT_PARAMETERS
from crossjudge.adapters.models.wire import Wire
from crossjudge.manifests.schemas.events import Outcome


class BatchedModel:
    """Writes the requests and reads the replies of a backend that `has_batches`."""

    def __init__(self, backend: Backend) -> None:
        assert isinstance(backend, ProviderBackend)
        self._backend, self.api = backend, _open_api(backend)
        # litellm takes milliseconds to write a body, and bodies differ only in their messages and limit.
        self._get_template = cache(self._write_template)

    def body(self, request: Request) -> Json:
        """Returns the body that a plain call would send."""
        is_openai = self._backend.provider == "openai"
        messages = request.body["messages"] if is_openai else convert_for_anthropic(request)
        return self._get_template(self._backend.output_limit(request)) | {"messages": messages}

    def reply(self, line: BatchResult, request: Request) -> Reply:
        """Returns the Reply that a plain call would have given for this result."""
        if line.status is None:
            # It was never tried, as when its batch expired.
            return Reply.fault(Outcome.UNANSWERED, quote_safely(json.dumps(line.body)))
        if line.status != 200:
            return read_error(line.status, json.dumps(line.body))
        wire = Wire(line.body)
        try:
            response = litellm.ModelResponse(**wire.convert_to_chat())
        except Exception as error:  # litellm's errors share no base class
            return read_fault(error, wire)
        return read_chat_reply(response, wire, request, True, self._backend.access.secrets)

    def _write_template(self, limit: int) -> Json:
        """Returns the body of a request with this output limit, for its messages to be put in."""
        backend, parameters = self._backend, self._backend.parameters
        if backend.provider == "anthropic":
            return draft_body(backend.build_arguments(Request.of("Reply with OK.", max_tokens=limit)))
        # A plain call may go to the Responses API, so its body would not do for a batch of chat requests.
        sent = parameters.translate(parameters.merge_with_extra({"max_tokens": limit}), less=("stream",))
        # Its requests run in no order, so none is marked for the provider's cache, and none pays for a write.
        sent = {"model": backend.model, **sent.pop("extra_body", {}), **sent, **backend.cache_options}
        return {key: value for key, value in sent.items() if key not in NOT_PARAMETERS}


def _open_api(backend: ProviderBackend) -> BatchApi:
    # Each client takes a while to import, and few runs need both.
    if backend.provider == "openai":
        from crossjudge.adapters.models.batch.openai_api import OpenAIBatches

        return OpenAIBatches(backend.access.api_base, backend.access.api_key)
    from crossjudge.adapters.models.batch.anthropic_api import AnthropicBatches

    return AnthropicBatches(backend.address, backend.access.api_key)
