"""One small call to each model before any history is ingested."""

from crossjudge.adapters.models.backend import LOCAL, Request
from crossjudge.adapters.models.client import ModelClient, ModelDeniedError, Order
from crossjudge.adapters.models.local.language import YES_OR_NO
from crossjudge.bench.engine.tasks import together
from crossjudge.manifests.errors import BadInputError
from crossjudge.manifests.schemas.base import Stage
from crossjudge.manifests.schemas.events import Outcome, Purpose

_REMEDY = "Check its name, its key, its endpoint and its parameters in the config."


def preflight_request(model: str, embedder: str | None) -> Request:
    if model == embedder:
        return Request({"input": ["ready"]}, "embedding", raw=True)
    # A local model may be a classifier, which can decide and cannot write.
    return Request.of("Reply with OK.", **{YES_OR_NO: True} if model.startswith(LOCAL) else {})


async def preflight(client: ModelClient, embedder: str | None) -> None:
    """One small call to each model, so that a wrong key or name fails in seconds. Any reply passes."""

    async def greet(model: str) -> None:
        try:
            order = Order(model, preflight_request(model, embedder), Purpose(stage=Stage.PREFLIGHT))
            reply, _ = await client.call(order)
        except ModelDeniedError as error:
            raise BadInputError("the first call", str(error), _REMEDY) from None
        if reply.outcome is Outcome.REFUSED and not reply.billed:
            raise BadInputError("the first call", f"{model} was refused ({reply.text})", _REMEDY)

    await together(map(greet, client.backends))
